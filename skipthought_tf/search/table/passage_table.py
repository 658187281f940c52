"""One version of the table behind an index, which has a row for each passage.

Rows are numbered from 0 in the order of storing, and a document's passages are consecutive.
Documents are numbered in the same order.
"""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skipthought_tf.search.columns import SEPARATOR, Column
from skipthought_tf.search.document import StoredDocument
from skipthought_tf.search.table import row_files
from skipthought_tf.search.table.arrays import ranges, starts_of
from skipthought_tf.search.table.arrow_files import read_arrays, write_arrays, write_table
from skipthought_tf.search.table.inverted_index import InvertedIndex
from skipthought_tf.search.table.quantiser import ShortCodes
from skipthought_tf.search.table.row_files import RowFile
from skipthought_tf.search.table.vectors import Vectors
from skipthought_tf.search.table.word_counts import WordCounts

# Whether each row meets a filter. None stands for no filter.
Mask: TypeAlias = np.ndarray | None

_CACHED_MASKS = 64
_SAMPLED_DOCUMENTS = 256


class PassageTable:
    """A table that never changes, so threads may share it. A `TableUpdate` makes the next version.

    Args:
        path: The folder of its files.
        described: What `described` returned when it was written.
        dated_by: The column that dates a document, if there is one.

    Attributes:
        version: A number that grows with each change.
        arrays: The arrays by which queries find rows.
    """

    def __init__(
        self, path: Path, described: Mapping[str, Any], dated_by: Column | None = None
    ) -> None:
        self.path, self.dated_by = path, dated_by
        self.version: int = described["version"]
        self.row_files = [RowFile.read(path / name) for name in described["row_files"]]
        self._arrays_file = path / described["arrays_file"]
        self.arrays = read_arrays(self._arrays_file)
        self._rows = row_files.joined(self.row_files)
        self._fields: dict[str, pa.ChunkedArray] = {}
        self._masks: dict[tuple[str, str, Any], np.ndarray] = {}
        self._unparsed: dict[Column, Counter[str]] = {}
        self._common: dict[tuple[Column, int], tuple[int, list[tuple[str, int]]]] = {}

    def described(self) -> dict[str, Any]:
        """Return the JSON values that name this version."""
        names = [file.path.name for file in self.row_files]
        return {"version": self.version, "row_files": names, "arrays_file": self._arrays_file.name}

    def files(self) -> list[Path]:
        """Return every file that this version needs."""
        return [*(file.path for file in self.row_files), self._arrays_file]

    def copy_to(self, path: Path) -> "PassageTable":
        """Write this version into a new folder, even if its own files have been erased since."""
        path.mkdir(parents=True)
        for file in self.row_files:
            write_table(path / file.path.name, file.rows)
        write_arrays(path / self._arrays_file.name, self.arrays)
        return PassageTable(path, self.described())

    @cached_property
    def inverted(self) -> InvertedIndex:
        """The rows' terms, and the terms' rows."""
        return InvertedIndex(self.arrays)

    @cached_property
    def word_counts(self) -> WordCounts:
        """The frequencies of the terms and words in all rows."""
        return WordCounts(self.inverted, self.arrays)

    @cached_property
    def vectors(self) -> Vectors:
        """The rows' vectors."""
        return Vectors([file.vectors for file in self.row_files])

    @cached_property
    def codes(self) -> ShortCodes | None:
        """The vectors' short codes, if the table is large enough to have them."""
        return ShortCodes(self.arrays) if "codes" in self.arrays else None

    @cached_property
    def with_vector(self) -> Mask:
        """The rows that have a cosine, which a vector of zeros does not."""
        has_vector = self.field("has_vector").to_numpy()
        return None if has_vector.all() else has_vector

    @cached_property
    def mean_vector(self) -> np.ndarray:
        """The mean vector of a sample of documents, which depends only on their texts."""
        digests = self.field("text_digest").to_numpy()[self.first_rows]
        (chosen,) = (digests <= np.sort(digests)[:_SAMPLED_DOCUMENTS].max(initial=0)).nonzero()
        chosen = chosen[np.argsort(digests[chosen])[:_SAMPLED_DOCUMENTS]]
        vectors = self.vectors.take(self.first_rows[chosen])
        # Counting one more keeps the centred vectors from being zero when all texts are the same.
        return vectors.sum(axis=0) / np.float32(vectors.any(axis=1).sum() + 1)

    @cached_property
    def document_starts(self) -> np.ndarray:
        """Each document's first row, and then the number of rows."""
        (firsts,) = (self.field("passage").to_numpy() == 0).nonzero()
        return np.append(firsts, len(self._rows)).astype(np.int32)

    @cached_property
    def first_rows(self) -> np.ndarray:
        """Each document's first row."""
        return self.document_starts[:-1]

    @cached_property
    def document_numbers(self) -> np.ndarray:
        """Each row's document."""
        return np.arange(self.count(), dtype=np.int32).repeat(np.diff(self.document_starts))

    @property
    def id_ranks(self) -> np.ndarray:
        """Each row's place in the order of ids. It breaks ties, as it depends on no past update."""
        return self.arrays["id_ranks"]

    def count(self, where: Mask = None) -> int:
        """Return the number of documents that meet a filter."""
        return len(self._first_rows(where))

    def count_passages(self) -> int:
        """Return the number of rows."""
        return len(self._rows)

    def field(self, name: str) -> pa.ChunkedArray:
        """Return a field's value in every row."""
        if (found := self._fields.get(name)) is None:
            if name in self._rows.schema.names:
                found = self._rows[name]
            else:
                found = pa.chunked_array([pa.nulls(len(self._rows), row_files.type_of(name))])
            self._fields[name] = found
        return found

    def values(self, name: str, rows: Iterable[int]) -> list[Any]:
        """Return a field's values in a few rows."""
        field = self.field(name)
        return [field[row].as_py() for row in rows]

    def per_document(self, name: str, where: Mask = None) -> dict[str, Any]:
        """Map each document's id to a field of its first passage."""
        rows = self._first_rows(where)
        ids, values = (self.field(each).take(rows).to_pylist() for each in ("id", name))
        return dict(zip(ids, values, strict=True))

    def meeting(self, field: str, function: str, argument: Any) -> np.ndarray:
        """Return the rows for which an Arrow function of a field is true. The latest are cached."""
        if (mask := self._masks.get(key := (field, function, argument))) is None:
            if isinstance(argument, str):
                argument = argument.encode(errors="replace").decode()
            mask = getattr(pc, function)(self.field(field), argument).fill_null(False).to_numpy()
            self._masks = dict([*self._masks.items(), (key, mask)][-_CACHED_MASKS:])
        return mask

    def with_patterns(self, patterns: Iterable[str], rows: np.ndarray) -> np.ndarray:
        """Return whether each row is one of these sorted ones, and its text matches every regex."""
        texts, mask = self.field("text"), np.zeros(len(self._rows), bool)
        if len(rows):  # Taking from all chunks at once would first copy them all.
            starts = starts_of(np.array([len(chunk) for chunk in texts.chunks]))
            parts = zip(
                texts.chunks, starts, np.split(rows, rows.searchsorted(starts[1:])), strict=False
            )
            texts = pa.concat_arrays([chunk.take(own - at) for chunk, at, own in parts if len(own)])
            mask[rows] = all_of(np.asarray(pc.match_substring_regex(texts, p)) for p in patterns)
        return mask

    def find(self, ids: Iterable[str]) -> dict[str, int]:
        """Return the number of the document with each of these ids, if there is one."""
        names, known = list(ids), self.arrays["id_digests"]
        digests = np.fromiter(map(row_files.id_digest, names), np.uint64, len(names))
        spans = (known.searchsorted(digests, side).tolist() for side in ("left", "right"))
        stored, documents = self.field("id"), self.arrays["id_documents"]
        return {
            name: number
            for name, start, stop in zip(names, *spans, strict=True)
            if start < stop
            for number in documents[start:stop].tolist()
            if stored[self.document_starts[number]].as_py() == name
        }

    def rows_of(self, documents: Iterable[int]) -> np.ndarray:
        """Return every row of these documents."""
        numbers, starts = np.fromiter(documents, np.intp), self.document_starts
        return ranges(starts[numbers], starts[numbers + 1] - starts[numbers])

    def with_ids(self, ids: Iterable[str]) -> np.ndarray:
        """Return whether each row belongs to a document with one of these ids."""
        mask = np.zeros(len(self._rows), bool)
        mask[self.rows_of(self.find(ids).values())] = True
        return mask

    def passages_of(self, ids: Iterable[str]) -> Iterator[tuple[str, np.ndarray]]:
        """Yield the text and the vector of each passage of these documents."""
        for document in self.find(ids).values():
            rows = self.rows_of([document])
            yield from zip(self.values("text", rows), self.vectors.take(rows), strict=True)

    def document(self, number: int) -> StoredDocument:
        """Return all that is stored of a document."""
        row, names = int(self.document_starts[number]), ("id", "title", "parts", "columns")
        return row_files.stored_document(*(self.field(name)[row].as_py() for name in names))

    def documents(self, ids: Iterable[str] | None = None) -> Iterator[StoredDocument]:
        """Yield the stored documents with these ids, or all documents, in the order of storing."""
        numbers = range(self.count()) if ids is None else sorted(self.find(ids).values())
        return map(self.document, numbers)

    def newest(self, top: int, where: Mask) -> list[int]:
        """Return the first rows of the latest documents, by date and then by order of storing."""
        rows = self._newest_first
        return (rows if where is None else rows[where[rows]])[:top].tolist()

    @cached_property
    def dates(self) -> np.ndarray:
        """Each row's date, or NaN."""
        if not self.dated_by:
            return np.broadcast_to(np.nan, len(self._rows))
        return self.field(str(self.dated_by.value_field)).to_numpy()

    def count_filed_between(self, first: Any, second: np.ndarray) -> np.ndarray:
        """Count the documents dated strictly between two dates. It is NaN if one is unknown."""
        early, late = np.minimum(first, second), np.maximum(first, second)
        counts = self._sorted_dates.searchsorted(late)
        counts -= self._sorted_dates.searchsorted(early, "right")
        # Of those that share a date, as when there is no time of day, a third lie between two.
        counts = np.where(counts < 0, np.maximum(-counts - 2, 0) / 3, counts)
        return np.where(np.isnan(early), np.nan, counts)

    def unparsed_values(self, column: Column) -> Counter[str]:
        """Return a typed column's texts that have no value, and how many documents have each."""
        if column not in self._unparsed:
            is_unparsed = self.field(str(column.value_field)).is_null().to_numpy()
            where = is_unparsed & self.meeting(column.text_field, "not_equal", "")
            self._unparsed[column] = Counter(self.per_document(column.text_field, where).values())
        return self._unparsed[column]

    def common_values(self, column: Column, most: int) -> tuple[int, list[tuple[str, int]]]:
        """Return how many distinct values a column has, and the commonest with their counts."""
        if (column, most) not in self._common:
            cells = self.field(column.text_field).take(self.first_rows)
            self._common[column, most] = count_values(cells, most)
        return self._common[column, most]

    @cached_property
    def _sorted_dates(self) -> np.ndarray:
        dates = self.dates[self.first_rows]
        return np.sort(dates[~np.isnan(dates)])

    @cached_property
    def _newest_first(self) -> np.ndarray:
        rows = self.first_rows[::-1]
        return rows[np.argsort(-self.dates[rows], kind="stable")]

    def _first_rows(self, where: Mask) -> np.ndarray:
        return self.first_rows if where is None else self.first_rows[where[self.first_rows]]


def count_values(cells: pa.ChunkedArray, most: int) -> tuple[int, list[tuple[str, int]]]:
    """Return how many distinct values some cells hold, and the commonest with their counts."""
    found = pc.list_flatten(pc.split_pattern(cells, SEPARATOR))
    counted = pa.table(found.filter(pc.not_equal(found, "")).combine_chunks().value_counts())
    best = counted.sort_by([("counts", "descending"), ("values", "ascending")])[:most]
    return len(counted), [(each["values"], each["counts"]) for each in best.to_pylist()]


def all_of(masks: Iterable[Mask]) -> Mask:
    """Return the rows that meet all of these filters."""
    given = [mask for mask in masks if mask is not None]
    return functools.reduce(np.logical_and, given) if given else None


def any_of(masks: Iterable[np.ndarray]) -> np.ndarray:
    """Return the rows that meet one of these filters, of which there must be at least one."""
    return functools.reduce(np.logical_or, masks)
