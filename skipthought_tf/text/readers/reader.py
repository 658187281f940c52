"""The one reader, which decides what a document, its title and its id are.

Training, evaluation and the index all read through it, and it is where masking is applied.
A new file format needs an entry in `formats.py`, and either a branch in `Reader._entries` or, for
a table, a function in `records.py`.
"""

import functools
import itertools
import logging
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.text.limits import MAX_DOCUMENT_CHARACTERS
from skipthought_tf.text.masking import mask_private
from skipthought_tf.text.readers import records
from skipthought_tf.text.readers.columns import PROSE_WORDS, usual_column
from skipthought_tf.text.readers.entries import Entry, joined, messages_of
from skipthought_tf.text.readers.files import (
    NotTextError,
    UnreadableError,
    read_blocks,
    read_lines,
    read_text,
)
from skipthought_tf.text.readers.formats import TEXT_FORMATS, detect_format, read_page, strip_markup
from skipthought_tf.text.readers.gutenberg import strip_gutenberg
from skipthought_tf.text.readers.inputs import TFDS_PREFIX, Inputs, display_name
from skipthought_tf.text.readers.options import DEFAULT_OPTIONS, ReadingOptions
from skipthought_tf.text.readers.records import Record, Table
from skipthought_tf.text.readers.roles import ColumnRoles, RoleChooser, row_labels
from skipthought_tf.text.readers.sources import IN_MEMORY, Source, find_sources
from skipthought_tf.text.sentences import PARAGRAPH_BREAK

logger = logging.getLogger(__name__)

_NULL_IDS = {"-", "null", "none", "nil", "nan", "na", "n/a", "#n/a", "<na>", "\\n", "undefined"}
_MOST_NAMED_FILES = 5


@dataclass
class Reader:
    """Turns inputs into entries, and keeps account of what it read and left out.

    Attributes:
        options: How to read.
        chooser: What gives a table's columns their roles.
        root: The folder from which files are named. By default, one that holds the inputs.
        keeps_lines: Whether HTML and Markdown keep their line breaks, and give a title and an
            outline. Otherwise each paragraph is one line, ready to be split into sentences.
        skips_unreadable: Whether a file in a folder that cannot be opened or decoded is skipped.
            Otherwise it stops the reading. A file that is not text is always skipped.
        sources: Every source that was met. An entry refers to one by its place here.
        tables: The roles in each source that was read as a table, by its place in `sources`.
        skipped: The reason why each skipped source was not read, by its place in `sources`.
        tally: How many things of each kind were read or left out.
    """

    options: ReadingOptions = DEFAULT_OPTIONS
    chooser: RoleChooser = field(default_factory=RoleChooser)
    root: Path | None = None
    keeps_lines: bool = True
    skips_unreadable: bool = False
    sources: list[Source] = field(default_factory=list)
    tables: dict[int, ColumnRoles] = field(default_factory=dict)
    skipped: dict[int, str] = field(default_factory=dict)
    tally: Counter[str] = field(default_factory=Counter)

    def read(self, inputs: Inputs) -> Iterator[Entry]:
        """Yield an entry for each file, or for each row, line or paragraph of one."""
        for source in find_sources(inputs, self.tally, self.root):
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
        with self._reading(source) as number:
            yield from map(Entry.masked, entries(number)) if self.options.mask else entries(number)

    def read_rows(self, inputs: Inputs) -> Iterator[tuple[str | None, str]]:
        """Yield (id or None, text) for each line of a text file or record of a table."""
        for source in find_sources(inputs, self.tally, self.root):
            with self._reading(source) as number:
                for row_id, text in self._ungrouped(source, number):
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
            rest = len(names) - _MOST_NAMED_FILES
            more = f" and {rest:,} more" if rest > 0 else ""
            logger.warning(f"Skipped {', '.join(names[:_MOST_NAMED_FILES])}{more} ({reason}).")

    @contextmanager
    def _reading(self, source: Source) -> Iterator[int]:
        """Register a source, and skip it if it cannot be read and the user did not name it."""
        self.sources.append(source)
        number = len(self.sources) - 1
        try:
            yield number
        except UnreadableError as error:
            # Some of a table's rows may have been yielded already, so it cannot be skipped.
            is_skippable = isinstance(error, NotTextError) or self.skips_unreadable
            if not (is_skippable and source.found_in_folder) or number in self.tables:
                raise
            self.skipped[number] = error.reason
            self.tally[f"skipped:{error.reason}"] += 1
        else:
            self.tally["files"] += source.frame is None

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
        if found != "text" and is_whole and self.keeps_lines:
            page = read_page(_composed(read_text(source.location, self.options.encoding)), found)
            text, title = _composed(page.text), _composed(page.title)
            entries: Iterable[Entry] = [
                Entry(
                    source.name,
                    named_by,
                    title,
                    [text],
                    {},
                    number,
                    outline=page.outline,
                    markdown=page.markdown,
                )
            ]
        else:
            texts = self._texts(source, found, is_whole)
            entries = (Entry(name, named_by, "", [_composed(t)], {}, number) for name, t in texts)
        if not self.chooser.in_reading_order:
            entries = list(entries)  # A file that fails halfway then gives no entry at all.
        for entry in entries:
            if entry.has_text:
                yield entry
            else:
                self.tally["empty_documents"] += 1

    def _texts(self, source: Source, found: str, is_whole: bool) -> Iterator[tuple[str, str]]:
        """Yield the id and text of each document in a file that is not a table."""
        blocks: Iterable[str] = read_blocks(source.location, self.options.encoding)
        if found != "text":
            text = strip_markup(read_text(source.location, self.options.encoding), found)
            blocks = text.splitlines(keepends=True)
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
        key, title, texts = self.tables[number] = self.chooser.choose(source, table, self.options)
        is_named = self.options.text_column or self.chooser.preferred.text_column
        prose = [name for name, words in table.mean_words.items() if words >= PROSE_WORDS]
        unread = [name for name in prose if name not in (key, title, *texts)]
        if unread and not is_named and not self.chooser.known:
            self.tally.update(f"unread:{name}" for name in unread)
            logger.info(
                f"{display_name(source.location)}: reading {[*filter(None, [title]), *texts]}, "
                f"not {unread}. To read several columns, name each with {option('text_column')}."
            )
        return ColumnRoles(None if key in (title, *texts) else key, title, texts)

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
        if (found := self._format(source)) in TEXT_FORMATS:
            lines: Iterable[str] = read_lines(source.location, self.options.encoding)
            if found == "html":
                lines = filter(None, strip_markup("\n".join(lines), found).split("\n"))
            yield from ((None, _composed(line)) for line in lines)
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
