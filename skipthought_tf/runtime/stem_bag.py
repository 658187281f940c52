"""The search preset's encoder in NumPy. `models/search/stem_bag.py` has its equations.

A query's time goes to the number of NumPy calls, so whatever depends on one term alone is put in a
table first, and arrays' methods are used in place of the slower functions that wrap them.
"""

import itertools
from collections.abc import Mapping
from functools import cached_property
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
_ROW = 1 << (_TERM_BITS + _GAIN_BITS)
_POSITIONS = np.arange(2 ** (_GAIN_BITS - 1))  # The opening's gain is long gone by the last.
_OPENING = 1 + OPENING_GAIN * np.exp(-_POSITIONS / OPENING_TOKENS)
# As integers, so that a running sum is exact and a vector does not depend on its batch.
_ONE = 2**30
_GAINS = np.outer([1, FAINT_GAIN], _ONE * _OPENING).astype(np.int64).ravel()
_TINY = 1e-12  # That of `tf.math.l2_normalize`.
_HASHED_ROWS = 64  # Their sums fit in the cache.
_LARGE_PRODUCT = 20_000  # Entries. A smaller product does not repay SciPy's import and checks.


class _Counted(NamedTuple):
    """A sparse matrix `[texts, terms]` of saturated counts. Row `i` starts at `starts[i]`."""

    starts: np.ndarray
    terms: np.ndarray
    counts: np.ndarray


class StemBag:
    """Maps texts' ids to vectors.

    Args:
        weights: The part's weights by name. In int8, `embeddings` come with `embeddings.scales`.
        most_tokens: The length of the longest text.
        hashed_width: The size of the hashed part of the vector.
        share: The learnt part's weight in the cosine.
        norm: The length of a vector.
    """

    def __init__(
        self,
        weights: Mapping[str, np.ndarray],
        most_tokens: int,
        hashed_width: int,
        share: float,
        norm: float,
    ) -> None:
        self._table, self._hashed_width, self._norm = weights["embeddings"], hashed_width, norm
        self._shares = np.array([[share], [1 - share]], np.float32)
        lengths = np.arange(most_tokens + 1, dtype=np.float32)
        self._by_length = (np.sign(lengths) + lengths / (lengths + weights["typical_length"])) / 2
        self.dimension = self._table.shape[1] + hashed_width + 1

        idf = weights["terms.rarity"]  # Its stored name. The last entry serves all hashed words.
        terms = np.arange(len(idf) - 1 + HASH_BUCKETS, dtype=np.int32)
        self._stems = np.concatenate([weights["terms.stems"], terms[-HASH_BUCKETS:]])
        self._pairs, self._pair_starts = weights["terms.pairs"], weights["terms.pair_starts"]
        self._first_slots = pair_slot(self._stems, 0, len(self._pairs)).astype(np.intp)
        self._second_slots = pair_slot(0, self._stems, len(self._pairs)).astype(np.intp)

        idf = idf.take(terms, mode="clip") * (terms != NO_TERM)
        scales = np.ravel(weights.get("embeddings.scales", np.float32(1)))
        self._learnt_weights = idf[: len(self._table)] * scales
        self._hashed_weights = idf * weights["terms.emphasis"].take(terms, mode="clip")
        # The graph's four stretches, +, -, +, -, become two: a column, and whether to subtract.
        places = np.arange(4 * hashed_width)
        folded = (places % (2 * hashed_width)).astype(np.min_scalar_type(2 * hashed_width))
        low, high = np.split(weights["places"], [HASH_BASE])
        self._places = folded.take(high[:, np.newaxis] + low).reshape(-1, low.shape[1])

    def __call__(self, ids: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
        """Write the vector of `ids[offsets[i]:offsets[i + 1]]` to `out[i]`."""
        lengths = offsets[1:] - offsets[:-1]
        found = self._count(self._occurrences(ids, offsets[:-1], lengths), len(out))
        learnt, hashed = out[:, : -self._hashed_width - 1], out[:, -self._hashed_width - 1 : -1]
        self._learnt(found, learnt)
        self._hashed(found, hashed)
        last = self._by_length.take(lengths)
        # Each piece is scaled once, for its own share and for the length of the whole.
        squares = np.array([np.vecdot(learnt, learnt), np.vecdot(hashed, hashed)])
        factors = self._shares / np.maximum(squares, _TINY)
        squares *= factors
        whole = self._norm / np.sqrt(np.maximum(squares[0] + squares[1] + last * last, _TINY))
        factors = np.sqrt(factors) * whole
        learnt *= factors[0, :, np.newaxis]
        hashed *= factors[1, :, np.newaxis]
        out[:, -1] = last * whole

    def _occurrences(self, ids: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Return the number that stands for each occurrence of a stem or a pair of stems."""
        starts = starts.repeat(lengths)
        positions = np.arange(len(ids)) - starts
        keys = np.arange(0, len(lengths) * _ROW, _ROW).repeat(lengths)
        keys += _POSITIONS.take(positions, mode="clip")
        if np.count_nonzero(is_mark := ids == END):
            marks = np.append(0, is_mark.cumsum())
            keys += ((marks[1:] - marks.take(starts)) & 1) * len(_POSITIONS)

        stems = self._stems.take(ids)
        slots = self._first_slots.take(ids[:-1]) + self._second_slots.take(ids[1:])
        is_pair = self._pair_starts.take(slots, mode="wrap") == stems[:-1]
        (paired,) = np.logical_and(is_pair, positions[1:]).nonzero()
        pairs = self._pairs.take(slots.take(paired), mode="wrap")
        terms = np.concatenate([stems, pairs], dtype=np.int64)
        return np.concatenate([keys, keys[1:].take(paired)]) + (terms << _GAIN_BITS)

    def _count(self, keys: np.ndarray, rows: int) -> _Counted:
        """Merge the occurrences of each term in each row."""
        keys.sort()
        sums = np.zeros(len(keys) + 1, np.int64)
        _GAINS.take(keys & (len(_GAINS) - 1)).cumsum(out=sums[1:])
        keys >>= _GAIN_BITS
        is_edge = np.empty(len(sums), bool)
        is_edge[0] = is_edge[-1] = True
        np.not_equal(keys[1:], keys[:-1], out=is_edge[1:-1])
        (edges,) = is_edge.nonzero()
        sums, keys = sums.take(edges), keys.take(edges[:-1])
        counts = (sums[1:] - sums[:-1]).astype(np.float32)
        starts = keys.searchsorted(np.arange(0, (rows + 1) << _TERM_BITS, 1 << _TERM_BITS))
        return _Counted(starts, keys & (2**_TERM_BITS - 1), counts / (counts + _ONE * SATURATION))

    def _learnt(self, found: _Counted, out: np.ndarray) -> None:
        (has_row,) = (found.terms < len(self._table)).nonzero()
        terms = found.terms.take(has_row)
        weights = found.counts.take(has_row) * self._learnt_weights.take(terms)
        starts = has_row.searchsorted(found.starts)
        if len(terms) < _LARGE_PRODUCT:
            for row, (start, end) in enumerate(itertools.pairwise(starts.tolist())):
                weights[start:end].dot(self._table.take(terms[start:end], axis=0), out=out[row])
            return
        from scipy.sparse import csr_array

        # Column by column, so that each row of the table comes from memory once.
        matrix = csr_array((weights, terms, starts), (len(out), len(self._table))).tocsc()
        out[:] = matrix @ self._float_table

    def _hashed(self, found: _Counted, out: np.ndarray) -> None:
        width, each = self._hashed_width, self._places.shape[1]
        weights = found.counts * self._hashed_weights.take(found.terms)
        for first in range(0, len(out), _HASHED_ROWS):
            starts = found.starts[first : first + _HASHED_ROWS + 1]
            entries = slice(starts[0], starts[-1])
            sums = np.zeros((len(starts) - 1, 2 * width), np.float32)
            places = np.arange(0, sums.size, 2 * width).repeat((starts[1:] - starts[:-1]) * each)
            places += self._places.take(found.terms[entries], axis=0).ravel()
            np.add.at(sums.ravel(), places, weights[entries].repeat(each))
            np.subtract(sums[:, :width], sums[:, width:], out=out[first : first + _HASHED_ROWS])

    @cached_property
    def _float_table(self) -> np.ndarray:
        return self._table.astype(np.float32, copy=False)
