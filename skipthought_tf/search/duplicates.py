"""Groups of documents that say much the same."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.neighbours import NOTHING
from skipthought_tf.search import ranking_signals
from skipthought_tf.search.ivf import IvfIndex
from skipthought_tf.search.ranking import ScoredRow
from skipthought_tf.search.ranking_signals import NEIGHBOURS, RIVALS
from skipthought_tf.search.signal_weights import Weights, weights_of
from skipthought_tf.search.table import ROW, PassageTable, vectors_of

# Unless the user sets a limit, a pair is listed if it is so likely, or is nearly a copy.
_LIKELY, _COPYS_LIKENESS, _COPYS_WORDS = 0.08, 0.7, 0.8
_DRIFT = 0.8  # Of a link's likeness: the least that the groups which it joins have on average.
_ROUNDING = 1e-3  # Two copies of a text must pass a threshold of 1.
_BLOCK = 2048


class Link(NamedTuple):
    """Two documents that may be duplicates.

    Attributes:
        floor: The mean likeness that their groups need to be joined.
    """

    probability: float
    likeness: float
    first: int
    second: int
    floor: float


class Pairs(NamedTuple):
    """Documents that are near each other, as arrays."""

    probability: np.ndarray
    likeness: np.ndarray
    first: np.ndarray
    second: np.ndarray


def find_duplicates(
    table: PassageTable,
    model: Mapping[str, Any],
    where: str | None,
    threshold: float | None,
    probability: float | None,
) -> list[list[ScoredRow]]:
    """The likeliest group first. A document is named by the row of its first passage."""
    reports = Reports(table, weights_of(model, is_report=True))
    chosen = np.flatnonzero(np.isin(reports.rows, list(table.per_document(ROW, where).values())))
    groups = reports.groups(reports.pairs(chosen), threshold, probability)
    return [[each._replace(row=int(reports.rows[each.row])) for each in group] for group in groups]


class Reports:
    """All documents in the order of their ids, with the signals of `like` for many pairs at once.

    Neighbours, crowding and the mean are the whole collection's, so a filter changes no figure.
    """

    def __init__(self, table: PassageTable, weights: Weights) -> None:
        self._table, self._weights = table, weights
        ids = sorted(firsts := table.per_document(ROW))
        self.rows = np.array([firsts[name] for name in ids], np.int64)
        self._headlines: list[tuple[str, ...]] = []
        facts, shared = [], dict[str, str]()
        for start in range(0, len(ids), _BLOCK):
            some = self.rows[start : start + _BLOCK].tolist()
            for row in table.take(some, ["keywords", "text_digest"], dated=True).to_pylist():
                headline = ranking_signals.headline_of(row["keywords"])
                self._headlines.append(tuple(shared.setdefault(term, term) for term in headline))
                facts.append((row["text_digest"], row.get("date")))
        self._facts = np.array(facts, [("digest", np.uint64), ("date", float)])
        self._rarity = table.word_counts.rarity(shared)

        places = {name: place for place, name in enumerate(ids)}
        self._vectors = np.zeros((len(ids), table.width), np.float16)
        # The extra 1 leaves something of a collection that holds nothing but copies of one text.
        total, count = np.zeros(table.width), 1
        for names, block in _document_vectors(table):
            total, count = total + block.sum(axis=0), count + int(block.any(axis=1).sum())
            self._vectors[[places[name] for name in names]] = block
        self._mean = (total / count).astype(np.float32)
        self._cells = IvfIndex(self._vectors)
        self._near = np.full((len(ids), RIVALS), NOTHING)
        self._cosines = np.zeros((len(ids), RIVALS), np.float32)
        self._is_searched = np.zeros(len(ids), bool)

    def pairs(self, chosen: np.ndarray) -> Pairs:
        """Wherever one of these documents is near another."""
        if len(chosen) == len(self.rows):
            self._search(chosen)
            near, cosines = self._near, self._cosines
        else:
            near, cosines = IvfIndex(self._vectors[chosen]).nearest(np.arange(len(chosen)), RIVALS)
        own, _ = found = np.nonzero(near != NOTHING)
        ends = np.sort([chosen[own], chosen[near[found]]], axis=0)
        _, distinct = np.unique(ends[0] * len(self.rows) + ends[1], return_index=True)
        pairs = ends[0, distinct], ends[1, distinct], cosines[found][distinct]
        return Pairs(self._probability(*pairs), self._likeness(*pairs), *pairs[:2])

    def groups(
        self, pairs: Pairs, threshold: float | None, probability: float | None
    ) -> list[list[ScoredRow]]:
        """Of the pairs that reach both limits, or else the usual ones."""
        least = np.full(len(pairs.first), (threshold or 0) - _ROUNDING)
        kept = (pairs.likeness >= least) & (pairs.probability >= (probability or 0))
        if threshold is None and probability is None:
            kept = pairs.likeness >= _COPYS_LIKENESS
            kept[kept] = [*self._share_their_words(pairs.first[kept], pairs.second[kept])]
            # The very same title is more often a form's than a duplicate's.
            for pair in np.flatnonzero(pairs.probability >= _LIKELY):
                one, other = (self._headlines[side[pair]] for side in (pairs.first, pairs.second))
                kept[pair] |= {*one} != {*other}
        floors = least if threshold else _DRIFT * pairs.likeness
        return grouped(
            map(Link, *(each[kept].tolist() for each in (*pairs, floors))), self._centred
        )

    def _centred(self, place: int) -> np.ndarray:
        """Without what all documents share, so that one threshold suits any model."""
        return unit_rows(self._vectors[place] - self._mean)[0]

    def _likeness(self, first: np.ndarray, second: np.ndarray, cosines: np.ndarray) -> np.ndarray:
        """The cosines of the `_centred` vectors."""
        starts = range(0, len(self.rows), _BLOCK)
        shared = np.concatenate([[], *(self._vectors[n : n + _BLOCK] @ self._mean for n in starts)])
        squared = self._mean @ self._mean
        lengths = np.sqrt(np.maximum(1 - 2 * shared + squared, 1e-12))
        products = cosines - shared[first] - shared[second] + squared
        likeness = np.minimum(products / (lengths[first] * lengths[second]), 1)
        return np.where(self._are_copies(first, second), 1, likeness)

    def _probability(
        self, first: np.ndarray, second: np.ndarray, cosines: np.ndarray
    ) -> np.ndarray:
        """The geometric mean of what `like` would say from either side."""
        _, best, features = self.leaders(asked := np.union1d(first, second))
        likeliest, product = ranking_signals.chance(features), np.ones(len(first))
        for one, other in ((first, second), (second, first)):
            at = np.searchsorted(asked, one)
            behind = np.minimum(self._scores(one, other, cosines) - best[at], 0)
            product *= likeliest[at] * np.exp(behind)
        return np.where(self._are_copies(first, second), 1, np.sqrt(product))

    def leaders(self, asked: np.ndarray) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
        """Each document's best neighbour, its score, and its `chance_features`."""
        self._search(asked)
        self._search(np.setdiff1d(near := self._near[asked], [NOTHING]))
        scores = self._scores(np.repeat(asked, RIVALS), near.ravel(), self._cosines[asked].ravel())
        scores = np.where(near == NOTHING, -np.inf, scores.reshape(near.shape))
        best, leader = scores.max(axis=1), near[np.arange(len(near)), scores.argmax(axis=1)]
        share = np.exp(best - logsumexp(scores, axis=1))
        between, size = self._between(asked, leader), self._table.count_passages()
        return leader, best, ranking_signals.chance_features(share, between, size)

    def _share_their_words(self, first: np.ndarray, second: np.ndarray) -> Iterator[bool]:
        """A vector heeds a signature or a quotation less, though it may be all that differs."""
        for start in range(0, len(first), _BLOCK):
            rows = (self.rows[side[start : start + _BLOCK]].tolist() for side in (first, second))
            sides = (self._table.take(each, ["keywords"])[0].to_pylist() for each in rows)
            for keywords in zip(*sides, strict=True):
                one, other = (set(each.split()) for each in keywords)
                yield len(one & other) >= _COPYS_WORDS * max(len(one), len(other))

    def _search(self, places: np.ndarray) -> None:
        if len(new := places[~self._is_searched[places]]):
            self._near[new], cosines = self._cells.nearest(new, RIVALS)
            self._cosines[new], self._is_searched[new] = np.nan_to_num(cosines, neginf=0), True

    def _scores(self, own: np.ndarray, other: np.ndarray, cosines: np.ndarray) -> np.ndarray:
        headlines, closest = self._headlines, self._cosines[:, : NEIGHBOURS + 1]
        shared = (
            ranking_signals.shared_headline({*headlines[a]}, {*headlines[b]}, self._rarity)
            for a, b in zip(own, other, strict=True)
        )
        # As in `like`, the report that is asked about is not of the crowd.
        crowd = closest.sum(axis=1)[other] - np.maximum(cosines, closest[other, -1])
        values = {
            "cosine": cosines,
            "headline": np.fromiter(shared, float, len(own)),
            "crowding": crowd / NEIGHBOURS,
            "gap": ranking_signals.gap_of(
                self._between(own, other), self._table.word_counts.passages
            ),
        }
        return np.sum([self._weights.get(name, 0) * each for name, each in values.items()], axis=0)

    def _between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self._table.filed_between(self._facts["date"][first], self._facts["date"][second])

    def _are_copies(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self._facts["digest"][first] == self._facts["digest"][second]


def _document_vectors(table: PassageTable) -> Iterator[tuple[list[str], np.ndarray]]:
    """Ids, and for each the direction of the sum of its passages' vectors."""
    missing = Counter(name for batch in table.scan(["id"]) for name in batch["id"].to_pylist())
    sums: dict[str, np.ndarray] = {}
    for batch in table.scan(["id", "vector"]):
        for name, vector in zip(batch["id"].to_pylist(), vectors_of(batch), strict=True):
            sums[name] = sums.get(name, 0) + vector
            missing[name] -= 1
        if whole := [name for name in sums if not missing[name]]:
            yield whole, unit_rows([sums.pop(name) for name in whole])


def grouped(links: Iterable[Link], vector_of: Callable[[int], np.ndarray]) -> list[list[ScoredRow]]:
    """Groups, in the order of their best links. Each member has the figures of its own best.

    From the best link down, two groups join if their members' mean cosine reaches its floor, which
    stops a chain from drifting.
    """
    groups: dict[int, dict[int, ScoredRow]] = {}  # Every member leads to its group.
    sums: dict[int, np.ndarray] = {}  # Under each group's first member.
    for probability, likeness, *pair, floor in sorted(links, key=lambda k: (-k[0], -k[1], *k[2:])):
        sides = [groups.get(n) or {n: ScoredRow(n, likeness, probability)} for n in map(int, pair)]
        large, small = sorted(sides, key=lambda side: -len(side))
        if large is not small:
            firsts = [next(iter(side)) for side in (small, large)]
            one, other = (sums[n] if n in sums else vector_of(n) for n in firsts)
            if one @ other < floor * len(small) * len(large):
                continue
            large.update(small)
            sums.pop(firsts[0], None)
            sums[firsts[1]] = one + other
            groups.update(dict.fromkeys([*small, firsts[1]], large))
        for member in map(int, pair):
            large[member] = large[member]._replace(score=max(large[member].score, likeness))

    def place(member: ScoredRow) -> tuple[float, float, int]:
        return -(member.probability or 0), -member.score, member.row

    found = [sorted(groups[first].values(), key=place) for first in sums]
    return sorted(found, key=lambda group: place(group[0]))
