"""A model folder: numbered SavedModels, as TF Serving expects, beside the training state."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skipthought_tf import hub, storage
from skipthought_tf.errors import SkipThoughtError, job, option
from skipthought_tf.runtime.export import EXPORT_KIND, TRAINING, Export

MODEL_KIND = "model"
MODEL_FORMAT = 1


def versions(model: Path) -> list[Path]:
    """Return the folder's SavedModels, oldest first."""
    found = model.iterdir() if model.is_dir() else ()
    numbered = [path for path in found if path.name.isascii() and path.name.isdigit()]
    return sorted((path for path in numbered if path.is_dir()), key=lambda path: int(path.name))


def next_version(model: Path) -> Path:
    """Return the path that the next SavedModel will have."""
    return model / str(max((int(path.name) for path in versions(model)), default=0) + 1)


def open_export(model: Path) -> Export:
    """Open the version that `model` names, or else the newest in that model folder.

    "hf://USER/NAME" names one of our exports on the Hugging Face Hub, which is downloaded.
    """
    shown, name = str(model), hub.hub_name(model)
    if name:  # Its settings tell whose model it is, before any weights are fetched.
        shown, model = f"hf://{name}", hub.download(name, ["*.json"])
    if (model / "modules.json").is_file():
        raise SkipThoughtError(
            f"{shown} is a sentence-transformers model. {job('export', 'export_model')} makes "
            f"an export of it, and {option('base')} makes it a part of a model that you train."
        )
    if name:
        model = hub.download(name)
    if not model.exists():
        raise SkipThoughtError(f"The model {model} does not exist.")
    kind = storage.stored_kind(model)
    if kind == MODEL_KIND:
        storage.read_manifest(model, MODEL_KIND, MODEL_FORMAT)
    if kind in (MODEL_KIND, None) and (found := versions(model)):
        model = found[-1]
    elif kind == MODEL_KIND:
        raise SkipThoughtError(
            f"{model} has no export yet. Train it again to finish it, or export its last "
            f"checkpoint with {job('export', 'export_model')}."
        )
    return Export.open(model)


def newest_export(model: Path) -> Export | None:
    """Return a model folder's newest version, or None if it has none or that one is damaged."""
    if found := versions(model):
        with suppress(SkipThoughtError):
            return open_export(found[-1])
    return None


def intact_exports(model: Path) -> Iterator[Export]:
    """Yield the versions of a model folder that open, newest first, or the one that `model` is.

    This is for finding a known version, which a damaged neighbour must not hide.
    """
    for path in versions(model)[::-1] or [model]:
        with suppress(SkipThoughtError):
            yield open_export(path)


@contextmanager
def claim(model: Path) -> Iterator[None]:
    """Make `model` a model folder if it holds nothing but exports, and be its only writer.

    If the block fails before anything is stored, a new folder is taken away again.
    """
    existed = model.exists()
    if storage.stored_kind(model) == MODEL_KIND:
        storage.read_manifest(model, MODEL_KIND, MODEL_FORMAT)
    elif existed and not (model.is_dir() and all(map(_is_export, _contents(model)))):
        raise SkipThoughtError(
            f"{model} exists and is not a skipthought model folder, so it is left alone. "
            "Name a new or empty folder."
        )
    manifest = model / storage.MANIFEST
    try:
        with storage.exclusive(model / MODEL_KIND, shown_as=model):
            if not manifest.exists():
                storage.write_manifest(model, MODEL_KIND, MODEL_FORMAT, {}, files=())
            storage.recover(model / TRAINING)
            try:
                yield
            finally:
                if not any(p.is_file() and p != manifest for p in _contents(model, "**/*")):
                    storage.remove_empty_folders(model / TRAINING)
                    manifest.unlink()
    finally:
        if not existed:
            storage.remove_empty_folders(model)


def _is_export(path: Path) -> bool:
    return path in versions(path.parent) and storage.stored_kind(path) == EXPORT_KIND


def _contents(model: Path, pattern: str = "*") -> list[Path]:
    return [path for path in model.glob(pattern) if not storage.is_scratch(path)]
