"""The nearest neighbours of very many vectors, in time that grows about as their number does."""

import warnings

import numpy as np

from skipthought_tf.progress import progress_bar
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.neighbours import NOTHING

_ROWS_PER_CELL = 512
_PROBES = 12
_SAMPLED_PER_CELL = 32
_BLOCK = 2048


class IvfIndex:
    """Clusters of like vectors. Each is compared only with those of its nearest clusters.

    Args:
        vectors: Of length 1, or zeros, which are nobody's neighbours.
    """

    def __init__(self, vectors: np.ndarray) -> None:
        self._vectors = vectors
        self._probes = np.zeros((len(vectors), 1), np.int32)
        if (count := len(vectors) // _ROWS_PER_CELL) > _PROBES:
            centres, mean = self._centres(count)
            blocks = (vectors[at : at + _BLOCK] - mean for at in range(0, len(vectors), _BLOCK))
            nearest = (np.argsort(-block @ centres.T)[:, :_PROBES] for block in blocks)
            self._probes = np.concatenate([each.astype(np.int32) for each in nearest])
        self._probes[~vectors.view(np.uint16).any(axis=1)] = NOTHING

    def nearest(self, rows: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
        """The neighbours of these rows and their cosines, best first, padded with `NOTHING`."""
        found = np.full((len(rows), depth), NOTHING)
        cosines = np.full((len(rows), depth), -np.inf, np.float32)
        probes = self._probes[rows]
        cells = range(self._probes.max(initial=NOTHING) + 1)
        for cell in progress_bar(cells, desc="Comparing", unit=" clusters", delay=2):
            asking = np.flatnonzero(probes.ravel() == cell) // probes.shape[1]
            for members in _blocks(np.flatnonzero(self._probes[:, 0] == cell)):
                stored = self._vectors[members].astype(np.float32)
                for some in _blocks(asking):
                    new = self._vectors[rows[some]].astype(np.float32) @ stored.T
                    new[rows[some, np.newaxis] == members] = -np.inf
                    both = np.hstack([cosines[some], new])
                    best = np.argpartition(-both, depth, axis=1)[:, :depth]
                    kept = np.take_along_axis(found[some], best.clip(max=depth - 1), axis=1)
                    found[some] = np.where(best < depth, kept, members[(best - depth).clip(0)])
                    cosines[some] = np.take_along_axis(both, best, axis=1)
        order = np.argsort(-cosines, axis=1, kind="stable")
        found, cosines = (np.take_along_axis(each, order, axis=1) for each in (found, cosines))
        return np.where(np.isfinite(cosines), found, NOTHING), cosines

    def _centres(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.cluster import KMeans

        sample = self._vectors[:: _ROWS_PER_CELL // _SAMPLED_PER_CELL].astype(np.float32)
        mean = sample.mean(axis=0)
        with warnings.catch_warnings(action="ignore"):  # Of copies, which leave clusters empty.
            means = KMeans(count, init="random", n_init=1, max_iter=10, random_state=0)
            return unit_rows(means.fit(unit_rows(sample - mean)).cluster_centers_), mean


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK)]
