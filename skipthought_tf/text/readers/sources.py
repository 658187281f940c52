"""Finds the files behind a command's inputs, in an order that is the same on every machine."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.storage import stored_kind
from skipthought_tf.text.readers.files import STANDARD_INPUT

TFDS_PREFIX = "tfds:"
Inputs = Path | str | Sequence[Path | str]


@dataclass(frozen=True)
class Source:
    """A file, standard input or a TensorFlow dataset."""

    location: str
    name: str  # Short, for document ids: the path below the folder that the user named.
    found_in_folder: bool = False


def as_locations(inputs: Inputs) -> list[str]:
    """One input, or several, as a list."""
    return [str(inputs)] if isinstance(inputs, str | Path) else list(map(str, inputs))


def find_sources(inputs: Inputs, tally: Counter[str]) -> Iterator[Source]:
    """Each input's sources, with what was passed over counted in `tally`."""
    locations = as_locations(inputs)
    # A mistyped last input should not cost the time that the others take.
    for location in filter(is_path, locations):
        if not Path(location).exists():
            raise SkipThoughtError(f"{location} does not exist.")
        if kind := stored_kind(Path(location)):
            raise SkipThoughtError(f"{location} is a skipthought {kind}, not raw text.")
    for location in locations:
        path = Path(location)
        if not is_path(location):
            yield Source(location, "stdin" if location == STANDARD_INPUT else location)
        elif path.is_dir():
            # With several inputs, two of them may hold files of the same name.
            for file in _walk(path, tally, visited=set()):
                name = file.relative_to(path) if len(locations) == 1 else file
                yield Source(str(file), name.as_posix(), found_in_folder=True)
        else:
            yield Source(location, path.name if len(locations) == 1 else path.as_posix())


def is_path(location: str) -> bool:
    """Whether an input names a file or a folder, rather than standard input or a dataset."""
    return location != STANDARD_INPUT and not location.startswith(TFDS_PREFIX)


def _walk(folder: Path, tally: Counter[str], visited: set[Path]) -> Iterator[Path]:
    if folder.resolve() in visited:  # A link back to a folder already read.
        return
    visited.add(folder.resolve())
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        if path.name.startswith((".", "~$")) or path.name in ("__MACOSX", "desktop.ini"):
            tally["hidden_files"] += 1
        elif path.is_file():
            yield path
        elif not path.is_dir():  # A broken link, a pipe or a socket.
            tally["binary_files"] += 1
        elif stored_kind(path) is None:  # Else it is our own output, saved among the inputs.
            yield from _walk(path, tally, visited)
