"""`skipthought import-kiros`: the released models as an ordinary export."""

from pathlib import Path

from skipthought_tf.export.kiros.release import ImportOptions, read_kiros
from skipthought_tf.export.saved_model import write_version
from skipthought_tf.runtime.model_folder import claim


def import_kiros(folder: Path, out: Path, options: ImportOptions) -> Path:
    """Publish the next version in `out`, which is claimed before the slow reading starts."""
    with claim(out):
        return write_version(read_kiros(folder, options), out)
