"""The search preset's encoder in NumPy. `models/parts/stem_bag.py` has its equations."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from skipthought_tf.text.terms import (
    FAINT_GAIN,
    HASH_BASE,
    NO_TERM,
    OPENING_GAIN,
    OPENING_TOKENS,
    SATURATION,
    pair_slot,
)
from skipthought_tf.text.vocabulary import END

# An occurrence is one number, of its row, its term and its gain, so that one sort merges them.
_TERM_BITS, _GAIN_BITS = 24, 10
_LAST_POSITION = 2 ** (_GAIN_BITS - 1) - 1  # The opening's gain is long gone by then.
_GAINS = np.outer(
    1 + OPENING_GAIN * np.exp(-np.arange(_LAST_POSITION + 1) / OPENING_TOKENS), [1, FAINT_GAIN]
).astype(np.float32)


class _Weighted(NamedTuple):
    """The entries of a sparse matrix `[texts, terms]`, in order of row and then of term."""

    rows: np.ndarray
    terms: np.ndarray
    weights: np.ndarray


class StemBag:
    """Maps texts' ids to vectors.

    Args:
        weights: The part's, by name. Beside int8 `embeddings` stand `embeddings.scales`.
        hashed_width: The size of the second half.
        share: The first half's weight in the cosine.
    """

    def __init__(self, weights: Mapping[str, np.ndarray], hashed_width: int, share: float) -> None:
        self._weights, self._hashed_width, self._share = weights, hashed_width, share
        self._count = len(weights["terms.rarity"]) - 1
        self.dimension = weights["embeddings"].shape[1] + hashed_width + 1

    def __call__(self, ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Text `i` is `ids[offsets[i]:offsets[i + 1]]`."""
        lengths = np.diff(offsets)
        found, size = self._weigh(ids, offsets), len(lengths)
        learnt, hashed = self._learnt(found, size), self._hashed(found, size)
        scale_rows(learnt, self._share**0.5)
        scale_rows(hashed, (1 - self._share) ** 0.5)
        length = np.minimum(lengths, 1) + lengths / (lengths + self._weights["typical_length"])
        return np.hstack([learnt, hashed, length[:, np.newaxis] / 2], dtype=np.float32)

    def _weigh(self, ids: np.ndarray, offsets: np.ndarray) -> _Weighted:
        known, pairs, pair_starts, rarity = (
            self._weights[f"terms.{name}"] for name in ("stems", "pairs", "pair_starts", "rarity")
        )
        stems = np.where(
            ids < len(known), known.take(ids, mode="clip"), ids + (self._count - len(known))
        )
        lengths = np.diff(offsets)
        positions = np.arange(len(ids)) - np.repeat(offsets[:-1], lengths)
        keys = np.repeat(np.arange(len(lengths)) << (_TERM_BITS + _GAIN_BITS), lengths)
        keys += 2 * np.minimum(positions, _LAST_POSITION)
        if (is_mark := ids == END).any():
            marks = np.append(0, is_mark.cumsum())
            keys += (marks[1:] - np.repeat(marks[offsets[:-1]], lengths)) % 2

        slots = pair_slot(stems[:-1], stems[1:], len(pairs))
        is_pair = (pair_starts.take(slots) == stems[:-1]) & (positions[1:] > 0)
        paired = np.flatnonzero(is_pair)
        terms = np.concatenate([stems, pairs.take(slots[paired])], dtype=np.int64)
        keys = np.concatenate([keys, keys[paired + 1]]) + (terms << _GAIN_BITS)
        keys = np.sort(keys[terms != NO_TERM])

        gains, keys = _GAINS.take(keys & (2**_GAIN_BITS - 1)), keys >> _GAIN_BITS
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        counts, keys = np.add.reduceat(gains, firsts), keys[firsts]
        terms = keys & (2**_TERM_BITS - 1)
        weights = rarity.take(terms, mode="clip") * counts / (counts + np.float32(SATURATION))
        return _Weighted(keys >> _TERM_BITS, terms, weights)

    def _learnt(self, found: _Weighted, size: int) -> np.ndarray:
        table = self._weights["embeddings"]
        has_row = found.terms < len(table)
        rows, terms, weights = (each[has_row] for each in found)
        if (scales := self._weights.get("embeddings.scales")) is not None:
            weights *= scales.take(terms)
        sums = np.empty((size, table.shape[1]), np.float32)
        bounds = np.searchsorted(rows, np.arange(size + 1)).tolist()
        for row, (start, end) in zip(sums, itertools.pairwise(bounds), strict=True):
            np.dot(weights[start:end], table.take(terms[start:end], axis=0), out=row)
        return sums

    def _hashed(self, found: _Weighted, size: int) -> np.ndarray:
        table, width = self._weights["places"], self._hashed_width
        high, low = np.divmod(found.terms, HASH_BASE)
        places = table.take(low, axis=0) + table.take(HASH_BASE + high, axis=0)
        places = places + 4 * width * found.rows[:, np.newaxis]
        weights = found.weights * self._weights["terms.emphasis"].take(found.terms, mode="clip")
        sums = np.zeros((size, 4, width), np.float32)
        np.add.at(sums.ravel(), places.ravel(), np.repeat(weights, table.shape[1]))
        return sums[:, 0] - sums[:, 1] + sums[:, 2] - sums[:, 3]


def scale_rows(vectors: np.ndarray, length: float | np.ndarray) -> None:
    """In place, as `length * tf.math.l2_normalize(vectors, 1)` does."""
    vectors *= (length / np.sqrt(np.maximum(np.vecdot(vectors, vectors), 1e-12)))[:, np.newaxis]
