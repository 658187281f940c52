"""Finds the files behind a command's inputs, in the same order on every machine, and names them."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.storage import stored_kind
from skipthought_tf.text.readers.inputs import STANDARD_INPUT, Inputs, is_path, resolve_inputs
from skipthought_tf.text.readers.records import tidy
from skipthought_tf.text.readers.walking import FileState, state_of, walk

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
        state: Its size and times when it was listed, if it is a regular file.
    """

    location: str
    name: str
    input: str
    frame: pd.DataFrame | None = None
    problem: str | None = None
    state: FileState | None = None

    @property
    def found_in_folder(self) -> bool:
        """Whether the user named its folder and not the file itself."""
        return self.name != self.input

    @property
    def is_file(self) -> bool:
        """Whether it has a path."""
        return self.frame is None and is_path(self.location)


def find_sources(
    inputs: Inputs,
    tally: Counter[str] | None = None,
    root: Path | None = None,
    exclude: Sequence[str] | None = None,
) -> Iterator[Source]:
    """Yield the sources of each input.

    Args:
        inputs: Files, folders or data in memory.
        tally: Where hidden and ignored files, which are left out, are counted.
        root: The folder from which files are named. The default is `common_root` of the inputs.
        exclude: Patterns, as in `.gitignore`, of what to leave out of folders.
    """
    locations = resolve_inputs(inputs)
    if isinstance(locations, pd.DataFrame):
        yield Source(IN_MEMORY, "row", "row", frame=locations)
        return
    paths = [Path(location) for location in locations if is_path(location)]
    for path in paths:
        if kind := stored_kind(path):
            raise SkipThoughtError(f"{path} is a skipthought {kind}, not raw text.")
    name_of = PathNamer(root or (common_root(paths) if paths else Path()))
    tally = Counter() if tally is None else tally
    for location in locations:
        if not is_path(location):
            name = "stdin" if location == STANDARD_INPUT else location
            yield Source(location, name, name)
        elif Path(location).is_dir():
            name = name_of(location)
            for file, state, problem in walk(Path(location), exclude or (), tally):
                own = name_of.file(file) if state else name_of(file)
                yield Source(file, own, name, problem=problem, state=state)
        else:
            yield Source(
                location, name := name_of(location), name, state=state_of(Path(location).stat())
            )


def common_root(paths: Sequence[Path]) -> Path:
    """Return the folder to name files from: the only input's own, or one that holds them all."""
    folders = [(path if path.is_dir() else path.parent).resolve() for path in paths]
    here = Path.cwd().resolve()
    if len(paths) > 1 and all(folder.is_relative_to(here) for folder in folders):
        return here
    return Path(os.path.commonpath(folders))


class PathNamer:
    """Names a file or folder by its path from a root folder, however it is typed.

    A name outside the root starts with `..`, so it clashes with none inside.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._folders: dict[str, str] = {}

    def __call__(self, location: str) -> str:
        """Return the name of a file or a folder."""
        path = Path(location)
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir can raise)
            return tidy(_from_root(path, self._root)).strip()
        return self.file(str(path))

    def file(self, location: str) -> str:
        """Return the name of what is known to be a file."""
        folder, name = os.path.split(location)
        if folder not in self._folders:
            self._folders[folder] = _from_root(Path(folder), self._root)
        return tidy(f"{self._folders[folder]}/{name}".removeprefix("./")).strip()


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
