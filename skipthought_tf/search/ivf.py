"""Finding the nearest neighbours of every vector in a collection, in about linear time."""

import warnings
from typing import Any

import numpy as np

from skipthought_tf.progress import progress_bar
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.neighbours import NOTHING

_ROWS_PER_CLUSTER = 512
_PROBES = 12
_SAMPLED_PER_CLUSTER = 32
_BLOCK = 2048
_SCALE = np.iinfo(np.int16).max


class CompactVectors:
    """Vectors of length 1 or zeros, held in 16-bit fixed point. Indexing gives float32.

    That takes the memory of float16, which NumPy converts ten times more slowly.
    """

    def __init__(self, count: int, width: int) -> None:
        self._values = np.zeros((count, width), np.int16)

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, rows: Any) -> np.ndarray:
        vectors = self._values[rows].astype(np.float32)
        vectors *= np.float32(1 / _SCALE)
        return vectors

    def __setitem__(self, rows: Any, vectors: np.ndarray) -> None:
        self._values[rows] = np.rint(vectors * _SCALE)

    def are_zeros(self) -> np.ndarray:
        """Return whether each row is all zeros."""
        return np.logical_not(self._values.any(axis=1))


class IvfIndex:
    """An inverted file index: a vector is compared only with those in its nearest k-means clusters.

    A small collection is one cluster, and is searched exactly. A row of zeros has no neighbours,
    and is no other's.
    """

    def __init__(self, vectors: CompactVectors) -> None:
        self._vectors = vectors
        self._probes = np.zeros((len(vectors), 1), np.int32)
        if (count := len(vectors) // _ROWS_PER_CLUSTER) > _PROBES:
            centroids, mean = self._centroids(count)
            blocks = (vectors[at : at + _BLOCK] - mean for at in range(0, len(vectors), _BLOCK))
            nearest = (np.argsort(-block @ centroids.T)[:, :_PROBES] for block in blocks)
            self._probes = np.concatenate([each.astype(np.int32) for each in nearest])
        self._probes[vectors.are_zeros()] = NOTHING

    def nearest(self, rows: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
        """Return these rows' neighbours and their cosines, best first, padded with `NOTHING`."""
        found = np.full((len(rows), depth), NOTHING)
        cosines = np.full((len(rows), depth), -np.inf, np.float32)
        probes = self._probes[rows]
        clusters = range(self._probes.max(initial=NOTHING) + 1)
        for cluster in progress_bar(clusters, desc="Comparing", unit=" clusters", delay=2):
            probing = np.flatnonzero(probes.ravel() == cluster) // probes.shape[1]
            for members in _blocks(np.flatnonzero(self._probes[:, 0] == cluster)):
                stored = self._vectors[members]
                for some in _blocks(probing):
                    new = self._vectors[rows[some]] @ stored.T
                    new[rows[some, np.newaxis] == members] = -np.inf
                    both = np.hstack([cosines[some], new])
                    best = np.argpartition(-both, depth, axis=1)[:, :depth]
                    kept = np.take_along_axis(found[some], best.clip(max=depth - 1), axis=1)
                    found[some] = np.where(best < depth, kept, members[(best - depth).clip(0)])
                    cosines[some] = np.take_along_axis(both, best, axis=1)
        order = np.argsort(-cosines, axis=1, kind="stable")
        found, cosines = (np.take_along_axis(each, order, axis=1) for each in (found, cosines))
        return np.where(np.isfinite(cosines), found, NOTHING), cosines

    def _centroids(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.cluster import KMeans

        sample = self._vectors[:: _ROWS_PER_CLUSTER // _SAMPLED_PER_CLUSTER]
        mean = sample.mean(axis=0)
        with warnings.catch_warnings(
            action="ignore"
        ):  # It warns when copies leave a cluster empty.
            means = KMeans(count, init="random", n_init=1, max_iter=10, random_state=0)
            return unit_rows(means.fit(unit_rows(sample - mean)).cluster_centers_), mean


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK)]
