"""Input as an index takes it: what each file or row says of a document, and what it omits."""

import dataclasses
import logging
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import pandas as pd

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.readers import columns, documents
from skipthought_tf.text.readers.columns import usual_column
from skipthought_tf.text.readers.files import read_text
from skipthought_tf.text.readers.formats import TEXT_FORMATS, Outline, read_page
from skipthought_tf.text.readers.inputs import display_name, is_path
from skipthought_tf.text.readers.options import DEFAULT_OPTIONS, ReadingOptions
from skipthought_tf.text.readers.records import Record, mapping_records
from skipthought_tf.text.readers.sources import Source, find_sources

logger = logging.getLogger(__name__)

# Where every row has a value of its own, the first of these names it.
_UNIQUE_IDS = (
    *("document_id", "doc_id", "ticket_id", "ticket_number", "ticket", "id"),
    *("issue_key", "issue_id", "bug_id", *columns.ID_COLUMNS),
)
_PLAIN_TEXT = ("body", "description", "content")
_ISSUE_KEY = re.compile(r"[A-Z][A-Z0-9]+-\d+")


class Entry(NamedTuple):
    """One file or row. None, or a column's absence, means that it does not mention that part.

    Attributes:
        named_by: What its id is: a value of its own, its file's path, or only its position.
        parts: Its text below the title, with one part for each text column.
        source: The number of its file among the inputs.
        sentences: Its sentences, if they are known already.
        outline: Where a page's lines stand in its file.
    """

    id: str
    named_by: Literal["id", "path", "position"]
    title: str | None
    parts: Sequence[str | None]
    columns: dict[str, str]
    source: int = 0
    sentences: Sequence[str] | None = None
    outline: Outline = ()

    @property
    def has_text(self) -> bool:
        """Whether it could make a document."""
        return bool(self.title) or any(part and not part.isspace() for part in self.parts)


class Layout(NamedTuple):
    """The columns that hold a table's id, its title and the rest of its text, where known."""

    id: str | None
    title: str | None
    texts: Sequence[str]


@dataclass
class EntryReader:
    """Reads inputs in the layouts that an index already has, and guesses only what is new to it.

    Attributes:
        options: What the user asked for.
        preferred: Its text columns and id column are used for a table that has them.
        known: The index's layouts.
        ordinary: The index's other columns, which are never taken for an id or for text.
        is_whole: Whether a table must hold all of the text, as a full export does.
        reads_pages: Whether HTML and Markdown give a title and an outline, and keep their lines.
        name_of: A file's id, given its path.
        layouts: Those of the tables that were read.
        tally: What was passed over.
    """

    options: ReadingOptions
    preferred: ReadingOptions = DEFAULT_OPTIONS
    known: Sequence[Layout] = ()
    ordinary: Collection[str] = ()
    is_whole: bool = True
    reads_pages: bool = False
    name_of: Callable[[str], str] = str
    layouts: list[Layout] = field(default_factory=list)
    tally: Counter[str] = field(default_factory=Counter)

    def read(self, inputs: list[str] | list[Mapping[str, Any]] | pd.DataFrame) -> Iterator[Entry]:
        """The entries of locations, of records or of a frame. Their columns are not masked."""
        if isinstance(inputs, list) and inputs and isinstance(inputs[0], Mapping):
            labels = pd.DataFrame(index=range(len(inputs)))
            yield from self._rows(Source("the data", "", frame=labels), mapping_records(inputs), 0)
            return
        for number, source in enumerate(find_sources(inputs, self.tally)):
            if source.frame is None and is_path(source.location):
                source = dataclasses.replace(source, name=self.name_of(source.location))
            with documents.skipping(source, self.tally, is_logged=False):
                found = documents.format_of(source, self.options)
                is_page = found in ("html", "markdown") and self.options.document_per in (
                    None,
                    "file",
                )
                if is_page and self.reads_pages:
                    yield from self._page(source, found, number)
                elif found in TEXT_FORMATS:
                    yield from self._texts(source, number)
                else:
                    yield from self._rows(
                        source, documents.records_of(source, self.options), number
                    )

    def _page(self, source: Source, file_format: str, number: int) -> Iterator[Entry]:
        page = read_page(read_text(source.location, self.options.encoding), file_format)
        text, title = (documents.cleaned(each, self.options) for each in (page.text, page.title))
        outline = [(a, b, documents.cleaned(name, self.options)) for a, b, name in page.outline]
        if text:
            named_by: Any = "path" if is_path(source.location) else "position"
            yield Entry(source.name, named_by, title, [text], {}, number, None, outline)
        else:
            self.tally["empty_documents"] += 1

    def _texts(self, source: Source, number: int) -> Iterator[Entry]:
        found = documents.text_documents(source, self.options, self.tally)
        texts: Iterable[tuple[str, str]] = ((each.id, each.text) for each in found)
        if is_whole := self.options.document_per in (None, "file"):
            texts = [(source.name, "".join(text for _, text in texts))]
        for name, text in texts:
            if text.strip():
                named_by: Any = "path" if is_whole and is_path(source.location) else "position"
                yield Entry(name, named_by, "", [documents.cleaned(text, self.options)], {}, number)
            else:
                self.tally["empty_documents"] += 1

    def _rows(self, source: Source, records: Iterator[Record], number: int) -> Iterator[Entry]:
        head, words, records = documents.sampled(records, self.options)
        if not head:
            return
        key, title, texts = layout = self._layout(source, head, words)
        if layout not in self.layouts:
            self.layouts.append(layout)
        key = None if key in (title, *texts) else key
        labels, are_ids = _labels(source.frame if key is None else None)
        # A title under another name stays a column too, unless it was named as text.
        named = [*self.options.text_columns, *self.preferred.text_columns, "title"]
        is_title_kept = title is not None and not usual_column([title], named)
        mask, nulls = self.options.mask, set()
        for line, values in records:
            named_by: Any = "id"
            name = values.pop(key, "").strip() if key else ""
            if not name or name in nulls:
                name = f"{source.name}:{line}" if labels is None else str(labels[line])
                named_by = "id" if are_ids else "position"
            elif name.lower() in documents.NULL_IDS:  # It may be a real id once.
                nulls.add(name)
            heading = title and (values.get(title) if is_title_kept else values.pop(title, None))
            parts = [values.pop(column, None) for column in texts]
            if mask:
                heading, *parts = (
                    p and documents.cleaned(p, self.options) for p in [heading, *parts]
                )
            yield Entry(name, named_by, heading and heading.strip(), parts, values, number)

    def _layout(self, source: Source, head: list[Record], words: dict[str, float]) -> Layout:
        where = display_name(source.location)
        known = max(self.known, key=lambda each: _fit(each, words), default=None)
        if known and source.found_in_folder and _is_another_table(known, words, self.is_whole):
            known = None
        key = self._id_column(source, head, words, known)
        named = [columns.named_column(words, c, where, "--text-column") for c in self._named(words)]
        if known and self._is_within(named, known):
            return self._known_layout(key, known, words, where)
        unkeyed = {c: n for c, n in words.items() if c != key} or words
        texts = named or columns.find_text_columns(unkeyed, (), where)
        title = usual_column(words, [*columns.TITLE_COLUMNS, *texts[: len(texts) > 1]])
        unread = [c for c in words if words[c] >= columns.PROSE_WORDS and c not in (title, *texts)]
        if unread and not named:
            logger.info(
                "%s: searching %r, not %s. Repeat --text-column to join.", where, *texts, unread
            )
        return Layout(key, title, [column for column in texts if column != title])

    def _named(self, present: Collection[str]) -> Sequence[str]:
        preferred = self.preferred.text_columns
        fits = all(usual_column(present, [c, c.rpartition(".")[2]]) for c in preferred)
        return self.options.text_columns or (preferred if fits else ())

    def _is_within(self, named: list[str], known: Layout) -> bool:
        """Whether the text columns that the user named leave the index's layout standing."""
        if not self.options.text_columns:
            return True
        own = [column for column in (known.title, *known.texts) if column]
        return not self.is_whole and all(usual_column(own, [column]) for column in named)

    def _known_layout(
        self, key: str | None, known: Layout, words: dict[str, float], where: str
    ) -> Layout:
        title = usual_column(words, [known.title] if known.title else columns.TITLE_COLUMNS)
        texts = [usual_column(words, [column]) or column for column in known.texts]
        new = {c: n for c, n in words.items() if c not in (key, title, *texts, *self.ordinary)}
        prose = {
            column: count
            for column, count in new.items()
            if count >= columns.PROSE_WORDS or usual_column([column], columns.TEXT_COLUMNS)
        }
        if not any(column in words for column in texts):
            # Where the index's text column is unknown, a full row or a plain name shows it.
            is_full = self.is_whole or ({*self.ordinary} <= words.keys() and "comment" not in prose)
            is_plain = is_full or usual_column(prose, _PLAIN_TEXT)
            if "text" in new or (prose and is_plain and not texts and not known.title):
                texts = columns.find_text_columns(prose, (), where)
            elif prose and not self.is_whole:
                logger.warning(
                    f"{where}: {next(iter(prose))!r} is stored as a new column, and is not "
                    "searched. If it holds the text, name it with --text-column."
                )
        title = title or known.title
        if self.is_whole and (absent := [c for c in (title, *texts) if c and c not in words]):
            raise SkipThoughtError(
                f"{where} has no column {absent[0]!r}, so a sync would erase that text. To change "
                "only the columns that it has, use --add. If the text is now in other columns, "
                "name them with --text-column."
            )
        return Layout(key, title, texts)

    def _id_column(
        self, source: Source, head: list[Record], words: dict[str, float], known: Layout | None
    ) -> str | None:
        where, asked = display_name(source.location), self.options.id_column
        if asked is not None:
            return columns.named_column(words, asked, where, "--id-column") if asked else None
        free = [column for column in words if column not in self.ordinary]
        if known and known.id:
            found = usual_column(words, [known.id]) or usual_column(free, ["id"])
            if found or (source.frame is not None and _labels(source.frame)[1]):
                return found
            if source.frame is None or len(words) > 1:
                raise SkipThoughtError(
                    f"{where} has no column {known.id!r}, which holds the index's ids. Name the "
                    f"one that does with --id-column: {', '.join(words)}."
                )
        preferred = self.preferred.id_column
        if preferred == "" or (preferred and usual_column(words, [preferred])):
            return usual_column(words, [preferred]) if preferred else None
        unique = [c for c in free if len({row.get(c) for _, row in head} - {"", None}) == len(head)]
        shared, own = usual_column(free, columns.ID_COLUMNS), usual_column(unique, _UNIQUE_IDS)
        if own and shared and shared not in unique:
            logger.warning(
                f"{where}: each row is a document, known by its {own!r}. To join the rows that "
                f"share a {shared!r}, build the index with --id-column {shared!r}."
            )
        index = source.frame.index.name if source.frame is not None else None
        # Jira translates the names of its columns.
        keys = [c for c in unique if all(_ISSUE_KEY.fullmatch(row[c]) for _, row in head)]
        named = usual_column(words, [str(index)]) if index else None
        return own or shared or named or (keys[0] if keys and source.frame is None else None)


def _fit(layout: Layout, present: Collection[str]) -> tuple[int, int]:
    found = [
        bool(usual_column(present, [c])) for c in (layout.id, layout.title, *layout.texts) if c
    ]
    return sum(found) - len(found), sum(found)


def _is_another_table(layout: Layout, present: Collection[str], is_whole: bool) -> bool:
    """A folder may hold tables of several kinds."""
    lacks_id = layout.id is not None and not usual_column(present, [layout.id])
    return lacks_id or (is_whole and _fit(layout, present)[0] < 0)


def _labels(frame: pd.DataFrame | None) -> tuple[Sequence[Any] | None, bool]:
    """What a frame calls its rows, and whether those are ids. Bare numbers are only positions."""
    if frame is None:
        return None, False
    if pd.api.types.is_numeric_dtype(frame.index) and not frame.index.name:
        return (frame.index if frame.index.is_unique else range(len(frame))), False
    return frame.index, True
