"""`skipthought export --format`: a model for a runtime other than TensorFlow."""

from collections.abc import Sequence
from pathlib import Path

from skipthought_tf import storage
from skipthought_tf.api.export import Changes, derive
from skipthought_tf.errors import SkipThoughtError, import_extra
from skipthought_tf.export.portable.conversion import CONVERSION_KIND, publish_conversion
from skipthought_tf.export.portable.runtimes import RUNTIMES
from skipthought_tf.runtime.model_folder import MODEL_KIND, open_export


def convert(models: Sequence[Path], out: Path | None, changes: Changes, runtime: str) -> Path:
    """Publish what `derive` makes for one of `RUNTIMES`, and return its folder.

    If `out` is a model folder, as it is by default, that is its subfolder named for the runtime.
    """
    if runtime not in RUNTIMES:
        raise SkipThoughtError(
            f"The formats are savedmodel, {', '.join(RUNTIMES)}; not {runtime!r}."
        )
    if changes.int8:
        raise SkipThoughtError(
            "--int8 applies to a SavedModel. --format tflite writes an int8 file by itself."
        )
    for module in RUNTIMES[runtime].modules:
        import_extra(module, runtime)
    out = out or _home(models)
    if _is_model_folder(out):
        out /= runtime
    if out.name.isdigit() and _is_model_folder(out.parent):
        raise SkipThoughtError(
            f"TF Serving would take {out} for a SavedModel. Give --out a name that is not a number."
        )
    storage.check_replaceable(out, CONVERSION_KIND)
    publish_conversion(derive(models, changes)[0], runtime, out)
    return out


def _home(models: Sequence[Path]) -> Path:
    if len(models) > 1:
        raise SkipThoughtError("A combined model needs a folder of its own: give --out.")
    home = models[0] if _is_model_folder(models[0]) else open_export(models[0])[0].parent
    if not _is_model_folder(home):
        raise SkipThoughtError(f"{models[0]} is not in a model folder to write to: give --out.")
    return home


def _is_model_folder(path: Path) -> bool:
    return storage.stored_kind(path) == MODEL_KIND
