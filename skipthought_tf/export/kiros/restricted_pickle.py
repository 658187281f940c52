"""Reading Python 2's pickles of plain values and NumPy arrays, without running their code.

A pickle may name only the few functions that rebuild an array, and even those are replaced by
stand-ins, so nothing in the file reaches NumPy but the bytes of floats.
"""

import itertools
import pickle
from collections.abc import Container, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from skipthought_tf.errors import SkipThoughtError

_LONGEST_NAME = 64


def read_plain(path: Path) -> Any:
    """Read a pickle of dictionaries, lists, strings and numbers."""
    with path.open("rb") as file:
        return _Unpickler(file, path, kept=()).load()


def table_length(path: Path) -> int:
    """Return the number of entries that the header of a .npy file of objects declares."""
    with path.open("rb") as file:
        return _read_header(file, path)


def read_table(path: Path, positions: Sequence[int], width: int) -> np.ndarray:
    """Read some entries of a .npy file of arrays, as the rows of a float32 matrix.

    The whole file is read, so that a cut is noticed, but the other entries' values are not held.
    """
    entries = _entries(path, positions, kept=set(positions))
    if any(entry.content is None for entry in entries):
        # An array that stands in two places is pickled once, which renumbers the later ones.
        entries = _entries(path, positions, kept={entry.number for entry in entries})
    table = np.empty((len(positions), width), np.float32)
    for row, (position, entry) in enumerate(zip(positions, entries, strict=True)):
        try:
            table[row] = entry.floats().reshape(width)
        except (AttributeError, TypeError, ValueError) as error:
            raise SkipThoughtError(
                f"Entry {position + 1:,} of {path} is not a vector of {width} floats."
            ) from error
    return table


def _read_header(file: IO[bytes], path: Path) -> int:
    try:
        major, _ = np.lib.format.read_magic(file)
        readers = np.lib.format.read_array_header_1_0, np.lib.format.read_array_header_2_0
        shape, _, dtype = readers[major > 1](file)
    except ValueError as error:
        raise SkipThoughtError(f"{path} is cut, or is not a .npy file.") from error
    if dtype.kind != "O" or len(shape) != 1:
        raise SkipThoughtError(
            f"{path} must hold one array for each word. Received: {dtype} of shape {shape}."
        )
    return shape[0]


def _entries(path: Path, positions: Sequence[int], kept: Container[int]) -> list["_Array"]:
    with path.open("rb") as file:
        length = _read_header(file, path)
        unpickler = _Unpickler(file, path, kept)
        unpickler.memo = _Memo()
        entries = getattr(unpickler.load(), "content", None)
    if not (
        isinstance(entries, list)
        and len(entries) == length
        and all(isinstance(entry, _Array) for entry in entries)
    ):
        raise SkipThoughtError(f"{path} does not hold the {length:,} arrays that it declares.")
    return [entries[position] for position in positions]


class _Dtype:
    """Stands in for `numpy.dtype`."""

    def __init__(self, code: str, *flags: object) -> None:
        self.code = code

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.code = state[1] + self.code  # The byte order.


class _Array:
    """Stands in for `numpy.ndarray`. Its content is a list of arrays, or raw values if kept."""

    __slots__ = ("content", "dtype", "kept", "number")

    def __init__(self, number: int, kept: bool) -> None:
        self.number, self.kept = number, kept
        self.content: Any = None

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _version, _shape, self.dtype, _fortran_order, content = state
        if self.kept or isinstance(content, list):
            self.content = content

    def floats(self) -> np.ndarray:
        if self.dtype.code not in ("<f4", ">f4", "<f8", ">f8"):
            raise TypeError(self.dtype.code)
        raw = self.content.encode("latin1") if isinstance(self.content, str) else self.content
        return np.frombuffer(raw, self.dtype.code)


class _Memo(dict[int, Any]):
    """Forgets an array's state and values, which no pickle refers to twice."""

    _offered = 0

    def __len__(self) -> int:
        return self._offered  # From protocol 4 on, this is the next key.

    def __setitem__(self, key: int, value: Any) -> None:
        self._offered += 1
        is_long = isinstance(value, str | bytes) and len(value) > _LONGEST_NAME
        if not (is_long or isinstance(value, tuple)):
            super().__setitem__(key, value)


class _Unpickler(pickle._Unpickler):
    """The pure-Python unpickler, since the C one's memo would hold the whole file.

    Arrays are numbered as they are met, from -1 for the outer one. `kept` lists those to keep.
    """

    memo: dict[int, Any]

    def __init__(self, file: IO[bytes], path: Path, kept: Container[int]) -> None:
        super().__init__(file, encoding="latin1")
        self._path, self._kept, self._numbers = path, kept, itertools.count(-1)

    def find_class(self, module: str, name: str) -> Any:
        match f"{module}.{name}".replace("numpy._core.", "numpy.core."):
            case "numpy.core.multiarray._reconstruct":
                return self._new_array
            case "numpy.ndarray":
                return None
            case "numpy.dtype":
                return _Dtype
            case "_codecs.encode":  # How Python 3 writes bytes in Python 2's protocol.
                return lambda text, encoding: text
        raise SkipThoughtError(
            f"{self._path} is refused: its pickle names {module}.{name}, which is not part of a "
            "NumPy array. Nothing in it was run."
        )

    def load(self) -> Any:
        try:
            return super().load()
        except (SkipThoughtError, OSError):
            raise
        except Exception as error:  # A damaged pickle can raise nearly anything.
            raise SkipThoughtError(f"{self._path} is cut or damaged.") from error

    def _new_array(self, *arguments: object) -> _Array:
        number = next(self._numbers)
        return _Array(number, number in self._kept)
