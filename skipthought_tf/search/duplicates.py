"""Finding the groups of duplicates in a whole collection.

Each document's candidates are its nearest vectors, found for all documents at once. They then
get their probabilities as in `like`, and the likely pairs are joined into groups.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from skipthought_tf.progress import progress_bar
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.neighbours import NOTHING
from skipthought_tf.search.duplicate_probability import duplicate_probabilities
from skipthought_tf.search.hits import POSSIBLE
from skipthought_tf.search.ivf import CompactVectors, IvfIndex
from skipthought_tf.search.queries import ParsedQuery
from skipthought_tf.search.ranking import ScoredRow
from skipthought_tf.search.ranking_signals import TOP_CANDIDATES, Signals, headline_terms
from skipthought_tf.search.table import ROW, PassageTable, dates_of, vectors_of

# Unless the user sets a limit, a pair is listed if it has this probability, is a near copy, or is a
# possible duplicate with a title that few documents have.
_DEFAULT_PROBABILITY, _MOST_WITH_TITLE = 0.05, 3
_NEAR_COPY_COSINE, _NEAR_COPY_SHARED_TERMS = 0.7, 0.8
# A pair joins two groups only if their mean centred cosine is at least this share of the pair's.
_GROUP_COSINE_SHARE = 0.8
_ROUNDING = 1e-3  # Two copies of a text must pass a threshold of 1.
_BLOCK = 2048
_KEYWORD_CHARACTERS = 4000  # A longer document is compared by the terms of its first passages.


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
        ids = sorted(first_rows := table.per_document(ROW))
        self.rows = np.array([first_rows[name] for name in ids], np.int64)
        stored = table.take(self.rows.tolist(), ["text_digest"], dated=True)
        self._keywords = np.array([*map(_document_keywords(table).get, ids)], object)
        self._digests, self._dates = stored["text_digest"].to_numpy(), dates_of(stored)

        numbers = {name: number for number, name in enumerate(ids)}
        self._vectors = CompactVectors(len(ids), table.width)
        # Counting one more keeps the centred vectors from being zero when all texts are the same.
        total, count = np.zeros(table.width), 1
        for names, block in _document_vectors(table):
            total, count = total + block.sum(axis=0), count + int(block.any(axis=1).sum())
            self._vectors[[numbers[name] for name in names]] = block
        self._mean = (total / count).astype(np.float32)

    def pairs(self) -> Pairs:
        """Return every pair of documents in which one is a neighbour of the other."""
        near, cosines = IvfIndex(self._vectors).nearest(np.arange(len(self.rows)), TOP_CANDIDATES)
        own, _ = found = np.nonzero(near != NOTHING)
        ends = np.sort([own, near[found]], axis=0)
        _, distinct = np.unique(ends[0] * len(self.rows) + ends[1], return_index=True)
        first, second = ends[:, distinct]
        are_copies = self._digests[first] == self._digests[second]
        probabilities = self._probabilities(first, second, near)
        centred = self._centred_cosines(first, second, cosines[found][distinct])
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

    def _probabilities(self, first: np.ndarray, second: np.ndarray, top: np.ndarray) -> np.ndarray:
        """Return the geometric mean of each pair's two probabilities, with either as the query."""
        queries, partners = np.concatenate([first, second]), np.concatenate([second, first])
        order = np.argsort(queries)
        by_query = np.split(order, np.searchsorted(queries[order], np.arange(1, len(top))))
        probabilities = np.zeros(len(queries))
        documents = progress_bar(range(len(top)), desc="Ranking", unit=" documents", delay=2)
        for document, its_top, its_pairs in zip(documents, top, by_query, strict=False):
            if len(its_pairs):
                probabilities[its_pairs] = self._as_query(document, partners[its_pairs], its_top)
        return np.sqrt(probabilities.reshape(2, -1).prod(axis=0))

    def _as_query(self, document: int, candidates: np.ndarray, top: np.ndarray) -> np.ndarray:
        """Return the probability that each candidate, of which some are `top`, is its duplicate."""
        keywords = self._keywords[document]
        query = ParsedQuery(
            "",
            is_report=True,
            terms=keywords.split(),
            headline=list(headline_terms(keywords)),
            vector=self._vectors[document],
            date=self._dates[document],
        )
        others, vectors = self._keywords[candidates].tolist(), self._vectors[candidates]
        signals = Signals(self._table, query, candidates, others, vectors, self._dates[candidates])
        is_copy = self._digests[candidates] == self._digests[document]
        signals.is_top = (candidates[:, np.newaxis] == top).any(axis=1) & ~is_copy
        return duplicate_probabilities(query, signals, self._table.word_counts)

    def _centred_vector(self, document: int) -> np.ndarray:
        """Return a vector less the collection's mean, so that one threshold suits any model."""
        return unit_rows(self._vectors[document] - self._mean)[0]

    def _centred_cosines(
        self, first: np.ndarray, second: np.ndarray, cosines: np.ndarray
    ) -> np.ndarray:
        """Return the cosines of the pairs' centred vectors, worked out from their plain cosines."""
        blocks = (self._vectors[n : n + _BLOCK] for n in range(0, len(self.rows), _BLOCK))
        with_mean = np.concatenate([[], *(block @ self._mean for block in blocks)])
        mean_squared = self._mean @ self._mean
        lengths = np.sqrt(np.maximum(1 - 2 * with_mean + mean_squared, 1e-12))
        products = cosines - with_mean[first] - with_mean[second] + mean_squared
        return np.minimum(products / (lengths[first] * lengths[second]), 1)

    def _share_a_rare_title(self, pairs: Pairs) -> np.ndarray:
        lines = np.array([each.partition("\n")[0] for each in self._keywords], object)
        _, titles, counts = np.unique(lines, return_inverse=True, return_counts=True)
        first, second = titles[pairs.first], titles[pairs.second]
        return (first == second) & (counts[first] <= _MOST_WITH_TITLE) & (lines[pairs.first] != "")

    def _share_most_terms(self, first: int, second: int) -> bool:
        # A vector gives little weight to a signature or a quotation, which may be all that differs.
        one, other = (set(self._keywords[each].split()) for each in (first, second))
        return len(one & other) >= _NEAR_COPY_SHARED_TERMS * max(len(one), len(other))


def _document_keywords(table: PassageTable) -> dict[str, str]:
    """Return each document's terms, in the form in which the table stores a passage's."""
    passages: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for batch in table.scan(["id", "passage", "keywords"]):
        for row in batch.to_pylist():
            passages[row["id"]].append((row["passage"], row["keywords"]))
    keywords = {}
    while passages:
        name, own = passages.popitem()
        joined, *later = (terms for _, terms in sorted(own))
        for terms in later:
            if len(joined) + len(terms) > _KEYWORD_CHARACTERS:
                break
            joined += f"\n{terms}"
        keywords[name] = joined
    return keywords


def _document_vectors(table: PassageTable) -> Iterator[tuple[list[str], np.ndarray]]:
    """Yield blocks of ids, and for each id the direction of the sum of its passages' vectors."""
    missing = Counter(name for batch in table.scan(["id"]) for name in batch["id"].to_pylist())
    sums: dict[str, np.ndarray] = {}
    for batch in table.scan(["id", "vector"]):
        for name, vector in zip(batch["id"].to_pylist(), vectors_of(batch), strict=True):
            sums[name] = sums.get(name, 0) + vector
            missing[name] -= 1
        if whole := [name for name in sums if not missing[name]]:
            yield whole, unit_rows([sums.pop(name) for name in whole])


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
