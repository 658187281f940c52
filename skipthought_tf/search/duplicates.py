"""Finding the groups of duplicates in a whole collection.

Each document's candidates are its nearest vectors, found for all documents at once. They then
get their probabilities as in `like`, and the likely pairs are joined into groups.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from skipthought_tf.progress import progress_bar
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.neighbours import NOTHING
from skipthought_tf.search.duplicate_probability import mean_idf, pair_features, report_features
from skipthought_tf.search.hits import POSSIBLE
from skipthought_tf.search.ivf import nearest_neighbours
from skipthought_tf.search.queries import ParsedQuery
from skipthought_tf.search.ranking import ScoredRow
from skipthought_tf.search.ranking_signals import (
    TOP_CANDIDATES,
    Signals,
    centred_cosines,
    headline_overlaps,
)
from skipthought_tf.search.table.passage_table import PassageTable
from skipthought_tf.search.table.vectors import Vectors, as_stored

# Unless the user sets a limit, a pair is listed if it has this probability, is a near copy, or is a
# possible duplicate with a title that few documents have.
_DEFAULT_PROBABILITY, _MOST_WITH_TITLE = 0.05, 3
_NEAR_COPY_COSINE, _NEAR_COPY_SHARED_TERMS = 0.7, 0.8
# A pair joins two groups only if their mean centred cosine is at least this share of the pair's.
_GROUP_COSINE_SHARE = 0.8
_ROUNDING = 1e-3  # Two copies of a text must pass a threshold of 1.
_BLOCK = 2048
_MOST_TERMS = 600  # A longer document is compared by the terms of its first passages.


class Pairs(NamedTuple):
    """Pairs of neighbouring documents, as arrays with one entry for each pair."""

    probability: np.ndarray
    centred_cosine: np.ndarray
    first: np.ndarray
    second: np.ndarray


class Link(NamedTuple):
    """A pair of documents that is to be listed.

    Attributes:
        min_group_cosine: The mean centred cosine that their two groups need in order to be joined.
    """

    probability: float
    centred_cosine: float
    first: int
    second: int
    min_group_cosine: float


def find_duplicates(
    table: PassageTable, threshold: float | None, probability: float | None
) -> list[list[ScoredRow]]:
    """Return the groups, likeliest first. A document is named by the row of its first passage."""
    finder = DuplicateFinder(table)
    groups = finder.groups(finder.pairs(), threshold, probability)
    return [[each._replace(row=int(finder.rows[each.row])) for each in group] for group in groups]


class DuplicateFinder:
    """All documents of a table, in memory and numbered in the order of their ids.

    A document is compared as a whole, with its passages' terms joined and their vectors summed.

    Attributes:
        rows: The row of each document's first passage.
    """

    def __init__(self, table: PassageTable) -> None:
        self._table = table
        self.rows = table.first_rows[np.argsort(table.id_ranks[table.first_rows])]
        self._digests = table.field("text_digest").to_numpy()[self.rows]
        self._vectors = Vectors(list(_summed_vectors(table, table.document_numbers[self.rows])))
        # Counting one more keeps the centred vectors from being zero when all texts are the same.
        total, count = np.zeros(self._vectors.width), 1
        for block in self._vectors.blocks():
            total, count = total + block.sum(axis=0), count + int(block.any(axis=1).sum())
        self._mean = (total / count).astype(np.float32)

    def pairs(self) -> Pairs:
        """Return every pair of documents in which one is a neighbour of the other."""
        near, cosines = nearest_neighbours(self._vectors, TOP_CANDIDATES)
        own, _ = found = np.nonzero(near != NOTHING)
        ends = np.sort([own, near[found]], axis=0)
        _, distinct = np.unique(ends[0] * len(self.rows) + ends[1], return_index=True)
        (first, second), cosines = ends[:, distinct], cosines[found][distinct]
        are_copies = self._digests[first] == self._digests[second]
        probabilities = self._probabilities(first, second, cosines, near)
        centred = self._centred_cosines(first, second, cosines, self._mean)
        probabilities[are_copies] = centred[are_copies] = 1
        return Pairs(probabilities, centred, first, second)

    def groups(
        self, pairs: Pairs, threshold: float | None, probability: float | None
    ) -> list[list[ScoredRow]]:
        """Group the pairs that reach both limits or, if neither is given, the default ones."""
        min_cosine = np.full(len(pairs.first), (threshold or 0) - _ROUNDING)
        kept = (pairs.centred_cosine >= min_cosine) & (pairs.probability >= (probability or 0))
        if threshold is None and probability is None:
            kept = pairs.centred_cosine >= _NEAR_COPY_COSINE
            kept[kept] = [*map(self._share_most_terms, pairs.first[kept], pairs.second[kept])]
            kept |= pairs.probability >= _DEFAULT_PROBABILITY
            kept |= (pairs.probability >= POSSIBLE) & self._share_a_rare_title(pairs)
        if not threshold:
            min_cosine = _GROUP_COSINE_SHARE * pairs.centred_cosine
        links = map(Link, *(each[kept].tolist() for each in (*pairs, min_cosine)))
        return group_links(links, self._centred_vector)

    def _probabilities(
        self, first: np.ndarray, second: np.ndarray, cosines: np.ndarray, top: np.ndarray
    ) -> np.ndarray:
        """Return the geometric mean of each pair's two probabilities, with either as the query."""
        table, count = self._table, len(self.rows)
        centred = self._centred_cosines(first, second, cosines, table.mean_vector)
        queries, partners = np.concatenate([first, second]), np.concatenate([second, first])
        is_top = np.any([column[queries] == partners for column in top.T], axis=0)
        is_top &= self._digests[queries] != self._digests[partners]
        # These signals are those of all pairs at once, each with its own query's date.
        dated = ParsedQuery("", date=table.dates[self.rows[queries]])
        signals = Signals(table, dated, self.rows[partners], np.tile(cosines, 2), is_top)
        signals.centred_cosine, signals.headline = np.tile(centred, 2), np.zeros(len(queries))

        order = np.lexsort((-signals.centred_cosine, queries))
        by_query = np.split(order, queries[order].searchsorted(np.arange(1, count)))
        idfs, top_cosines = np.zeros(count), np.full(top.shape, -np.inf)
        documents = progress_bar(range(count), desc="Ranking", unit=" documents", delay=2)
        for document, own in zip(documents, by_query, strict=False):
            terms, tops = self._terms(document), signals.centred_cosine[own[is_top[own]]]
            idfs[document], top_cosines[document, : len(tops)] = (
                mean_idf(terms, table.word_counts),
                tops,
            )
            headline = terms[: table.inverted.headline_lengths[self.rows[document]]]
            signals.headline[own] = headline_overlaps(
                table, headline, signals.rows[own], is_top[own]
            )

        best_headlines = np.zeros(count)
        np.maximum.at(best_headlines, queries[is_top], signals.headline[is_top])
        reports = report_features(idfs, top_cosines, best_headlines)
        of_pairs = {name: values[queries] for name, values in reports.items()}
        probabilities = pair_features(of_pairs, signals, table.word_counts).probabilities()
        return np.sqrt(probabilities.reshape(2, -1).prod(axis=0))

    def _terms(self, document: int) -> list[str]:
        table, first = self._table, self.rows[document]
        terms = table.inverted.terms_in(first)
        for row in range(first + 1, table.document_starts[table.document_numbers[first] + 1]):
            if len(terms) + len(later := table.inverted.terms_in(row)) > _MOST_TERMS:
                break
            terms += later
        return terms

    def _centred_vector(self, document: int) -> np.ndarray:
        """Return a vector less the collection's mean, so that one threshold suits any model."""
        return unit_rows(self._vectors.take(np.array([document])) - self._mean)[0]

    def _centred_cosines(
        self, first: np.ndarray, second: np.ndarray, cosines: np.ndarray, mean: np.ndarray
    ) -> np.ndarray:
        with_mean = self._vectors.cosines(mean).astype(np.float64)
        return centred_cosines(cosines, with_mean[first], with_mean[second], mean)

    def _share_a_rare_title(self, pairs: Pairs) -> np.ndarray:
        inverted, numbers = self._table.inverted, dict[bytes, int]()
        starts, lengths = inverted.tokens.starts[self.rows], inverted.headline_lengths[self.rows]
        lines = map(inverted.tokens.values.__getitem__, map(slice, starts, starts + lengths))
        titles = np.array([numbers.setdefault(each.tobytes(), len(numbers)) for each in lines], int)
        first, second = titles[pairs.first], titles[pairs.second]
        is_rare = np.bincount(titles)[first] <= _MOST_WITH_TITLE
        return (first == second) & is_rare & (lengths[pairs.first] > 0)

    def _share_most_terms(self, first: int, second: int) -> bool:
        # A vector gives little weight to a signature or a quotation, which may be all that differs.
        one, other = (set(self._terms(each)) for each in (first, second))
        return len(one & other) >= _NEAR_COPY_SHARED_TERMS * max(len(one), len(other))


def _summed_vectors(table: PassageTable, documents: np.ndarray) -> Iterator[np.ndarray]:
    """Yield blocks of the direction of each document's summed vectors, in fixed point."""
    for start in range(0, len(documents) or 1, _BLOCK):
        some = documents[start : start + _BLOCK]
        sums = table.vectors.take(table.first_rows[some])
        for place in np.flatnonzero(table.document_starts[some + 1] > table.first_rows[some] + 1):
            sums[place] = unit_rows(table.vectors.take(table.rows_of([some[place]])).sum(axis=0))
        yield as_stored(sums, np.dtype(np.int16))


def group_links(
    links: Iterable[Link], vector_of: Callable[[int], np.ndarray]
) -> list[list[ScoredRow]]:
    """Join linked documents into groups, and return those in the order of their best links.

    This is average-linkage clustering, from the likeliest link down: two groups join only if the
    mean cosine between their members is high enough, so a chain of links cannot drift off its
    subject. Each member gets the probability and the centred cosine of its own best links.
    """
    groups: dict[int, dict[int, ScoredRow]] = {}  # Every member leads to its group.
    sums: dict[int, np.ndarray] = {}  # The sum of a group's vectors, under its first member.
    for probability, cosine, *pair, least in sorted(links, key=lambda k: (-k[0], -k[1], *k[2:])):
        sides = [groups.get(n) or {n: ScoredRow(n, cosine, probability)} for n in map(int, pair)]
        large, small = sorted(sides, key=lambda side: -len(side))
        if large is not small:
            firsts = [next(iter(side)) for side in (small, large)]
            one, other = (sums[n] if n in sums else vector_of(n) for n in firsts)
            if one @ other < least * len(small) * len(large):
                continue
            large.update(small)
            sums.pop(firsts[0], None)
            sums[firsts[1]] = one + other
            groups.update(dict.fromkeys([*small, firsts[1]], large))
        for member in map(int, pair):
            large[member] = large[member]._replace(score=max(large[member].score, cosine))

    def sort_key(member: ScoredRow) -> tuple[float, float, int]:
        return -(member.probability or 0), -member.score, member.row

    ordered = [sorted(groups[first].values(), key=sort_key) for first in sums]
    return sorted(ordered, key=lambda group: sort_key(group[0]))
