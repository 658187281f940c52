"""One source of an index: its settings, and its documents under the ids that its input gives them.

A named source's ids are stored as `NAME:ID`. Reading, comparing and guarding see only the `ID`, so
they work alike for a named source and for the documents that belong to none.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.search.document import StoredDocument
from skipthought_tf.search.folder import Snapshot
from skipthought_tf.search.settings import SOURCE_COLUMN, SourceSettings, id_prefix
from skipthought_tf.search.table.passage_table import Mask, all_of
from skipthought_tf.text.readers.entries import Entry

_NAME = re.compile(r"\w(?:[\w .-]{0,62}\w)?")
_OWN_SOURCE_COLUMN = "original_source"


class Scope:
    """The part of an index that one command reads into. A new name adds a source to the settings.

    Attributes:
        name: The source's name, or None for the documents that belong to no named source.
        settings: How this source is read.
    """

    def __init__(self, index: Snapshot, name: str | None) -> None:
        self.index, self.name, self._prefix = index, name, id_prefix(name)
        if name is not None and name not in index.settings.sources:
            self._create(name)
        self.settings = index.settings.source(name)
        self._others = tuple(id_prefix(each) for each in index.settings.sources if name is None)

    @property
    def root(self) -> Path | None:
        """The folder from which this source's files are named."""
        return self.index.roots.get(self._prefix)

    def stored_id(self, own_id: str) -> str:
        """Return the id under which the index holds one of this source's documents."""
        return self._prefix + own_id

    def stored(self, document: StoredDocument) -> StoredDocument:
        """Return one of this source's documents as the index holds it."""
        return document._replace(id=self.stored_id(document.id)) if self.name else document

    def labelled(self, entry: Entry) -> Entry:
        """Return an entry with the column `source`, and refuse one with another source's id."""
        if self.name is None:
            if entry.id.startswith(self._others):
                name, _, own = entry.id.partition(":")
                raise SkipThoughtError(
                    f"The id {entry.id!r} belongs to the source {name!r}. "
                    f"Give it as {own!r}, with {option('source', name)}."
                )
            return entry
        columns = {SOURCE_COLUMN: self.name}
        for column, value in entry.columns.items():
            columns[_OWN_SOURCE_COLUMN if column == SOURCE_COLUMN else column] = value
        return entry._replace(columns=columns)

    def per_document(self, field: str) -> dict[str, Any]:
        """Map the id of each of this source's documents to a field of its first passage."""
        found = self.index.table.per_document(field, self._rows)
        return {name[len(self._prefix) :]: v for name, v in found.items()} if self.name else found

    def documents(self, ids: Iterable[str]) -> Iterator[StoredDocument]:
        """Yield this source's stored documents that have these ids."""
        for document in self.index.table.documents(map(self.stored_id, ids)):
            yield document._replace(id=document.id.removeprefix(self._prefix))

    def count(self) -> int:
        """Return the number of this source's documents."""
        return self.index.table.count(self._rows)

    def column_names(self) -> set[str]:
        """Return the columns that this source's documents have."""
        table, rows = self.index.table, self._rows
        return {
            column.name
            for column in self.index.settings.columns
            if rows is None or (rows & table.field(column.text_field).is_valid().to_numpy()).any()
        } - ({SOURCE_COLUMN} if self.name else set())

    @property
    def _rows(self) -> Mask:
        if self.name:
            return self._starting_with(self._prefix)
        return all_of(~self._starting_with(prefix) for prefix in self._others)

    def _starting_with(self, prefix: str) -> np.ndarray:
        return self.index.table.meeting("id", "starts_with", prefix)

    def _create(self, name: str) -> None:
        settings = self.index.settings
        if not _NAME.fullmatch(name):
            raise SkipThoughtError(
                "A source's name has up to 64 letters, digits, dots, hyphens and spaces, and "
                f"starts and ends with a letter or digit. Received: {name!r}."
            )
        if self._starting_with(self._prefix).any():
            raise SkipThoughtError(
                f"The index has ids that start with {self._prefix!r}, which the ids of a source "
                "of that name would clash with. Choose another name."
            )
        # Remembered columns are only preferences, which a table that lacks them ignores.
        columns = {key: settings.reading.get(key) for key in ("text_column", "id_column")}
        settings.sources[name] = SourceSettings(reading={k: v for k, v in columns.items() if v})
        settings.column_types[SOURCE_COLUMN] = "text"  # Even if the name is a number.
