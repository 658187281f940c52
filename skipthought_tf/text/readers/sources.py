"""Finds the files behind a command's inputs, in an order that is the same on every machine."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.storage import stored_kind
from skipthought_tf.text.readers.inputs import STANDARD_INPUT, Inputs, is_path, resolve_inputs


@dataclass(frozen=True)
class Source:
    """A file, standard input, a TensorFlow dataset or a table in memory."""

    location: str
    name: str  # Short, for document ids: the path below the folder that the user named.
    found_in_folder: bool = False
    frame: pd.DataFrame | None = None


def find_sources(inputs: Inputs, tally: Counter[str]) -> Iterator[Source]:
    """Each input's sources, with what was passed over counted in `tally`."""
    locations = resolve_inputs(inputs)
    if isinstance(locations, pd.DataFrame):
        yield Source("the data", "row", frame=locations)
        return
    for location in filter(is_path, locations):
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
            tally["skipped:not a regular file"] += 1
        elif stored_kind(path) is None:  # Else it is our own output, saved among the inputs.
            yield from _walk(path, tally, visited)
