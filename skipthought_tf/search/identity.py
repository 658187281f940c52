"""Finds the stored id behind a value or a path as the user typed it."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from skipthought_tf.text.readers.records import mapping_records
from skipthought_tf.text.readers.sources import PathNamer


def as_written(value: Any) -> str:
    """Return an id or a filter's value as the reader would give it: 7 and 7.0 are both "7"."""
    ((_, record),) = mapping_records([{"value": value}])
    text = record.get("value", "")
    return text if text == text.strip() else text.strip()


def path_id(location: str, root: Path | None) -> str | None:
    """Return the id of a file or folder, whether or not it still exists."""
    if root is None or not location or "\0" in location:
        return None
    return PathNamer(root)(location)


def spellings(name: str, roots: Mapping[str, Path], prefixes: Iterable[str]) -> list[str]:
    """Return the stored ids that an id, or a path to a file, may stand for in some sources."""
    own = (
        (prefix, each) for prefix in prefixes for each in (name, path_id(name, roots.get(prefix)))
    )
    return list(dict.fromkeys(prefix + each for prefix, each in own if each is not None))


def moved_root(
    paths: Sequence[Path],
    root: Path,
    samples: Mapping[str, str],
    has_text: Callable[[Path, str], bool],
) -> Path:
    """Return the root, or its new place if its files have moved to a folder that holds an input.

    Names alone prove nothing, since any folder may have a README.md, so a text must match too.

    Args:
        paths: The inputs.
        root: The folder from which the index has named its files so far.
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
