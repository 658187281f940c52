"""The one reader, which decides what a document, its title and its id are.

Training, evaluation and the index all read through it, and it is where masking is applied.
A new file format needs an entry in `formats.py` and in `options.Format`, and either a branch in
`formats._blocks` or, for a table, a function in `records.py`.
"""

import functools
import itertools
import logging
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from skipthought_tf.errors import SkipThoughtError, first_line, option
from skipthought_tf.text.limits import MAX_DOCUMENT_CHARACTERS
from skipthought_tf.text.masking import mask_private
from skipthought_tf.text.printable import shortened
from skipthought_tf.text.readers import formats, records
from skipthought_tf.text.readers.columns import PROSE_WORDS, holds_documents, listed, usual_column
from skipthought_tf.text.readers.converter import Converter
from skipthought_tf.text.readers.entries import Entry, joined, messages_of
from skipthought_tf.text.readers.files import (
    NotTextError,
    UnreadableError,
    read_blocks,
    read_lines,
    read_text,
)
from skipthought_tf.text.readers.formats import MAIL_FORMATS, TEXT_FORMATS, detect_format
from skipthought_tf.text.readers.front_matter import read_front_matter
from skipthought_tf.text.readers.gutenberg import strip_gutenberg
from skipthought_tf.text.readers.inputs import TFDS_PREFIX, Inputs, display_name
from skipthought_tf.text.readers.mail import read_messages
from skipthought_tf.text.readers.markdown import notebook_markdown
from skipthought_tf.text.readers.options import DEFAULT_OPTIONS, ReadingOptions
from skipthought_tf.text.readers.records import Record, Table
from skipthought_tf.text.readers.roles import ColumnRoles, RoleChooser, row_labels
from skipthought_tf.text.readers.sources import IN_MEMORY, Source, find_sources
from skipthought_tf.text.sentences import PARAGRAPH_BREAK

logger = logging.getLogger(__name__)

_NULL_IDS = {"-", "null", "none", "nil", "nan", "na", "n/a", "#n/a", "<na>", "\\n", "undefined"}
_MOST_NAMED_FILES, _MOST_NAMED_OF_ONE_TYPE = 50, 5
_LONGEST_REASON = 300
# So much of a file in a folder is read ahead, so that a fault in it can leave it out whole.
_CHARACTERS_AHEAD, _CHARACTERS_PER_ITEM = 16_000_000, 200
_READ_BY_LINE = ("text", "markdown", "mdx", "rst")
_Item = TypeVar("_Item")
_Read = TypeVar("_Read")


@dataclass
class Reader:
    """Turns inputs into entries, and keeps account of what it read and left out.

    Attributes:
        options: How to read.
        chooser: What gives a table's columns their roles.
        root: The folder from which files are named. By default, one that holds the inputs.
        keeps_lines: Whether pages keep their line breaks, and give a title, columns and an
            outline. Otherwise each paragraph is one line, ready to be split into sentences.
        is_unchanged: Which files the caller needs no entries from. They are not opened.
        listed: Every source of the last call of `read`, as listed before any was opened.
        sources: Every source that was met. An entry refers to one by its place here.
        tables: The roles in each source that was read as a table, by its place in `sources`.
        mailboxes: The places in `sources` of the mailboxes.
        unchanged: The places of the files that `is_unchanged` passed over.
        skipped: The reason why each skipped source was not read, by its place in `sources`.
        tally: How many things of each kind were read or left out.
    """

    options: ReadingOptions = DEFAULT_OPTIONS
    chooser: RoleChooser = field(default_factory=RoleChooser)
    root: Path | None = None
    keeps_lines: bool = True
    is_unchanged: Callable[[Source], bool] | None = None
    listed: list[Source] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    tables: dict[int, ColumnRoles] = field(default_factory=dict)
    mailboxes: set[int] = field(default_factory=set)
    unchanged: list[int] = field(default_factory=list)
    skipped: dict[int, str] = field(default_factory=dict)
    tally: Counter[str] = field(default_factory=Counter)
    _converter: Converter = field(default_factory=Converter)

    def read(self, inputs: Inputs) -> Iterator[Entry]:
        """Yield an entry for each file, or for each row, line or paragraph of one."""
        for source in self._sources(inputs):
            if self.is_unchanged and self.is_unchanged(source):
                self.unchanged.append(len(self.sources))
                self.sources.append(source)
            else:
                yield from self.read_source(source, functools.partial(self._entries, source))

    def read_mappings(self, mappings: list[Mapping[str, Any]]) -> Iterator[Entry]:
        """Yield an entry for each record. Unlike a frame's rows, a record may omit a column."""
        source = Source(IN_MEMORY, "row", "row", frame=pd.DataFrame(index=range(len(mappings))))
        rows = records.mapping_records(mappings)
        return self.read_source(source, functools.partial(self._rows, source, rows))

    def read_source(
        self, source: Source, entries: Callable[[int], Iterable[Entry]]
    ) -> Iterator[Entry]:
        """Register a source, and yield what `entries` gives for its number, masked if asked."""
        found = self._read(source, entries, lambda entry: sum(map(len, filter(None, entry.parts))))
        return map(Entry.masked, found) if self.options.mask else found

    def read_rows(self, inputs: Inputs) -> Iterator[tuple[str | None, str]]:
        """Yield (id or None, text) for each line of a text file or record of a table."""
        for source in self._sources(inputs):
            rows = functools.partial(self._ungrouped, source)
            for row_id, text in self._read(source, rows, lambda row: len(row[1])):
                yield row_id, mask_private(text) if self.options.mask else text

    def join(self, rows: list[Entry], is_date: Callable[[str], bool] = bool) -> Entry:
        """Return the one entry that rows with the same id make, as `entries.joined` does."""
        location = self.sources[rows[0].source].location
        if messages_of(rows)[1:] and not records.has_known_order(location):
            raise SkipThoughtError(
                f"Several rows of {location} share the id {rows[0].id!r}, but TensorFlow Datasets "
                "shuffled them when it built the dataset, so their order is lost. Build it with "
                "disable_shuffling=True, store each document as one row, or make each row a "
                f"document by giving {option('id_column')} an empty name."
            )
        return joined(rows, is_date, keeps_repeats=self.chooser.in_reading_order)

    def name_skipped(self) -> None:
        """Log the names of the skipped files, with a line for each reason."""
        by_reason = defaultdict(list)
        for number, reason in self.skipped.items():
            by_reason[reason].append(self.sources[number].location)
        for reason, names in by_reason.items():
            most = _MOST_NAMED_OF_ONE_TYPE if reason.startswith(".") else _MOST_NAMED_FILES
            more = f" and {len(names) - most:,} more" if len(names) > most else ""
            logger.warning(f"Skipped {', '.join(names[:most])}{more} ({reason}).")

    def _sources(self, inputs: Inputs) -> Iterator[Source]:
        self.listed = list(find_sources(inputs, self.tally, self.root, self.options.exclude))
        try:
            yield from self.listed
        finally:
            self._converter.close()

    def _read(
        self, source: Source, read: Callable[[int], Iterable[_Item]], size: Callable[[_Item], int]
    ) -> Iterator[_Item]:
        """Register a source and yield its items, or skip it if it is in a folder and is faulty."""
        number = len(self.sources)
        self.sources.append(source)
        items, ahead, characters = iter(read(number)), [], 0
        try:
            for item in items if source.found_in_folder else ():
                ahead.append(item)
                if (
                    characters := characters + size(item) + _CHARACTERS_PER_ITEM
                ) > _CHARACTERS_AHEAD:
                    break
        except SkipThoughtError as error:
            self._skip(number, error)
            return
        yield from itertools.chain(ahead, items)
        self.tally["files"] += source.frame is None

    def _skip(self, number: int, error: SkipThoughtError) -> None:
        self.tables.pop(number, None)
        if isinstance(error, UnreadableError):
            kind = reason = error.reason
        else:  # Its message may quote the file, which the tally must not, since that is stored.
            cause = first_line(error).removeprefix(self.sources[number].location).lstrip(":, ")
            kind, reason = "malformed", shortened(cause, _LONGEST_REASON)
        self.skipped[number] = reason
        self.tally[f"skipped:{kind}"] += 1

    def _format(self, source: Source) -> str:
        if source.problem:
            message = f"Cannot read {source.location}: {source.problem}."
            is_folder = Path(source.location).is_dir()
            raise (UnreadableError if is_folder else NotTextError)(message, source.problem)
        if source.frame is not None or source.location.startswith(TFDS_PREFIX):
            return "tfds" if source.frame is None else "frame"
        named = None if self.options.format == "auto" else self.options.format
        found = named or detect_format(source.location)
        is_table_meant = not named and (self.options.text_column or self.options.header)
        if found in TEXT_FORMATS and is_table_meant and not source.found_in_folder:
            raise SkipThoughtError(
                f"{display_name(source.location)} would be read as {found}, which has no columns. "
                f"Name its format with {option('format')}."
            )
        return found

    def _entries(self, source: Source, number: int) -> Iterator[Entry]:
        if (found := self._format(source)) not in TEXT_FORMATS:
            yield from self._rows(source, self._records(source, found), number)
            return
        is_whole = self.options.document_per in (None, "file")
        named_by: Any = "path" if is_whole and source.is_file else "position"
        entries: Iterable[Entry]
        if found in MAIL_FORMATS:
            entries = self._messages(source, found, named_by, number)
        elif found != "text" and is_whole and self.keeps_lines:
            entries = [self._page(source, found, named_by, number)]
        else:
            texts = self._texts(source, found, is_whole)
            entries = (Entry(name, named_by, "", [_composed(t)], {}, number) for name, t in texts)
        if not self.chooser.in_reading_order:
            entries = list(entries)  # A file that fails halfway then gives no entry at all.
        has_file_name = self.keeps_lines and named_by == "path" and source.state and found != "mbox"
        for entry in entries:
            if has_file_name and not entry.title and (entry.has_text or entry.columns):
                yield entry.titled(records.tidy(formats.unpacked_name(source.location).stem))
            elif entry.has_text:
                yield entry
            else:
                self.tally["empty_documents"] += 1

    def _page(self, source: Source, found: str, named_by: Any, number: int) -> Entry:
        def entry(markup: str, file_format: str) -> Entry:
            page = formats.read_page(markup, file_format)
            markdown = markup if file_format in formats.MARKDOWN_FORMATS else ""
            ((_, columns),) = records.mapping_records([read_front_matter(markdown).properties])
            title, text = _composed(page.title), _composed(page.text)
            return Entry(
                source.name, named_by, title, [text], columns, number, None, page.outline, markdown
            )

        return self._parsed(source, found, entry)

    def _parsed(self, source: Source, found: str, parse: Callable[[str, str], _Read]) -> _Read:
        """Return what `parse` makes of a file's markup and format."""
        if found in formats.CONVERTED_FORMATS:
            markup = self._converter.to_html(source.location, found)
        else:
            markup = read_text(source.location, self.options.encoding)
        try:
            return parse(
                records.tidy(notebook_markdown(markup) if found == "notebook" else markup), found
            )
        except Exception as error:  # Each library fails in its own ways on what it cannot parse.
            raise UnreadableError(
                f"Cannot read {display_name(source.location)} as {found}: "
                f"{shortened(first_line(error), _LONGEST_REASON)}. To read it as plain text, pass "
                f"{option('format', 'text')}.",
                f"not valid as {found}",
            ) from error

    def _messages(self, source: Source, found: str, named_by: Any, number: int) -> Iterator[Entry]:
        if is_mailbox := found == "mbox":
            self.mailboxes.add(number)
        for key, subject, body, columns in read_messages(source.location, is_mailbox):
            name = f"{source.name}#{key}" if is_mailbox else source.name
            yield Entry(name, "id" if is_mailbox else named_by, subject, [body], columns, number)

    def _texts(self, source: Source, found: str, is_whole: bool) -> Iterator[tuple[str, str]]:
        """Yield the id and text of each document in a file that is not a table."""
        blocks: Iterable[str] = read_blocks(source.location, self.options.encoding)
        if found != "text":
            blocks = self._parsed(source, found, formats.strip_markup).splitlines(keepends=True)
        parts = ((name, self._without_notices(t)) for name, t in in_parts(source.name, blocks))
        if not is_whole:
            numbers, is_by_line = itertools.count(1), self.options.document_per == "line"
            for _, text in parts:
                lines = text.removesuffix("\n").split("\n")
                pieces = zip(lines if is_by_line else PARAGRAPH_BREAK.split(text), numbers)  # noqa: B905
                yield from ((f"{source.name}:{n}", piece) for piece, n in pieces if piece.strip())
        elif self.chooser.in_reading_order:
            for name, text in parts:
                self.tally["continued_documents"] += name != source.name
                yield name, text
        else:
            yield source.name, "".join(text for _, text in parts)

    def _without_notices(self, whole: str) -> str:
        text = strip_gutenberg(whole)
        self.tally["gutenberg_notices"] += len(text) != len(whole)
        return text

    def _records(self, source: Source, found: str) -> Iterator[Record]:
        if source.frame is not None:
            return records.frame_records(source.frame)
        return records.read_records(source.location, found, self.options)

    def _roles(self, source: Source, table: Table, number: int) -> ColumnRoles:
        """Choose and record a table's roles. Its id column is None if that holds the text."""
        if self._is_settings(source, table):
            raise NotTextError(f"{source.location} holds no documents.", "no column of text")
        key, title, texts = self.tables[number] = self.chooser.choose(source, table, self.options)
        is_named = self.options.text_column or self.chooser.preferred.text_column
        prose = [name for name, words in table.mean_words.items() if words >= PROSE_WORDS]
        unread = [name for name in prose if name not in (key, title, *texts)]
        if unread and not is_named and not self.chooser.known:
            self.tally.update(f"unread:{name}" for name in unread)
            logger.info(
                f"{display_name(source.location)}: reading {listed(filter(None, [title, *texts]))}"
                f" and not {listed(unread)}. To read several columns, name each with "
                f"{option('text_column')}."
            )
        return ColumnRoles(None if key in (title, *texts) else key, title, texts)

    def _is_settings(self, source: Source, table: Table) -> bool:
        """Return whether a table is a JSON file of settings that lies among documents."""
        if not (source.found_in_folder and source.location.lower().endswith(".json")):
            return False
        named = self.options.text_columns or self.chooser.preferred.text_columns
        if named and all(usual_column(table.mean_words, [n, n.rpartition(".")[2]]) for n in named):
            return False
        is_empty = not any(values for _, values in table.head)
        return is_empty or not holds_documents(table.mean_words, len(table.head) == 1)

    def _rows(self, source: Source, rows: Iterator[Record], number: int) -> Iterator[Entry]:
        if not (table := Table.sampled(rows, self.options)).head:
            return
        key, title, texts = self._roles(source, table, number)
        labels, are_ids = row_labels(source.frame if key is None else None)
        # A title under another name, such as `subject`, stays a column too unless it was named.
        named = [*self.options.text_columns, *self.chooser.preferred.text_columns, "title"]
        is_title_kept = title is not None and not usual_column([title], named)
        nulls = set()
        for line, values in table.records:
            named_by: Any = "id"
            name = values.pop(key, "").strip() if key else ""
            if not name or name in nulls:
                name = f"{source.name}:{line}" if labels is None else str(labels[line])
                named_by = "id" if are_ids else "position"
            elif name.lower() in _NULL_IDS:  # It may be a real id once, but it never joins rows.
                nulls.add(name)
            heading = title and (values.get(title) if is_title_kept else values.pop(title, None))
            parts = [values.pop(column, None) for column in texts]
            yield Entry(name, named_by, heading and heading.strip(), parts, values, number)

    def _ungrouped(self, source: Source, number: int) -> Iterator[tuple[str | None, str]]:
        if (found := self._format(source)) in MAIL_FORMATS:
            messages = self._messages(source, found, "id", number)
            yield from ((message.id, message.text) for message in messages)
        elif found in _READ_BY_LINE:
            lines = read_lines(source.location, self.options.encoding)
            yield from ((None, _composed(line)) for line in lines)
        elif found in TEXT_FORMATS:
            blocks = self._parsed(source, found, formats.strip_markup).split("\n")
            yield from ((None, _composed(block)) for block in blocks if block)
        elif (table := Table.sampled(self._records(source, found), self.options)).head:
            key, title, texts = self._roles(source, table, number)
            for _, values in table.records:
                cells = (values.get(column) for column in texts or [title or ""])
                yield values.get(key or "", "").strip() or None, "\n\n".join(filter(None, cells))


def in_parts(name: str, pieces: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Join pieces into a document, which continues as "id#2" and so on past the size limit."""
    part_id, numbers = name, itertools.count(2)
    held: list[str] = []
    size = 0
    for piece in pieces:
        if held and size + len(piece) > MAX_DOCUMENT_CHARACTERS:
            yield part_id, "".join(held)
            part_id, held, size = f"{name}#{next(numbers)}", [], 0
        held.append(piece)
        size += len(piece)
    yield part_id, "".join(held)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
