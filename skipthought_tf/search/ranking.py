"""Ranking passages: keywords and vectors each propose some, and weighted signals order them."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from skipthought_tf.runtime.neighbours import NOTHING, Leaders
from skipthought_tf.search.queries import ParsedQuery
from skipthought_tf.search.ranking_signals import RIVALS, Signals, chance, chance_features
from skipthought_tf.search.signal_weights import weights_of
from skipthought_tf.search.table import ROW, PassageTable, among, quoted, vectors_of

Mode = Literal["hybrid", "vectors", "keywords"]

_DEPTH = 50
_PASSAGES_PER_HIT = 3
_DEEPENING = 4
_QUERIES_PER_PASS = 2048


class ScoredRow(NamedTuple):
    """A passage, and how well it answers."""

    row: int
    score: float
    probability: float | None = None


class Candidates(NamedTuple):
    """A query's candidates. Those of a report include its rivals, whatever the filter allows."""

    rows: list[int]
    ids: list[str]
    signals: Signals
    is_allowed: np.ndarray


@dataclass
class Ranker:
    """Ranks a table's passages or, `by_document`, each document's best.

    Attributes:
        model: The manifest of the model, which decides the signals' weights.
        where: SQL that hits must meet.
        exact: Whether every vector is scored.
    """

    table: PassageTable
    model: dict[str, Any]
    mode: Mode = "hybrid"
    where: str | None = None
    exact: bool = False
    by_document: bool = True

    def rank(self, queries: Sequence[ParsedQuery], top: int) -> list[list[ScoredRow]]:
        """Each query's best, best first."""
        if not (top := min(top, self.table.count_passages())):
            return [[] for _ in queries]
        if self.exact and self.mode == "vectors" and not self.by_document:
            starts = range(0, len(queries), _QUERIES_PER_PASS)
            passes = (queries[start : start + _QUERIES_PER_PASS] for start in starts)
            return [found for some in passes for found in self._scanned(some, top)]
        return [self._with_named(query, self._searched(query, top))[:top] for query in queries]

    def candidates(
        self, query: ParsedQuery, where: str | None, depth: int = _DEPTH
    ) -> tuple[Candidates, bool]:
        """The candidates, and whether there are no more."""
        near, matched = self._proposed(query, where, depth)
        # A model of documents has learnt only its collection's words. Without one, it guesses.
        if not matched and self.model.get("reads") == "documents" and not query.own_rows:
            near = []
        allowed, is_all = {*near, *matched}, max(len(near), len(matched)) < depth
        if query.is_report and where and allowed:
            near, matched = self._proposed(query, None, _DEPTH)
        rows = sorted(allowed.union(near, matched))
        found = self.table.take(rows, ["id", "keywords", "vector"], dated=query.is_report)
        signals = Signals(self.table, query, found)
        # The vector index proposes the first places reliably, and the last ones by chance.
        nearest = np.argsort(-signals.cosine, kind="stable")[:RIVALS]
        signals.is_rival = np.isin(rows, [*matched][:_DEPTH])
        signals.is_rival[nearest] = True
        return Candidates(rows, found["id"].to_pylist(), signals, np.isin(rows, [*allowed])), is_all

    def _searched(self, query: ParsedQuery, top: int) -> list[ScoredRow]:
        tests = [f"regexp_like(text, {quoted(pattern)})" for pattern in query.phrases]
        where = " AND ".join(filter(None, [self.where, *tests])) or None
        depth = max(_DEPTH, top * _PASSAGES_PER_HIT)
        while True:
            if self.mode == "hybrid":
                pool, is_all = self.candidates(query, where, depth)
                best = self._weighed(query, pool) if pool.rows else []
            else:
                near, matched = self._proposed(query, where, depth)
                best, is_all = self._plain(query, near, matched), len(near or matched) < depth
            if len(best) >= top or is_all:
                return best
            depth *= _DEEPENING  # A few long documents took every place.

    def _proposed(
        self, query: ParsedQuery, where: str | None, depth: int
    ) -> tuple[list[int], dict[int, float]]:
        """The nearest rows, and those with the best BM25 scores."""
        near, matching, asked = [], None, depth + len(query.own_rows)
        terms = query.terms if self.mode == "keywords" else list(query.keywords)
        with ThreadPoolExecutor(1) as beside:
            if self.mode != "vectors" and (terms or query.compounds):
                matching = beside.submit(self.table.matching, terms, query.compounds, where, asked)
            if self.mode != "keywords" and query.vector.any():
                near = self.table.nearest(query.vector, where, asked, self.exact)
        matched = matching.result() if matching else {}
        return (
            [row for row in near if row not in query.own_rows][:depth],
            dict([each for each in matched.items() if each[0] not in query.own_rows][:depth]),
        )

    def _plain(
        self, query: ParsedQuery, near: list[int], matched: dict[int, float]
    ) -> list[ScoredRow]:
        rows = near or list(matched)
        found = self.table.take(rows, ["id", "vector"] if near else ["id"])
        cosines = vectors_of(found) @ self.table.padded(query.vector) if near else None
        scores = np.array([*matched.values()]) if cosines is None else cosines
        order = self._ordered(scores, found["id"].to_pylist(), np.ones(len(rows), bool))
        return [ScoredRow(rows[each], float(scores[each])) for each in order]

    def _weighed(self, query: ParsedQuery, pool: Candidates) -> list[ScoredRow]:
        weights = weights_of(self.model, query.is_report)
        scores = pool.signals.matrix(weights) @ [*weights.values()]
        order = self._ordered(scores, pool.ids, pool.is_allowed)
        if not (query.is_report and self.by_document):
            return [ScoredRow(pool.rows[each], float(scores[each])) for each in order]
        rivals = self._ordered(scores, pool.ids, pool.signals.is_rival)[:RIVALS]
        best = rivals[0]
        odds = np.exp(np.minimum(scores - scores[best], 0))
        share, between = 1 / odds[rivals].sum(), pool.signals.between[best]
        likeliest = chance(chance_features(share, between, self.table.count_passages()))
        return [
            ScoredRow(pool.rows[n], float(scores[n]), float(likeliest * odds[n])) for n in order
        ]

    def _ordered(self, scores: np.ndarray, ids: list[str], is_kept: np.ndarray) -> list[int]:
        """Places, best first. Ids break ties, since the order of the rows tells of past updates."""
        rounded = (-scores).round(5).tolist()
        order = sorted(np.flatnonzero(is_kept).tolist(), key=lambda n: (rounded[n], ids[n]))
        best: dict[str | int, int] = {}
        for each in order:
            best.setdefault(ids[each] if self.by_document else each, each)
        return list(best.values())

    def _with_named(self, query: ParsedQuery, found: list[ScoredRow]) -> list[ScoredRow]:
        """A document whose id was typed comes first."""
        if not (query.ids and self.by_document):
            return found
        where = " AND ".join(filter(None, [among("id", query.ids), self.where]))
        if not (named := self.table.per_document(ROW, where)):
            return found
        own = {row for batch in self.table.passages_of(named, []) for row in batch[ROW].to_pylist()}
        score = 1 + (found[0].score if found else 0)
        firsts = [ScoredRow(named[name], score) for name in query.ids if name in named]
        return firsts + [each for each in found if each.row not in own]

    def _scanned(self, queries: Sequence[ParsedQuery], top: int) -> Iterator[list[ScoredRow]]:
        """The highest cosines, from one pass over all vectors."""
        vectors = self.table.padded(np.stack([query.vector for query in queries]))
        leaders = Leaders(len(queries), top + max(len(query.own_rows) for query in queries))
        for batch in self.table.scan(["vector"], self.where):
            leaders.offer(batch[ROW].to_numpy(), vectors @ vectors_of(batch).T)
        for query, rows, scores in zip(queries, leaders.rows, leaders.scores, strict=True):
            found = map(ScoredRow, rows.tolist(), scores.tolist())
            kept = [each for each in found if each.row not in {NOTHING, *query.own_rows}]
            yield kept[:top] if query.vector.any() else []
