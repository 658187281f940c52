"""Builds an index, changes it and encodes it anew."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from skipthought_tf import storage
from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.progress import progress_bar
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder
from skipthought_tf.search import links
from skipthought_tf.search.base_vectors import PassageEncoder, base_stamp
from skipthought_tf.search.changes import Changes, to_add, to_sync, warn_of_textless
from skipthought_tf.search.columns import Cell, find_column, infer_columns, with_decimal_commas
from skipthought_tf.search.document import StoredDocument, updated
from skipthought_tf.search.folder import IndexFolder, Snapshot, new_table
from skipthought_tf.search.intake import Intake
from skipthought_tf.search.origins import origins_of_sources, store_origins
from skipthought_tf.search.passages import (
    Passage,
    passage_size,
    placed,
    readable_text,
    split_passages,
    split_sentences,
    stored_keywords,
)
from skipthought_tf.search.scope import Scope
from skipthought_tf.search.settings import (
    DOCUMENT_INDEX,
    KINDS,
    SENTENCE_INDEX,
    Settings,
    SourceSettings,
)
from skipthought_tf.search.sync_guard import SyncGuard
from skipthought_tf.search.table.passage_table import PassageTable
from skipthought_tf.search.table.table_update import TableUpdate, empty_table
from skipthought_tf.search.versions import Versions
from skipthought_tf.text.analyser import Analyser, stemmer_version
from skipthought_tf.text.readers.columns import column_key
from skipthought_tf.text.readers.options import ReadingOptions
from skipthought_tf.text.readers.sources import relative

logger = logging.getLogger(__name__)

_PASSAGES_PER_CHUNK = 8192
# A model may have learnt from the lines of some file, which says nothing of an index's documents.
_MODELS_OPTIONS = ("text_column", "id_column", "mask", "encoding", "format", "header", "exclude")
_SHARED_OPTIONS = ("text_column", "id_column", "mask")  # These suit any source.


def build(
    encoder: SentenceEncoder,
    intake: Intake,
    folder: IndexFolder,
    settings: Settings,
    limit: int | None,
    types: Mapping[str, str],
    date_column: str | None,
    source: str | None,
    link: str | None,
) -> None:
    """Store the inputs in place of whatever index the folder holds."""
    inherited = _inherit(settings, folder, encoder, source)
    settings.language = intake.asked.language or settings.language
    named = _note_types(settings, types, date_column)

    def make(place: Path) -> Snapshot:
        index = Snapshot(folder.path, settings, _empty_table(place, folder, settings, encoder))
        scope, update = Scope(index, source), TableUpdate(index.table)
        own = scope.settings
        own.reading, own.suffix, own.link = inherited.reading, inherited.suffix, inherited.link
        with intake.read(scope, is_whole=True, is_new=True, limit=limit) as entries:
            textless, unnamed, origins = [], [], {}
            origin_of = origins_of_sources(intake.reader)

            def surveyed() -> Iterator[dict[str, Cell]]:
                for entry in entries:
                    if not entry.has_text:
                        textless.append(entry.id)
                        continue
                    if entry.named_by == "position" and entry.columns and ":" in entry.id:
                        unnamed.append(entry.id)
                    origins[entry.id] = origin_of[entry.source]
                    yield updated(None, entry).columns

            _settle_columns(index, update, surveyed())
            for name in named:
                find_column(settings.columns, name)
            warn_of_textless(textless)
            documents = (updated(None, each) for each in entries if each.has_text)
            _append(index, update, _replacing(folder, encoder), map(scope.stored, documents))
        index.table = update.finish(settings.has_vector_index)
        if not index.table.count_passages():
            raise SkipThoughtError(f"No text was found in {intake.name}.")
        if unnamed and "id_column" not in own.reading:
            logger.warning(
                f"{len(unnamed):,} rows have no id, and are known by file and line, as "
                f"{unnamed[0]!r} is. To update them by id, build with {option('id_column')}."
            )
        store_origins(place, own, origins)
        intake.states.store(place)
        set_link(scope, link)
        return index

    folder.replace(settings.kind, make)


def add(scope: Scope, intake: Intake, versions: Versions) -> Changes:
    """Insert the inputs' documents into a source, and update those that it has."""
    with intake.read(scope, is_whole=False) as entries:
        changes = to_add(entries, scope)
    apply(scope.index, changes.as_stored(scope), versions)
    return changes


def sync(scope: Scope, intake: Intake, versions: Versions, force: bool) -> Changes:
    """Make a source equal to the inputs. A file that cannot be read keeps its documents."""
    index, digests = scope.index, scope.per_document("digest")
    was_masked, is_new = index.settings.is_masked, bool(index.settings.sources) and not digests
    with intake.read(scope, is_whole=True, is_new=is_new, digests=digests) as entries:
        guard = SyncGuard(scope, intake, digests)
        unread = {intake.reader.sources[number].name: number for number in intake.reader.unchanged}
        changes = to_sync(entries, scope, digests, guard.kept.keys() | unread.keys())
        changes.sources |= unread
    if not force:
        guard.check(changes)
    if is_new and scope.name is None:
        logger.warning(
            f"These documents are in none of the sources {', '.join(index.settings.sources)}. "
            f"To sync one of those, name it with {option('source')}."
        )
    stored = changes.as_stored(scope)
    if index.settings.is_masked and not was_masked:
        # What was not read again is masked as it is stored: other sources, and unreadable files.
        done = {*stored.erased, *map(scope.stored_id, changes.sources)}
        for each in index.table.documents(index.table.per_document("digest").keys() - done):
            if (masked := each.masked()).digest != each.digest:
                stored.changed.append(masked)
    apply(index, stored, versions)
    origin_of = origins_of_sources(intake.reader)
    origins = {name: origin_of[source] for name, source in changes.sources.items()}
    store_origins(index.folder, scope.settings, guard.kept | origins)
    intake.states.store(index.folder)
    if scope.name and not scope.count():
        del index.settings.sources[scope.name]
    return changes


def set_link(scope: Scope, template: str | None) -> None:
    """Give a source the template of its documents' URLs. None leaves it as it is."""
    if template is not None:
        links.check_template(template)
        links.set_template(scope.settings, template, scope.column_names())


def apply(index: Snapshot, changes: Changes, versions: Versions) -> None:
    """Write and delete documents. A passage that is stored already keeps its vector."""
    if not (changes.written or changes.erased):
        return
    update = TableUpdate(index.table, changes.erased)
    if written := changes.written:
        _settle_columns(index, update, (each.columns for each in written))
        earlier = {each.id: each.id for each in changes.changed}
        earlier |= {each.id: name for name, each in changes.renamed.items()}
        model = versions.current(index.settings)
        encoder = PassageEncoder(model, index.folder, index.table, index.settings.base_stamp)
        _append(index, update, encoder, written, earlier)
    index.table = update.finish(index.settings.has_vector_index)


def reindex(index: Snapshot, folder: IndexFolder, encoder: SentenceEncoder) -> None:
    """Encode the stored text into a new table, with the model and the current rules for words.

    If the model is masked, the index becomes masked too.
    """
    documents = index.table.documents()
    reusing = PassageEncoder(encoder, folder.path, index.table, index.settings.base_stamp)
    if _models_reading(encoder).get("mask") or index.settings.is_masked:
        index.settings.reading["mask"] = True
        documents = map(StoredDocument.masked, documents)
    index.start_table(_empty_table(folder.path, folder, index.settings, encoder))
    update = TableUpdate(index.table)
    _append(index, update, reusing, documents)
    index.table = update.finish(index.settings.has_vector_index)


def retype(index: Snapshot, types: Mapping[str, str], date_column: str | None) -> None:
    """Give stored columns the types that the user names."""
    before = index.settings.column_types
    names = _note_types(index.settings, types, date_column)
    columns = [find_column(index.settings.columns, name) for name in names]
    if index.settings.column_types != before:
        cells = (
            {column.name: text}
            for column in columns
            for text in index.table.per_document(column.text_field).values()
            if text
        )
        update = TableUpdate(index.table)
        _settle_columns(index, update, cells)
        index.table = update.finish(index.settings.has_vector_index)


def _note_types(settings: Settings, types: Mapping[str, str], date_column: str | None) -> list[str]:
    """Remember what the user said, and return the columns that it names."""
    given = {column_key(name): type_ for name, type_ in types.items()}
    dated = {column_key(date_column): "date"} if date_column else {}
    settings.column_types = dated | settings.column_types | given
    settings.date_column = date_column or settings.date_column
    return [*types, *filter(None, [date_column])]


def _settle_columns(
    index: Snapshot, update: TableUpdate, rows: Iterable[Mapping[str, Cell]]
) -> None:
    settings, before = index.settings, index.settings.columns
    settings.columns = infer_columns(before, rows, settings.column_types, settings.date_column)
    update.retype(before, settings.columns)


def _inherit(
    settings: Settings, folder: IndexFolder, encoder: SentenceEncoder, source: str | None
) -> SourceSettings:
    """Make a new index like the one that it replaces, and return how to read its first source.

    What the replaced index does not say is taken from the model.
    """
    settings.language = ReadingOptions(language=encoder.manifest.get("language")).language or "en"
    reading = _models_reading(encoder)
    settings.reading = {key: reading[key] for key in _MODELS_OPTIONS if key in reading}
    first = SourceSettings(reading=dict(settings.reading), suffix=reading.get("suffix", ""))
    if source is not None:
        settings.reading = ReadingOptions(**settings.reading).only(*_SHARED_OPTIONS).given()
    if (kind := storage.stored_kind(folder.path)) not in KINDS:
        return first
    if (kind, settings.kind) == (DOCUMENT_INDEX, SENTENCE_INDEX):
        raise SkipThoughtError(
            f"{folder.shown} is an index of documents, and would be replaced by one of sentences. "
            "Add --documents (in Python, use DocumentIndex), or name another folder."
        )
    masking = {"mask": True} if reading.get("mask") or folder.was_masked() else {}
    settings.reading |= masking
    first.reading |= masking
    try:
        old = folder.settings()
    except SkipThoughtError:
        logger.warning(f"Replacing {folder.shown}, which cannot be read.")
        return first
    held = f", with its sources {', '.join(old.sources)}" if old.sources else ""
    logger.warning(
        f"Replacing {folder.shown}{held}. It answers as before until the new index is whole."
    )
    own = old.sources.get(source or "", old)
    first.reading = (first.reading if own.suffix == first.suffix else {}) | own.reading | masking
    first.suffix, first.link = own.suffix, own.link
    settings.date_column, settings.column_types = old.date_column, old.column_types
    settings.language = ReadingOptions.from_stored(own.reading).language or settings.language
    return first


def _models_reading(encoder: SentenceEncoder) -> dict[str, Any]:
    """Return the reading options that a model was trained with, masking included."""
    card = encoder.manifest.get("card", {})
    return card.get("data", {}).get("reading", {}) | ({"mask": True} if card.get("masked") else {})


def _empty_table(
    place: Path, folder: IndexFolder, settings: Settings, encoder: SentenceEncoder
) -> PassageTable:
    settings.model_fingerprint, settings.base_stamp = encoder.fingerprint, base_stamp(encoder)
    settings.analyser = Analyser(language=settings.language).to_json()
    settings.stemmer = stemmer_version()
    settings.strips_markup = settings.kind == DOCUMENT_INDEX and not encoder.reads_documents
    settings.model_path = relative(encoder.path.resolve(), folder.path)
    precision = np.float32 if settings.kind == SENTENCE_INDEX else np.int16
    return empty_table(new_table(place), encoder.dimension, precision)


def _replacing(folder: IndexFolder, encoder: SentenceEncoder) -> PassageEncoder:
    """Return the encoder for a new index, which draws on the one that it replaces, if any."""
    with suppress(SkipThoughtError):
        if base_stamp(encoder) and (stamp := folder.settings().base_stamp):
            return PassageEncoder(encoder, folder.path, folder.read(lambda old: old.table), stamp)
    return PassageEncoder(encoder, folder.path)


def _append(
    index: Snapshot,
    update: TableUpdate,
    encoder: PassageEncoder,
    documents: Iterable[StoredDocument],
    earlier: Mapping[str, str] | None = None,
) -> None:
    """Store documents. A passage that the present table holds is not encoded again.

    `earlier` maps a document's id to the id that it has there.
    """
    table, passages = index.table, _passages(documents, index.settings, encoder.model)
    analyser, html_analyser = index.analyser, index.html_analyser
    with progress_bar(desc="Indexing", unit=" passages", unit_scale=True, delay=1) as bar:
        while chunk := list(itertools.islice(passages, _PASSAGES_PER_CHUNK)):
            known: dict[str, np.ndarray] = {}
            if earlier:
                ids = {earlier[each.document.id] for each in chunk if each.document.id in earlier}
                known = dict(table.passages_of(ids))
            readable = [readable_text(each, html_analyser) for each in chunk]
            vectors = np.zeros((len(chunk), table.vectors.width), np.float32)
            if new := [row for row, each in enumerate(chunk) if each.text not in known]:
                strips = index.settings.strips_markup
                texts = [analyser.visible(readable[r]) if strips else chunk[r].text for r in new]
                names = (chunk[row].document.id for row in new)
                encoded = encoder.encode(
                    texts, ((earlier or {}).get(n, n) for n in names), bar.update
                )
                vectors[new] = table.vectors.padded(encoded)
            for row, each in enumerate(chunk if known else ()):
                vectors[row] = known.get(each.text, vectors[row])
            shown = [each._replace(text=text) for each, text in zip(chunk, readable, strict=True)]
            keywords = stored_keywords(analyser, shown, list(analyser.terms_of(readable)))
            update.append(chunk, keywords, vectors, index.settings.columns)
            bar.update(len(chunk) - len(new))


def _passages(
    documents: Iterable[StoredDocument], settings: Settings, encoder: SentenceEncoder
) -> Iterator[Passage]:
    size = passage_size(encoder)
    for given in documents:
        document = given._replace(columns=with_decimal_commas(settings.columns, given.columns))
        if settings.kind == SENTENCE_INDEX:
            layout = settings.source(settings.split_id(document.id)[0]).reading.get("layout")
            texts = document.passages or split_sentences(document.text, layout, settings.language)
            yield from (Passage(document, number, text) for number, text in enumerate(texts))
        else:
            yield from placed(document, split_passages(document.text, size))
