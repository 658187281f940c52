"""Nearest neighbours by inner product, among the rows of a file that may exceed memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from skipthought_tf.errors import SkipThoughtError, import_extra
from skipthought_tf.progress import progress_bar

_ROWS_PER_BLOCK = 8192
_TRAINING_ROWS_PER_CELL = 40
_VISITED_SHARE = 1 / 16
_FEWEST_VISITED_CELLS = 8
_CANDIDATES_PER_HIT = 4


class Neighbours(NamedTuple):
    """One query's nearest rows and their scores, best first."""

    rows: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True)
class VectorFile:
    """Rows of little-endian float32.

    Each read maps the file anew. Pages count as the process's memory while they stay mapped,
    so one lasting map would grow to the size of the file.
    """

    path: Path
    rows: int
    dimension: int

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return np.asarray(np.memmap(self.path, "<f4", "r", shape=(self.rows, self.dimension))[rows])

    def blocks(self, description: str) -> Iterator[tuple[int, np.ndarray]]:
        """Each block of rows, after the number of its first."""
        starts = range(0, self.rows, _ROWS_PER_BLOCK)
        for start in progress_bar(starts, desc=description, unit=" blocks", delay=2, leave=False):
            yield start, self[start : start + _ROWS_PER_BLOCK]


def exact_neighbours(vectors: VectorFile, queries: np.ndarray, top: int) -> list[Neighbours]:
    """Score every row, in one pass over the file. Of equal rows, the earlier comes first."""
    best = [Neighbours(np.empty(0, np.int64), np.empty(0, np.float32))] * len(queries)
    for start, block in vectors.blocks("Searching"):
        for query, scores in enumerate(queries @ block.T):
            so_far = best[query]
            # Few rows beat the last of those found so far, so little is left to sort.
            floor = so_far.scores[-1] if len(so_far.rows) == top else -np.inf
            if len(better := np.flatnonzero(scores > floor)):
                rows = np.concatenate([so_far.rows, start + better])
                best[query] = _highest(rows, np.concatenate([so_far.scores, scores[better]]), top)
    return best


def write_cells(vectors: VectorFile, path: Path) -> None:
    """Store a FAISS index that groups the rows in cells, at four bits for each dimension."""
    faiss = import_extra("faiss", "ann")
    cells = max(1, min(math.isqrt(vectors.rows), vectors.rows // _TRAINING_ROWS_PER_CELL))
    index = faiss.index_factory(vectors.dimension, f"IVF{cells},SQ4", faiss.METRIC_INNER_PRODUCT)
    index.cp.min_points_per_centroid = 1  # Or FAISS prints a warning for a tiny index.
    index.nprobe = max(_FEWEST_VISITED_CELLS, round(cells * _VISITED_SHARE))
    stride = max(1, vectors.rows // (cells * _TRAINING_ROWS_PER_CELL))
    index.train(np.vstack([block[::stride].copy() for _, block in vectors.blocks("Sampling")]))
    for _, block in vectors.blocks("Grouping"):
        index.add(block)
    faiss.write_index(index, str(path))


class Cells:
    """What `write_cells` stored. It proposes rows, which are then scored exactly."""

    def __init__(self, path: Path) -> None:
        try:
            self._index = import_extra("faiss", "ann").read_index(str(path))
        except RuntimeError as error:
            raise SkipThoughtError(f"{path} is damaged. Build the index again.") from error

    def neighbours(self, vectors: VectorFile, queries: np.ndarray, top: int) -> list[Neighbours]:
        """Like `exact_neighbours`, but it looks only in the cells that are near each query."""
        _, proposals = self._index.search(queries, top * _CANDIDATES_PER_HIT)
        candidates = (np.sort(rows[rows >= 0]) for rows in proposals)
        return [
            _highest(rows, vectors[rows] @ query, top)
            for query, rows in zip(queries, candidates, strict=True)
        ]


def _highest(rows: np.ndarray, scores: np.ndarray, top: int) -> Neighbours:
    order = np.argsort(-scores, kind="stable")[:top]
    return Neighbours(rows[order], scores[order])
