"""Stored vectors, which have length 1 or are zeros.

Those of documents are in 16-bit fixed point. That takes the room of float16, which NumPy converts
ten times more slowly.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from skipthought_tf.search.table.arrays import starts_of

_ONE = np.iinfo(np.int16).max
_ROWS_IN_CACHE = 32  # So many wide rows stay in a core's cache between conversion and product.


def as_stored(vectors: np.ndarray, precision: np.dtype) -> np.ndarray:
    """Return vectors as float32, or as int16 that stands for fixed point."""
    is_fixed = precision == np.int16
    return (np.rint(vectors.clip(-1, 1) * _ONE) if is_fixed else vectors).astype(precision)


class Vectors:
    """The rows of consecutive arrays that `as_stored` made. They are read as float32."""

    def __init__(self, parts: Sequence[np.ndarray]) -> None:
        self._parts, self._starts = parts, starts_of(np.array([len(part) for part in parts]))
        self._unit = np.float32(1 / _ONE if parts[0].dtype == np.int16 else 1)
        self.width: int = parts[0].shape[1]

    def __len__(self) -> int:
        return int(self._starts[-1])

    def padded(self, vectors: np.ndarray) -> np.ndarray:
        """Return vectors at the stored width, which in an upgraded index may end with zeros."""
        missing = self.width - vectors.shape[-1]
        return (
            np.pad(vectors, [(0, 0)] * (vectors.ndim - 1) + [(0, missing)]) if missing else vectors
        )

    def take(self, rows: np.ndarray) -> np.ndarray:
        """Return the vectors of these rows."""
        vectors = np.array(self._views(rows), np.float32).reshape(-1, self.width)
        vectors *= self._unit
        return vectors

    def sample(self, count: int) -> np.ndarray:
        """Return at most so many vectors, evenly spread over the rows."""
        return self.take(np.linspace(0, len(self) - 1, min(count, len(self)), dtype=np.intp))

    def cosines(self, vector: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """Return the cosine of a unit vector with each of these rows, or with every row."""
        parts, scaled = self._parts if rows is None else [self._views(rows)], vector * self._unit
        # A matrix product would wake BLAS's threads, which then spin while other queries wait.
        products = [
            np.vecdot(np.asarray(part[start : start + _ROWS_IN_CACHE], np.float32), scaled)
            for part in parts
            for start in range(0, len(part), _ROWS_IN_CACHE)
        ]
        return np.concatenate([np.zeros(0, np.float32), *products])

    def blocks(self, first_row: int = 0) -> Iterator[np.ndarray]:
        """Yield the vectors from some row on, a few thousand at a time."""
        for start, part in zip(self._starts.tolist(), self._parts, strict=False):
            if len(rest := part[max(first_row - start, 0) :]):
                yield rest if self._unit == 1 else self._unit * rest

    def _views(self, rows: np.ndarray) -> list[np.ndarray]:
        parts, numbers = self._parts, self._starts.searchsorted(rows, "right") - 1
        places = zip(numbers.tolist(), (rows - self._starts[numbers]).tolist(), strict=True)
        return [parts[number][row] for number, row in places]
