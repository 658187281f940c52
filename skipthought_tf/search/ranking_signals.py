"""The signals that rank a query's candidates.

Each comes from exact word counts and from the candidates themselves, so a score does not depend on
the updates that led to the index.
"""

import itertools
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from skipthought_tf.search.queries import ParsedQuery
from skipthought_tf.search.signal_weights import Weights
from skipthought_tf.search.table.arrays import looked_up
from skipthought_tf.search.table.inverted_index import character_ngrams, idf
from skipthought_tf.search.table.passage_table import PassageTable

# How many of a report's nearest vectors are among its top candidates.
TOP_CANDIDATES = 20

# BM25's saturation of term frequency, its length normalisation, and its saturation in the query.
_K1, _B, _K3 = 0.7, 0.5, 2.0
_CROWDING_NEIGHBOURS = 10
_GAP_UNIT, _UNDATED_GAP_SHARE = 10, 0.25
# A headline's overlap of at least this much is discounted if more top candidates have it too.
_STRONG_OVERLAP, _MOST_WITH_HEADLINE = 0.5, 3


class Signals:
    """The ranking signals of one query's candidates.

    Each signal is an attribute with a value for every candidate. Models' cards name the signals,
    so these names are part of the stored format.

    Attributes:
        rows: The candidates.
        cosine: The cosine between each candidate's vector and the query's.
        is_top: Which candidates a report's crowding and probabilities are measured against. They
            are chosen without regard to any filter, so that a filter changes no figure, and no copy
            of the report is among them.
    """

    def __init__(
        self,
        table: PassageTable,
        query: ParsedQuery,
        rows: np.ndarray,
        cosine: np.ndarray,
        is_top: np.ndarray,
    ) -> None:
        self._table, self._inverted, self._query = table, table.inverted, query
        self.rows, self.cosine, self.is_top = rows, cosine, is_top

    def matrix(self, names: Iterable[str]) -> np.ndarray:
        """Return the named signals, as `[candidates, signals]`."""
        return np.array([getattr(self, name) for name in names], np.float64).T

    def scores(self, weights: Weights) -> np.ndarray:
        """Return each candidate's score, which is the weighted sum of its signals."""
        return self.matrix(weights) @ [*weights.values()]

    @cached_property
    def documents(self) -> np.ndarray:
        """The number of each candidate's document."""
        return self._table.document_numbers[self.rows]

    @cached_property
    def centred_cosine(self) -> np.ndarray:
        """The cosine once the collection's mean vector is subtracted from both vectors."""
        mean, own = self._table.mean_vector, self._query.vector
        centred = centred_cosines(self.cosine, own @ mean, np.vecdot(self._vectors, mean), mean)
        return centred * (self._vectors.any(axis=1) & own.any())

    @property
    def letters(self) -> np.ndarray:
        """The BM25 score of the query's character 4-grams."""
        inverted, numbers = self._inverted, self._inverted.ngram_numbers
        counts = Counter(each for term in self._query.terms for each in character_ngrams(term))
        saturated = {each: count * (_K3 + 1) / (count + _K3) for each, count in counts.items()}
        shared = {numbers[each]: saturated.pop(each) for each in counts if each in numbers}
        known = np.array([*shared], np.intp)
        weights = inverted.ngram_idf[known] * [*shared.values()]
        unknown_weight = sum(saturated.values()) * idf(0, inverted.passages) if saturated else 0

        # Few tokens have any of the n-grams, and only those are spelt out.
        has_any = np.zeros(len(inverted.frequencies), bool)
        has_any[inverted.terms_with.joined(known, inverted.terms_with.lengths(known))] = True
        (found,) = has_any.take(self._tokens).nonzero()
        lengths = inverted.ngrams_of.lengths(terms := self._tokens[found])
        columns = np.zeros(len(numbers), np.min_scalar_type(len(known)))
        columns[known] = np.arange(1, len(known) + 1)
        features = columns.take(inverted.ngrams_of.joined(terms, lengths))
        return self._bm25(self._owners(found).repeat(lengths), features, weights, unknown_weight)

    @property
    def pairs(self) -> np.ndarray:
        """The BM25 score of the query's word bigrams, all of which have an IDF of 1."""
        tokens, numbers = self._tokens, self._inverted.numbers
        bigrams = set(itertools.pairwise(self._query.terms))
        known = sorted((numbers[a], numbers[b]) for a, b in bigrams if numbers.keys() >= {a, b})
        is_first = np.zeros(len(numbers), bool)
        is_first[[first for first, _ in known]] = True
        (found,) = is_first.take(tokens[:-1]).nonzero()
        keys = (tokens[found] << 32) + tokens[found + 1]
        places, is_wanted = looked_up(keys, np.array([(a << 32) + b for a, b in known], np.int64))
        owners = self._owners(found)
        features = (places + 1) * (is_wanted & (found + 1 < self._ends[owners]))
        return self._bm25(owners, features, np.ones(len(known)), len(bigrams) - len(known))

    @property
    def alone(self) -> np.ndarray:
        """1 for a passage that has all of the query's terms, one of them found nowhere else."""
        terms, frequency = set(self._query.typed_terms), self._table.word_counts.document_frequency
        if unique := next((term for term in terms if frequency.get(term) == 1), None):
            (row,) = self._inverted.rows_with(unique)
            if terms.issubset(self._inverted.terms_in(row)):
                return (self.rows == row).astype(float)
        return np.zeros(len(self.rows))

    @cached_property
    def headline(self) -> np.ndarray:
        """The overlap of each first line with the query's."""
        return headline_overlaps(self._table, self._query.headline, self.rows, self.is_top)

    @property
    def crowding(self) -> np.ndarray:
        """The mean cosine with the nearest top candidates. It is high for a filled-in template."""
        # A matrix product would wake BLAS's threads, which then spin while the next query runs.
        cosines = np.vecdot(self._vectors[:, np.newaxis], self._vectors[self.is_top])
        cosines[self.documents[:, np.newaxis] == self.documents[self.is_top]] = 0
        nearest = np.sort(cosines, axis=1)[:, -_CROWDING_NEIGHBOURS:]
        return nearest.sum(axis=1) / _CROWDING_NEIGHBOURS

    @property
    def gap(self) -> np.ndarray:
        """The logarithm of how many documents were filed between each candidate and the query.

        Duplicates tend to be filed close together. An unknown gap counts as a typical one.
        """
        typical = _UNDATED_GAP_SHARE * self._inverted.passages
        return np.log1p(np.where(np.isnan(self.between), typical, self.between) / _GAP_UNIT)

    @cached_property
    def between(self) -> np.ndarray:
        """How many documents were filed between each candidate and the query, or NaN."""
        return self._table.count_filed_between(self._query.date, self._table.dates[self.rows])

    @cached_property
    def _vectors(self) -> np.ndarray:
        return self._table.vectors.take(self.rows)

    @cached_property
    def _lengths(self) -> np.ndarray:
        return self._inverted.tokens.lengths(self.rows)

    @cached_property
    def _tokens(self) -> np.ndarray:
        """All candidates' terms, one candidate after another."""
        return self._inverted.tokens.joined(self.rows, self._lengths).astype(np.int64)

    @cached_property
    def _ends(self) -> np.ndarray:
        return self._lengths.cumsum()

    @cached_property
    def _length_norms(self) -> np.ndarray:
        norms = _K1 * (1 - _B) + _K1 * _B / self._inverted.mean_length * self._lengths
        return norms.astype(np.float32)[:, np.newaxis]

    def _owners(self, places: np.ndarray) -> np.ndarray:
        """Return the candidate of each of some places among the tokens."""
        return self._ends.searchsorted(places, "right")

    def _bm25(
        self, owners: np.ndarray, features: np.ndarray, weights: np.ndarray, unknown_weight: float
    ) -> np.ndarray:
        """Return each candidate's BM25 score, over the square root of the query's total weight.

        That puts short and long queries on one scale.

        Args:
            owners: For each occurrence of a feature, its candidate.
            features: Its place among the `weights`, counted from 1. A 0 is not in the query.
            unknown_weight: The weight of the query's features that no passage has.
        """
        shape = len(self.rows), len(weights) + 1
        counts = np.bincount(owners * shape[1] + features, None, shape[0] * shape[1])
        found = counts.astype(np.float32).reshape(shape)[:, 1:]
        sums = np.vecdot(found / (found + self._length_norms), weights.astype(np.float32))
        return sums / (weights.sum() + unknown_weight or 1) ** 0.5


def headline_overlaps(
    table: PassageTable, headline: Iterable[str], rows: np.ndarray, is_top: np.ndarray
) -> np.ndarray:
    """Return each row's first line's overlap with a query's, as a Tversky index weighted by IDF.

    A strong overlap that many top candidates have, as with a form's title, counts for little.
    """
    inverted, weight_of = table.inverted, table.word_counts.idf
    own = sorted(set(headline))
    if not (known := [term for term in own if term in inverted.numbers]):
        return np.zeros(len(rows))
    lengths = inverted.headline_lengths[rows]
    numbers = np.array([inverted.numbers[term] for term in known], np.int32)
    places, is_shared = looked_up(inverted.tokens.joined(rows, lengths), numbers)
    shared = np.zeros((len(rows), len(known)))
    shared[np.arange(len(rows)).repeat(lengths)[is_shared], places[is_shared]] = 1
    sizes = 0.75 * sum(map(weight_of, own)) + 0.25 * inverted.headline_weights[rows]
    overlaps = np.vecdot(shared, [*map(weight_of, known)]) / sizes
    if len(strong := (overlaps >= _STRONG_OVERLAP).nonzero()[0]):
        alike = (shared[strong, np.newaxis] <= shared[is_top]).all(axis=2).sum(axis=1)
        overlaps[strong] *= _MOST_WITH_HEADLINE / np.maximum(alike, _MOST_WITH_HEADLINE)
    return overlaps


def centred_cosines(cosines: np.ndarray, first: Any, second: Any, mean: np.ndarray) -> np.ndarray:
    """Return the cosines of pairs of unit vectors once a mean is subtracted from both.

    Args:
        cosines: The pairs' plain cosines.
        first: The product of each pair's first vector with the mean,
        second: and that of its second.
    """
    squared = mean @ mean
    lengths = np.maximum((1 - 2 * first + squared) * (1 - 2 * second + squared), 1e-18) ** 0.5
    return np.minimum((cosines - first - second + squared) / lengths, 1)
