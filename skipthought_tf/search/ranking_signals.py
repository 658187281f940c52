"""The evidence that a passage answers a query, and what each piece weighs.

No signal is stored. Each comes from exact counts and the query's candidates, so that a score does
not depend on the updates that led to the index.
"""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import expit

from skipthought_tf.search.character_ngrams import Ngrams, character_ngrams
from skipthought_tf.search.queries import ParsedQuery
from skipthought_tf.search.table import PassageTable, vectors_of

# The logistic regression behind `chance`, from `benchmarks/search_duplicates.py fit`.
CHANCE = {"bias": -2.12, "share": 1.33, "series": -0.93}
NEIGHBOURS = 10
RIVALS = 20

_SATURATION, _LENGTH_EFFECT, _QUERY_SATURATION = 0.7, 0.5, 2.0
_GAP_UNIT, _UNDATED_GAP = 10, 0.25
_SERIES_GAP, _BUSY_TRACKER = 2, 5000


class Signals:
    """Each public property has a value for every candidate.

    Args:
        rows: The candidates' `id`, `keywords`, `vector` and `date`.

    Attributes:
        is_rival: Those that a report's crowding and probability are measured against.
    """

    def __init__(self, table: PassageTable, query: ParsedQuery, rows: pa.Table) -> None:
        self._table, self._query, self._rows = table, query, rows
        self.is_rival = np.ones(len(rows), bool)
        self._keywords: list[str] = rows["keywords"].to_pylist()
        self._vectors = vectors_of(rows)

    def matrix(self, names: Iterable[str]) -> np.ndarray:
        """`[candidates, signals]`."""
        return np.stack([getattr(self, name) for name in names], axis=1)

    @cached_property
    def cosine(self) -> np.ndarray:
        """With the query's vector."""
        return np.vecdot(self._vectors, self._table.padded(self._query.vector))

    @property
    def letters(self) -> np.ndarray:
        """BM25 of runs of four letters."""
        asked, found = self._runs
        runs, counts = np.unique(asked.runs, return_counts=True)
        repeats = counts * (_QUERY_SATURATION + 1) / (counts + _QUERY_SATURATION)
        return self._bm25(found, runs, repeats * self._table.word_counts.run_rarity(runs))

    @property
    def pairs(self) -> np.ndarray:
        """BM25 of adjacent terms, with all pairs alike."""
        asked, found = (each.pairs() for each in self._runs)
        return self._bm25(found, pairs := np.unique(asked.runs), np.ones(len(pairs)))

    @property
    def alone(self) -> np.ndarray:
        """1 for the only passage that holds one of the query's words, if it holds them all."""
        terms, holders = set(self._query.typed), self._table.word_counts.holders
        if not (only := next((term for term in terms if holders.get(term) == 1), None)):
            return np.zeros(len(self._rows))
        return np.array(
            [only in each and terms <= {*each.split()} for each in self._keywords], float
        )

    @property
    def headline(self) -> np.ndarray:
        """See `shared_headline`."""
        own, others = set(self._query.headline), list(map(headline_of, self._keywords))
        rarity = self._table.word_counts.rarity(own.union(*others))
        return np.array([shared_headline(own, other, rarity) for other in others])

    @property
    def crowding(self) -> np.ndarray:
        """The mean cosine with its nearest rivals. A template's is high, and a duplicate's low."""
        ids = self._rows["id"].combine_chunks().dictionary_encode().indices.to_numpy()
        # A matrix product would wake BLAS's threads, which then spin while Lance needs the cores.
        cosines = np.vecdot(self._vectors[:, np.newaxis], self._vectors[self.is_rival])
        cosines[ids[:, np.newaxis] == ids[self.is_rival]] = 0
        return np.sort(cosines, axis=1)[:, -NEIGHBOURS:].sum(axis=1) / NEIGHBOURS

    @property
    def gap(self) -> np.ndarray:
        """See `gap_of`."""
        return gap_of(self.between, self._table.word_counts.passages)

    @cached_property
    def between(self) -> np.ndarray:
        """See `filed_between`."""
        if "date" not in self._rows.column_names:
            return np.full(len(self._rows), np.nan)
        return self._table.filed_between(self._query.date, self._rows["date"].to_numpy())

    @cached_property
    def _lengths(self) -> np.ndarray:
        found = self._runs[1]
        return np.bincount(found.texts[found.opens_term])

    @cached_property
    def _runs(self) -> tuple[Ngrams, Ngrams]:
        return character_ngrams([" ".join(self._query.terms)]), character_ngrams(self._keywords)

    def _bm25(self, found: Ngrams, wanted: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Over the root of the query's weight, so that short and long queries are on one scale."""
        if not len(wanted):
            return np.zeros(len(self._rows))
        # A table of the hashes' last bits rules out nearly all, at far less cost than a search.
        sieve = np.zeros(1 << 16, bool)
        sieve[wanted.astype(np.uint16)] = True
        passed = np.flatnonzero(sieve.take(found.runs.astype(np.uint16)))
        which = np.searchsorted(wanted, found.runs[passed]).clip(max=len(wanted) - 1)
        cells = (found.texts[passed] * len(wanted) + which)[wanted[which] == found.runs[passed]]
        cells, counts = np.unique(cells, return_counts=True)
        texts, which = np.divmod(cells, len(wanted))
        relative = self._lengths[texts] / self._table.word_counts.mean_length
        half = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * relative)
        sums = np.bincount(texts, weights[which] * counts / (counts + half), len(self._rows))
        return sums / np.sqrt(weights.sum())


def headline_of(keywords: str) -> set[str]:
    """The terms of a document's first line, or none for a later passage."""
    return set(keywords.partition("\n")[0].split())


def shared_headline(own: set[str], other: set[str], rarity: Mapping[str, float]) -> float:
    """How much of two first lines is in both, from 0 to 1, by the rarity of their terms."""
    shared, first, second = (sum(map(rarity.__getitem__, s)) for s in (own & other, own, other))
    return shared and shared / (0.75 * first + 0.25 * second)


def gap_of(between: np.ndarray, size: int) -> np.ndarray:
    """Duplicates tend to be filed close together. An unknown gap counts as a usual one."""
    return np.log1p(np.nan_to_num(between, nan=_UNDATED_GAP * size) / _GAP_UNIT)


def chance_features(share: Any, between: Any, size: int) -> dict[str, Any]:
    """Of a report's best candidate.

    Args:
        share: Its part of the softmax over the report's `RIVALS` best scores.
        between: The reports filed between the two.
        size: Of the collection. In a busy tracker, reports in a row are mostly a series of tasks.
    """
    is_series = (between <= _SERIES_GAP) & (size >= _BUSY_TRACKER)
    return {"bias": 1.0, "share": np.log(share), "series": is_series}


def chance(features: Mapping[str, Any]) -> Any:
    """That a report's best candidate is its duplicate."""
    return expit(sum(weight * features[name] for name, weight in CHANCE.items()))
