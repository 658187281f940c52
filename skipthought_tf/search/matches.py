"""The documents that hold all of a query's words, which `total` counts and `sort` lists."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skipthought_tf.search.queries import ParsedQuery
from skipthought_tf.search.table.arrays import distinct, ranges
from skipthought_tf.search.table.passage_table import Mask, PassageTable, all_of

_DIGITS = 20
_BOTH_ENDS = np.array([[0], [1]])


class SortKey(NamedTuple):
    """A field of the table to sort by, and the direction."""

    field: str
    is_descending: bool


class Matches:
    """The units that meet a filter and hold a query's phrases and words, or that it names by id.

    A unit is a document or, in an index of sentences, a row. Without a query, all units that
    meet the filter match.
    """

    def __init__(
        self, query: ParsedQuery | None, table: PassageTable, by_document: bool, where: Mask
    ) -> None:
        self._table, self._query, self._by_document = table, query or ParsedQuery(""), by_document
        spans = self._holding_all() if query else self._spans_of(None)
        if query and query.named and by_document:
            spans = self._spans_of(np.append(spans[0], table.first_rows[query.named]))
        # Each match's first row, above the row after its last. They are in ascending order.
        self._spans = spans if where is None else spans.compress(where[spans[0]], axis=1)

    def __len__(self) -> int:
        return self._spans.shape[1]

    def include(self, rows: np.ndarray) -> np.ndarray:
        """Return whether each of these rows belongs to a match."""
        rows, (starts, stops) = rows.astype(np.int32), self._spans
        return starts.searchsorted(rows, "right") > stops.searchsorted(rows, "right")

    def by_bm25(self, without: np.ndarray) -> np.ndarray:
        """Return each match's best row, best first, except for the matches that have these rows."""
        is_wanted = ~_have_any(self._spans, [np.sort(without).astype(np.int32)])
        rows, scores = self._best_rows(self._spans[:, is_wanted])
        return rows[np.lexsort((self._table.id_ranks[rows], -scores))]

    def sorted_by(self, key: SortKey) -> np.ndarray:
        """Return each match's best row, in the order of a field. Blanks come last."""
        rows, _ = self._best_rows(self._spans)
        values = self._table.field(key.field).take(rows)
        if not pa.types.is_floating(values.type):
            values = _in_natural_order(values)
        keys = [("value", "descending" if key.is_descending else "ascending"), ("id", "ascending")]
        order = pc.sort_indices(pa.table({"value": values, "id": self._table.id_ranks[rows]}), keys)
        return rows[order.to_numpy()]

    def cells(self, field: str, where: Mask) -> pa.ChunkedArray:
        """Return a field's value in each match that meets a further filter."""
        rows = self._spans[0]
        return self._table.field(field).take(rows if where is None else rows[where[rows]])

    def _holding_all(self) -> np.ndarray:
        query, inverted = self._query, self._table.inverted
        words = [(list(map(inverted.rows_with, word.terms)), word.parts) for word in query.words]
        # The rarest word comes first, and the others are looked for only in its units.
        words.sort(key=lambda word: sum(map(len, word[0])))
        if query.with_phrases is not None:
            spans = self._spans_of(query.with_phrases.nonzero()[0])
        elif words:
            postings, parts = words[0]
            rarest_part = sorted(map(inverted.rows_with, parts), key=len)[:1]
            spans = self._spans_of(np.concatenate(postings + rarest_part))
            words = words if parts else words[1:]
        else:
            return np.zeros((2, 0), np.int32)
        for postings, parts in words:
            holds = _have_any(spans, postings)
            if parts:
                holds |= all_of(_have_any(spans, [inverted.rows_with(part)]) for part in parts)
            spans = spans.compress(holds, axis=1)
        return spans

    def _spans_of(self, rows: np.ndarray | None) -> np.ndarray:
        """Return the spans of the distinct units of some rows, or of all."""
        table = self._table
        rows = np.arange(table.count_passages()) if rows is None else rows
        units = table.document_numbers.take(rows) if self._by_document else rows
        bounds = distinct(units) + _BOTH_ENDS
        return table.document_starts.take(bounds) if self._by_document else bounds.astype(np.int32)

    def _best_rows(self, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each unit's row with the highest BM25, or its first of equals, and that score."""
        query, (starts, stops) = self._query, spans
        terms = [term for word in query.words for term in (*word.terms, *word.parts)]
        rows, lengths = ranges(starts, stops - starts), stops - starts
        scores = self._table.inverted.bm25(dict.fromkeys(terms, 1).items())[rows].round(4)
        firsts = lengths.cumsum() - lengths
        (are_best,) = (scores == np.maximum.reduceat(scores, firsts).repeat(lengths)).nonzero()
        best = are_best[are_best.searchsorted(firsts)]
        return rows[best], scores[best]


def _have_any(spans: np.ndarray, postings: Sequence[np.ndarray]) -> np.ndarray:
    """Return whether each span has a row that is in one of some sorted lists."""
    places = functools.reduce(np.add, [rows.searchsorted(spans) for rows in postings])
    return places[0] < places[1]


def _in_natural_order(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return keys that sort texts without regard to case, and P2 before P10. A blank is null."""
    keys = pc.utf8_lower(texts)
    keys = pc.if_else(pc.match_substring_regex(keys, r"[\pL\pN\pS]"), keys, None)
    padded = pc.replace_substring_regex(keys, "([0-9]+)", "0" * _DIGITS + r"\1")
    return pc.replace_substring_regex(padded, f"0*([0-9]{{{_DIGITS},}})", r"\1")
