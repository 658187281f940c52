"""The LanceDB table behind a document index. It has a row for each passage."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple, Self

import lancedb
import numpy as np
import pyarrow as pa
from lancedb.index import FTS, BTree, IvfRq
from lancedb.query import MatchQuery

from skipthought_tf.search.columns import among, stored_fields, text_fields

DATABASE = "database"

_IDS_PER_QUERY = 2000
# Below this, scoring every vector is as quick as an index.
_ROWS_FOR_VECTOR_INDEX = 4096
_ROWS_PER_PARTITION = 32_768
_BITS_PER_CODE = 2048
# Rows outside the indexes are scanned by every query, and each update leaves a small file.
_MOST_UNINDEXED_ROWS = 2000
_VERSIONS_BETWEEN_TIDYING = 64
_ROWS_PER_FILE = 8192
_LONGEST_READ = timedelta(minutes=10)
_TERMS_AS_GIVEN = FTS(
    base_tokenizer="whitespace",
    max_token_length=None,
    lower_case=False,
    stem=False,
    remove_stop_words=False,
    ascii_folding=False,
)


class Candidates(NamedTuple):
    """Passages that one kind of search found, best first."""

    rows: list[int]
    scores: np.ndarray
    cosines: np.ndarray


def connect(index: Path) -> lancedb.DBConnection:
    """The database in an index's folder. It keeps the indexes that it has read in memory."""
    return lancedb.connect(index.resolve() / DATABASE)


class PassageTable:
    """One version of the table. What other processes commit later does not change it."""

    def __init__(self, database: lancedb.DBConnection, name: str) -> None:
        self._table: Any = database.open_table(name)
        self.schema: pa.Schema = self._table.schema
        self.width: int = self.schema.field("vector").type.list_size

    @classmethod
    def create(cls, database: lancedb.DBConnection, name: str, dimension: int) -> Self:
        """An empty table."""
        width = math.ceil(dimension / 8) * 8  # The vector index packs eight dimensions in a byte.
        texts = [(field, pa.string()) for field in ("key", "id", "title", "text", "keywords")]
        fields = [*texts, ("passage", pa.int32()), ("vector", pa.list_(pa.float16(), width))]
        database.create_table(name, schema=pa.schema(fields))
        return cls(database, name)

    def count(self, where: str | None = None) -> int:
        """The number of documents."""
        return self._table.count_rows(f"passage = 0 AND {where or 'true'}")

    def passage_counts(self, ids: Iterable[str]) -> Counter[str]:
        """For those of these documents that are stored."""
        counts: Counter[str] = Counter()
        ids = iter(ids)
        while some := list(itertools.islice(ids, _IDS_PER_QUERY)):
            for batch in self.scan(["id"], among("id", some)):
                counts.update(batch["id"].to_pylist())
        return counts

    def scan(self, fields: Sequence[str], where: str | None) -> Iterator[pa.RecordBatch]:
        """Every row that meets some SQL."""
        query = self._table.search().where(where or "passage >= 0")
        return query.select(list(fields)).limit(None).to_batches()

    def first_rows(self, where: str | None) -> dict[str, int]:
        """Each document's id, and the row of its first passage."""
        query = self._table.search().where(f"passage = 0 AND {where or 'true'}")
        found = query.select(["id"]).with_row_id(True).limit(None).to_arrow()
        return dict(zip(found["id"].to_pylist(), found["_rowid"].to_pylist(), strict=True))

    def rows_of(self, document_id: str) -> pa.Table:
        """The `_rowid`, `vector` and `keywords` of a document's passages."""
        query = self._table.search().where(among("id", [document_id])).with_row_id(True)
        return query.select(["vector", "keywords"]).limit(None).to_arrow()

    def take(self, rows: Sequence[int]) -> list[dict[str, Any]]:
        """What a hit shows of these rows, in their order."""
        if not rows:
            return []
        columns = text_fields(self.schema)
        query = self._table.take_row_ids(list(rows), with_row_id=True)
        found = query.select(["id", "title", "text", *columns.values()]).to_list()
        for row in found:
            row["columns"] = {name: row[f] for name, f in columns.items() if row[f] is not None}
        by_row = {row["_rowid"]: row for row in found}
        return [by_row[row] for row in rows]

    def nearest(self, vector: np.ndarray, where: str | None, depth: int, exact: bool) -> Candidates:
        """The passages with the highest cosines, as far as the index's short codes can tell."""
        query = self._table.search(self._padded(vector), vector_column_name="vector")
        # Neighbours that share a rare word lie in any partition, so all are searched.
        query = query.distance_type("cosine").search_effort(1)
        query = query.bypass_vector_index() if exact else query
        found = self._candidates(query, "_distance", vector, where, depth)
        return found._replace(scores=found.cosines)

    def matching(
        self, keywords: str, vector: np.ndarray, where: str | None, depth: int
    ) -> Candidates:
        """The passages with the highest BM25 scores."""
        query = self._table.search(MatchQuery(keywords, "keywords"))  # type: ignore[call-arg]
        return self._candidates(query, "_score", vector, where, depth)

    def _candidates(
        self, query: Any, score: str, vector: np.ndarray, where: str | None, depth: int
    ) -> Candidates:
        query = query.where(where, prefilter=True) if where else query
        found = query.select(["vector", score]).with_row_id(True).limit(depth).to_arrow()
        cosines = vectors_of(found) @ self._padded(vector)
        return Candidates(found["_rowid"].to_pylist(), found[score].to_numpy(), cosines)

    def add_columns(self, names: Iterable[str]) -> None:
        """Make room for those that are new. No stored row is rewritten."""
        if new := [field for field in stored_fields(names) if field.name not in self.schema.names]:
            self._table.add_columns(new)
            self.schema = self._table.schema

    def as_rows(self, passages: Sequence[dict[str, Any]], vectors: np.ndarray) -> pa.Table:
        """Passages in the table's form. A vector of zeros has no cosine, and is stored as null."""
        place = self.schema.get_field_index("vector")
        keyed = [{**each, "key": _key(each["id"], each["passage"])} for each in passages]
        values = self._padded(vectors).astype(np.float16).ravel()
        blank = pa.array(~vectors.any(axis=1))
        column = pa.FixedSizeListArray.from_arrays(values, self.width, mask=blank)
        rows = pa.Table.from_pylist(keyed, self.schema.remove(place))
        return rows.add_column(place, self.schema.field(place), column)

    def append(self, rows: pa.Table) -> None:
        """Add documents that are not stored yet."""
        self._table.add(rows, on_bad_vectors="null")

    def replace(self, rows: pa.Table, stored: Counter[str]) -> None:
        """Add documents in one commit, in place of the `stored` passages with their ids."""
        # Deleting within a merge would read the whole table. So the passages that a shorter
        # document no longer has are blanked, which hides them from every search, and then deleted.
        new = Counter(rows["id"].to_pylist())
        spare = [_key(name, n) for name in stored for n in range(new[name], stored[name])]
        blanks = pa.Table.from_pylist([{"key": key} for key in spare], self.schema)
        merge = self._table.merge_insert("key").when_matched_update_all()
        merge = merge.when_not_matched_insert_all()
        merge.execute(pa.concat_tables([rows, blanks]), on_bad_vectors="null")
        if spare:
            self._table.delete("id IS NULL")

    def remove(self, ids: Iterable[str]) -> None:
        """Delete documents in one commit."""
        self._table.delete(among("id", ids))

    def create_indexes(self) -> None:
        """Create those that the table lacks and is large enough for."""
        rows = self._table.count_rows()
        wanted: dict[str, Any] = {"key": BTree(), "id": BTree(), "keywords": _TERMS_AS_GIVEN}
        if rows >= _ROWS_FOR_VECTOR_INDEX:
            # Every partition is searched, so the partitions need little training.
            wanted["vector"] = IvfRq(
                distance_type="cosine",
                num_partitions=max(2, rows // _ROWS_PER_PARTITION),
                num_bits=int(np.clip(_BITS_PER_CODE // self.width, 1, 8)),
                max_iterations=10,
                target_partition_size=_ROWS_PER_PARTITION,
            )
        present = {index.columns[0] for index in self._table.list_indices()}
        for field in wanted.keys() - present:
            self._table.create_index(field, config=wanted[field])

    @property
    def version(self) -> int:
        """It grows with each commit."""
        return self._table.version

    def is_untidy(self, since_version: int) -> bool:
        """Whether the updates since that version have made it time to call `tidy`."""
        if self.version // _VERSIONS_BETWEEN_TIDYING > since_version // _VERSIONS_BETWEEN_TIDYING:
            return True
        unindexed = (index.num_unindexed_rows for index in self._table.list_indices())
        return max(unindexed) >= _MOST_UNINDEXED_ROWS

    def tidy(self) -> None:
        """Index new rows, join small files, and delete the versions that nobody can be reading."""
        now = datetime.now()
        made = sorted(version["timestamp"] for version in self._table.list_versions())
        # A version may be in use for some time after the next one appears, however old it is.
        oldest_needed = max((t for t in made if t < now - _LONGEST_READ), default=made[0])
        self._table.optimize(
            cleanup_older_than=now - oldest_needed + _LONGEST_READ,
            delete_unverified=True,  # What a killed update left. The caller is the only writer.
            compaction_options={"target_rows_per_fragment": _ROWS_PER_FILE},
        )
        self.create_indexes()

    def _padded(self, vectors: np.ndarray) -> np.ndarray:
        padding = [(0, 0)] * (vectors.ndim - 1) + [(0, self.width - vectors.shape[-1])]
        return np.pad(vectors, padding)


def vectors_of(rows: pa.Table | pa.RecordBatch) -> np.ndarray:
    """The stored vectors as float32, with zeros for a null."""
    column = rows["vector"]
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    vectors = np.zeros((len(column), column.type.list_size), np.float32)
    values = column.flatten().to_numpy(zero_copy_only=False)
    vectors[np.asarray(column.is_valid())] = values.reshape(-1, vectors.shape[1])
    return vectors


def _key(document_id: str, passage: int) -> str:
    return f"{passage}:{document_id}"
