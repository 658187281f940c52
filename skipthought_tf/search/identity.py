"""Ids. A file's is its path from one folder, the index's root, however the file was named."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from skipthought_tf.text.readers.records import mapping_records


def as_written(value: Any) -> str:
    """An id or a filter's value as a reader would give it: 7, 7.0 and NumPy's 7 are "7"."""
    ((_, record),) = mapping_records([{"value": value}])
    text = record.get("value", "")
    return text if text == text.strip() else text.strip()


def first_root(paths: Sequence[Path]) -> Path:
    """The root for a new index: a folder itself, or the folder that holds the inputs."""
    folders = [(path if path.is_dir() else path.parent).resolve() for path in paths]
    here = Path.cwd().resolve()
    if len(paths) > 1 and all(folder.is_relative_to(here) for folder in folders):
        return here
    return Path(os.path.commonpath(folders))


def moved_root(
    paths: Sequence[Path],
    root: Path,
    samples: Mapping[str, str],
    has_text: Callable[[Path, str], bool],
) -> Path:
    """The root, or its new place if its files have moved to a folder that holds an input.

    Names alone prove nothing, since any folder may have a README.md, so a text must match too.

    Args:
        samples: Some stored documents' texts, by id.
        has_text: Whether a file holds a text.
    """

    def present(folder: Path) -> list[str]:
        return [name for name in samples if os.path.isfile(folder / name)]  # noqa: PTH113

    if present(root):
        return root
    start = (paths[0] if paths[0].is_dir() else paths[0].parent).resolve()
    for folder in (start, *start.parents):
        names = present(folder)
        if 2 * len(names) > len(samples) and any(has_text(folder / n, samples[n]) for n in names):
            return folder
    return root


def file_namer(root: Path) -> Callable[[str], str]:
    """Gives a file's id. Outside the root it starts with `..`, and so clashes with none inside."""
    folders: dict[Path, str] = {}

    def name_of(location: str) -> str:
        path = Path(location)
        if path.parent not in folders:
            folders[path.parent] = _from_root(path.parent, root)
        return as_written(f"{folders[path.parent]}/{path.name}".removeprefix("./"))

    return name_of


def path_id(location: str, root: Path | None) -> str | None:
    """The id of a file or folder as it was typed, whether or not it still exists."""
    if root is None or not location or "\0" in location:
        return None
    if os.path.isdir(location):  # noqa: PTH112
        return as_written(_from_root(Path(location), root))
    return file_namer(root)(location)


def relative(path: Path, start: Path) -> str:
    """The way from `start` to `path`, which holds when both are moved together."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:  # Another drive.
        return path.as_posix()


def _from_root(folder: Path, root: Path) -> str:
    # A link above the root is followed. One below it keeps its name, as when the root is walked.
    folder = Path(os.path.abspath(folder))  # noqa: PTH100
    for above in reversed((folder, *folder.parents)):
        if (real := above.resolve()).is_relative_to(root):
            return relative(real / folder.relative_to(above), root)
    return relative(folder.resolve(), root)
