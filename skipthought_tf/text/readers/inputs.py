"""What a caller may pass as input: where text is, or the text itself."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import pandas as pd

from skipthought_tf.errors import SkipThoughtError

STANDARD_INPUT = "-"
TFDS_PREFIX = "tfds:"

# A path, several paths, texts, records, a Series or a DataFrame.
Inputs: TypeAlias = str | os.PathLike[str] | Iterable[Any]

_PROSE = re.compile(r"\s|\w[.!?]$|[\u0e00-\u0eff\u3000-\u9fff]")
_FILE_NAME = re.compile(r"(?:[.~]*/|\w:\\).*|.*\.[A-Za-z]\w{1,6}")


def resolve_inputs(inputs: Inputs) -> list[str] | pd.DataFrame:
    """Return the locations to read, which all exist, or a table of the data in memory.

    One string, or any `Path`, is a location, and a Series is texts. Strings in a list are
    locations if all exist, and texts if they read as prose and none does. The result is itself an
    input, so pass it on where an iterator would be read twice.
    """
    if isinstance(inputs, pd.DataFrame):
        return inputs
    if isinstance(inputs, pd.Series):
        return inputs.to_frame("text")
    if isinstance(inputs, Mapping | bytes) or not isinstance(inputs, Iterable | os.PathLike):
        raise SkipThoughtError(
            "Expected a path, a list of paths or of texts, a Series or a DataFrame. "
            f"Received a {type(inputs).__name__}."
        )
    is_one = isinstance(inputs, str | os.PathLike)
    items: list[Any] = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if items and all(isinstance(item, Mapping) for item in items):
        return pd.DataFrame(items, dtype=object)
    for item in items:
        if not isinstance(item, str | os.PathLike) and pd.isna(item) is not True:
            raise SkipThoughtError(f"Expected texts or paths. Received: {item!r:.80}.")
    has_path = any(isinstance(item, os.PathLike) for item in items)
    if not is_one and not has_path and _are_texts(items):
        return pd.DataFrame({"text": items}, dtype=object)
    locations = list(map(str, items))
    # A mistyped last input should not cost the time that the others take.
    for location in locations:
        if not _exists(location):
            hint = "" if has_path else " If it is itself a text, pass a pandas Series of texts."
            raise SkipThoughtError(f"{location:.300} does not exist.{hint}")
    return locations


def describe_inputs(inputs: list[str] | pd.DataFrame) -> str:
    """Return the name of resolved inputs for a message."""
    return "the data" if isinstance(inputs, pd.DataFrame) else ", ".join(inputs)


def display_name(path: os.PathLike[str] | str) -> str:
    """Return the name of a file for a message."""
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


def is_path(location: str) -> bool:
    """Return whether an input names a file or a folder, and not standard input or a dataset."""
    return location != STANDARD_INPUT and not location.startswith(TFDS_PREFIX)


def _exists(location: str) -> bool:
    # Unlike Path.exists, this is False for "" and for a text too long to be a name.
    return not is_path(location) or os.path.exists(location)  # noqa: PTH110


def _are_texts(items: list[Any]) -> bool:
    strings = [item for item in items if isinstance(item, str)]
    prose = [s for s in strings if _PROSE.search(s) and not _FILE_NAME.fullmatch(s)]
    prose = [s for s in prose if not _exists(s)]
    if not prose or (len(items) == 1 and re.fullmatch(r"[\w-]+ [\w-]+", prose[0])):
        return not strings
    # "-" and "." exist, but among prose they are only someone's empty answer.
    if named := next((s for s in strings if re.search(r"\w", s) and _exists(s)), None):
        raise SkipThoughtError(
            f"It is not clear whether this list holds paths or texts: {named!r} exists, and "
            f"{prose[0]!r:.80} does not. Pass paths as pathlib.Path, or texts as a pandas Series."
        )
    return True
