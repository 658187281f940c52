"""A stored document, and how an update's row is laid over one."""

import ast
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import farmhash

from skipthought_tf.errors import SkipThoughtError, action
from skipthought_tf.search.columns import Cell
from skipthought_tf.text.markup import is_html_page
from skipthought_tf.text.readers.entries import Entry, whole_text
from skipthought_tf.text.readers.formats import Outline
from skipthought_tf.text.readers.records import Several

_OPENING = 20  # So many characters are enough to find a cell in a passage.


class StoredDocument(NamedTuple):
    """Everything that an index keeps of a file or a row. Passages and vectors follow from it.

    Attributes:
        parts: The text below the title, with one part for each text column.
        passages: Its passages, if they are given and not to be cut from the text.
        outline: Where the lines of a page's text stand in its file.
        markdown: The Markdown that its text was read from, if any, for showing it.
        is_untitled: Whether its title is only its file's name.
    """

    id: str
    title: str
    parts: Sequence[str]
    columns: dict[str, Cell]
    passages: Sequence[str] | None = None
    outline: Outline = ()
    markdown: str = ""
    is_untitled: bool = False

    @property
    def text(self) -> str:
        """The whole text, which the title opens."""
        return whole_text(self.title, self.parts)

    def html_start(self, passage: str) -> int | None:
        """Return where a cell that is written in HTML starts in a passage, if it holds one."""
        if "<" not in passage:
            return None
        cells = {cell: is_html_page(cell) for cell in (self.title, *self.parts)}
        pages = [cell.lstrip() for cell, is_page in cells.items() if is_page]
        if not pages or any(passage in cell for cell, is_page in cells.items() if not is_page):
            return None
        return max(0, min(passage.find(page[:_OPENING]) for page in pages))

    def masked(self) -> "StoredDocument":
        """Return a copy in which everything but the id is masked."""
        columns = {n: c if isinstance(c, str) else Several.of(c) for n, c in self.columns.items()}
        entry = Entry(self.id, "id", self.title, self.parts, columns, outline=self.outline)
        return updated(None, entry._replace(is_untitled=self.is_untitled).masked())

    @property
    def text_digest(self) -> int:
        """A hash that is equal for documents with the same text, whatever their files' names."""
        text = whole_text("", self.parts) if self.is_untitled else self.text
        return farmhash.Fingerprint64(text.strip().encode(errors="replace"))

    @property
    def digest(self) -> int:
        """A hash that is equal for documents that differ at most in ids and blank columns."""
        return _digest_of(self.title, self.parts, self.columns, self.outline, self.markdown)


def updated(stored: StoredDocument | None, entry: Entry) -> StoredDocument:
    """Return the document after an entry is applied. What the entry does not mention is kept."""
    columns = {name: cell_of(text) for name, text in entry.columns.items()}
    layout = entry.sentences, entry.outline, entry.markdown, entry.is_untitled
    if stored is None:
        parts = [part or "" for part in entry.parts]
        return StoredDocument(entry.id, entry.title or "", parts, columns, *layout)
    # A record or a list of records that is now empty has no fields left.
    emptied = tuple(f"{name}." for name, cell in columns.items() if not cell)
    columns = {n: cell for n, cell in stored.columns.items() if not n.startswith(emptied)} | columns
    if not entry.has_text:  # Blank cells alone never leave a document without text.
        return stored._replace(columns=columns)
    given = [part for part in entry.parts if part is not None]
    if len(given) == len(entry.parts) > 0:
        parts = given
    elif not given:
        parts = list(stored.parts)
    elif len(stored.parts) == len(entry.parts):
        pairs = zip(stored.parts, entry.parts, strict=True)
        parts = [old if new is None else new for old, new in pairs]
    else:
        raise SkipThoughtError(
            f"The text of {entry.id!r} is not stored column by column, so a part of it cannot be "
            f"replaced. Give all of its text columns, or run {action('sync')} on the full export."
        )
    title = stored.title if entry.title is None else entry.title
    return StoredDocument(entry.id, title, parts, columns, *layout)


def digest_as_written(entry: Entry) -> int:
    """Return a cheap hash that nearly always equals the `digest` of the entry's document.

    If it is that of a stored document, the entry has nothing new.
    """
    return _digest_of(entry.title or "", entry.parts, entry.columns, entry.outline, entry.markdown)


def cell_of(text: str) -> Cell:
    """Return a value as it is stored. A list of one item becomes that item, as in exports."""
    if isinstance(text, Several):
        items = [item.strip() for item in text.items]
    elif text.startswith(("['", '["', "[]")) and (written := _written_list(text)) is not None:
        items = written
    else:
        return text if len(stripped := text.strip()) == len(text) else stripped
    return items if len(items) > 1 else "".join(items)


def _written_list(text: str) -> list[str] | None:
    """Parse a list as JSON or pandas writes it into a cell, or return None."""
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        found = ast.literal_eval(text)
        if isinstance(found, list) and all(isinstance(item, str) for item in found):
            return [item.encode(errors="replace").decode() for item in found]
    return None


def _digest_of(
    title: str,
    parts: Sequence[str | None],
    columns: Mapping[str, Cell],
    outline: Outline,
    markdown: str,
) -> int:
    pieces = [title, *map(str, outline), *filter(None, [markdown])]
    for part in parts:
        pieces.append(part or "")
    for name in sorted(columns):
        if cell := columns[name]:
            pieces += ("", name, str(cell))
    return farmhash.Fingerprint64("\0".join(pieces))
