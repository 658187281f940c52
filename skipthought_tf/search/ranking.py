"""Ranking passages: keyword and vector search find candidates, and their signals order them.

A query has one list of hits, of which a caller gets the beginning. No step depends on how many
were asked for, except in how far it goes, so a longer list only adds to its end.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from skipthought_tf.runtime.neighbours import NOTHING, Leaders
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder
from skipthought_tf.search.duplicate_probability import duplicate_probabilities
from skipthought_tf.search.matches import Matches, SortKey
from skipthought_tf.search.queries import ParsedQuery, bare_text
from skipthought_tf.search.ranking_signals import TOP_CANDIDATES, Signals
from skipthought_tf.search.signal_weights import Weights, base_share, weights_of
from skipthought_tf.search.table import (
    ROW,
    PassageTable,
    all_of,
    among,
    dates_of,
    matching,
    vectors_of,
)

Mode = Literal["hybrid", "vectors", "keywords"]

_DEPTH = 50  # How many candidates each of the two searches returns, at least.
_FEWEST_DOCUMENTS = 10  # The searches go deeper until the candidates are from so many.
_RELIABLE_SHARE = 1 / 3  # Of an approximate search's results, the first that are seldom wrong.
# A hit that is only similar needs a share of the best candidate's closeness: a small one to be
# among the first hits of the whole index, and a large one to come after them or under a filter.
_FIRST_HITS, _CLOSENESS_OF_FIRST, _CLOSENESS_OF_LATER = 10, 0.15, 0.5
_DEPTH_GROWTH = 4
_QUERIES_PER_PASS = 2048


class ScoredRow(NamedTuple):
    """A passage's row and its score. The other fields are as in a `DocumentHit`."""

    row: int
    score: float
    probability: float | None = None
    only_similar: bool = False


class Ranking(NamedTuple):
    """The beginning of a query's list, and how many documents hold its words, if that applies."""

    hits: list[ScoredRow]
    total: int | None = None


class Candidates(NamedTuple):
    """The passages that may answer a query.

    Attributes:
        ids: The id of each one's document.
        is_allowed: Which meet the filter. A report's top candidates are there even if they do not.
        bm25: Each one's score in the keyword search, or 0 if that did not find it.
        is_copy: Which are from a document that has the very text of a report.
    """

    rows: list[int]
    ids: list[str]
    signals: Signals
    is_allowed: np.ndarray
    bm25: np.ndarray
    is_copy: np.ndarray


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

    def rank(self, queries: Sequence[ParsedQuery], count: int) -> list[Ranking]:
        """Return each query's list, best first. If it is longer, at least `count` hits of it."""
        if not (count := min(count, self.table.count_passages())):
            return [Ranking([], 0 if self._has_matches(query) else None) for query in queries]
        if self.exact and self.mode == "vectors" and not self.by_document:
            starts = range(0, len(queries), _QUERIES_PER_PASS)
            passes = (queries[start : start + _QUERIES_PER_PASS] for start in starts)
            return [
                Ranking(hits) for some in passes for hits in self._scan_all_vectors(some, count)
            ]
        return [self._ranking(query, count) for query in queries]

    def sort(self, query: ParsedQuery, key: SortKey, count: int) -> Ranking:
        """Return the first `count` matches in the order of a field, each with a score of 1."""
        rows = self.matches(query, self.where).sorted_by(key)
        return Ranking([ScoredRow(row, 1.0) for row in rows[:count]], len(rows))

    def matches(self, query: ParsedQuery, where: str | None) -> Matches:
        """Return the documents that hold a query's words. All hold those of a blank query."""
        if query.text.strip():
            return Matches.of(query, self.table, self.by_document, where)
        return Matches(self.table, self.by_document, where)

    def candidates(
        self, query: ParsedQuery, where: str | None, depth: int = _DEPTH
    ) -> tuple[Candidates, bool]:
        """Return a query's candidates, and whether a deeper search would find no more."""
        nearest, matched = self._retrieve(query, where, depth)
        # Without a base, a search model's vector of words outside its collection means nothing.
        knows_few = self.model and self.model.reads_documents and not base_share(self.model)
        if not matched and knows_few and not query.own_rows:
            nearest = []
        allowed, is_all = {*nearest, *matched}, max(len(nearest), len(matched)) < depth
        bm25 = matched
        if query.is_report and where and allowed:
            nearest, matched = self._retrieve(query, None, _DEPTH)
        rows = sorted(allowed.union(nearest, matched))
        stored = self.table.take(rows, ["id", "keywords", "vector"], dated=query.is_report)
        ids, keywords = stored["id"].to_pylist(), stored["keywords"].to_pylist()
        _, documents = np.unique(np.array(ids, object), return_inverse=True)
        is_copy, dates = self._are_copies(query, ids, keywords), dates_of(stored)
        if is_copy.any() and not query.own_rows:  # It was filed when its first copy was.
            query = replace(query, date=float(np.fmin.reduce(dates[is_copy])))
        signals = Signals(self.table, query, documents, keywords, vectors_of(stored), dates)
        signals.is_top = np.isin(rows, [*matched][:_DEPTH])
        # The approximate vector search is reliable only in its first results.
        by_cosine = np.argsort(-signals.cosine, kind="stable")
        signals.is_top[by_cosine[~is_copy[by_cosine]][:TOP_CANDIDATES]] = True
        signals.is_top &= ~is_copy
        scores = np.array([bm25.get(row, 0.0) for row in rows])
        return Candidates(rows, ids, signals, np.isin(rows, [*allowed]), scores, is_copy), is_all

    def weights(self, query: ParsedQuery) -> Weights:
        """Return the weights of the signals for this kind of query."""
        assert self.model
        return weights_of(self.model, self.kind(query))

    def kind(self, query: ParsedQuery) -> str:
        """Return which of `KINDS` a query is.

        A report's signals find duplicates in a tracker, and hide the answers to a question. So a
        long text counts as one only if it is said to be, or has a title line and meets dates.
        """
        if not query.is_report:
            return "query"
        is_like_ticket = self.table.dated_by and "\n" in query.text.strip()
        return "question" if query.may_be_question and not is_like_ticket else "report"

    def _has_matches(self, query: ParsedQuery) -> bool:
        return not query.is_report and self.mode != "vectors"

    def _ranking(self, query: ParsedQuery, count: int) -> Ranking:
        where = all_of([self.where, *map(matching, query.phrases)])
        matches = None
        if self._has_matches(query):
            matches = Matches.of(query, self.table, self.by_document, self.where)
        if self.mode == "hybrid":
            hits = self._rank_by_signals(query, where, matches)
        else:
            hits = self._rank_by_one_score(query, where, count)
        hits = self._id_matches_first(query, hits)
        if matches is None:
            return Ranking(hits)
        is_match = matches.include(rows := [each.row for each in hits]).tolist()
        hits = [h._replace(only_similar=not held) for h, held in zip(hits, is_match, strict=True)]
        if len(hits) < count and sum(is_match) < len(matches):
            last = hits[-1].score if hits else 0.0
            hits += [ScoredRow(row, last) for row in matches.by_bm25(without=rows)[:count]]
        return Ranking(hits, len(matches))

    def _retrieve(
        self, query: ParsedQuery, where: str | None, depth: int
    ) -> tuple[list[int], dict[int, float]]:
        """Return the rows with the nearest vectors, and the best BM25 scores by row."""
        nearest, pending, count = [], None, depth + len(query.own_rows)
        terms = query.terms if self.mode == "keywords" else list(query.keywords)
        with ThreadPoolExecutor(1) as pool:
            if self.mode != "vectors" and (terms or query.compounds):
                search = self.table.keyword_search
                pending = pool.submit(search, terms, query.compounds, where, count)
            if self.mode != "keywords" and query.vector.any():
                nearest = self.table.vector_search(query.vector, where, count, self.exact)
        matched = pending.result() if pending else {}
        return (
            [row for row in nearest if row not in query.own_rows][:depth],
            dict([each for each in matched.items() if each[0] not in query.own_rows][:depth]),
        )

    def _rank_by_one_score(
        self, query: ParsedQuery, where: str | None, count: int
    ) -> list[ScoredRow]:
        """Rank by the cosine or by BM25. Each deeper search adds to the hits of the last."""
        hits: dict[str | int, ScoredRow] = {}
        depth, is_all = _DEPTH, False
        while len(hits) < count and not is_all:
            nearest, matched = self._retrieve(query, where, depth)
            rows = nearest or list(matched)
            stored = self.table.take(rows, ["id", "vector"] if nearest else ["id"])
            cosines = vectors_of(stored) @ self.table.padded(query.vector) if nearest else None
            scores = np.array([*matched.values()]) if cosines is None else cosines
            ids, is_all = stored["id"].to_pylist(), len(rows) < depth
            order = self._order(scores, ids, np.ones(len(rows), bool))
            for n in order if is_all else order[: int(depth * _RELIABLE_SHARE)]:
                hit = ScoredRow(rows[n], float(scores[n]))
                hits.setdefault(ids[n] if self.by_document else rows[n], hit)
            depth *= _DEPTH_GROWTH
        return list(hits.values())

    def _rank_by_signals(
        self, query: ParsedQuery, where: str | None, matches: Matches | None
    ) -> list[ScoredRow]:
        depth = _DEPTH
        while True:
            candidates, is_all = self.candidates(query, where, depth)
            rows, ids, signals, is_allowed, _, is_copy = candidates
            found = np.array(ids if self.by_document else rows)[is_allowed]
            if is_all or len(set(found)) >= _FEWEST_DOCUMENTS:
                break
            depth *= _DEPTH_GROWTH  # The candidates were all passages of a few long documents.
        if not rows:
            return []
        scores = signals.scores(self.weights(query))
        if is_copy.any():
            scores[is_copy] = scores.max() + 1
        order = self._order(scores, ids, is_allowed)
        if matches is not None:
            order = self._useful(order, matches.include(rows), self._closeness(query, candidates))
        if not (query.is_report and self.by_document):
            return [ScoredRow(rows[n], float(scores[n])) for n in order]
        probabilities = duplicate_probabilities(query, signals, self.table.word_counts)
        probabilities[is_copy] = 1
        return [ScoredRow(rows[n], float(scores[n]), float(probabilities[n])) for n in order]

    def _closeness(self, query: ParsedQuery, candidates: Candidates) -> np.ndarray:
        """Return each candidate's share of the best BM25 score, or of the best cosine's lead.

        The lead is over a typical document's cosine, and the larger of the two shares counts.
        """
        typical = self.table.mean_vector @ self.table.padded(query.vector)
        both = np.stack([candidates.bm25, candidates.signals.cosine - typical])
        return (both / both.max(axis=1, keepdims=True).clip(1e-6)).max(axis=0)

    def _useful(self, order: list[int], is_match: np.ndarray, closeness: np.ndarray) -> list[int]:
        """Return the ordered candidates without those that are neither matches nor close."""
        if self.table.document_numbers.max() < _FEWEST_DOCUMENTS:
            return order  # So few documents do not show what is typical.
        kept: list[int] = []
        for each in order:
            is_first = len(kept) < _FIRST_HITS and not self.where
            least = _CLOSENESS_OF_FIRST if is_first else _CLOSENESS_OF_LATER
            if is_match[each] or closeness[each] >= least:
                kept.append(each)
        return kept

    def _are_copies(self, query: ParsedQuery, ids: list[str], keywords: list[str]) -> np.ndarray:
        """Return which candidates' documents have a report's text, whatever its white space."""
        copies = set()
        if query.is_report and self.by_document:
            terms = set(query.typed_terms)
            # A first line may be a file's name, which is no part of the text.
            bodies = ((each.partition("\n")[2] or each).split() for each in keywords)
            possible = {n for n, body in zip(ids, bodies, strict=True) if terms.issuperset(body)}
            documents = self.table.documents(possible)
            copies = {each.id for each in documents if bare_text(each) == query.bare_text}
        return np.array([name in copies for name in ids], bool)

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
        where = all_of([among("id", query.ids), self.where])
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
