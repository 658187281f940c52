"""Opening, reading and changing the documents of an index."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from skipthought_tf import storage
from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.search import changes, links, writing
from skipthought_tf.search.backup import copy_index
from skipthought_tf.search.document import StoredDocument
from skipthought_tf.search.folder import IndexFolder, Snapshot
from skipthought_tf.search.found import document_hits
from skipthought_tf.search.hits import (
    DocumentHit,
    QueryError,
    UnknownIdError,
)
from skipthought_tf.search.identity import as_written, spellings
from skipthought_tf.search.intake import Intake
from skipthought_tf.search.ranking import ScoredRow
from skipthought_tf.search.scope import Scope
from skipthought_tf.search.settings import DOCUMENT_INDEX, SENTENCE_INDEX, Settings, id_prefix
from skipthought_tf.search.table.passage_table import PassageTable
from skipthought_tf.search.versions import Model, Versions, loaded
from skipthought_tf.text.analyser import Analyser
from skipthought_tf.text.readers.inputs import Inputs
from skipthought_tf.text.readers.options import DEFAULT_OPTIONS, ReadingOptions

COMMON_VALUES = 50


class Added(NamedTuple):
    """How many documents were new, and how many had the id of a stored one."""

    new: int
    replaced: int


class Synced(NamedTuple):
    """How many documents a sync treated in each way."""

    new: int
    changed: int
    renamed: int
    deleted: int
    unchanged: int


class ColumnSummary(NamedTuple):
    """What a column holds.

    Attributes:
        kind: "text", "number", "date" or "boolean". None until it has had a value.
        dates_documents: Whether it is the index's date column.
        common: Its commonest values, each with the number of documents that have it.
    """

    name: str
    kind: str | None
    is_list: bool
    dates_documents: bool
    distinct: int
    common: list[tuple[str, int]]


class StoredIndex:
    """All that an index does but search."""

    UNIT: ClassVar[str]  # What a hit is, and what `len` counts.
    _KIND: ClassVar[str]

    def __init__(self, model: Model | None, path: Path | str) -> None:
        self.path = Path(path)
        self._folder = IndexFolder(self.path)
        self._versions = Versions(model, self._folder)
        if (settings := self._folder.settings()).kind != self._KIND:
            other = "SearchIndex" if settings.kind == SENTENCE_INDEX else "DocumentIndex"
            raise SkipThoughtError(f"{path} is a {settings.kind}. Open it as a {other}.")
        self._versions.check(settings)

    @classmethod
    def build(
        cls,
        model: Model,
        inputs: Inputs,
        out: Path | str,
        *,
        limit: int | None = None,
        approximate: bool | None = None,
        options: ReadingOptions = DEFAULT_OPTIONS,
        column_types: Mapping[str, str] | None = None,
        date_column: str | None = None,
        source: str | None = None,
        link: str | None = None,
    ) -> Self:
        """Build an index, which appears or replaces another only when it is whole.

        Args:
            model: A loaded model, or its folder.
            inputs: Files, folders or prepared corpora, or texts, records, a Series or a DataFrame.
            out: A new or empty folder, or an index to replace.
            limit: The most documents to index or, in an index of sentences, the most sentences.
            approximate: Whether a large index searches its vectors approximately, which is faster
                and may miss a hit. By default one of documents does, and one of sentences does not.
            options: How to read. What is unset is as for the replaced index, or for the model.
            column_types: The `types` of `set_columns`.
            date_column: The column that dates a document, if it is not `created`.
            source: The name of the inputs, if the index is to hold several sources.
            link: As for `set_link`.
        """
        links.check_template(link or "")
        check_positive(limit=limit)
        intake, encoder = Intake(inputs, options), loaded(model)
        is_coded = cls._KIND == DOCUMENT_INDEX if approximate is None else approximate
        settings, folder = Settings(cls._KIND, has_vector_index=is_coded), IndexFolder(Path(out))
        writing.build(
            encoder, intake, folder, settings, limit, column_types or {}, date_column, source, link
        )
        index = cls(None, out)
        index._versions = Versions(model, index._folder)
        index._versions.use(encoder)
        return index

    def __repr__(self) -> str:
        facts = [repr(str(self.path))]
        with suppress(SkipThoughtError):  # The folder may have gone since it was opened.
            facts.append(f"{self.UNIT}s={len(self)}")
            if names := [column.name for column in self._folder.settings().columns]:
                facts.append(f"columns={names}")
        return f"{type(self).__name__}({', '.join(facts)})"

    def __len__(self) -> int:
        count = PassageTable.count if self._KIND == DOCUMENT_INDEX else PassageTable.count_passages
        return self._folder.read(lambda index: count(index.table))

    @property
    def analyser(self) -> Analyser:
        """What turns its texts and queries into keywords."""
        return self._folder.read(lambda index: index.analyser)

    @property
    def state(self) -> str:
        """A short text that changes with each commit."""
        return self._folder.read(lambda index: f"{index.table.path.name}/{index.table.version}")

    @property
    def updated(self) -> datetime:
        """When it last changed."""
        return datetime.fromtimestamp((self._folder.path / storage.MANIFEST).stat().st_mtime, UTC)

    def columns(self, counted: Iterable[str] | None = None) -> list[ColumnSummary]:
        """Return the columns that filters can name, besides `id`, `title` and a folder's `path`.

        Args:
            counted: The only columns whose values to count. The others' seem to have none.
        """
        names = None if counted is None else set(counted)

        def answer(index: Snapshot) -> Iterator[ColumnSummary]:
            for column in index.settings.columns:
                is_counted = names is None or column.name in names
                values = index.table.common_values(column, COMMON_VALUES) if is_counted else (0, [])
                is_date = column == index.settings.dated_by
                yield ColumnSummary(column.name, column.kind, column.is_list, is_date, *values)

        return self._folder.read(lambda index: list(answer(index)))

    def document(self, document_id: Any) -> StoredDocument:
        """Return all that is stored of a document. A masked index keeps no `markdown`."""
        return self._folder.read(
            lambda index: index.table.document(self._number(index, document_id))
        )

    def text(self, document_id: Any) -> str:
        """Return a stored document's whole text, which its title opens."""
        return self.document(document_id).text

    def ids(self) -> list[str]:
        """Return every document's id, sorted."""
        return sorted(self._folder.read(lambda index: index.table.per_document("passage")))

    def get(self, document_id: Any) -> DocumentHit:
        """Return a stored document as a hit, with its first passage and a score of 1."""

        def answer(index: Snapshot) -> DocumentHit:
            row = int(index.table.first_rows[self._number(index, document_id)])
            return document_hits(index, [ScoredRow(row, 1.0)])[0]

        return self._folder.read(answer)

    def add(
        self,
        inputs: Inputs,
        *,
        options: ReadingOptions = DEFAULT_OPTIONS,
        source: str | None = None,
    ) -> Added:
        """Insert documents, and update those whose ids are stored: all or, on failure, none.

        What a row does not mention is kept, so an id and a status make a valid update.
        `options` and `source` are as for `sync`.
        """
        intake = Intake(inputs, options)
        with self._folder.updating() as index:
            found = writing.add(Scope(index, source), intake, self._versions)
        return Added(len(found.new), len(found.changed) + found.unchanged)

    def sync(
        self,
        inputs: Inputs,
        *,
        options: ReadingOptions = DEFAULT_OPTIONS,
        force: bool = False,
        source: str | None = None,
        link: str | None = None,
    ) -> Synced:
        """Make the index equal to a folder or a full export. Only new text is encoded.

        Args:
            inputs: All that the index should hold. A file that cannot be read keeps its documents.
            options: What differs from how the index was read. It is remembered.
            force: Whether to go on when the sync would empty an input, delete more than a tenth
                of one and over ten documents, or delete most of the index.
            source: The name of the source to sync, which may be new. Each has its own options,
                ids and guard, and a sync changes no other. Its ids are stored as `NAME:ID`.
            link: As for `set_link`.
        """
        links.check_template(link or "")
        intake = Intake(inputs, options)
        with self._folder.updating() as index:
            found = writing.sync(scope := Scope(index, source), intake, self._versions, force)
            writing.set_link(scope, link)
        counts = len(found.new), len(found.changed), len(found.renamed), len(found.deleted)
        return Synced(*counts, found.unchanged)

    def remove(self, ids: Any, *, source: str | None = None) -> int:
        """Erase one document or several, and return their number. If one is unknown, none goes.

        A document of a named source is given as `NAME:ID`, or by its own id with `source`.
        """
        is_several = isinstance(ids, Iterable) and not isinstance(ids, str | bytes)
        with self._folder.updating() as index:
            stored = self._stored(index, list(ids) if is_several else [ids], [id_prefix(source)])
            writing.apply(index, changes.Changes(deleted=stored), self._versions)
        return len(stored)

    def reindex(self, model: Model | None = None) -> None:
        """Encode the stored text with the model's newest version, or with another model.

        Until that is done, readers get the old version's answers. If the model is masked, the
        stored text is masked too, for good.
        """
        with self._folder.updating() as index:
            encoder = loaded(model) if model else self._versions.newest(index.settings)
            writing.reindex(index, self._folder, encoder)
        self._versions.use(encoder)

    def set_columns(
        self, types: Mapping[str, str] | None = None, *, date_column: str | None = None
    ) -> None:
        """Set the types of columns whose values are ambiguous, or name the date column.

        Args:
            types: For each column, "text", "number", "decimal-point", "decimal-comma", "date",
                "day-first", "month-first" or "boolean". Or the time zone, such as "Asia/Kolkata",
                that an ambiguous abbreviation in a column of dates stands for.
            date_column: The column that dates a document, if it is not `created`.
        """
        with self._folder.updating() as index:
            writing.retype(index, types or {}, date_column)

    def set_link(self, template: str, *, source: str | None = None) -> None:
        """Say how a hit's `url` is made. Without a template, it is the value of a URL column.

        Args:
            template: A URL with fields, such as "https://tracker.example/browse/{id}". A field is
                `id`, `path`, `stem`, `title`, `line`, `page` or a column. "" removes the template.
            source: The source that it is for.
        """
        with self._folder.updating() as index:
            sources = index.settings.sources
            if source not in sources and (source or (sources and not Scope(index, None).count())):
                known = ", ".join(sources) or "it has none"
                raise SkipThoughtError(f"{option('source')} must name one of the index's: {known}.")
            writing.set_link(Scope(index, source), template)

    def copy_to(self, folder: Path | str) -> None:
        """Make a consistent copy in a new or empty folder, or in place of another index.

        Updates may go on meanwhile. The copy is an ordinary index, and needs the same model.
        """
        copy_index(self._folder, IndexFolder(Path(folder)))

    def _number(self, index: Snapshot, document_id: Any) -> int:
        (number,) = index.table.find(self._stored(index, [document_id])).values()
        return number

    def _stored(self, index: Snapshot, names: list[Any], prefixes: Iterable[str] = ()) -> list[str]:
        """Return the distinct stored ids behind some names. Any path to a file names it.

        A name that is not stored as it is, is looked for in the sources whose ids have these
        `prefixes`, or by default in all.
        """
        prefixes, roots = list(prefixes) or list(index.settings.by_prefix), index.roots
        meant: dict[str, list[str]] = {
            name: spellings(name, roots, prefixes) for name in map(as_written, names)
        }
        stored = index.table.find({*meant, *itertools.chain(*meant.values())})
        found, unknown = [], []
        for name, ids in meant.items():
            is_whole_id = name in stored and name.startswith(tuple(prefixes))
            ids = [name] if is_whole_id else [each for each in ids if each in stored]
            if len({index.settings.split_id(each)[0] for each in ids}) > 1:
                raise QueryError(f"Several sources have {name!r}. Name one of: {', '.join(ids)}.")
            found += ids[:1]
            unknown += [] if ids else [name]
        if unknown:
            others = f", nor {len(unknown) - 1:,} more of these" if unknown[1:] else ""
            raise UnknownIdError(f"The index has no document with the id {unknown[0]!r}{others}.")
        return list(dict.fromkeys(found))


def check_positive(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count < 1:
            raise QueryError(f"{name} must be positive. Received: {count}.")
