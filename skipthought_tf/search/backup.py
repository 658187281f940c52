"""Copies one whole state of an index, while other processes go on updating it."""

import copy
import shutil
from pathlib import Path

from skipthought_tf import storage
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.search.folder import IndexFolder, Snapshot, new_table
from skipthought_tf.search.settings import KINDS, Settings
from skipthought_tf.text.readers.sources import relative


def copy_index(original: IndexFolder, target: IndexFolder) -> None:
    """Make `target` a copy of the latest state of `original`, in one commit.

    The copy takes no lock on the original. If an update erases a small file beside the table before
    that is copied, the copy moves on to the new state.
    """
    if target.path.is_relative_to(original.path):
        raise SkipThoughtError(f"The copy of {original.shown} must be outside it.")
    is_index = storage.stored_kind(target.path) in KINDS
    if is_index and target.was_masked() and not original.was_masked():
        raise SkipThoughtError(
            f"{target.shown} is masked and {original.shown} is not, so the copy would bring back "
            "what was masked. Copy to a new folder, or first mask the copy with a sync."
        )
    is_new = not target.path.exists()

    def make(place: Path) -> Snapshot:
        if is_new:
            place.chmod(original.path.stat().st_mode | 0o700)  # A private index stays private.

        def copied(state: Snapshot) -> Snapshot:
            for name in state.settings.own_files:
                _copy(state.folder / name, place / name)
            settings = _moved(state.settings, state.folder, target.path)
            return Snapshot(target.path, settings, state.table.copy_to(new_table(place)))

        return original.read(copied)

    target.replace(original.settings().kind, make)


def _copy(file: Path, to: Path) -> None:
    if not (to.exists() and to.stat().st_size == file.stat().st_size):
        to.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, to)


def _moved(settings: Settings, old: Path, new: Path) -> Settings:
    """Return settings whose relative paths lead from another folder to the same places."""

    def rebased(path: str | None) -> str | None:
        return path if path in (None, ".") else relative((old / str(path)).resolve(), new)

    settings = copy.deepcopy(settings)
    settings.model_path = rebased(settings.model_path)
    for source in settings.by_prefix.values():
        source.root = rebased(source.root)
    return settings
