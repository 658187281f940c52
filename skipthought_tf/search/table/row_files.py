"""The files that hold a table's rows. A file never changes: an update writes another instead."""

import json
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import farmhash
import numpy as np
import pyarrow as pa

from skipthought_tf.search.columns import Column
from skipthought_tf.search.document import StoredDocument
from skipthought_tf.search.passages import Passage
from skipthought_tf.search.table.arrow_files import read_table, write_table
from skipthought_tf.search.table.vectors import as_stored

# Erasing a row rewrites its file, and a reader has to open every file.
_ROWS_PER_FILE = 2048
_FIELDS = {
    **dict.fromkeys(("id", "title", "parts", "columns", "text", "outline"), pa.large_string()),
    **dict.fromkeys(("id_digest", "digest", "text_digest"), pa.uint64()),
    "passage": pa.int32(),
    "has_vector": pa.bool_(),
}


class RowFile(NamedTuple):
    """Consecutive rows of a table. A file lacks the fields of a column that came after it."""

    path: Path
    rows: pa.Table

    @classmethod
    def read(cls, path: Path) -> "RowFile":
        """Open a file."""
        return cls(path, read_table(path))

    @classmethod
    def written(cls, folder: Path, rows: pa.Table) -> "RowFile":
        """Store rows in a new file."""
        write_table(path := folder / f"rows-{uuid.uuid4().hex[:12]}.arrow", rows)
        return cls.read(path)

    @property
    def vectors(self) -> np.ndarray:
        """The rows' vectors as they are stored, without a copy."""
        column = self.rows["vector"]
        lists = column.chunk(0) if column.num_chunks else column.combine_chunks()
        return lists.values.to_numpy().reshape(-1, column.type.list_size)


def rows_of(
    passages: Sequence[Passage], vectors: np.ndarray, precision: np.dtype, columns: Sequence[Column]
) -> pa.Table:
    """Return a row for each passage. Only a document's first has its whole text and its digests."""
    documents = [each.document for each in passages]
    firsts = [None if each.number else each.document for each in passages]
    stored = as_stored(vectors, precision)
    values = {
        "id": [each.id for each in documents],
        "title": [each.title for each in documents],
        "parts": [
            each and _json([each.parts, each.outline, each.markdown, each.is_untitled])
            for each in firsts
        ],
        "columns": [_json(each.columns) for each in documents],
        "text": [each.text for each in passages],
        "outline": [_json(each.outline) if each.outline else None for each in passages],
        "id_digest": [id_digest(each.id) if each else 0 for each in firsts],
        "digest": [each.digest if each else 0 for each in firsts],
        "text_digest": [each.text_digest if each else 0 for each in firsts],
        "passage": [each.number for each in passages],
        "has_vector": stored.any(axis=1),
    }
    fields = {name: pa.array(each, _FIELDS[name]) for name, each in values.items()}
    fields["vector"] = pa.FixedSizeListArray.from_arrays(stored.ravel(), stored.shape[1])
    for column in columns:
        cells = column.stored(each.columns.get(column.name) for each in documents)
        fields |= {name: pa.array(each, type_of(name)) for name, each in cells.items()}
    return pa.table(fields)


def stored_document(name: str, title: str, parts: str, columns: str) -> StoredDocument:
    """Return the document whose first row has these fields."""
    texts, marks, *shown = json.loads(parts)  # Format 2 had only the first two.
    outline = [tuple(each) for each in marks]
    return StoredDocument(name, title, texts, json.loads(columns), None, outline, *shown)


def type_of(field: str) -> pa.DataType:
    """Return the type of a column's `text_field` or `value_field`."""
    return pa.float64() if field.startswith("value_") else pa.string()


def id_digest(document_id: str) -> int:
    """Return the hash by which a document is looked up."""
    return farmhash.Fingerprint64(document_id.encode(errors="replace"))


def written(folder: Path, rows: pa.Table) -> Iterator[RowFile]:
    """Store rows in as many new files as they need."""
    for start in range(0, len(rows), _ROWS_PER_FILE):
        # Arrow pads a slice with the bytes that follow it, which would outlive the next row.
        own = np.arange(start, min(start + _ROWS_PER_FILE, len(rows)))
        yield RowFile.written(folder, rows.take(own))


def compacted(files: Sequence[RowFile]) -> Iterator[RowFile]:
    """Yield the files, with neighbours joined wherever their rows fit into one."""
    groups: list[list[RowFile]] = [[]]
    for file in [file for file in files if len(file.rows)] or files[:1]:
        if sum(len(each.rows) for each in groups[-1]) + len(file.rows) > _ROWS_PER_FILE:
            groups.append([])
        groups[-1].append(file)
    for group in filter(None, groups):
        yield RowFile.written(group[0].path.parent, joined(group)) if group[1:] else group[0]


def joined(files: Sequence[RowFile]) -> pa.Table:
    """Return the rows of several files, with nulls for the fields that a file lacks."""
    return pa.concat_tables([file.rows for file in files], promote_options="default")


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
