"""The signals that rank a query's candidates.

No signal is stored. Each comes from exact word counts and from the candidates themselves, so a
score does not depend on the updates that led to the index.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from skipthought_tf.search.character_ngrams import Ngrams, character_ngrams
from skipthought_tf.search.queries import ParsedQuery
from skipthought_tf.search.signal_weights import Weights
from skipthought_tf.search.table import PassageTable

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

    Each signal is a property with a value for every candidate. Models' cards name the signals, so
    these names are part of the stored format.

    Args:
        documents: For each candidate, a number that is equal for the passages of one document.
        keywords: Each candidate's terms as the table stores them.
        vectors: Each candidate's vector, of length 1.
        dates: Each candidate's date, or NaN.

    Attributes:
        is_top: Which candidates a report's crowding and probabilities are measured against. They
            are chosen without regard to any filter, so that a filter changes no figure, and no copy
            of the report is among them.
    """

    def __init__(
        self,
        table: PassageTable,
        query: ParsedQuery,
        documents: np.ndarray,
        keywords: Sequence[str],
        vectors: np.ndarray,
        dates: np.ndarray,
    ) -> None:
        self._table, self._counts, self._query = table, table.word_counts, query
        self.documents, self._keywords = documents, keywords
        self._vectors, self._dates = vectors, dates
        self.is_top = np.ones(len(documents), bool)

    def matrix(self, names: Iterable[str]) -> np.ndarray:
        """Return the named signals, as `[candidates, signals]`."""
        return np.stack([getattr(self, name) for name in names], axis=1)

    def scores(self, weights: Weights) -> np.ndarray:
        """Return each candidate's score, which is the weighted sum of its signals."""
        return self.matrix(weights) @ [*weights.values()]

    @cached_property
    def cosine(self) -> np.ndarray:
        """The cosine between each candidate's vector and the query's."""
        return np.vecdot(self._vectors, self._table.padded(self._query.vector))

    @property
    def centred_cosine(self) -> np.ndarray:
        """The cosine once the collection's mean vector is subtracted from both vectors."""
        mean = self._table.mean_vector
        own, others = self._table.padded(self._query.vector) - mean, self._vectors - mean
        lengths = np.sqrt(np.vecdot(others, others) * (own @ own))
        has_vectors = self._vectors.any(axis=1) & self._query.vector.any()
        return has_vectors * np.vecdot(others, own) / lengths.clip(1e-9)

    @property
    def letters(self) -> np.ndarray:
        """The BM25 score of the query's character 4-grams."""
        in_query, in_candidates = self._ngrams
        hashes, counts = np.unique(in_query.hashes, return_counts=True)
        weights = counts * (_K3 + 1) / (counts + _K3) * self._counts.ngram_idf(hashes)
        return self._bm25(in_candidates, hashes, weights)

    @property
    def pairs(self) -> np.ndarray:
        """The BM25 score of the query's word bigrams, all of which have an IDF of 1."""
        in_query, in_candidates = (each.word_bigrams() for each in self._ngrams)
        hashes = np.unique(in_query.hashes)
        return self._bm25(in_candidates, hashes, np.ones(len(hashes)))

    @property
    def alone(self) -> np.ndarray:
        """1 for a passage that has all of the query's terms, one of them found nowhere else."""
        terms, frequency = set(self._query.typed_terms), self._counts.document_frequency
        if not (unique := next((term for term in terms if frequency.get(term) == 1), None)):
            return np.zeros(len(self._keywords))
        return np.array(
            [unique in each and terms <= {*each.split()} for each in self._keywords], float
        )

    @cached_property
    def headline(self) -> np.ndarray:
        """The overlap of each first line with the query's, as a Tversky index weighted by IDF.

        A strong overlap that many top candidates have, as with a form's title, counts for little.
        """
        own, others = frozenset(self._query.headline), list(map(headline_terms, self._keywords))
        in_common, idf = [own & other for other in others], self._counts.idf
        among_top = Counter(each for each, top in zip(in_common, self.is_top, strict=True) if top)
        own_weight = sum(map(idf, own))
        overlaps = np.zeros(len(others))
        for position, (other, shared) in enumerate(zip(others, in_common, strict=True)):
            if shared:
                overlap = sum(map(idf, shared)) / (0.75 * own_weight + 0.25 * sum(map(idf, other)))
                if overlap >= _STRONG_OVERLAP:
                    alike = sum(count for terms, count in among_top.items() if shared <= terms)
                    overlap *= _MOST_WITH_HEADLINE / max(alike, _MOST_WITH_HEADLINE)
                overlaps[position] = overlap
        return overlaps

    @property
    def crowding(self) -> np.ndarray:
        """The mean cosine with the nearest top candidates. It is high for a filled-in template."""
        # A matrix product would wake BLAS's threads, which then spin while Lance needs the cores.
        cosines = np.vecdot(self._vectors[:, np.newaxis], self._vectors[self.is_top])
        cosines[self.documents[:, np.newaxis] == self.documents[self.is_top]] = 0
        nearest = np.sort(cosines, axis=1)[:, -_CROWDING_NEIGHBOURS:]
        return nearest.sum(axis=1) / _CROWDING_NEIGHBOURS

    @property
    def gap(self) -> np.ndarray:
        """The logarithm of how many documents were filed between each candidate and the query.

        Duplicates tend to be filed close together. An unknown gap counts as a typical one.
        """
        typical = _UNDATED_GAP_SHARE * self._counts.passages
        return np.log1p(np.where(np.isnan(self.between), typical, self.between) / _GAP_UNIT)

    @cached_property
    def between(self) -> np.ndarray:
        """How many documents were filed between each candidate and the query, or NaN."""
        return self._table.count_filed_between(self._query.date, self._dates)

    @cached_property
    def _lengths(self) -> np.ndarray:
        ngrams = self._ngrams[1]
        return np.bincount(ngrams.texts[ngrams.starts_term])

    @cached_property
    def _ngrams(self) -> tuple[Ngrams, Ngrams]:
        return character_ngrams([" ".join(self._query.terms)]), character_ngrams(self._keywords)

    def _bm25(self, ngrams: Ngrams, wanted: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return each candidate's BM25 score for the sorted hashes `wanted`.

        It is divided by the square root of the query's total weight, so that short and long
        queries are on one scale.
        """
        if not len(wanted):
            return np.zeros(len(self._keywords))
        # A table of the hashes' last bits rules out nearly all, at far less cost than a search.
        may_match = np.zeros(1 << 16, bool)
        may_match[wanted.astype(np.uint16)] = True
        passed = np.flatnonzero(may_match.take(ngrams.hashes.astype(np.uint16)))
        which = np.searchsorted(wanted, ngrams.hashes[passed]).clip(max=len(wanted) - 1)
        keys = (ngrams.texts[passed] * len(wanted) + which)[wanted[which] == ngrams.hashes[passed]]
        keys, frequency = np.unique(keys, return_counts=True)
        texts, which = np.divmod(keys, len(wanted))
        relative_length = self._lengths[texts] / self._counts.mean_length
        saturated = frequency / (frequency + _K1 * (1 - _B + _B * relative_length))
        sums = np.bincount(texts, weights[which] * saturated, len(self._keywords))
        return sums / np.sqrt(weights.sum())


def headline_terms(keywords: str) -> set[str]:
    """Return the terms of a document's first line. A later passage has none."""
    return set(keywords.partition("\n")[0].split())
