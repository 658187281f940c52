"""The jobs, as Python calls. `cli` gives each a command.

Each takes text in memory wherever its command takes a file, and a loaded model for a path.
"""

from pathlib import Path

from skipthought_tf.runtime.sentence_encoder import SentenceEncoder

Model = Path | str | SentenceEncoder


def export_path(model: Model) -> Path:
    """Return the path that was given, or the very version that was loaded."""
    return model.path if isinstance(model, SentenceEncoder) else Path(model)
