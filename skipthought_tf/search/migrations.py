"""Opens indexes of earlier formats, which are copied with their own vectors and keywords."""

import itertools
import json
import operator
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.search.columns import Cell, infer_columns
from skipthought_tf.search.document import StoredDocument, cell_of
from skipthought_tf.search.passages import Passage, placed, stored_keywords
from skipthought_tf.search.settings import INDEX_FORMAT, SENTENCE_INDEX, Settings
from skipthought_tf.search.table.passage_table import PassageTable
from skipthought_tf.search.table.row_files import stored_document
from skipthought_tf.search.table.table_update import TableUpdate, empty_table
from skipthought_tf.text.analyser import Analyser
from skipthought_tf.text.readers.columns import TITLE_COLUMNS, usual_column
from skipthought_tf.text.readers.roles import ColumnRoles

OLD_NAMES = ("database", "vectors.f32", "sentences.jsonl", "offsets.i64", "cells.faiss")

_ROWS_PER_CHUNK = 8192
_UNSPACED_SCRIPTS = ("Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar")
_UNSPACED_RUN = r"(?V1)[\w&&[" + "".join(rf"\p{{scx={each}}}" for each in _UNSPACED_SCRIPTS) + "]]+"


class FirstAnalyser(Analyser):
    """The keywords of format 1, which an index keeps until it is encoded anew."""

    def terms(self, text: str) -> list[str]:
        """Return the words' stems and, in a script without spaces, characters and their pairs."""
        import regex

        text = unicodedata.normalize("NFKC", text).lower()
        found = self.stems(regex.findall(r"\w+", regex.sub(_UNSPACED_RUN, " ", text)))
        for run in regex.findall(_UNSPACED_RUN, text):
            found += [*run, *map(operator.add, run, run[1:])]
        return found

    def terms_of(self, texts: Sequence[str]) -> Iterator[list[str]]:
        """Yield each text's `terms`."""
        return map(self.terms, texts)


def needs_copying(manifest: Mapping[str, Any]) -> bool:
    """Return whether an index's data must go through `copied` before it can be read."""
    return manifest["format_version"] < INDEX_FORMAT


def settings_of(manifest: Mapping[str, Any]) -> Settings:
    """Return the settings in a manifest of any format. What format 2 lacks is left empty."""
    if manifest["format_version"] == 1:
        return _format_1_settings(manifest)
    added = dict.fromkeys(("stemmer", "link", "origins_file", "states_file"))
    return Settings.from_json({**added, "origins": [], "sources": {}, **manifest})


def _format_1_settings(manifest: Mapping[str, Any]) -> Settings:
    # Its root is unknown, so it is set to the index's own folder, where no file can be.
    settings = Settings(manifest["kind"], manifest["model_fingerprint"], root=".", has_threads=True)
    if settings.kind == SENTENCE_INDEX:
        settings.analyser = Analyser().to_json()
        settings.has_vector_index = "cells.faiss" in manifest["files"]
        return settings
    reading = manifest["reading"]
    settings.language = reading["language"]
    settings.reading = {key: value for key, value in reading.items() if value is not None}
    named = reading["text_column"] or []
    texts = [name.strip().lower() for name in ([named] if isinstance(named, str) else named)]
    title = usual_column(texts, [*TITLE_COLUMNS, *texts[: len(texts) > 1]])
    key = (reading["id_column"] or "").strip().lower() or None
    settings.layouts = [ColumnRoles(key, title, [name for name in texts if name != title])]
    return settings


def copied(folder: Path, manifest: Mapping[str, Any], settings: Settings, to: Path) -> PassageTable:
    """Write the index as a current table, and complete `settings` with its columns."""
    first = _sentences if settings.kind == SENTENCE_INDEX else _documents
    copy = first if manifest["format_version"] == 1 else _lance_table
    table = copy(folder, manifest, settings, to).finish(settings.has_vector_index)
    table.dated_by = settings.dated_by
    return table


def _lance_table(
    folder: Path, manifest: Mapping[str, Any], settings: Settings, to: Path
) -> TableUpdate:
    """Copy the table of format 2 or 3, whose vectors were padded to a multiple of eight."""
    old = _opened(folder / manifest["table"], manifest["version"])
    precision = np.float32 if settings.kind == SENTENCE_INDEX else np.int16
    update = TableUpdate(empty_table(to, old.schema.field("vector").type.list_size, precision))
    for chunk in _chunks(old):
        found = old.take(
            chunk,
            ["id", "title", "parts", "columns", "text", "outline", "passage", "keywords", "vector"],
        )
        passages = []
        for row in found.drop_columns(["keywords", "vector"]).to_pylist():
            if not row["passage"]:
                document = stored_document(row["id"], row["title"], row["parts"], row["columns"])
            outline = json.loads(row["outline"] or "[]")
            passages.append(Passage(document, row["passage"], row["text"], outline))
        update.append(passages, found["keywords"].to_pylist(), _vectors(found), settings.columns)
    return update


def _documents(
    folder: Path, manifest: Mapping[str, Any], settings: Settings, to: Path
) -> TableUpdate:
    old = _opened(folder / "database" / f"{manifest['table']}.lance")
    fields = [field for field in old.schema.names if field.startswith("text_")]
    names = {field: bytes.fromhex(field.removeprefix("text_")).decode() for field in fields}

    def columns_of(row: Mapping[str, Any]) -> dict[str, Cell]:
        return {name: cell_of(row[f]) for f, name in names.items() if row[f] is not None}

    firsts = old.to_batches(fields, "passage = 0") if fields else ()
    rows = (columns_of(row) for batch in firsts for row in batch.to_pylist())
    settings.columns = infer_columns([], rows, {}, settings.date_column)
    update = TableUpdate(empty_table(to, old.schema.field("vector").type.list_size, np.int16))
    for chunk in _chunks(old):
        found = old.take(chunk, ["id", "title", "text", "keywords", "vector", *fields])
        passages: list[Passage] = []
        stored = found.drop_columns("vector").to_pylist()
        for name, group in itertools.groupby(stored, operator.itemgetter("id")):
            first, *_ = own = list(group)
            text, title = "\n\n".join(row["text"] for row in own), first["title"]
            body = "" if text == title else text.removeprefix(f"{title}\n\n")
            document = StoredDocument(name, title, [body], columns_of(first))
            passages += placed(document, [row["text"] for row in own])
        terms = [keywords.split() for keywords in found["keywords"].to_pylist()]
        keywords = stored_keywords(FirstAnalyser(language=settings.language), passages, terms)
        update.append(passages, keywords, _vectors(found), settings.columns)
    return update


def _sentences(
    folder: Path, manifest: Mapping[str, Any], settings: Settings, to: Path
) -> TableUpdate:
    shape = manifest["sentences"], manifest["dimension"]
    places: dict[str, list[int]] = {}
    texts = []
    with (folder / "sentences.jsonl").open("rb") as lines:
        for place, line in enumerate(lines):
            try:
                record = json.loads(line)
                places.setdefault(record["document_id"], []).append(place)
                texts.append(record["text"])
            except (ValueError, KeyError, TypeError) as error:
                raise SkipThoughtError(
                    f"The index {folder} is damaged: see line {place + 1:,} of sentences.jsonl."
                ) from error

    def passages() -> Iterator[tuple[int, Passage]]:
        for name, own in places.items():
            document = StoredDocument(name, "", ["\n\n".join(texts[place] for place in own)], {})
            for number, place in enumerate(own):
                yield place, Passage(document, number, texts[place])

    update, rest = TableUpdate(empty_table(to, shape[1], np.float32)), passages()
    while chunk := dict(itertools.islice(rest, _ROWS_PER_CHUNK)):
        vectors = np.memmap(folder / "vectors.f32", "<f4", "r", shape=shape)[list(chunk)]
        terms, some = Analyser().terms_of([texts[place] for place in chunk]), [*chunk.values()]
        update.append(some, stored_keywords(Analyser(), some, list(terms)), vectors, [])
    return update


def _opened(path: Path, version: int | None = None) -> Any:
    import lance  # Nothing else needs it.

    return lance.dataset(path, version)


def _vectors(rows: pa.Table) -> np.ndarray:
    """Return the vectors of a Lance table's rows as float32, with zeros for a null."""
    column = rows["vector"].combine_chunks()
    vectors = np.zeros((len(column), column.type.list_size), np.float32)
    values = column.flatten().to_numpy(zero_copy_only=False)
    vectors[np.asarray(column.is_valid())] = values.reshape(-1, vectors.shape[1])
    return vectors


def _chunks(old: Any) -> Iterator[list[int]]:
    """Yield a Lance table's row numbers, in chunks of whole documents."""
    # An update may have left a document's passages apart, and blank rows without an id.
    places: dict[str, list[tuple[int, int]]] = {}
    for place, row in enumerate(old.to_table(["id", "passage"]).to_pylist()):
        if row["id"] is not None:
            places.setdefault(row["id"], []).append((row["passage"], place))
    chunk: list[int] = []
    for own in places.values():
        chunk += [place for _, place in sorted(own)]
        if len(chunk) >= _ROWS_PER_CHUNK:
            yield chunk
            chunk = []
    if chunk:
        yield chunk
