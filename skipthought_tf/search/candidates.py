"""Finding a query's candidates: the passages with the best BM25 scores and the nearest vectors."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skipthought_tf.runtime.neighbours import NOTHING, Leaders
from skipthought_tf.search.queries import ParsedQuery, bare_text
from skipthought_tf.search.ranking_signals import TOP_CANDIDATES, Signals
from skipthought_tf.search.table.arrays import distinct, highest, looked_up, starts_of
from skipthought_tf.search.table.passage_table import Mask, PassageTable, all_of

DEPTH = 50  # How many candidates each of the two searches returns, at least.

_COMPOUND_WEIGHT = 0.3
# How many rows the short codes propose for each candidate. A report relies more on its vector. In a
# large table more rows are close, but each may have to come from the disk.
_PROPOSED, _PROPOSED_FOR_REPORT, _PROPOSED_IF_LARGE, _LARGE_TABLE = 2, 8, 4, 200_000
_QUERIES_PER_PASS = 2048


class Scored(NamedTuple):
    """Some rows and their scores. A search returns them best first."""

    rows: np.ndarray
    scores: np.ndarray

    def of(self, rows: np.ndarray) -> np.ndarray:
        """Return the scores of some ascending rows, with 0 for each that has none."""
        places, is_among = looked_up(self.rows, rows)
        scores = np.zeros(len(rows), np.float32)
        scores[places[is_among]] = self.scores[is_among]
        return scores


_NO_ROWS = Scored(np.zeros(0, np.intp), np.zeros(0))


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
    """Searches a table.

    No search finds a row that lacks the query's phrases, or a stored document that is the query.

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

    def by_vector(self, query: ParsedQuery, where: Mask, depth: int) -> Scored:
        """Return at least the `depth` highest cosines, of the rows that have a vector."""
        if not query.vector.any():
            return _NO_ROWS
        matched = self.by_keywords(query, list(query.keywords), where, depth)
        (proposed,) = self._proposals([query], where, depth)
        return self._by_cosine(query, proposed, matched.rows)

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

    def candidates(
        self, queries: Sequence[ParsedQuery], where: Mask, depth: int = DEPTH
    ) -> list[Candidates]:
        """Return the rows that either search finds, for each of a few queries."""
        searched = zip(queries, self._both(queries, where, depth), strict=True)
        return [self._candidates(query, *both, where, depth) for query, both in searched]

    def _candidates(
        self, query: ParsedQuery, found: Scored, matched: Scored, where: Mask, depth: int
    ) -> Candidates:
        table, (rows, cosine), best_by_keywords = self.table, found, matched.rows
        if query.is_report and where is not None and len(rows):
            unfiltered, (best_by_keywords, _) = self._both([query], None, DEPTH)[0]
            rows, firsts = np.unique(np.append(unfiltered.rows, rows), return_index=True)
            cosine = np.append(unfiltered.scores, cosine)[firsts]
        is_copy = self._are_copies(query, rows)
        if is_copy.any() and not query.own_rows:  # It was filed when its first copy was.
            query = replace(query, date=float(np.fmin.reduce(table.dates[rows[is_copy]])))

        is_allowed, is_top = np.zeros((2, len(rows)), bool)
        is_allowed[rows.searchsorted(found.rows)] = True
        is_top[rows.searchsorted(best_by_keywords[:DEPTH])] = True
        # The approximate vector search is reliable only in its first results.
        by_cosine = (-cosine).argsort(kind="stable")
        is_top[by_cosine[~is_copy[by_cosine]][:TOP_CANDIDATES]] = True
        signals = Signals(table, query, rows, cosine, is_top & ~is_copy)
        return Candidates(signals, is_allowed, matched.of(rows), is_copy, len(found.rows) < depth)

    def _both(
        self, queries: Sequence[ParsedQuery], where: Mask, depth: int
    ) -> list[tuple[Scored, Scored]]:
        """Return the ascending rows that either search finds with their cosines, and the BM25s."""
        matched = [self.by_keywords(query, list(query.keywords), where, depth) for query in queries]
        asking = [n for n, query in enumerate(queries) if self._uses_vector(query, matched[n])]
        proposals = self._proposals([queries[n] for n in asking], where, depth)
        nearest = [_NO_ROWS] * len(queries)
        for n, proposed in zip(asking, proposals, strict=True):
            nearest[n] = self._by_cosine(queries[n], proposed, matched[n].rows)
        both = []
        for cosines, bm25 in zip(nearest, matched, strict=True):
            rows = distinct(np.concatenate([cosines.rows[:depth], bm25.rows]))
            both.append((Scored(rows, cosines.of(rows)), bm25))
        return both

    def _uses_vector(self, query: ParsedQuery, matched: Scored) -> bool:
        is_unknown = self.needs_keywords and not len(matched.rows) and not query.own_rows
        return not is_unknown and bool(query.vector.any())

    def _proposals(
        self, queries: Sequence[ParsedQuery], where: Mask, depth: int
    ) -> list[np.ndarray]:
        """Return the rows that are near each query. Queries share a scan of the short codes."""
        table, where = self.table, all_of([where, self.table.with_vector])
        if self.exact or not table.codes:
            return [self._nearest_of_all(query, where, depth) for query in queries]
        is_large = table.count_passages() >= _LARGE_TABLE
        scans: dict[tuple[int, int], list[int]] = defaultdict(list)
        for number, query in enumerate(queries):
            each = _PROPOSED_FOR_REPORT if query.is_report else _PROPOSED
            count = depth * (_PROPOSED_IF_LARGE if is_large else each) + len(query.own_rows)
            scans[count, id(query.with_phrases)].append(number)
        found: dict[int, np.ndarray] = {}
        for (count, _), numbers in scans.items():
            vectors = np.array([queries[number].vector for number in numbers])
            allowed = all_of([where, queries[numbers[0]].with_phrases])
            found.update(zip(numbers, table.codes.nearest(vectors, count, allowed), strict=True))
        return [found[number] for number in range(len(queries))]

    def _nearest_of_all(self, query: ParsedQuery, where: Mask, depth: int) -> np.ndarray:
        shifted = self.table.vectors.cosines(query.vector) + 2
        return self._highest(shifted, query, where, depth).rows

    def _by_cosine(self, query: ParsedQuery, proposed: np.ndarray, matched: np.ndarray) -> Scored:
        """Score the proposed rows, and those that the keywords matched.

        Short codes may miss the latter, as a rare word shows in few dimensions.
        """
        table, with_vector = self.table, self.table.with_vector
        matched = matched if with_vector is None else matched[with_vector[matched]]
        rows = distinct(np.concatenate([proposed, matched]))
        if query.own_rows:
            rows = np.setdiff1d(rows, [*query.own_rows], assume_unique=True)
        cosines = table.vectors.cosines(query.vector, rows)
        order = np.lexsort((table.id_ranks.take(rows), -cosines))
        return Scored(rows.take(order), cosines.take(order))

    def _highest(self, scores: np.ndarray, query: ParsedQuery, where: Mask, depth: int) -> Scored:
        if (allowed := all_of([where, query.with_phrases])) is not None:
            scores *= allowed
        if query.own_rows:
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
        others = starts_of(~is_typed[inverted.tokens.joined(rows, lengths)])
        documents = table.document_numbers[rows]
        possible = set(documents[others[ends] == others[ends - lengths + skipped]].tolist())
        copies = {each for each in possible if bare_text(table.document(each)) == query.bare_text}
        return np.array([each in copies for each in documents.tolist()], bool)
