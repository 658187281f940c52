"""The Lance table behind an index. It has a row for each passage."""

import itertools
import json
import math
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from lance.query import FullTextQuery, MatchQuery

from skipthought_tf import compat
from skipthought_tf.search.columns import SEPARATOR, Column
from skipthought_tf.search.document import StoredDocument
from skipthought_tf.search.passages import Passage
from skipthought_tf.search.word_counts import WordCounts

ROW = "_rowid"

_IDS_PER_QUERY = 2000
# Below this, scoring every vector is as quick as an index, and indexing all text anew is instant.
_FEW_ROWS = 4096
_ROWS_PER_PARTITION = 32_768
_BITS_PER_CODE = 2048
# Erasing a row rewrites its file, and a query pays for each file that its candidates lie in.
_ROWS_PER_FILE = 2048
_MOST_SEGMENTS = 8
_COMPOUND_WEIGHT = 0.3
_CACHED_FILTERS = 32
_CACHED_FIELDS = 32
_SAMPLED_DOCUMENTS = 256
_TERMS_AS_GIVEN: dict[str, Any] = {
    "base_tokenizer": "whitespace",
    "max_token_length": None,
    "lower_case": False,
    "stem": False,
    "remove_stop_words": False,
    "ascii_folding": False,
}
_DOCUMENT_FIELDS = ("id", "title", "parts", "columns")
_SHOWN_FIELDS = ("id", "title", "text", "keywords", "columns", "outline")


class PassageTable:
    """One version of the table. Threads may share it as long as none changes it.

    Attributes:
        dated_by: The column that dates a document, if there is one.
    """

    def __init__(
        self, path: Path, version: int, counts: str = "", dated_by: Column | None = None
    ) -> None:
        self.path, self.dated_by = path, dated_by
        self._counted = path / counts
        self._data: Any = lance.dataset(path, version, commit_lock=_already_locked)
        self.width: int = self._data.schema.field("vector").type.list_size
        self._unparsed: dict[Column, Counter[str]] = {}
        self._common: dict[tuple[Column, int], tuple[int, list[tuple[str, int]]]] = {}
        self._filters: dict[str, bytes] = {}
        self._fields: dict[str, pa.ChunkedArray] = {}
        self._filtering = threading.Lock()
        self._has_deletions = self._has_lost_a_file = False

    @classmethod
    def create(cls, path: Path, dimension: int, precision: type[np.floating]) -> Self:
        """Create an empty table."""
        width = math.ceil(dimension / 8) * 8  # The vector index packs eight dimensions in a byte.
        schema = {
            **dict.fromkeys((*_DOCUMENT_FIELDS, "text", "keywords", "outline"), pa.string()),
            **dict.fromkeys(("digest", "text_digest"), pa.uint64()),
            "passage": pa.int32(),
            "vector": pa.list_(pa.from_numpy_dtype(precision), width),
        }
        empty = pa.schema(schema).empty_table()
        table = cls(path, lance.write_dataset(empty, path, commit_lock=_already_locked).version)
        table.word_counts = WordCounts()
        return table

    @cached_property
    def word_counts(self) -> WordCounts:
        """The frequencies of the terms and words in all rows."""
        return WordCounts.read(self._counted)

    @property
    def version(self) -> int:
        """The number of this version, which grows with each change."""
        return self._data.version

    @property
    def counts(self) -> str:
        """The name of the file that holds `word_counts`."""
        return self._counted.name

    def files(self) -> list[Path]:
        """Return every file that this version needs."""
        tracked = self._data.tracked_files(min_version=self.version).read_all()
        return [self.path / name for name in tracked["path"].to_pylist()] + [self._counted]

    def count(self, where: str | None = None) -> int:
        """Return the number of documents that meet some SQL."""
        return self._data.count_rows(_first_passages(where))

    def count_passages(self) -> int:
        """Return the number of rows."""
        return self._data.count_rows()

    def scan(self, fields: Sequence[str], where: str | None = None) -> Iterator[pa.RecordBatch]:
        """Yield some fields of every row that meets some SQL, and its `ROW`."""
        ahead = {"fragment_readahead": 2, "batch_readahead": 2, "io_buffer_size": 1 << 26}
        return self._data.to_batches(list(fields), where, with_row_id=True, **ahead)

    def per_document(self, field: str, where: str | None = None) -> dict[str, Any]:
        """Map each document's id to a field of its first passage, such as `digest` or `ROW`."""
        fields = list({"id", field} - {ROW})
        found = self._data.to_table(fields, _first_passages(where), with_row_id=True)
        return dict(zip(found["id"].to_pylist(), found[field].to_pylist(), strict=True))

    @cached_property
    def rows(self) -> np.ndarray:
        """Every `ROW`, in ascending order."""
        return np.sort(self.rows_where(None))

    def rows_where(self, where: str | None) -> np.ndarray:
        """Return the rows that meet some SQL."""
        return self._data.to_table([], where, with_row_id=True)[ROW].to_numpy()

    def field(self, name: str) -> pa.ChunkedArray:
        """Return a field's value in each of `rows`. The latest fields are cached."""
        if (values := self._fields.get(name)) is None:
            values = self._data.to_table([name], with_row_id=True).sort_by(ROW)[name]
            self._fields = dict([*self._fields.items(), (name, values)][-_CACHED_FIELDS:])
        return values

    @cached_property
    def document_numbers(self) -> np.ndarray:
        """For each of `rows`, a number that is equal for the passages of one document."""
        return self.field("id").combine_chunks().dictionary_encode().indices.to_numpy()

    @cached_property
    def mean_vector(self) -> np.ndarray:
        """The mean vector of a sample of documents, which depends only on their texts."""
        digests = self.field("text_digest")
        chosen = pc.sort_indices(digests)[
            : min(_SAMPLED_DOCUMENTS, len(digests) - digests.null_count)
        ]
        vectors = vectors_of(self.take(self.rows[chosen.to_numpy()].tolist(), ["vector"]))
        # Counting one more keeps the centred vectors from being zero when all texts are the same.
        return vectors.sum(axis=0) / np.float32(vectors.any(axis=1).sum() + 1)

    def passages_of(self, ids: Iterable[str], fields: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """Yield the rows of these documents. An id that is not stored has none."""
        for where in _among_ids(ids):
            yield from self.scan(fields, where)

    def documents(self, ids: Iterable[str] | None = None) -> Iterator[StoredDocument]:
        """Yield the stored documents with these ids, or all documents."""
        for where in [None] if ids is None else _among_ids(ids):
            for batch in self.scan(_DOCUMENT_FIELDS, _first_passages(where)):
                for row in batch.to_pylist():
                    parts, outline, *shown = json.loads(row["parts"])  # Format 2 has no more.
                    stored = row["id"], row["title"], parts, json.loads(row["columns"])
                    yield StoredDocument(*stored, None, [tuple(each) for each in outline], *shown)

    def take(self, rows: Sequence[int], fields: Sequence[str], dated: bool = False) -> pa.Table:
        """Return some fields of these rows, in their order. If `dated`, add any `date` too."""
        date: dict[Any, str] = (
            {self.dated_by.value_field: "date"} if dated and self.dated_by else {}
        )
        found = compat.take_rows(self._data, rows, [*fields, *date])
        return found.rename_columns([*fields, *date.values()])

    def shown(self, rows: Sequence[int]) -> list[dict[str, Any]]:
        """Return the fields of these rows that a hit shows."""
        found = self.take(rows, _SHOWN_FIELDS)
        return [
            row | {name: json.loads(row[name] or "[]") for name in ("columns", "outline")}
            for row in found.to_pylist()
        ]

    def newest(self, top: int, where: str | None) -> list[int]:
        """Return the first rows of the latest documents, by date and then by order of storing."""
        keys = [self.dated_by.value_field] if self.dated_by else []
        found = self._data.to_table(keys, _first_passages(where), with_row_id=True)
        return found.sort_by([(key, "descending") for key in [*keys, ROW]])[ROW][:top].to_pylist()

    def count_filed_between(self, first: Any, second: np.ndarray) -> np.ndarray:
        """Count the documents dated strictly between two dates. It is NaN if one is unknown."""
        early, late = np.minimum(first, second), np.maximum(first, second)
        counts = np.searchsorted(self._dates, late) - np.searchsorted(self._dates, early, "right")
        # Of those that share a date, as when there is no time of day, a third lie between two.
        counts = np.where(counts < 0, (-counts - 2).clip(0) / 3, counts)
        return np.where(np.isnan(early), np.nan, counts)

    @cached_property
    def _dates(self) -> np.ndarray:
        if not self.dated_by:
            return np.empty(0)
        found = self._data.to_table([self.dated_by.value_field], _first_passages(None))
        return np.sort(found[0].drop_null())

    def unparsed_values(self, column: Column) -> Counter[str]:
        """Return a typed column's texts that have no value, and how many documents have each."""
        if column not in self._unparsed:
            where = f"{column.text_field} != '' AND {column.value_field} IS NULL"
            self._unparsed[column] = Counter(self.per_document(column.text_field, where).values())
        return self._unparsed[column]

    def common_values(self, column: Column, most: int) -> tuple[int, list[tuple[str, int]]]:
        """Return how many distinct values a column has, and the commonest with their counts."""
        if (column, most) not in self._common:
            cells = self._data.to_table([column.text_field], _first_passages(None))[0]
            self._common[column, most] = count_values(cells, most)
        return self._common[column, most]

    def vector_search(
        self, vector: np.ndarray, where: str | None, depth: int, exact: bool
    ) -> list[int]:
        """Return the rows with the highest cosines, by the quantised vectors unless `exact`."""
        query = {"column": "vector", "q": self.padded(vector), "k": depth, "metric": "cosine"}
        # Neighbours that share a rare word lie in any partition, so all are searched.
        query |= {"use_index": not exact, "search_effort": 1.0}
        return list(self._scored("_distance", where, nearest=query))

    def keyword_search(
        self, terms: Sequence[str], compounds: Sequence[str], where: str | None, depth: int
    ) -> dict[int, float]:
        """Return the highest BM25 scores by row. Compounds count for less than terms."""
        query: FullTextQuery = MatchQuery(" ".join(terms), "keywords")
        if compounds:
            query |= MatchQuery(" ".join(compounds), "keywords", boost=_COMPOUND_WEIGHT)
        return self._scored("_score", where, full_text_query=query, limit=depth)

    def postings(
        self, terms: Sequence[str], where: str | None, within: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return every row that has one of these terms, and its BM25 score.

        Args:
            where: SQL that the rows must meet.
            within: In place of `where`, the only rows to look at.
        """
        query: dict[str, Any] = {"full_text_query": MatchQuery(" ".join(terms), "keywords")}
        if within is not None:
            query["row_addr_allowlist"], where = compat.row_allowlist(within.tolist()), None
        found = self._search("_score", where, **query)
        return found[ROW].to_numpy(), found["_score"].to_numpy()

    def _allowed(self, where: str) -> bytes:
        """Return the rows that meet a filter. That reads every file, so the latest are cached."""
        with self._filtering:
            if (rows := self._filters.pop(where, None)) is None:
                rows = compat.row_allowlist(self.rows_where(where).tolist())
            self._filters = dict([*self._filters.items(), (where, rows)][-_CACHED_FILTERS:])
            return rows

    def _scored(self, score: str, where: str | None, **query: Any) -> dict[int, float]:
        found = self._search(score, where, **query)
        return dict(zip(found[ROW].to_pylist(), found[score].to_pylist(), strict=True))

    def _search(self, score: str, where: str | None, **query: Any) -> pa.Table:
        if where:
            query["row_addr_allowlist"] = self._allowed(where)
        return self._data.scanner([score], prefilter=True, with_row_id=True, **query).to_table()

    def padded(self, vectors: np.ndarray) -> np.ndarray:
        """Return vectors padded with zeros to the table's width."""
        if vectors.shape[-1] == self.width:
            return vectors
        padding = [(0, 0)] * (vectors.ndim - 1) + [(0, self.width - vectors.shape[-1])]
        return np.pad(vectors, padding)

    def set_columns(self, before: Sequence[Column], after: Sequence[Column]) -> None:
        """Make room for new columns, and read anew the values of those whose type has changed."""
        if new := after[len(before) :]:
            texts = [pa.field(each.text_field, pa.string()) for each in new]
            typed = [pa.field(each.value_field, pa.float64()) for each in new if each.value_field]
            self._data.add_columns(texts + typed)
        for old, column in zip(before, after, strict=False):
            if (old.kind, old.form, old.zone) != (column.kind, column.form, column.zone):
                if old.value_field:
                    self._data.drop_columns([old.value_field])
                if column.value_field:
                    self._add_values(column)

    def _add_values(self, column: Column) -> None:
        schema = pa.schema({column.value_field: pa.float64()})

        @lance.batch_udf(output_schema=schema)
        def read(batch: pa.RecordBatch) -> pa.RecordBatch:
            fields = column.stored(batch[column.text_field].to_pylist())
            return pa.RecordBatch.from_pydict(fields, schema)

        self._data.add_columns(read if self.count_passages() else schema, [column.text_field])

    def append(
        self,
        passages: Sequence[Passage],
        keywords: Sequence[str],
        vectors: np.ndarray,
        columns: Sequence[Column],
    ) -> None:
        """Add rows. A vector of zeros has no cosine, and is stored as null."""
        schema, documents = self._data.schema, [each.document for each in passages]
        firsts = [None if each.number else each.document for each in passages]
        values = pa.array(self.padded(vectors).ravel()).cast(schema.field("vector").type.value_type)
        blank = pa.array(~vectors.any(axis=1))
        fields = {
            "id": [each.id for each in documents],
            "title": [each.title for each in documents],
            "columns": [_json(each.columns) for each in documents],
            "parts": [
                each and _json([each.parts, each.outline, each.markdown, each.is_untitled])
                for each in firsts
            ],
            "digest": [each and each.digest for each in firsts],
            "text_digest": [each and each.text_digest for each in firsts],
            "passage": [each.number for each in passages],
            "text": [each.text for each in passages],
            "keywords": keywords,
            "outline": [_json(each.outline) if each.outline else None for each in passages],
            "vector": pa.FixedSizeListArray.from_arrays(values, self.width, mask=blank),
        }
        for column in columns:
            fields |= column.stored(each.columns.get(column.name) for each in documents)
        rows = pa.Table.from_pydict(fields, schema)
        self.word_counts.count(rows, 1)
        self._data.insert(rows, max_rows_per_file=_ROWS_PER_FILE, commit_lock=_already_locked)

    def delete(self, ids: Iterable[str]) -> None:
        """Hide documents. `finish` erases them."""
        files = len(self._data.get_fragments())
        for where in _among_ids(ids):
            self.word_counts.count(self._data.to_table(["text", "keywords"], where), -1)
            self._data.delete(where)
            self._has_deletions = True
        self._has_lost_a_file |= len(self._data.get_fragments()) < files

    def finish(self, with_vector_index: bool) -> None:
        """Index every row, and leave nothing of a deleted one in this version's files."""
        data, rows = self._data, self.count_passages()
        counts, self._counted = self.word_counts, self.path / f"words-{self.version}.arrow"
        counts.write(self._counted)
        del self.word_counts  # Its cached properties are stale.
        segments = {index.name: len(index.segments) for index in data.describe_indices()}
        is_split = max(segments.values(), default=_MOST_SEGMENTS) >= _MOST_SEGMENTS
        with_vector_index = with_vector_index and rows >= _FEW_ROWS
        if self._has_deletions or is_split or rows < _FEW_ROWS:
            # They hold words and ids. Making them anew takes no longer than editing them.
            for name in segments.keys() - ({"vector"} if with_vector_index else set()):
                data.drop_index(name)
            # Half of a full file, or one that lost a row would count as small for ever.
            data.optimize.compact_files(
                target_rows_per_fragment=_ROWS_PER_FILE // 2, materialize_deletions_threshold=0.0
            )
            if with_vector_index and "vector" in segments:
                # Compaction drops the codes of deleted rows, except where a whole file went.
                merged = segments["vector"] if is_split or self._has_lost_a_file else 0
                data.optimize.optimize_indices(num_indices_to_merge=merged)
            data.create_scalar_index("id", "BTREE", "id")
            data.create_scalar_index("keywords", "INVERTED", "keywords", **_TERMS_AS_GIVEN)
        else:
            data.optimize.optimize_indices(num_indices_to_merge=0)
        if with_vector_index and "vector" not in segments:
            # Every partition is searched, so the partitions need little training.
            data.create_index(
                "vector",
                "IVF_RQ",
                "vector",
                metric="cosine",
                num_partitions=max(2, rows // _ROWS_PER_PARTITION),
                num_bits=int(np.clip(_BITS_PER_CODE // self.width, 1, 8)),
                max_iters=10,
                target_partition_size=_ROWS_PER_PARTITION,
            )


def vectors_of(rows: pa.Table | pa.RecordBatch) -> np.ndarray:
    """Return the stored vectors as float32, with zeros for a null."""
    column = rows["vector"]
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    vectors = np.zeros((len(column), column.type.list_size), np.float32)
    values = column.flatten().to_numpy(zero_copy_only=False)
    vectors[np.asarray(column.is_valid())] = values.reshape(-1, vectors.shape[1])
    return vectors


def dates_of(rows: pa.Table) -> np.ndarray:
    """Return the dates that `take` gave these rows, with NaN for a missing one."""
    return rows["date"].to_numpy() if "date" in rows.column_names else np.full(len(rows), np.nan)


def count_values(cells: pa.ChunkedArray, most: int) -> tuple[int, list[tuple[str, int]]]:
    """Return how many distinct values some cells hold, and the commonest with their counts."""
    found = pc.list_flatten(pc.split_pattern(cells, SEPARATOR))
    counted = pa.table(found.filter(pc.not_equal(found, "")).combine_chunks().value_counts())
    best = counted.sort_by([("counts", "descending"), ("values", "ascending")])[:most]
    return len(counted), [(each["values"], each["counts"]) for each in best.to_pylist()]


def all_of(tests: Iterable[str | None]) -> str | None:
    """Return SQL that is true where all of these tests are. None stands for no test."""
    return " AND ".join(filter(None, tests)) or None


def matching(pattern: str) -> str:
    """Return SQL that is true where a passage's text matches a regular expression."""
    return f"regexp_like(text, {quoted(pattern)})"


def quoted(text: str) -> str:
    """Return a text as an SQL literal."""
    return "'" + text.encode(errors="replace").decode().replace("'", "''") + "'"


def among(field: str, texts: Iterable[str]) -> str:
    """Return SQL that is true where the field holds one of these texts."""
    return f"{field} IN ({', '.join(map(quoted, texts))})"


def _among_ids(ids: Iterable[str]) -> Iterator[str]:
    ids = iter(ids)
    while some := list(itertools.islice(ids, _IDS_PER_QUERY)):
        yield among("id", some)


def _first_passages(where: str | None) -> str:
    return f"passage = 0 AND ({where})" if where else "passage = 0"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _already_locked(_version: int) -> nullcontext[None]:
    """Tell Lance that there is one writer, so that it needs no hard links, which exFAT lacks."""
    return nullcontext()
