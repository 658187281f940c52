"""Streams documents, sentences or rows from whatever the user names as input."""

import itertools
import json
import logging
import sqlite3
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.limits import MAX_DOCUMENT_CHARACTERS
from skipthought_tf.text.readers.cleaning import mask_private, strip_gutenberg
from skipthought_tf.text.readers.columns import find_id_column, find_text_columns, find_title_column
from skipthought_tf.text.readers.files import NotTextError, display_name, read_blocks, read_lines
from skipthought_tf.text.readers.inputs import Inputs
from skipthought_tf.text.readers.options import DEFAULT_OPTIONS, ReadingOptions
from skipthought_tf.text.readers.records import detect_format, frame_records, read_records
from skipthought_tf.text.readers.sources import Source, find_sources
from skipthought_tf.text.sentences import PARAGRAPH_BREAK, break_if_too_long, split_document

logger = logging.getLogger(__name__)

_SAMPLED_RECORDS = 1000
_SAMPLED_CHARACTERS = 4_000_000


@dataclass(frozen=True)
class Document:
    """Text whose sentences are each other's neighbours.

    Attributes:
        title: From a table's title column, or "". It is in `text` too if that column was named.
        columns: The values in a table's other columns, by lower-case name, from the first row.
    """

    id: str
    text: str
    title: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)


def read_documents(
    inputs: Inputs,
    options: ReadingOptions = DEFAULT_OPTIONS,
    tally: Counter[str] | None = None,
    *,
    titled: bool = False,
) -> Iterator[Document]:
    """Stream the documents of files, folders, "-", "tfds:NAME" or data in memory.

    What is read and what is passed over is counted in `tally`. With `titled`, a table's title
    opens the text, even if its column is not named.
    """
    tally = Counter() if tally is None else tally
    for source in find_sources(inputs, tally):
        if _format(source, options) == "text":
            documents = _text_documents(source, options, tally)
        else:
            documents = _table_documents(source, options, tally, titled)
        with _skipping_binary(source, tally):
            for document in documents:
                if document.text.strip():
                    # A file's name need not be valid UTF-8.
                    name = document.id.encode(errors="replace").decode()
                    columns = {key: _clean(text, options) for key, text in document.columns.items()}
                    title = _clean(document.title, options)
                    yield Document(name, _clean(document.text, options), title, columns)
                else:
                    tally["empty_documents"] += 1
            tally["files"] += source.frame is None


def read_sentences(
    inputs: Inputs, options: ReadingOptions = DEFAULT_OPTIONS
) -> Iterator[tuple[str, str]]:
    """Stream (document id, sentence). Duplicate documents are kept, each under its own id."""
    for document in read_documents(inputs, options):
        for paragraph in split_document(document.text, options.layout, options.language):
            for sentence in paragraph:
                yield from ((document.id, piece) for piece in break_if_too_long(sentence))


def read_rows(
    inputs: Inputs, options: ReadingOptions = DEFAULT_OPTIONS
) -> Iterator[tuple[str | None, str]]:
    """Stream one (id or None, text) for each line of a text file or record of a table.

    Blank lines and records with no text are kept, so that results line up with the input.
    """
    tally: Counter[str] = Counter()
    for source in find_sources(inputs, tally):
        with _skipping_binary(source, tally):
            if _format(source, options) == "text":
                for line in read_lines(source.location, options.encoding):
                    yield None, _clean(line, options)
            else:
                for row_id, row in _table_rows(source, options):
                    yield row_id, _clean(row.text, options)
    if tally:
        logger.warning("Skipped %d hidden or binary files.", tally.total())


def _format(source: Source, options: ReadingOptions) -> str:
    if source.frame is not None:
        return "frame"
    detected = detect_format(source.location)
    if options.format != "auto" and detected != "tfds":
        return options.format
    if detected == "text" and options.text_column and not source.found_in_folder:
        raise SkipThoughtError(
            f"{display_name(source.location)} would be read as plain text, which has no column "
            f"{options.text_column!r}. Name its format with --format."
        )
    return detected


def _clean(text: str, options: ReadingOptions) -> str:
    text = unicodedata.normalize("NFC", text)
    return mask_private(text) if options.mask else text


@contextmanager
def _skipping_binary(source: Source, tally: Counter[str]) -> Iterator[None]:
    try:
        yield
    except NotTextError:
        if not source.found_in_folder:
            raise
        tally["binary_files"] += 1


def _text_documents(
    source: Source, options: ReadingOptions, tally: Counter[str]
) -> Iterator[Document]:
    numbers = itertools.count(1)
    for part in _in_parts(source.name, read_blocks(source.location, options.encoding), ""):
        text = strip_gutenberg(part.text)
        tally["gutenberg_notices"] += len(text) != len(part.text)
        if options.document_per == "file":
            tally["continued_documents"] += part.id != source.name
            yield Document(part.id, text)
            continue
        is_by_line = options.document_per == "line"
        for piece in (
            text.removesuffix("\n").split("\n") if is_by_line else PARAGRAPH_BREAK.split(text)
        ):
            number = next(numbers)
            if piece.strip():
                yield Document(f"{source.name}:{number}", piece)


def _table_documents(
    source: Source, options: ReadingOptions, tally: Counter[str], titled: bool
) -> Iterator[Document]:
    # An export in order of time interleaves its tickets. A temporary database on disk brings
    # each one's rows together, without holding the file in memory.
    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE rows (id TEXT, text TEXT, rest TEXT)")
        try:
            for _, row in _table_rows(source, options):
                text = row.text
                if titled and row.title not in text:
                    text = f"{row.title}\n\n{text}".rstrip()
                if text.strip():
                    rest = json.dumps([row.title, row.columns])
                    database.execute("INSERT INTO rows VALUES (?, ?, ?)", (row.id, text, rest))
                else:
                    tally["rows_without_text"] += 1
            database.execute("CREATE INDEX rows_by_id ON rows (id)")
            for row_id, rest, _ in database.execute(
                "SELECT id, rest, min(rowid) AS first FROM rows GROUP BY id ORDER BY first"
            ):
                rows = database.execute(
                    "SELECT text FROM rows WHERE id = ? ORDER BY rowid", [row_id]
                )
                for part in _in_parts(row_id, (text for (text,) in rows), "\n\n"):
                    tally["continued_documents"] += part.id != row_id
                    yield Document(part.id, part.text, *json.loads(rest))
        except sqlite3.OperationalError as error:
            raise SkipThoughtError(
                f"{source.name} could not be sorted in the temporary folder: {error}. "
                "Set TMPDIR to a folder with more room."
            ) from error


def _table_rows(source: Source, options: ReadingOptions) -> Iterator[tuple[str | None, Document]]:
    """Each record's own id, if it has one, and the record as a document."""
    if source.frame is not None:
        records = frame_records(source.frame)
    else:
        named = next(iter(options.text_columns), None)
        records = read_records(source.location, _format(source, options), options.encoding, named)
    head, size = [], 0
    for number, values in records:
        head.append((number, values))
        size += sum(map(len, values.values()))
        if len(head) == _SAMPLED_RECORDS or size > _SAMPLED_CHARACTERS:
            break
    if not head:
        return
    sample = [values or {"text": ""} for _, values in head]
    # An empty record says nothing about the columns, unless there is no other kind.
    sample = [values for values in sample if any(values.values())] or sample
    where = f"{display_name(source.location)}, line {head[0][0]}"
    texts = find_text_columns(sample, options.text_columns, where)
    title = find_title_column(sample, texts)
    id_column = find_id_column(sample, options.id_column, where)
    if id_column in texts:
        id_column = None
    # With no id column, data in memory is known by its index: for a list, the position.
    index = source.frame.index if source.frame is not None and not id_column else None
    labels = index if index is None or index.is_unique else range(len(index))
    for number, values in itertools.chain(head, records):
        row_id = values.pop(id_column, "").strip() if id_column else ""
        name = row_id or (f"{source.name}:{number}" if labels is None else str(labels[number]))
        text = "\n\n".join(filter(None, (values.get(column) for column in texts)))
        others = {column: value for column, value in values.items() if column not in texts}
        yield row_id or None, Document(name, text, values.get(title or "", "").strip(), others)


def _in_parts(document_id: str, pieces: Iterable[str], separator: str) -> Iterator[Document]:
    """Join pieces into a document, which continues as "id#2" and so on past the size limit."""
    part_id, numbers = document_id, itertools.count(2)
    held: list[str] = []
    size = 0
    for piece in pieces:
        if held and size + len(piece) > MAX_DOCUMENT_CHARACTERS:
            yield Document(part_id, separator.join(held))
            part_id, held, size = f"{document_id}#{next(numbers)}", [], 0
        held.append(piece)
        size += len(piece)
    yield Document(part_id, separator.join(held))
