"""Finding a query's candidates: the passages with the best BM25 scores and the nearest vectors."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skipthought_tf.runtime.neighbours import NOTHING, Leaders
from skipthought_tf.search.queries import ParsedQuery, bare_text
from skipthought_tf.search.ranking_signals import TOP_CANDIDATES, Signals
from skipthought_tf.search.table.arrays import highest
from skipthought_tf.search.table.passage_table import Mask, PassageTable, all_of

DEPTH = 50  # How many candidates each of the two searches returns, at least.

_COMPOUND_WEIGHT = 0.3
# How many rows the short codes propose for each candidate. A report relies more on its vector. In a
# large table more rows are close, but each may have to come from the disk.
_PROPOSED, _PROPOSED_FOR_REPORT, _PROPOSED_IF_LARGE, _LARGE_TABLE = 2, 8, 4, 200_000
_QUERIES_PER_PASS = 2048


class Scored(NamedTuple):
    """Some rows, best first, and their scores."""

    rows: np.ndarray
    scores: np.ndarray


class Candidates(NamedTuple):
    """The passages that may answer a query, which are the `rows` of their `signals`.

    Attributes:
        is_allowed: Which meet the filter. A report's top candidates are there even if they do not.
        bm25: Each one's score in the keyword search, or 0 if that did not find it.
        is_copy: Which are from a document that has the very text of a report.
        are_all: Whether a deeper search would find no more.
    """

    signals: Signals
    is_allowed: np.ndarray
    bm25: np.ndarray
    is_copy: np.ndarray
    are_all: bool


@dataclass
class Retriever:
    """Searches a table. No search finds the rows of a stored document that is the query.

    Attributes:
        exact: Whether every vector is scored, even if the table has short codes.
        by_document: Whether hits are documents, which may be copies of a report.
        needs_keywords: Whether a query's vector counts only if some passage has one of its words.
    """

    table: PassageTable
    exact: bool
    by_document: bool
    needs_keywords: bool

    def by_keywords(
        self, query: ParsedQuery, terms: Sequence[str], where: Mask, depth: int
    ) -> Scored:
        """Return the highest BM25 scores. A query's compounds count for less than its terms.

        A repeated term counts each time in a report, whose subject it shows, and once otherwise.
        """
        counts = Counter(terms) if query.is_report else dict.fromkeys(terms, 1)
        weights = {**dict.fromkeys(query.compounds, _COMPOUND_WEIGHT), **counts}
        return self._highest(self.table.inverted.bm25(weights.items()), query, where, depth)

    def by_vector(
        self, query: ParsedQuery, where: Mask, depth: int, matched: np.ndarray | None = None
    ) -> Scored:
        """Return at least the `depth` highest cosines, of the rows that have a vector.

        If the table has short codes, only the rows that those propose are scored, and the rows that
        the keywords `matched`. Codes may miss those, as a rare word shows in few dimensions.
        """
        table, where = self.table, all_of([where, self.table.with_vector])
        if not query.vector.any():
            return Scored(np.zeros(0, np.intp), np.zeros(0))
        if matched is None:
            matched = self.by_keywords(query, list(query.keywords), where, depth).rows
        if self.exact or not table.codes:
            shifted = table.vectors.cosines(query.vector) + 2
            proposed = self._highest(shifted, query, where, depth).rows
        else:
            each = _PROPOSED_FOR_REPORT if query.is_report else _PROPOSED
            each = _PROPOSED_IF_LARGE if table.count_passages() >= _LARGE_TABLE else each
            count = depth * each + len(query.own_rows)
            proposed = table.codes.nearest(query.vector, count, where)
        matched = matched if where is None else matched[where[matched]]
        rows = np.array([*{*proposed.tolist(), *matched.tolist()} - query.own_rows], np.intp)
        cosines = table.vectors.cosines(query.vector, rows)
        order = np.lexsort((table.id_ranks[rows], -cosines))
        return Scored(rows[order], cosines[order])

    def by_vector_in_bulk(
        self, queries: Sequence[ParsedQuery], where: Mask, depth: int
    ) -> Iterator[Scored]:
        """Yield each query's highest cosines. Many queries share one pass over all vectors."""
        allowed = all_of([where, self.table.with_vector])
        for start in range(0, len(queries), _QUERIES_PER_PASS):
            some = queries[start : start + _QUERIES_PER_PASS]
            vectors, done = np.stack([query.vector for query in some]), 0
            leaders = Leaders(len(some), depth + max(len(query.own_rows) for query in some))
            for block in self.table.vectors.blocks():
                rows = np.arange(done, done := done + len(block))
                if allowed is not None:
                    rows, block = rows[allowed[rows]], block[allowed[rows]]
                leaders.offer(rows, vectors @ block.T)
            for query, rows, scores in zip(some, leaders.rows, leaders.scores, strict=True):
                is_hit = ~np.isin(rows, [NOTHING, *query.own_rows]) & query.vector.any()
                yield Scored(rows[is_hit][:depth], scores[is_hit][:depth])

    def candidates(self, query: ParsedQuery, where: Mask, depth: int = DEPTH) -> Candidates:
        """Return the rows that either search finds."""
        table, (cosines, bm25) = self.table, self._both(query, where, depth)
        allowed, are_all, matched = set(cosines), len(cosines) < depth, bm25
        if query.is_report and where is not None and allowed:
            unfiltered, matched = self._both(query, None, DEPTH)
            cosines |= unfiltered
        listed = sorted(cosines)
        rows, cosine = np.array(listed, np.intp), np.array([*map(cosines.get, listed)], np.float32)
        is_copy = self._are_copies(query, rows)
        if is_copy.any() and not query.own_rows:  # It was filed when its first copy was.
            query = replace(query, date=float(np.fmin.reduce(table.dates[rows[is_copy]])))

        best_by_keywords = set([*matched][:DEPTH])
        is_top = np.array([row in best_by_keywords for row in listed], bool)
        # The approximate vector search is reliable only in its first results.
        by_cosine = np.argsort(-cosine, kind="stable")
        is_top[by_cosine[~is_copy[by_cosine]][:TOP_CANDIDATES]] = True
        return Candidates(
            Signals(table, query, rows, cosine, is_top & ~is_copy),
            np.array([row in allowed for row in listed], bool),
            np.array([bm25.get(row, 0.0) for row in listed]),
            is_copy,
            are_all,
        )

    def _both(
        self, query: ParsedQuery, where: Mask, depth: int
    ) -> tuple[dict[int, float], dict[int, float]]:
        """Return the cosine of each row that either search finds, and the best BM25 scores."""
        matched = self.by_keywords(query, list(query.keywords), where, depth)
        bm25 = dict(zip(matched.rows.tolist(), matched.scores.tolist(), strict=True))
        if self.needs_keywords and not bm25 and not query.own_rows:
            return {}, {}
        rows, cosines = (
            each.tolist() for each in self.by_vector(query, where, depth, matched.rows)
        )
        pairs = enumerate(zip(rows, cosines, strict=True))
        found = {row: cosine for rank, (row, cosine) in pairs if rank < depth or row in bm25}
        return dict.fromkeys(bm25, 0.0) | found, bm25

    def _highest(self, scores: np.ndarray, query: ParsedQuery, where: Mask, depth: int) -> Scored:
        if where is not None:
            scores *= where
        scores[[*query.own_rows]] = 0
        rows = highest(scores, depth, self.table.id_ranks)
        return Scored(rows, scores[rows])

    def _are_copies(self, query: ParsedQuery, rows: np.ndarray) -> np.ndarray:
        """Return which candidates' documents have a report's text, whatever its white space."""
        if not (query.is_report and self.by_document):
            return np.zeros(len(rows), bool)
        table, inverted = self.table, self.table.inverted
        is_typed = np.zeros(len(inverted.numbers), bool)
        is_typed[[inverted.numbers[t] for t in query.typed_terms if t in inverted.numbers]] = True
        # A first line may be a file's name, which is no part of the text.
        lengths, skipped = inverted.tokens.lengths(rows), inverted.headline_lengths[rows]
        skipped, ends = skipped * (skipped < lengths), lengths.cumsum()
        others = np.append(0, (~is_typed[inverted.tokens.joined(rows, lengths)]).cumsum())
        documents = table.document_numbers[rows]
        possible = set(documents[others[ends] == others[ends - lengths + skipped]].tolist())
        copies = {each for each in possible if bare_text(table.document(each)) == query.bare_text}
        return np.array([each in copies for each in documents.tolist()], bool)
