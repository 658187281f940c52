"""Lists the files below a folder, in the same order on every machine."""

import os
import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from skipthought_tf.storage import MANIFEST, stored_kind
from skipthought_tf.text.readers.ignoring import GITIGNORE, IgnoreRules

_VIRTUAL_ENVIRONMENT = "pyvenv.cfg"


class FileState(NamedTuple):
    """A regular file's size, and when its content and its metadata last changed, in nanoseconds."""

    size: int
    modified: int
    changed: int


class Found(NamedTuple):
    """A path, with its state if it is a regular file, or else the reason why it cannot be read."""

    path: str
    state: FileState | None
    problem: str | None = None


def state_of(status: os.stat_result) -> FileState | None:
    """Return a file's state, or None if it is not a regular file."""
    if not stat.S_ISREG(status.st_mode):
        return None
    return FileState(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def walk(folder: Path, exclude: Sequence[str], tally: Counter[str]) -> Iterator[Found]:
    """Yield the files below a folder, and count in `tally` those that are hidden or ignored.

    A link to another place in the folder is followed last, and only if that place was left out.
    So a file is found once, and under its real path.
    """
    top = folder.resolve()
    listed: dict[Path, set[str]] = {}  # The names of the files found in each real folder.
    inner_links: list[tuple[Path, IgnoreRules]] = []

    def below(folder: Path, rules: IgnoreRules) -> Iterator[Found]:
        if (real := folder.resolve()) in listed:
            return
        files = listed[real] = set()
        try:
            with os.scandir(folder) as scan:
                entries = {entry.name: entry for entry in scan}
            if GITIGNORE in entries and entries[GITIGNORE].is_file():
                rules = rules.with_gitignore(folder)
        except OSError as error:
            yield Found(str(folder), None, str(error.strerror).lower())
            return
        if real != top and MANIFEST in entries and stored_kind(folder):
            return  # It is our own output, saved among the inputs.
        if real != top and _VIRTUAL_ENVIRONMENT in entries:
            tally["ignored_files"] += 1
            return
        for name, entry in sorted(entries.items()):
            if name.startswith((".", "~$")) or name in ("__MACOSX", "desktop.ini"):
                tally["hidden_files"] += 1
                continue
            found, is_folder = _examined(entry)
            if rules.ignores(f"{name}/" if is_folder else name):
                tally["ignored_files"] += 1
            elif found.problem is None and entry.is_symlink() and _is_inside(folder / name, top):
                inner_links.append((folder / name, rules.below(name)))
            elif is_folder:
                yield from below(folder / name, rules.below(name))
            else:
                files.add(name)
                yield found

    yield from below(folder, IgnoreRules.of_input(folder, exclude))
    for link, rules in inner_links:  # Following one may add more.
        if (real := link.resolve()).is_dir():
            yield from below(link, rules)
        elif real.name not in listed.get(real.parent, ()):
            yield Found(str(link), state_of(link.stat()))


def _examined(entry: os.DirEntry[str]) -> tuple[Found, bool]:
    """Return what a folder's entry is, and whether it is a folder."""
    path = entry.path.removeprefix(f".{os.sep}")
    try:
        status = entry.stat()
    except OSError as error:
        is_link = os.path.islink(path)  # noqa: PTH114 (Path.is_symlink can raise)
        return Found(path, None, "a broken link" if is_link else str(error.strerror).lower()), False
    state, is_folder = state_of(status), stat.S_ISDIR(status.st_mode)
    return Found(path, state, None if state or is_folder else "not a regular file"), is_folder


def _is_inside(link: Path, folder: Path) -> bool:
    return link.resolve().is_relative_to(folder)
