"""The settings in an index's manifest: its model, how it reads, and its columns."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from skipthought_tf.search.columns import Column
from skipthought_tf.text.readers.columns import usual_column
from skipthought_tf.text.readers.roles import ColumnRoles

SENTENCE_INDEX = "search index"
DOCUMENT_INDEX = "document index"
KINDS = (DOCUMENT_INDEX, SENTENCE_INDEX)
INDEX_FORMAT = 4
DATE_COLUMN = "created"
SOURCE_COLUMN = "source"
TABLES = "tables"  # The folder that holds everything but the manifest.


class Origin(NamedTuple):
    """Where some documents came from: an input, and the table or mailbox in it, if any."""

    input: str
    table: str | None


@dataclass(kw_only=True)
class SourceSettings:
    """How one source of documents is read.

    Attributes:
        reading: The reading options that were given, to the index or to its model.
        suffix: The extension of the input that they were given for.
        layouts: For each kind of table that was read, which columns held ids, titles and texts.
        has_threads: Whether several rows with one id make a document.
        root: The folder from which files are named, if any were.
        link: The template of its documents' URLs, if it has one.
        origins: Where the documents of the last build or sync came from.
        origins_file: The file that says which came from where, if there are several origins.
        states_file: The file by which a sync knows the input files that have not changed.
    """

    reading: dict[str, Any] = field(default_factory=dict)
    suffix: str = ""
    layouts: list[ColumnRoles] = field(default_factory=list)
    has_threads: bool = False
    root: str | None = None
    link: str | None = None
    origins: list[Origin] = field(default_factory=list)
    origins_file: str | None = None
    states_file: str | None = None

    @classmethod
    def from_json(cls, manifest: Mapping[str, Any]) -> Self:
        """Return the settings in a manifest of the current format."""
        manifest = {"base_stamp": None, **manifest}
        stored = {each.name: manifest[each.name] for each in dataclasses.fields(cls)}
        stored["layouts"] = [ColumnRoles(*each) for each in stored["layouts"]]
        stored["origins"] = [Origin(*each) for each in stored["origins"]]
        return cls(**stored)


@dataclass
class Settings(SourceSettings):
    """An index's settings. Paths are relative to the index, so a project can be moved whole.

    The inherited fields are for the documents of no named source. Masking holds for all.

    Attributes:
        kind: Whether a hit is a document, or one of its sentences.
        model_fingerprint: The fingerprint of the model version whose vectors are stored.
        model_path: Where that version was.
        language: The language of the keywords.
        analyser: The rules that make the keywords. None stands for those of format 1.
        column_types: The types that the user gave, which outlast a rebuild.
        date_column: The column that dates a document, if there is one of that name.
        has_vector_index: Whether a large table gets short codes of its vectors.
        strips_markup: Whether texts lose their markup before the model reads them.
        base_stamp: Which base the stored vectors hold, and where, if another model can reuse it.
        stemmer: The version of PyStemmer that made the keywords, if it is known.
        sources: The settings of each named source.
    """

    kind: str
    model_fingerprint: str = ""
    model_path: str | None = None
    language: str = "en"
    analyser: dict[str, Any] | None = None
    columns: list[Column] = field(default_factory=list)
    column_types: dict[str, str] = field(default_factory=dict)
    date_column: str = DATE_COLUMN
    has_vector_index: bool = True
    strips_markup: bool = False
    base_stamp: str | None = None
    stemmer: str | None = None
    sources: dict[str, SourceSettings] = field(default_factory=dict)

    @property
    def is_masked(self) -> bool:
        """Whether everything that is stored or asked is masked first."""
        return bool(self.reading.get("mask"))

    @property
    def dated_by(self) -> Column | None:
        """The column that dates a document, if it holds dates or numbers."""
        typed = {each.name: each for each in self.columns if each.kind in ("date", "number")}
        return typed.get(usual_column(typed, [self.date_column]) or "")

    @property
    def by_prefix(self) -> dict[str, SourceSettings]:
        """The settings of every source, named or not, by the prefix of its stored ids."""
        return {"": self} | {id_prefix(name): each for name, each in self.sources.items()}

    @property
    def all_layouts(self) -> list[ColumnRoles]:
        """The roles in the tables of every source."""
        return [layout for each in self.by_prefix.values() for layout in each.layouts]

    @property
    def own_files(self) -> list[str]:
        """The files beside the table that these settings refer to."""
        pairs = ((each.origins_file, each.states_file) for each in self.by_prefix.values())
        return [name for pair in pairs for name in pair if name]

    def source(self, name: str | None) -> SourceSettings:
        """Return the settings of a named source, or for None those of all other documents."""
        return self if name is None else self.sources[name]

    def stored_ids(self, typed: str) -> list[str]:
        """Return the stored ids that an id may stand for: itself, and itself in each source."""
        return [prefix + typed for prefix in self.by_prefix]

    def split_id(self, stored_id: str) -> tuple[str | None, str]:
        """Return the name of a document's source, or None, and its id in that source."""
        name, colon, own = stored_id.partition(":")
        return (name, own) if colon and name in self.sources else (None, stored_id)

    @classmethod
    def from_json(cls, manifest: Mapping[str, Any]) -> Self:
        """Return the settings in a manifest of the current format."""
        columns = [Column(**each) for each in manifest["columns"]]
        sources = {k: SourceSettings.from_json(each) for k, each in manifest["sources"].items()}
        return super().from_json({**manifest, "columns": columns, "sources": sources})


def id_prefix(source: str | None) -> str:
    """Return what the stored ids of a source start with."""
    return "" if source is None else f"{source}:"
