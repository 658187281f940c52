"""Ranking passages: a query's candidates are ordered by their signals, and its matches follow.

A query has one list of hits, of which a caller gets the beginning. No step depends on how many
were asked for, except in how far it goes, so a longer list only adds to its end.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from skipthought_tf.runtime.sentence_encoder import SentenceEncoder
from skipthought_tf.search.candidates import DEPTH, Candidates, Retriever
from skipthought_tf.search.duplicate_probability import features
from skipthought_tf.search.matches import Matches, SortKey
from skipthought_tf.search.queries import ParsedQuery
from skipthought_tf.search.signal_weights import Weights, base_share, weights_of
from skipthought_tf.search.table.arrays import distinct
from skipthought_tf.search.table.passage_table import Mask, PassageTable

Mode = Literal["hybrid", "vectors", "keywords"]

_FEWEST_DOCUMENTS = 10  # The searches go deeper until the candidates are from so many.
_RELIABLE_SHARE = 1 / 3  # Of an approximate search's results, the first that are seldom wrong.
# A hit that is only similar needs a share of the best candidate's closeness: a small one to be
# among the first hits of the whole index, and a large one to come after them or under a filter.
_FIRST_HITS, _CLOSENESS_OF_FIRST, _CLOSENESS_OF_LATER = 10, 0.15, 0.5
_WORDS_OF_LONG_QUERY = 10
_DEPTH_GROWTH = 4
_QUERIES_PER_BATCH = 16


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


@dataclass
class Ranker:
    """Ranks the passages of a table.

    Attributes:
        model: The model, which decides the signals' weights. Only the hybrid mode needs it.
        where: The rows that may be hits.
        exact: Whether every vector is scored.
        by_document: Whether only the best passage of each document is a hit.
    """

    table: PassageTable
    model: SentenceEncoder | None
    mode: Mode = "hybrid"
    where: Mask = None
    exact: bool = False
    by_document: bool = True

    def __post_init__(self) -> None:
        # Without a base, a search model's vector of words outside its collection means nothing.
        knows_few = bool(self.model and self.model.reads_documents and not base_share(self.model))
        self.retriever = Retriever(self.table, self.exact, self.by_document, knows_few)

    def rank(self, queries: Sequence[ParsedQuery], count: int) -> list[Ranking]:
        """Return each query's list, best first. If it is longer, at least `count` hits of it."""
        if not (count := min(count, self.table.count_passages())):
            return [Ranking([], 0 if self._has_matches(query) else None) for query in queries]
        if self.exact and self.mode == "vectors" and not self.by_document:
            found = self.retriever.by_vector_in_bulk(queries, self.where, count)
            return [Ranking([*map(ScoredRow, r.tolist(), s.tolist())]) for r, s in found]
        starts = range(0, len(queries), _QUERIES_PER_BATCH)
        batches = (queries[start : start + _QUERIES_PER_BATCH] for start in starts)
        return [ranking for batch in batches for ranking in self._rankings(batch, count)]

    def sort(self, query: ParsedQuery, key: SortKey, count: int) -> Ranking:
        """Return the first `count` matches in the order of a field, each with a score of 1."""
        asked = query if query.text.strip() else None
        rows = Matches(asked, self.table, self.by_document, self.where).sorted_by(key)
        return Ranking([ScoredRow(row, 1.0) for row in rows[:count].tolist()], len(rows))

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
            return "query" if len(query.text.split()) < _WORDS_OF_LONG_QUERY else "long_query"
        is_like_ticket = self.table.dated_by and "\n" in query.text.strip()
        return "question" if query.may_be_question and not is_like_ticket else "report"

    def _has_matches(self, query: ParsedQuery) -> bool:
        return not query.is_report and self.mode != "vectors"

    def _rankings(self, queries: Sequence[ParsedQuery], count: int) -> list[Ranking]:
        """Take each step for all queries in turn, while its code and data are in the cache."""
        matches = [
            Matches(query, self.table, self.by_document, self.where)
            if self._has_matches(query)
            else None
            for query in queries
        ]
        counts = itertools.repeat(count)
        if self.mode == "hybrid":
            candidates = self.retriever.candidates(queries, self.where)
            hits = list(map(self._rank_by_signals, queries, candidates, matches, counts))
        else:
            hits = list(map(self._rank_by_one_score, queries, counts))
        return list(map(self._completed, queries, hits, matches, counts))

    def _completed(
        self, query: ParsedQuery, hits: list[ScoredRow], matches: Matches | None, count: int
    ) -> Ranking:
        """Put the documents that a query names before its hits, and its other matches after."""
        hits = self._id_matches_first(query, hits)
        if matches is None:
            return Ranking(hits)
        is_match = matches.include(rows := np.array([each.row for each in hits], np.intp)).tolist()
        hits = [ScoredRow(*hit[:3], not held) for hit, held in zip(hits, is_match, strict=True)]
        if len(hits) < count and sum(is_match) < len(matches):
            last = hits[-1].score if hits else 0.0
            hits += [ScoredRow(row, last) for row in matches.by_bm25(rows)[:count].tolist()]
        return Ranking(hits, len(matches))

    def _rank_by_one_score(self, query: ParsedQuery, count: int) -> list[ScoredRow]:
        """Rank by the cosine or by BM25. Each deeper search adds to the hits of the last."""
        hits: dict[int, ScoredRow] = {}
        depth, are_all = DEPTH, False
        while len(hits) < count and not are_all:
            if self.mode == "keywords":
                rows, scores = self.retriever.by_keywords(query, query.terms, self.where, depth)
            else:
                rows, scores = self.retriever.by_vector(query, self.where, depth)
            are_all = len(rows) < depth
            order = self._order(rows, scores, np.ones(len(rows), bool))
            order = order if are_all else order[: int(depth * _RELIABLE_SHARE)]
            for unit, row, score in zip(
                *(each.tolist() for each in (self._units(rows[order]), rows[order], scores[order])),
                strict=True,
            ):
                hits.setdefault(unit, ScoredRow(row, score))
            depth *= _DEPTH_GROWTH
        return list(hits.values())

    def _rank_by_signals(
        self, query: ParsedQuery, found: Candidates, matches: Matches | None, count: int
    ) -> list[ScoredRow]:
        """Return the first `count` candidates or, for a report, all of them."""
        depth = DEPTH
        while not found.are_all and self._count_units(found) < _FEWEST_DOCUMENTS:
            depth *= _DEPTH_GROWTH  # The candidates were all passages of a few long documents.
            (found,) = self.retriever.candidates([query], self.where, depth)
        signals, is_allowed, _, is_copy, _ = found
        rows = signals.rows
        if not len(rows):
            return []
        scores = signals.scores(self.weights(query))
        if is_copy.any():
            scores[is_copy] = scores.max() + 1
        order = self._order(rows, scores, is_allowed)
        if matches is not None:
            closeness = self._closeness(query, found)
            order = self._useful(order, matches.include(rows), closeness)[:count]
        fields = [rows, scores]
        if query.is_report and self.by_document:
            probabilities = features(query, signals, self.table.word_counts).probabilities()
            fields.append(np.where(is_copy, 1, probabilities))
        return list(map(ScoredRow, *(each[order].tolist() for each in fields)))

    def _count_units(self, found: Candidates) -> int:
        return len(distinct(self._units(found.signals.rows[found.is_allowed])))

    def _closeness(self, query: ParsedQuery, candidates: Candidates) -> np.ndarray:
        """Return each candidate's share of the best BM25 score, or of the best cosine's lead.

        The lead is over a typical document's cosine, and the larger of the two shares counts.
        """
        bm25, lead = (
            candidates.bm25,
            candidates.signals.cosine - self.table.mean_vector @ query.vector,
        )
        return np.maximum(bm25 / max(bm25.max(), 1e-6), lead / max(lead.max(), 1e-6))

    def _useful(self, order: np.ndarray, is_match: np.ndarray, closeness: np.ndarray) -> np.ndarray:
        """Return the ordered candidates without those that are neither matches nor close."""
        if self.table.count() <= _FEWEST_DOCUMENTS:
            return order  # So few documents do not show what is typical.
        if self.where is None:
            order = order[(is_match | (closeness >= _CLOSENESS_OF_FIRST))[order]]
        is_kept = (is_match | (closeness >= _CLOSENESS_OF_LATER))[order]
        is_kept[:_FIRST_HITS] |= self.where is None
        return order[is_kept]

    def _order(self, rows: np.ndarray, scores: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
        """Return the positions of the hits among some rows, best first."""
        order = np.lexsort((self.table.id_ranks[rows], -scores.round(5)))
        order = order[is_kept[order]]
        if not self.by_document or self.table.count() == self.table.count_passages():
            return order
        return order[np.sort(np.unique(self._units(rows[order]), return_index=True)[1])]

    def _units(self, rows: np.ndarray) -> np.ndarray:
        """Return numbers that are equal for rows of which only one may be a hit."""
        return self.table.document_numbers[rows] if self.by_document else rows

    def _id_matches_first(self, query: ParsedQuery, hits: list[ScoredRow]) -> list[ScoredRow]:
        """Put any document whose id is in the query before the other hits."""
        if not (query.named and self.by_document):
            return hits
        table, score = self.table, 1 + (hits[0].score if hits else 0)
        rows = table.first_rows[query.named].tolist()
        firsts = [ScoredRow(row, score) for row in rows if self.where is None or self.where[row]]
        return firsts + [h for h in hits if table.document_numbers[h.row] not in query.named]
