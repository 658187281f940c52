"""Ranking passages: keyword and vector search find candidates, and their signals order them."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from skipthought_tf.runtime.neighbours import NOTHING, Leaders
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder
from skipthought_tf.search.queries import ParsedQuery
from skipthought_tf.search.ranking_signals import TOP_CANDIDATES, Signals
from skipthought_tf.search.signal_weights import Weights, weights_of
from skipthought_tf.search.table import ROW, PassageTable, among, dates_of, quoted, vectors_of

Mode = Literal["hybrid", "vectors", "keywords"]

_DEPTH = 50  # How many candidates each of the two searches returns, at least.
_PASSAGES_PER_HIT = 3
_DEPTH_GROWTH = 4
_QUERIES_PER_PASS = 2048


class ScoredRow(NamedTuple):
    """A passage's row, its score and, for a report, the probability that it is a duplicate."""

    row: int
    score: float
    probability: float | None = None


class Candidates(NamedTuple):
    """The passages that may answer a query.

    Attributes:
        ids: The id of each one's document.
        is_allowed: Which meet the filter. A report's top candidates are there even if they do not.
    """

    rows: list[int]
    ids: list[str]
    signals: Signals
    is_allowed: np.ndarray


@dataclass
class Ranker:
    """Ranks the passages of a table.

    Attributes:
        model: The model, which decides the signals' weights. Only the hybrid mode needs it.
        where: SQL that hits must meet.
        exact: Whether every vector is scored.
        by_document: Whether only the best passage of each document is a hit.
    """

    table: PassageTable
    model: SentenceEncoder | None
    mode: Mode = "hybrid"
    where: str | None = None
    exact: bool = False
    by_document: bool = True

    def rank(self, queries: Sequence[ParsedQuery], top: int) -> list[list[ScoredRow]]:
        """Return each query's `top` hits, best first."""
        if not (top := min(top, self.table.count_passages())):
            return [[] for _ in queries]
        if self.exact and self.mode == "vectors" and not self.by_document:
            starts = range(0, len(queries), _QUERIES_PER_PASS)
            passes = (queries[start : start + _QUERIES_PER_PASS] for start in starts)
            return [hits for some in passes for hits in self._scan_all_vectors(some, top)]
        return [self._id_matches_first(query, self._search(query, top))[:top] for query in queries]

    def candidates(
        self, query: ParsedQuery, where: str | None, depth: int = _DEPTH
    ) -> tuple[Candidates, bool]:
        """Return a query's candidates, and whether a deeper search would find no more."""
        nearest, matched = self._retrieve(query, where, depth)
        # A search model knows only its collection's words, so its vector of others means nothing.
        if not matched and self.model and self.model.reads_documents and not query.own_rows:
            nearest = []
        allowed, is_all = {*nearest, *matched}, max(len(nearest), len(matched)) < depth
        if query.is_report and where and allowed:
            nearest, matched = self._retrieve(query, None, _DEPTH)
        rows = sorted(allowed.union(nearest, matched))
        stored = self.table.take(rows, ["id", "keywords", "vector"], dated=query.is_report)
        ids, keywords = stored["id"].to_pylist(), stored["keywords"].to_pylist()
        _, documents = np.unique(np.array(ids, object), return_inverse=True)
        signals = Signals(
            self.table, query, documents, keywords, vectors_of(stored), dates_of(stored)
        )
        signals.is_top = np.isin(rows, [*matched][:_DEPTH])
        # The approximate vector search is reliable only in its first results.
        signals.is_top[np.argsort(-signals.cosine, kind="stable")[:TOP_CANDIDATES]] = True
        return Candidates(rows, ids, signals, np.isin(rows, [*allowed])), is_all

    def weights(self, query: ParsedQuery) -> Weights:
        """Return the weights of the signals for this kind of query."""
        assert self.model
        return weights_of(self.model, query.is_report)

    def _search(self, query: ParsedQuery, top: int) -> list[ScoredRow]:
        tests = [f"regexp_like(text, {quoted(pattern)})" for pattern in query.phrases]
        where = " AND ".join(filter(None, [self.where, *tests])) or None
        depth = max(_DEPTH, top * _PASSAGES_PER_HIT)
        while True:
            if self.mode == "hybrid":
                candidates, is_all = self.candidates(query, where, depth)
                hits = self._rank_by_signals(query, candidates) if candidates.rows else []
            else:
                nearest, matched = self._retrieve(query, where, depth)
                hits = self._rank_by_one_score(query, nearest, matched)
                is_all = len(nearest or matched) < depth
            if len(hits) >= top or is_all:
                return hits
            depth *= _DEPTH_GROWTH  # The candidates were all passages of a few long documents.

    def _retrieve(
        self, query: ParsedQuery, where: str | None, depth: int
    ) -> tuple[list[int], dict[int, float]]:
        """Return the rows with the nearest vectors, and the best BM25 scores by row."""
        nearest, matching, count = [], None, depth + len(query.own_rows)
        terms = query.terms if self.mode == "keywords" else list(query.keywords)
        with ThreadPoolExecutor(1) as pool:
            if self.mode != "vectors" and (terms or query.compounds):
                search = self.table.keyword_search
                matching = pool.submit(search, terms, query.compounds, where, count)
            if self.mode != "keywords" and query.vector.any():
                nearest = self.table.vector_search(query.vector, where, count, self.exact)
        matched = matching.result() if matching else {}
        return (
            [row for row in nearest if row not in query.own_rows][:depth],
            dict([each for each in matched.items() if each[0] not in query.own_rows][:depth]),
        )

    def _rank_by_one_score(
        self, query: ParsedQuery, nearest: list[int], matched: dict[int, float]
    ) -> list[ScoredRow]:
        """Rank by the cosine or by BM25, whichever of the two searches was run."""
        rows = nearest or list(matched)
        stored = self.table.take(rows, ["id", "vector"] if nearest else ["id"])
        cosines = vectors_of(stored) @ self.table.padded(query.vector) if nearest else None
        scores = np.array([*matched.values()]) if cosines is None else cosines
        order = self._order(scores, stored["id"].to_pylist(), np.ones(len(rows), bool))
        return [ScoredRow(rows[each], float(scores[each])) for each in order]

    def _rank_by_signals(self, query: ParsedQuery, candidates: Candidates) -> list[ScoredRow]:
        rows, ids, signals, is_allowed = candidates
        scores = signals.scores(self.weights(query))
        order = self._order(scores, ids, is_allowed)
        if not (query.is_report and self.by_document):
            return [ScoredRow(rows[n], float(scores[n])) for n in order]
        probabilities = signals.duplicate_probabilities(scores)
        return [ScoredRow(rows[n], float(scores[n]), float(probabilities[n])) for n in order]

    def _order(self, scores: np.ndarray, ids: list[str], is_kept: np.ndarray) -> list[int]:
        """Return the positions of the hits among the candidates, best first."""
        # Ids break ties, since the order of the rows depends on past updates.
        rounded = (-scores).round(5).tolist()
        order = sorted(np.flatnonzero(is_kept).tolist(), key=lambda n: (rounded[n], ids[n]))
        best: dict[str | int, int] = {}
        for each in order:
            best.setdefault(ids[each] if self.by_document else each, each)
        return list(best.values())

    def _id_matches_first(self, query: ParsedQuery, hits: list[ScoredRow]) -> list[ScoredRow]:
        """Put any document whose id is in the query before the other hits."""
        if not (query.ids and self.by_document):
            return hits
        where = " AND ".join(filter(None, [among("id", query.ids), self.where]))
        if not (named := self.table.per_document(ROW, where)):
            return hits
        own = {row for batch in self.table.passages_of(named, []) for row in batch[ROW].to_pylist()}
        score = 1 + (hits[0].score if hits else 0)
        firsts = [ScoredRow(named[name], score) for name in query.ids if name in named]
        return firsts + [each for each in hits if each.row not in own]

    def _scan_all_vectors(
        self, queries: Sequence[ParsedQuery], top: int
    ) -> Iterator[list[ScoredRow]]:
        """Yield each query's highest cosines, from one pass over all vectors."""
        vectors = self.table.padded(np.stack([query.vector for query in queries]))
        leaders = Leaders(len(queries), top + max(len(query.own_rows) for query in queries))
        for batch in self.table.scan(["vector"], self.where):
            leaders.offer(batch[ROW].to_numpy(), vectors @ vectors_of(batch).T)
        for query, rows, scores in zip(queries, leaders.rows, leaders.scores, strict=True):
            hits = map(ScoredRow, rows.tolist(), scores.tolist())
            kept = [each for each in hits if each.row not in {NOTHING, *query.own_rows}]
            yield kept[:top] if query.vector.any() else []
