"""The documents that hold all of a query's words, which `total` counts and `sort` lists."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skipthought_tf.search.queries import ParsedQuery, QueryWord
from skipthought_tf.search.table import PassageTable, all_of, among, matching

# Of the rows that are still in question, so many are read, and so many narrow the next search.
_MOST_READ_ROWS, _MOST_LISTED_ROWS = 32, 8192
_DIGITS = 20


class SortKey(NamedTuple):
    """A field of the table to sort by, and the direction."""

    field: str
    is_descending: bool


class Matches:
    """Some of a table's documents or, in an index of sentences, of its rows.

    Both are called units here. Arrays over the table's rows are in the order of `table.rows`.
    At first it holds every unit that meets the filter `where`.
    """

    def __init__(self, table: PassageTable, by_document: bool, where: str | None = None) -> None:
        self._table, self._where = table, where
        self._units = table.document_numbers if by_document else np.arange(len(table.rows))
        self._scores = np.zeros(len(self._units), np.float32)
        self._is_held: np.ndarray | None = None  # For each unit. None until a word narrows it.
        self._read: dict[int, set[str]] = {}  # The terms of the last few rows in question.

    @classmethod
    def of(
        cls, query: ParsedQuery, table: PassageTable, by_document: bool, where: str | None
    ) -> "Matches":
        """Return the units that hold a query's phrases and words, and any that it names by id."""
        matches = cls(table, by_document, where)
        if query.phrases:
            with_phrases = all_of([where, *map(matching, query.phrases)])
            matches._is_held = matches._holding(list(query.keywords), with_phrases)
        frequency = table.word_counts.document_frequency
        # The rarest words come first, so that a common one is seldom looked up.
        for word in sorted(query.words, key=lambda w: sum(frequency.get(t, 0) for t in w.terms)):
            matches._require(word)
        if matches._is_held is None:
            matches._is_held = matches._marked([])
        if query.ids and by_document:
            named = table.rows_where(all_of([among("id", query.ids), where]))
            matches._is_held |= matches._marked(named)
        return matches

    def __len__(self) -> int:
        return int(self._held().sum())

    def include(self, rows: Sequence[int]) -> np.ndarray:
        """Return whether each of these rows belongs to a match."""
        return self._held()[self._units[self._places(rows)]]

    def by_bm25(self, without: Sequence[int]) -> list[int]:
        """Return each match's best row, best first, except for the matches that have these rows."""
        places = self._best_places(self._held() & ~self._marked(without))
        return self._ordered(places, pa.array(self._scores[places].round(4)), is_descending=True)

    def sorted_by(self, key: SortKey) -> list[int]:
        """Return each match's best row, in the order of a field. Blanks come last."""
        places = self._best_places(self._held())
        values = self._table.field(key.field).take(places)
        if pa.types.is_string(values.type):
            values = _in_natural_order(values)
        return self._ordered(places, values, key.is_descending)

    def cells(self, field: str, where: str | None) -> pa.ChunkedArray:
        """Return a field's value in each match that meets some SQL."""
        is_held = self._held()
        if where:
            is_held = is_held & self._marked(self._table.rows_where(where))
        places = np.flatnonzero(is_held[self._units])
        _, firsts = np.unique(self._units[places], return_index=True)
        return self._table.field(field).take(places[firsts])

    def _held(self) -> np.ndarray:
        if self._is_held is None:
            self._is_held = self._marked(self._table.rows_where(self._where))
        return self._is_held

    def _require(self, word: QueryWord) -> None:
        """Drop the units that lack a word."""
        held = self._holding(word.terms, self._where)
        if word.parts:
            parts = (self._holding([part], self._where) for part in word.parts)
            held |= functools.reduce(np.logical_and, parts)
        self._is_held = held if self._is_held is None else held & self._is_held

    def _holding(self, terms: Sequence[str], where: str | None) -> np.ndarray:
        """Return which units have one of these terms, and add its BM25 to their rows' scores."""
        terms = [term for term in terms if term in self._table.word_counts.document_frequency]
        left = None if self._is_held is None else self._table.rows[self._is_held[self._units]]
        if not terms or (left is not None and not len(left)):
            return self._marked([])
        if left is not None and len(left) <= _MOST_READ_ROWS:
            rows, scores = self._read_postings(terms, left)
        else:
            is_few = left is not None and len(left) <= _MOST_LISTED_ROWS
            rows, scores = self._table.postings(terms, where, left if is_few else None)
        self._scores[self._places(rows)] += scores
        return self._marked(rows)

    def _read_postings(self, terms: list[str], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Find terms in a few rows, which one read does for all words. IDF stands in for BM25."""
        if not self._read:
            keywords = self._table.take(rows.tolist(), ["keywords"])["keywords"].to_pylist()
            self._read = {row: {*each.split()} for row, each in zip(rows, keywords, strict=True)}
        idf = self._table.word_counts.idf
        scores = np.array([sum(idf(t) for t in terms if t in self._read[row]) for row in rows])
        return rows[scores > 0], scores[scores > 0]

    def _places(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        return np.searchsorted(self._table.rows, np.asarray(rows, self._table.rows.dtype))

    def _marked(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """Return whether each unit has one of these rows."""
        is_marked = np.zeros(len(self._units), bool)
        is_marked[self._units[self._places(rows)]] = True
        return is_marked

    def _best_places(self, is_wanted: np.ndarray) -> np.ndarray:
        """Return the place of each wanted unit's best row, or of its first if all are equal."""
        places = np.flatnonzero(is_wanted[self._units])
        passages = self._table.field("passage").take(places).to_numpy()
        places = places[np.lexsort((passages, -self._scores[places].round(4)))]
        return places[np.unique(self._units[places], return_index=True)[1]]

    def _ordered(
        self, places: np.ndarray, values: pa.Array | pa.ChunkedArray, is_descending: bool
    ) -> list[int]:
        # Ids break ties, since the order of the rows depends on past updates.
        ties = {name: self._table.field(name).take(places) for name in ("id", "passage")}
        keys = [("value", "descending" if is_descending else "ascending")]
        keys += [(name, "ascending") for name in ties]
        order = pc.sort_indices(pa.table({"value": values, **ties}), keys)
        return self._table.rows[places[order.to_numpy()]].tolist()


def _in_natural_order(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return keys that sort texts without regard to case, and P2 before P10. A blank is null."""
    keys = pc.utf8_lower(texts)
    keys = pc.if_else(pc.match_substring_regex(keys, r"[\pL\pN\pS]"), keys, None)
    padded = pc.replace_substring_regex(keys, "([0-9]+)", "0" * _DIGITS + r"\1")
    return pc.replace_substring_regex(padded, f"0*([0-9]{{{_DIGITS},}})", r"\1")
