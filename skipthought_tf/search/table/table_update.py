"""Making the next version of a table, beside the files of the present one."""

import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skipthought_tf.search.columns import Column
from skipthought_tf.search.passages import Passage
from skipthought_tf.search.table import row_files
from skipthought_tf.search.table.arrow_files import write_arrays
from skipthought_tf.search.table.inverted_index import TermLists, inverted_arrays
from skipthought_tf.search.table.passage_table import PassageTable
from skipthought_tf.search.table.quantiser import code_arrays
from skipthought_tf.search.table.row_files import RowFile
from skipthought_tf.search.table.vectors import Vectors
from skipthought_tf.search.table.word_counts import count_words, word_arrays

_FEW_ROWS = 4096  # Below this, every vector is scored, and so none needs a code.


def empty_table(path: Path, dimension: int, precision: type[np.number]) -> PassageTable:
    """Create a table without rows, whose vectors will be stored as float32 or as int16."""
    path.mkdir(parents=True)
    rows = row_files.rows_of([], np.zeros((0, dimension)), np.dtype(precision), [])
    arrays = inverted_arrays([TermLists.parsed([])]) | word_arrays([]) | _id_arrays(rows)
    return _stored(path, 1, [RowFile.written(path, rows)], arrays)


class TableUpdate:
    """Changes to a table. The next version holds nothing of a row that they delete.

    Args:
        table: The present version, which stays as it is.
        deleted: The ids of the documents to leave out.
    """

    def __init__(self, table: PassageTable, deleted: Iterable[str] = ()) -> None:
        self._before, self._is_kept = table, ~table.with_ids(deleted)
        self._terms = [table.inverted.kept(self._is_kept)]
        self._words = [table.word_counts.written]
        self._files: list[RowFile] = []
        ends = np.cumsum([len(file.rows) for file in table.row_files])
        for file, is_kept in zip(table.row_files, np.split(self._is_kept, ends), strict=False):
            if is_kept.all():
                self._files.append(file)
            else:
                self._words.append(count_words(file.rows["text"].filter(~is_kept), -1))
                self._files.append(RowFile.written(table.path, file.rows.filter(is_kept)))

    def retype(self, before: Sequence[Column], after: Sequence[Column]) -> None:
        """Read anew the values of the columns whose type has changed."""
        changed = [
            (old, new)
            for old, new in zip(before, after, strict=False)
            if (old.kind, old.form, old.zone) != (new.kind, new.form, new.zone)
            and (old.value_field or new.value_field)
        ]
        for number, file in enumerate(self._files):
            if stored := [pair for pair in changed if pair[0].text_field in file.rows.schema.names]:
                self._files[number] = RowFile.written(self._before.path, _retyped(file, stored))

    def append(
        self,
        passages: Sequence[Passage],
        keywords: Sequence[str],
        vectors: np.ndarray,
        columns: Sequence[Column],
    ) -> None:
        """Add rows, whose `keywords` are as `stored_keywords` returns them."""
        rows = row_files.rows_of(passages, vectors, self._files[0].vectors.dtype, columns)
        self._files += row_files.written(self._before.path, rows)
        self._terms.append(TermLists.parsed(keywords))
        self._words.append(count_words(rows["text"], 1))

    def finish(self, with_codes: bool) -> PassageTable:
        """Index every row, and return the next version."""
        before, files = self._before, list(row_files.compacted(self._files))
        rows = row_files.joined(files)
        arrays = inverted_arrays(self._terms) | word_arrays(self._words) | _id_arrays(rows)
        if with_codes and len(rows) >= _FEW_ROWS:
            arrays |= self._code_arrays(Vectors([file.vectors for file in files]))
        return _stored(before.path, before.version + 1, files, arrays)

    def _code_arrays(self, vectors: Vectors) -> dict[str, np.ndarray]:
        """Code the new rows. If most rows are newer than the quantiser, train another."""
        codes, is_kept = self._before.codes, self._is_kept
        if codes and 2 * is_kept[: codes.trained_rows].sum() >= len(vectors):
            return codes.updated(is_kept, vectors.blocks(int(is_kept.sum())))
        return code_arrays(vectors)


def _retyped(file: RowFile, changed: Sequence[tuple[Column, Column]]) -> pa.Table:
    rows = file.rows
    for old, new in changed:
        rows = rows.drop_columns([name for name in rows.schema.names if name == old.value_field])
        if new.value_field:
            values = new.stored(rows[new.text_field].to_pylist())[new.value_field]
            rows = rows.append_column(new.value_field, pa.array(values, pa.float64()))
    return rows


def _id_arrays(rows: pa.Table) -> dict[str, np.ndarray]:
    """Return the arrays that find a document by its id, and that order rows by id."""
    ranks = np.zeros(len(rows), np.int32)
    ranks[pc.sort_indices(rows["id"].combine_chunks()).to_numpy()] = np.arange(len(rows))
    digests = rows["id_digest"].to_numpy()[rows["passage"].to_numpy() == 0]
    order = np.argsort(digests)
    return {"id_ranks": ranks, "id_digests": digests[order], "id_documents": order.astype(np.int32)}


def _stored(
    path: Path, version: int, files: Sequence[RowFile], arrays: dict[str, Any]
) -> PassageTable:
    write_arrays(path / (name := f"arrays-{uuid.uuid4().hex[:12]}.arrow"), arrays)
    names = [file.path.name for file in files]
    return PassageTable(path, {"version": version, "row_files": names, "arrays_file": name})
