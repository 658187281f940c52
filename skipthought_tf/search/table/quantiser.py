"""Product quantisation, whose short codes Faiss scans many times faster than whole vectors."""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from skipthought_tf.runtime.batching import CORES, in_parallel
from skipthought_tf.search.table.vectors import Vectors

BITS = 4  # The only size for which Faiss keeps its lookup tables in SIMD registers.

_TRAINING_ROWS = 4096
_DIMENSIONS_PER_GROUP = 8
# A narrow vector gets finer groups. With more groups, Faiss's 16-bit sums could overflow.
_FEWEST_GROUPS, _MOST_GROUPS = 256, 384
_ITERATIONS = 10
_ROWS_PER_THREAD = 100_000


class ProductQuantiser:
    """Codes each group of a centred vector's dimensions as the nearest of 16 centroids.

    A group takes every nth dimension, so that each has its share of every part of a model's vector.

    Args:
        mean: The mean vector.
        scales: What each dimension is multiplied by first, which makes its code more exact.
        centroids: Those of all groups, if it has been trained.
    """

    def __init__(
        self, mean: np.ndarray, scales: np.ndarray, centroids: np.ndarray | None = None
    ) -> None:
        import faiss  # A small index never needs it.

        self._mean, self._scales, width = mean, scales, len(mean)
        groups = np.clip(math.ceil(width / _DIMENSIONS_PER_GROUP), _FEWEST_GROUPS, _MOST_GROUPS)
        self._groups = int(min(groups, width + width % 2))  # Two groups share a byte.
        self._padded = math.ceil(width / self._groups) * self._groups
        self.product = faiss.ProductQuantizer(self._padded, self._groups, BITS)
        if centroids is not None:
            faiss.copy_array_to_vector(centroids, self.product.centroids)

    @classmethod
    def trained(cls, vectors: Vectors) -> Self:
        """Return a quantiser that is fitted to a sample of some vectors."""
        sample = vectors.sample(_TRAINING_ROWS)
        # An error matters most in the dimensions in which queries are large.
        scales = np.maximum(np.mean(sample**2, axis=0), 1e-8) ** 0.25
        quantiser = cls(sample.mean(axis=0), scales)
        quantiser.product.cp.niter, quantiser.product.cp.min_points_per_centroid = _ITERATIONS, 1
        quantiser.product.train(quantiser.centred(sample))
        return quantiser

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the arguments that make this quantiser again."""
        import faiss

        centroids = faiss.vector_to_array(self.product.centroids)
        return {"mean": self._mean, "scales": self._scales, "centroids": centroids}

    def codes(self, vectors: np.ndarray) -> np.ndarray:
        """Return a row of bytes for each vector."""
        return self.product.compute_codes(self.centred(vectors))

    def centred(self, vectors: np.ndarray) -> np.ndarray:
        """Return vectors in the form in which they are coded."""
        return self._grouped((vectors - self._mean) * self._scales)

    def as_queries(self, vectors: np.ndarray) -> np.ndarray:
        """Return vectors whose products with `centred` ones are in the order of the cosines."""
        return self._grouped(vectors / self._scales)

    def _grouped(self, vectors: np.ndarray) -> np.ndarray:
        """Return vectors that are padded, and have each group's dimensions side by side."""
        padded = np.zeros((len(vectors), self._padded), np.float32)
        padded[:, : vectors.shape[1]] = vectors
        strided = padded.reshape(len(vectors), -1, self._groups).swapaxes(1, 2)
        return strided.reshape(len(vectors), self._padded)


class ShortCodes:
    """The code of every row of a table.

    Attributes:
        trained_rows: How many of the first rows were there when the quantiser was trained.
    """

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self._quantiser = ProductQuantiser(arrays["mean"], arrays["scales"], arrays["centroids"])
        self._codes = arrays["codes"].reshape(-1, self._quantiser.product.code_size)
        self.trained_rows = int(arrays["trained_rows"][0])

    def nearest(
        self, vectors: np.ndarray, count: int, allowed: np.ndarray | None
    ) -> list[np.ndarray]:
        """Return, for each of some vectors, the rows whose codes have the highest products."""
        queries, count = self._quantiser.as_queries(vectors), min(count, len(self._codes))
        bits = None if allowed is None else np.packbits(allowed, bitorder="little")
        found: list[tuple[np.ndarray, np.ndarray]] = []
        in_parallel(lambda shard: shard.nearest(queries, count, bits), self._shards, found.append)
        scores, rows = found[0]
        if found[1:]:
            scores, rows = map(np.hstack, zip(*found, strict=True))
            rows = np.take_along_axis(rows, np.argsort(-scores, kind="stable")[:, :count], axis=1)
        return [self._filled(each, allowed) if each[-1] < 0 else each for each in rows]

    def updated(self, is_kept: np.ndarray, added: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
        """Return the arrays for the rows that stay, followed by blocks of new vectors."""
        codes = [self._codes[is_kept], *map(self._quantiser.codes, added)]
        return _arrays(self._quantiser, codes, int(is_kept[: self.trained_rows].sum()))

    def _filled(self, rows: np.ndarray, allowed: np.ndarray | None) -> np.ndarray:
        """Put other rows in place of the -1s, since Faiss leaves out the lowest possible score."""
        rest = np.ones(len(self._codes), bool) if allowed is None else allowed.copy()
        rest[found := rows[rows >= 0]] = False
        return np.append(found, rest.nonzero()[0])[: len(rows)]

    @cached_property
    def _shards(self) -> list["_Shard"]:
        count = min(max(len(self._codes) // _ROWS_PER_THREAD, 1), CORES)
        size = math.ceil(len(self._codes) / count)
        starts = range(0, len(self._codes), size)
        return [_Shard(self._quantiser.product, self._codes[at : at + size], at) for at in starts]


class _Shard:
    """Consecutive rows' codes, in the layout that Faiss scans. One thread scans them."""

    def __init__(self, product: Any, codes: np.ndarray, first_row: int) -> None:
        import faiss

        # An inverted file of one list. Faiss 1.15, the last for macOS 14, filters no other scan.
        self._centre = faiss.IndexFlatIP(product.d)
        self._centre.add(np.zeros((1, product.d), np.float32))
        plain = faiss.IndexIVFPQ(
            self._centre, product.d, 1, product.M, BITS, faiss.METRIC_INNER_PRODUCT
        )
        plain.pq, plain.by_residual, plain.is_trained = product, False, True
        rows = np.arange(first_row, first_row + len(codes), dtype=np.int64)
        plain.invlists.add_entries(0, len(rows), faiss.swig_ptr(rows), faiss.swig_ptr(codes))
        plain.ntotal = len(rows)
        self._scanner = faiss.IndexIVFPQFastScan(plain)

    def nearest(
        self, queries: np.ndarray, count: int, bits: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        import faiss

        options = (
            None if bits is None else faiss.SearchParametersIVF(sel=faiss.IDSelectorBitmap(bits))
        )
        return self._scanner.search(queries, count, params=options)


def code_arrays(vectors: Vectors) -> dict[str, np.ndarray]:
    """Train a quantiser, and return the arrays of `ShortCodes` for all vectors."""
    quantiser = ProductQuantiser.trained(vectors)
    return _arrays(quantiser, list(map(quantiser.codes, vectors.blocks())), len(vectors))


def _arrays(
    quantiser: ProductQuantiser, codes: list[np.ndarray], trained_rows: int
) -> dict[str, np.ndarray]:
    flat = np.concatenate(codes).ravel()
    return {**quantiser.arrays(), "codes": flat, "trained_rows": np.array([trained_rows])}
