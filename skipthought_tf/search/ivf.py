"""Finding the nearest neighbours of every vector in a collection, in about linear time."""

from collections.abc import Iterator

import numpy as np

from skipthought_tf.progress import progress_bar
from skipthought_tf.runtime.neighbours import NOTHING, Leaders
from skipthought_tf.search.table.quantiser import BITS, ProductQuantiser
from skipthought_tf.search.table.vectors import Vectors

_FEW_ROWS = 4096
_ROWS_PER_CLUSTER = 512
_PROBES = 24
_SAMPLED_PER_CLUSTER = 32
_RESCORED_PER_NEIGHBOUR = 3


def nearest_neighbours(vectors: Vectors, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """Return every row's neighbours and their cosines, best first, padded with `NOTHING`.

    A small collection is searched exactly. A row of zeros has no neighbours, and is no other's.
    """
    is_blank = np.concatenate([np.zeros(0, bool), *(~b.any(axis=1) for b in vectors.blocks())])
    compare = _all_pairs if len(vectors) < _FEW_ROWS else _through_clusters
    leaders = Leaders(len(vectors), depth)
    with progress_bar(total=len(vectors), desc="Comparing", unit=" documents", delay=2) as bar:
        for own, others, cosines in compare(vectors, depth):
            is_unfit = (others == NOTHING) | (others == own) | is_blank[others] | is_blank[own]
            cosines[is_unfit] = -np.inf
            best = np.argsort(-cosines, axis=1, kind="stable")[:, :depth]
            places = own, np.arange(best.shape[1])
            leaders.rows[places] = np.take_along_axis(others, best, axis=1)
            leaders.scores[places] = np.take_along_axis(cosines, best, axis=1)
            bar.update(len(own))
    return np.where(np.isfinite(leaders.scores), leaders.rows, NOTHING), leaders.scores


def _all_pairs(vectors: Vectors, depth: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield a column of rows, the candidates of each, and their cosines."""
    whole = vectors.take(np.arange(len(vectors)))
    filled = np.flatnonzero(whole.any(axis=1))
    leaders = Leaders(len(whole), depth + 1)
    leaders.offer(filled, whole @ whole[filled].T)
    yield np.arange(len(whole))[:, np.newaxis], leaders.rows, leaders.scores


def _through_clusters(vectors: Vectors, depth: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield the same from an inverted file, which scans the codes of the nearest clusters."""
    import faiss

    quantiser, count = ProductQuantiser.trained(vectors), len(vectors) // _ROWS_PER_CLUSTER
    product, metric = quantiser.product, faiss.METRIC_INNER_PRODUCT
    means = faiss.Kmeans(product.d, count, niter=10, spherical=True, min_points_per_centroid=1)
    means.train(quantiser.centred(vectors.sample(count * _SAMPLED_PER_CLUSTER)))
    index = faiss.IndexIVFPQFastScan(means.index, product.d, count, product.M, BITS, metric)
    index.pq, index.by_residual, index.is_trained = product, False, True
    index.nprobe = min(_PROBES, count)
    for block in vectors.blocks():
        index.add(quantiser.centred(block))

    done, rescored = 0, 1 + depth * _RESCORED_PER_NEIGHBOUR
    for block in vectors.blocks():
        closeness, clusters = means.index.search(quantiser.centred(block), index.nprobe)
        _, found = index.search_preassigned(
            quantiser.as_queries(block), rescored, clusters, closeness
        )
        cosines = np.stack([*map(vectors.cosines, block, found.clip(0))])
        yield np.arange(done, done := done + len(block))[:, np.newaxis], found, cosines
