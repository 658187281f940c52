"""The search preset's encoder in NumPy. `models/search/stem_bag.py` has its equations."""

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
from skipthought_tf.text.vocabulary import END, HASH_BUCKETS

# An occurrence is one number, of its row, its term and its gain, so that one sort merges them.
_TERM_BITS, _GAIN_BITS = 24, 10
_LAST_POSITION = 2 ** (_GAIN_BITS - 1) - 1  # The opening's gain is long gone by then.
_OPENING = 1 + OPENING_GAIN * np.exp(-np.arange(_LAST_POSITION + 1) / OPENING_TOKENS)
# As integers, so that a running sum is exact and a vector does not depend on its batch.
_ONE = 2**30
_GAINS = np.outer(_ONE * _OPENING, [1, FAINT_GAIN]).astype(np.int64)
_TINY = 1e-12  # That of `tf.math.l2_normalize`.
_SIGNS = np.array([1, -1, 1, -1], np.float32)


class _Weighted(NamedTuple):
    """The entries of a sparse matrix `[texts, terms]`, in order of row and then of term."""

    rows: np.ndarray
    terms: np.ndarray
    weights: np.ndarray


class StemBag:
    """Maps texts' ids to vectors.

    Args:
        weights: The part's weights by name. In int8, `embeddings` come with `embeddings.scales`.
        hashed_width: The size of the hashed part of the vector.
        share: The learnt part's weight in the cosine.
        norm: The length of a vector.
    """

    def __init__(
        self, weights: Mapping[str, np.ndarray], hashed_width: int, share: float, norm: float
    ) -> None:
        self._weights, self._hashed_width = weights, hashed_width
        self._share, self._norm = share, norm
        hashed = len(weights["terms.rarity"]) - 1 + np.arange(HASH_BUCKETS, dtype=np.int32)
        self._stems = np.concatenate([weights["terms.stems"], hashed])
        self._places = weights["places"].astype(np.intp)
        self.dimension = weights["embeddings"].shape[1] + hashed_width + 1

    def __call__(self, ids: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
        """Write the vector of `ids[offsets[i]:offsets[i + 1]]` to `out[i]`."""
        lengths, found = np.diff(offsets), self._weigh(ids, offsets)
        learnt, hashed = out[:, : -self._hashed_width - 1], out[:, -self._hashed_width - 1 : -1]
        self._learnt(found, learnt)
        self._hashed(found, hashed)
        typical = self._weights["typical_length"]
        out[:, -1] = (np.minimum(lengths, 1) + lengths / (lengths + typical)) / 2
        # Each piece is scaled once, for its own share and for the length of the whole.
        pieces = learnt, hashed, out[:, -1:]
        squares = np.stack([np.vecdot(piece, piece) for piece in pieces])
        factors = np.ones_like(squares)
        factors[:2] = [[self._share], [1 - self._share]] / np.maximum(squares[:2], _TINY)
        factors *= self._norm**2 / np.maximum(np.sum(factors * squares, axis=0), _TINY)
        for piece, factor in zip(pieces, np.sqrt(factors), strict=True):
            piece *= factor[:, np.newaxis]

    def _weigh(self, ids: np.ndarray, offsets: np.ndarray) -> _Weighted:
        pairs, pair_starts, idf = (  # "rarity" is the stored name of the IDF.
            self._weights[f"terms.{name}"] for name in ("pairs", "pair_starts", "rarity")
        )
        stems = self._stems.take(ids)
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
        keys = keys[terms != NO_TERM]
        keys.sort()

        gains, keys = _GAINS.take(keys & (2**_GAIN_BITS - 1)), keys >> _GAIN_BITS
        lasts = np.flatnonzero(keys != np.append(keys[1:], -1))
        counts, keys = np.diff(gains.cumsum().take(lasts), prepend=0), keys.take(lasts)
        terms = keys & (2**_TERM_BITS - 1)
        saturated = (counts / (counts + _ONE * SATURATION)).astype(np.float32)
        return _Weighted(keys >> _TERM_BITS, terms, idf.take(terms, mode="clip") * saturated)

    def _learnt(self, found: _Weighted, out: np.ndarray) -> None:
        table = self._weights["embeddings"]
        has_row = np.flatnonzero(found.terms < len(table))
        rows, terms, weights = (each.take(has_row) for each in found)
        if (scales := self._weights.get("embeddings.scales")) is not None:
            weights *= scales.take(terms)
        bounds = np.searchsorted(rows, np.arange(len(out) + 1)).tolist()
        for row, (start, end) in zip(out, itertools.pairwise(bounds), strict=True):
            np.dot(weights[start:end], table.take(terms[start:end], axis=0), out=row)

    def _hashed(self, found: _Weighted, out: np.ndarray) -> None:
        high, width = found.terms // HASH_BASE, self._hashed_width
        places = self._places.take(found.terms - high * HASH_BASE, axis=0)
        places += self._places.take(HASH_BASE + high, axis=0)
        weights = found.weights * self._weights["terms.emphasis"].take(found.terms, mode="clip")
        places, weights = places.ravel(), np.repeat(weights, places.shape[1])
        places += np.repeat(4 * width * found.rows, self._places.shape[1])
        sums = np.zeros((len(out), 4, width), np.float32)
        np.add.at(sums.ravel(), places, weights)
        np.matmul(_SIGNS, sums, out=out)
