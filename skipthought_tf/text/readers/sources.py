"""Finds the files behind a command's inputs, in the same order on every machine, and names them."""

import os
import stat
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.storage import stored_kind
from skipthought_tf.text.readers.inputs import STANDARD_INPUT, Inputs, is_path, resolve_inputs
from skipthought_tf.text.readers.records import tidy

IN_MEMORY = "the data"


@dataclass(frozen=True)
class Source:
    """A file, standard input, a TensorFlow dataset or a table in memory.

    Attributes:
        location: Where it is read from.
        name: The id of its document, or the prefix of ids by position. A file's name is its path
            from the root folder.
        input: The name of the input that led to it, which is its own name unless it was found
            in a folder.
        frame: The data, if it is in memory.
        problem: Why it cannot be opened, if listing its folder has shown that already.
    """

    location: str
    name: str
    input: str
    frame: pd.DataFrame | None = None
    problem: str | None = None

    @property
    def found_in_folder(self) -> bool:
        """Whether the user named its folder and not the file itself."""
        return self.name != self.input

    @property
    def is_file(self) -> bool:
        """Whether it has a path."""
        return self.frame is None and is_path(self.location)


def find_sources(
    inputs: Inputs, tally: Counter[str] | None = None, root: Path | None = None
) -> Iterator[Source]:
    """Yield the sources of each input.

    Args:
        inputs: Files, folders or data in memory.
        tally: Where hidden files, which are left out, are counted.
        root: The folder from which files are named. The default is `common_root` of the inputs.
    """
    locations = resolve_inputs(inputs)
    if isinstance(locations, pd.DataFrame):
        yield Source(IN_MEMORY, "row", "row", frame=locations)
        return
    paths = [Path(location) for location in locations if is_path(location)]
    for path in paths:
        if kind := stored_kind(path):
            raise SkipThoughtError(f"{path} is a skipthought {kind}, not raw text.")
    name_of = path_namer(root or common_root(paths)) if paths else str
    for location in locations:
        if not is_path(location):
            name = "stdin" if location == STANDARD_INPUT else location
            yield Source(location, name, name)
        elif Path(location).is_dir():
            name = name_of(location)
            for path, problem in _walk(
                Path(location), Counter() if tally is None else tally, set()
            ):
                yield Source(str(path), name_of(str(path)), name, problem=problem)
        else:
            yield Source(location, name := name_of(location), name)


def common_root(paths: Sequence[Path]) -> Path:
    """Return the folder to name files from: the only input's own, or one that holds them all."""
    folders = [(path if path.is_dir() else path.parent).resolve() for path in paths]
    here = Path.cwd().resolve()
    if len(paths) > 1 and all(folder.is_relative_to(here) for folder in folders):
        return here
    return Path(os.path.commonpath(folders))


def path_namer(root: Path) -> Callable[[str], str]:
    """Return a function that names a file or folder by its path from `root`, however it is typed.

    A name outside the root starts with `..`, so it clashes with none inside.
    """
    folders: dict[Path, str] = {}

    def name_of(location: str) -> str:
        path = Path(location)
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir can raise)
            return tidy(_from_root(path, root)).strip()
        if path.parent not in folders:
            folders[path.parent] = _from_root(path.parent, root)
        return tidy(f"{folders[path.parent]}/{path.name}".removeprefix("./")).strip()

    return name_of


def relative(path: Path, start: Path) -> str:
    """Return the path from `start` to `path`, which stays right when both are moved together."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:  # They are on different drives.
        return path.as_posix()


def _from_root(folder: Path, root: Path) -> str:
    # A link above the root is followed. One below it keeps its name, as when the root is walked.
    folder = Path(os.path.abspath(folder))  # noqa: PTH100
    for above in reversed((folder, *folder.parents)):
        if (real := above.resolve()).is_relative_to(root):
            return relative(real / folder.relative_to(above), root)
    return relative(folder.resolve(), root)


def _walk(
    folder: Path, tally: Counter[str], visited: set[Path]
) -> Iterator[tuple[Path, str | None]]:
    """Yield each path below a folder, with the reason why it cannot be opened or else None."""
    if folder.resolve() in visited:  # This is a link back to a folder that has been read.
        return
    visited.add(folder.resolve())
    try:
        paths = sorted(folder.iterdir(), key=lambda path: path.name)
    except OSError as error:
        yield folder, str(error.strerror).lower()
        return
    for path in paths:
        if path.name.startswith((".", "~$")) or path.name in ("__MACOSX", "desktop.ini"):
            tally["hidden_files"] += 1
            continue
        try:
            mode = path.stat().st_mode
        except OSError as error:
            is_link = os.path.islink(path)  # noqa: PTH114 (Path.is_symlink can raise)
            yield path, "a broken link" if is_link else str(error.strerror).lower()
            continue
        if not stat.S_ISDIR(mode):
            yield path, None if stat.S_ISREG(mode) else "not a regular file"
        elif stored_kind(path) is None:  # Otherwise it is our own output, saved among the inputs.
            yield from _walk(path, tally, visited)
