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
from skipthought_tf.text.readers import columns
from skipthought_tf.text.readers.cleaning import mask_private, strip_gutenberg
from skipthought_tf.text.readers.files import NotTextError, read_blocks, read_lines, read_text
from skipthought_tf.text.readers.formats import TEXT_FORMATS, detect_format, strip_markup
from skipthought_tf.text.readers.inputs import TFDS_PREFIX, Inputs, display_name
from skipthought_tf.text.readers.options import DEFAULT_OPTIONS, ReadingOptions
from skipthought_tf.text.readers.records import Record, Several, frame_records, read_records
from skipthought_tf.text.readers.sources import Source, find_sources
from skipthought_tf.text.sentences import PARAGRAPH_BREAK, break_if_too_long, split_document

logger = logging.getLogger(__name__)

_Rows = Iterator[tuple[str | None, "Document"]]
_SAMPLED_RECORDS = 1000
NULL_IDS = {"-", "null", "none", "nil", "nan", "na", "n/a", "#n/a", "<na>", "\\n", "undefined"}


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
) -> Iterator[Document]:
    """Stream documents. What is passed over is counted in `tally`, or else logged."""
    counts: Counter[str] = Counter() if tally is None else tally
    for source in find_sources(inputs, counts):
        with skipping(source, counts, is_logged=tally is None):
            if format_of(source, options) in TEXT_FORMATS:
                documents = text_documents(source, options, counts)
            else:
                documents = _grouped(_rows(source, options, counts), counts)
            for each in documents:
                if each.text.strip():
                    name = each.id.encode(errors="replace").decode()  # It may be a file's name.
                    rest = {key: cleaned(text, options) for key, text in each.columns.items()}
                    text, title = cleaned(each.text, options), cleaned(each.title, options)
                    yield Document(name, text, title, rest)
                else:
                    counts["empty_documents"] += 1
            counts["files"] += source.frame is None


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
    for source in find_sources(inputs, Counter()):
        with skipping(source, Counter(), is_logged=True):
            if (found := format_of(source, options)) not in TEXT_FORMATS:
                for row_id, row in _rows(source, options, Counter()):
                    yield row_id, cleaned(row.text, options)
                continue
            lines: Iterable[str] = read_lines(source.location, options.encoding)
            if found == "html":
                lines = filter(None, strip_markup("\n".join(lines), found).split("\n"))
            yield from ((None, cleaned(line, options)) for line in lines)


def format_of(source: Source, options: ReadingOptions) -> str:
    """The reader that a source needs."""
    if source.frame is not None or source.location.startswith(TFDS_PREFIX):
        return "tfds" if source.frame is None else "frame"
    named = None if options.format == "auto" else options.format
    found = named or detect_format(source.location)
    is_table_meant = not named and (options.text_column or options.header)
    if found in TEXT_FORMATS and is_table_meant and not source.found_in_folder:
        raise SkipThoughtError(
            f"{display_name(source.location)} would be read as {found}, which has no columns. "
            "Name its format with --format."
        )
    return found


def cleaned(text: str, options: ReadingOptions) -> str:
    """Text in one Unicode form, and masked if that was asked for."""
    text = unicodedata.normalize("NFC", text)
    return mask_private(text) if options.mask else text


@contextmanager
def skipping(source: Source, tally: Counter[str], is_logged: bool) -> Iterator[None]:
    """Pass over a file that is not text, unless the user named it."""
    try:
        yield
    except NotTextError as error:
        if not source.found_in_folder:
            raise
        tally[f"skipped:{error.reason}"] += 1
        if is_logged:
            logger.warning("Skipped %s (%s).", source.location, error.reason)


def text_documents(
    source: Source, options: ReadingOptions, tally: Counter[str]
) -> Iterator[Document]:
    """The documents of a file that is no table, not yet cleaned."""
    blocks: Iterable[str] = read_blocks(source.location, options.encoding)
    if (found := format_of(source, options)) != "text":
        blocks = strip_markup(read_text(source.location, options.encoding), found).splitlines(True)
    numbers = itertools.count(1)
    for name, whole in _in_parts(source.name, blocks, ""):
        text = strip_gutenberg(whole)
        tally["gutenberg_notices"] += len(text) != len(whole)
        if options.document_per in (None, "file"):
            tally["continued_documents"] += name != source.name
            yield Document(name, text)
            continue
        is_by_line = options.document_per == "line"
        pieces = text.removesuffix("\n").split("\n") if is_by_line else PARAGRAPH_BREAK.split(text)
        numbered = zip(pieces, numbers, strict=False)
        yield from (Document(f"{source.name}:{n}", piece) for piece, n in numbered if piece.strip())


def _grouped(table: _Rows, tally: Counter[str]) -> Iterator[Document]:
    # An export in order of time interleaves its tickets. A temporary database on disk brings
    # each one's rows together, without holding the file in memory.
    with closing(sqlite3.connect("")) as database:
        run = database.execute
        try:
            run("CREATE TABLE rows (id TEXT, text TEXT, rest TEXT)")
            for _, row in table:
                if row.text.strip():
                    rest = json.dumps([row.title, row.columns])
                    run("INSERT INTO rows VALUES (?, ?, ?)", (row.id, row.text, rest))
                else:
                    tally["rows_without_text"] += 1
            run("CREATE INDEX rows_by_id ON rows (id)")
            for key, rest, _ in run("SELECT id, rest, min(rowid) FROM rows GROUP BY id ORDER BY 3"):
                rows = run("SELECT text FROM rows WHERE id = ? ORDER BY rowid", [key])
                for name, text in _in_parts(key, (text for (text,) in rows), "\n\n"):
                    tally["continued_documents"] += name != key
                    yield Document(name, text, *json.loads(rest))
        except sqlite3.OperationalError as error:
            raise SkipThoughtError(
                f"A table could not be sorted in the temporary folder: {error}. "
                "Set TMPDIR to a folder with more room."
            ) from error


def records_of(source: Source, options: ReadingOptions) -> Iterator[Record]:
    """The records of a source that is a table."""
    if source.frame is not None:
        return frame_records(source.frame)
    return read_records(source.location, format_of(source, options), options)


def sampled(
    records: Iterator[Record], options: ReadingOptions
) -> tuple[list[Record], dict[str, float], Iterator[Record]]:
    """The first records, each column's mean words in them, and all the records.

    Columns that repeat a name become one, which holds several values.
    """
    head = list(itertools.islice(records, _SAMPLED_RECORDS))
    names = dict.fromkeys(column for _, values in head for column in values)
    if repeats := columns.repeated_columns(names, [*options.text_columns, options.id_column or ""]):

        def merged(record: Record) -> Record:
            values = record[1]
            for name, more in repeats.items():
                values[name] = Several.of(
                    [values.get(name, ""), *(values.pop(c, "") for c in more)]
                )
            return record

        head, records = list(map(merged, head)), map(merged, records)
    present = dict.fromkeys(column for _, values in head for column in values) or ["text"]
    words = {c: columns.mean_words(values.get(c, "") for _, values in head) for c in present}
    return head, words, itertools.chain(head, records)


def _rows(source: Source, options: ReadingOptions, tally: Counter[str]) -> _Rows:
    """Each record's own id, if it has one, and the record as a document."""
    head, words, records = sampled(records_of(source, options), options)
    if not head:
        return
    where = display_name(source.location)
    texts = columns.find_text_columns(words, options.text_columns, where)
    title = columns.usual_column(words, [*columns.TITLE_COLUMNS, *texts[: len(texts) > 1]])
    prose = [c for c in words if words[c] >= columns.PROSE_WORDS or c == title]
    unread = [c for c in prose if c not in texts]
    if unread and not options.text_column:
        tally.update(f"unread:{column}" for column in unread)
        logger.info("%s: reading %r, not %s. Repeat --text-column to join.", where, *texts, unread)
    key = columns.usual_column(words, columns.ID_COLUMNS) if options.id_column is None else None
    if options.id_column:
        key = columns.named_column(words, options.id_column, where, "--id-column")
    # With no id column, data in memory is known by its index: for a list, the position.
    index = source.frame.index if source.frame is not None and not key else None
    labels = index if index is None or index.is_unique else range(len(index))
    nulls: set[str] = set()
    for number, values in records:
        name = row_id = values.pop(key, "").strip() if key and key not in texts else ""
        if not row_id or row_id in nulls:
            name = f"{source.name}:{number}" if labels is None else str(labels[number])
        elif row_id.lower() in NULL_IDS:  # It may be a real id once, but it never joins rows.
            nulls.add(row_id)
        text = "\n\n".join(filter(None, (values.get(column) for column in texts)))
        heading = values.get(title or "", "").strip()
        others = {column: value for column, value in values.items() if column not in texts}
        yield row_id or None, Document(name, text, heading, others)


def _in_parts(name: str, pieces: Iterable[str], separator: str) -> Iterator[tuple[str, str]]:
    """Join pieces into a document, which continues as "id#2" and so on past the size limit."""
    part_id, numbers = name, itertools.count(2)
    held: list[str] = []
    size = 0
    for piece in pieces:
        if held and size + len(piece) > MAX_DOCUMENT_CHARACTERS:
            yield part_id, separator.join(held)
            part_id, held, size = f"{name}#{next(numbers)}", [], 0
        held.append(piece)
        size += len(piece)
    yield part_id, separator.join(held)
