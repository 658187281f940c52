"""Streams documents, sentences or rows from whatever the user names as input."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from skipthought_tf.text.limits import MAX_DOCUMENT_CHARACTERS
from skipthought_tf.text.readers.entries import Entry, grouped
from skipthought_tf.text.readers.inputs import Inputs
from skipthought_tf.text.readers.options import DEFAULT_OPTIONS, ReadingOptions
from skipthought_tf.text.readers.reader import Reader, in_parts
from skipthought_tf.text.readers.roles import RoleChooser
from skipthought_tf.text.sentences import break_if_too_long, split_document


@dataclass(frozen=True)
class Document:
    """A file, or the rows of a table that share an id.

    Attributes:
        text: Its whole text, which the title opens.
        title: Its title, or "".
        columns: The values in a table's other columns, by lower-case name.
    """

    id: str
    text: str
    title: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)


def read_documents(
    inputs: Inputs,
    options: ReadingOptions = DEFAULT_OPTIONS,
    preferred: ReadingOptions = DEFAULT_OPTIONS,
) -> Iterator[Document]:
    """Stream the documents that an index of these inputs would hold.

    Args:
        inputs: Files, folders or data in memory.
        options: How to read them.
        preferred: A model's text columns and id column, which are used for a table that has them.
    """
    for entry in _whole_entries(Reader(options, RoleChooser(preferred)), inputs):
        yield Document(entry.id, entry.text, entry.title or "", entry.columns)


def read_prose(
    inputs: Inputs, options: ReadingOptions = DEFAULT_OPTIONS, tally: Counter[str] | None = None
) -> Iterator[Document]:
    """Stream documents that will be split into sentences, and count in `tally` what is left out.

    Unlike `read_documents`, this joins the lines of a page's paragraphs, keeps a thread's messages
    together and in order, and continues a very long document as a new one to bound memory.
    """
    tally = Counter() if tally is None else tally
    reader = Reader(options, RoleChooser(in_reading_order=True), keeps_lines=False, tally=tally)
    for entry in _whole_entries(reader, inputs):
        if len(text := entry.text) <= MAX_DOCUMENT_CHARACTERS:
            yield Document(entry.id, text)
            continue
        for name, part in in_parts(entry.id, text.splitlines(keepends=True)):
            tally["continued_documents"] += name != entry.id
            yield Document(name, part)


def read_sentences(
    inputs: Inputs, options: ReadingOptions = DEFAULT_OPTIONS
) -> Iterator[tuple[str, str]]:
    """Stream (document id, sentence). Duplicate documents are kept, each under its own id."""
    for document in read_prose(inputs, options):
        for paragraph in split_document(document.text, options.layout, options.language):
            for sentence in paragraph:
                yield from ((document.id, piece) for piece in break_if_too_long(sentence))


def read_rows(
    inputs: Inputs, options: ReadingOptions = DEFAULT_OPTIONS
) -> Iterator[tuple[str | None, str]]:
    """Stream one (id or None, text) for each line of a text file or record of a table.

    Blank lines and records with no text are kept, so that results line up with the input.
    """
    reader = Reader(options, RoleChooser(in_reading_order=True))
    yield from reader.read_rows(inputs)
    reader.name_skipped()


def _whole_entries(reader: Reader, inputs: Inputs) -> Iterator[Entry]:
    """Yield the entries that have text, with the rows of each table joined by their ids."""
    for number, entries in itertools.groupby(reader.read(inputs), lambda entry: entry.source):
        if number not in reader.tables:
            yield from entries
            continue
        with grouped(entries, reader.join) as documents:
            for entry in documents:
                if entry.has_text:
                    yield entry
                else:
                    reader.tally["rows_without_text"] += 1
    reader.name_skipped()
