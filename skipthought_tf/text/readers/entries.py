"""What one file or row says about a document, and how rows with the same id are put together."""

import itertools
import pickle
import sqlite3
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import IO, Literal, NamedTuple, Self

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.masking import mask_private
from skipthought_tf.text.readers.formats import Outline, under_title
from skipthought_tf.text.readers.records import Several

_ENTRIES_PER_BATCH = 1024


class Entry(NamedTuple):
    """One file or row. None, or a column's absence, means that it does not mention that part.

    Attributes:
        named_by: What its id is: a value of its own, its file's path, or only its position.
        parts: Its text below the title, with one part for each text column.
        columns: Its other values, by lower-case name.
        source: Its place in the reader's `sources`.
        sentences: Its sentences, if they are known already.
        outline: Where a page's lines stand in its file.
        markdown: The Markdown that its text was read from, if any, for showing it.
        is_untitled: Whether its title is only its file's name.
    """

    id: str
    named_by: Literal["id", "path", "position"]
    title: str | None
    parts: Sequence[str | None]
    columns: dict[str, str]
    source: int = 0
    sentences: Sequence[str] | None = None
    outline: Outline = ()
    markdown: str = ""
    is_untitled: bool = False

    @property
    def has_text(self) -> bool:
        """Whether it could make a document."""
        return bool(self.title) or any(part and not part.isspace() for part in self.parts)

    @property
    def text(self) -> str:
        """Its whole text, which the title opens."""
        return whole_text(self.title or "", self.parts)

    def titled(self, file_name: str) -> Self:
        """Return a file's entry with the file's name as its title."""
        entry = self._replace(title=file_name, is_untitled=True)
        if entry.text == self.text:  # The name already opens the text.
            return entry._replace(is_untitled=False)
        return entry._replace(outline=under_title(self.outline))

    def masked(self) -> Self:
        """Return a copy in which everything but the id is masked."""
        return self._replace(
            title=self.title and mask_private(self.title),
            parts=[part and mask_private(part) for part in self.parts],
            columns={name: _masked_value(text) for name, text in self.columns.items()},
            sentences=self.sentences and list(map(mask_private, self.sentences)),
            outline=[(*mark[:2], mask_private(mark[2]), *mark[3:]) for mark in self.outline],
            markdown="",  # Markup can split an address, which masking would then miss.
        )


def whole_text(title: str, parts: Iterable[str | None]) -> str:
    """Join a title and the parts below it as paragraphs, without repeating a title that opens them.

    >>> whole_text("Jam", ["It sticks.", None]), whole_text("Jam", ["Jam"])
    ('Jam\\n\\nIt sticks.', 'Jam')
    """
    body = "\n\n".join(filter(None, parts))
    opens = body == title or body.startswith(f"{title}\n")
    return body if opens or not title else f"{title}\n\n{body}".rstrip()


def messages_of(rows: Sequence[Entry]) -> list[Entry]:
    """Return one row for each distinct text among rows that share an id. Two make a thread."""
    return list({tuple(row.parts): row for row in rows if any(row.parts)}.values())


def joined(
    rows: Sequence[Entry], is_date: Callable[[str], bool], keeps_repeats: bool = False
) -> Entry:
    """Return the one entry that rows with the same id make.

    If they have the same text, the last value of each column holds. Otherwise they are a thread,
    whose texts are joined. It has the first row's dates, and the last filled value of the rest.

    Args:
        rows: The rows, in the order of the input.
        is_date: Whether a value is a date.
        keeps_repeats: Whether a message that repeats an earlier one stays in the thread.
    """
    first, messages = rows[0], messages_of(rows)
    titles = [row.title for row in rows if row.title]
    columns = {name: value for row in rows for name, value in row.columns.items()}
    if len(messages) < 2:
        last = (messages or rows)[-1]
        return last._replace(title=titles[-1] if titles else last.title, columns=columns)
    messages = [row for row in rows if any(row.parts)]
    if not keeps_repeats:
        messages = list({(row.title, *row.parts): row for row in messages}.values())
    paragraphs, title = [], titles[0] if titles else first.title
    seen = {title}
    for row in messages:
        paragraphs += [row.title] * (row.title not in seen) + [*row.parts]
        seen.add(row.title)
    filled = {name: value for row in rows for name, value in row.columns.items() if value}
    dated = {name: value for name, value in first.columns.items() if value and is_date(value)}
    given = [each for row in messages for each in row.sentences or ()]
    return first._replace(
        title=title,
        parts=["\n\n".join(filter(None, paragraphs))],
        columns=columns | filled | dated,
        sentences=given if all(row.sentences for row in messages) else None,
    )


class Grouped:
    """One entry for each id, in the order of their first rows. It can be iterated repeatedly."""

    def __init__(
        self,
        rows: Iterable[Entry],
        join: Callable[[list[Entry]], Entry],
        file: IO[bytes],
        database: sqlite3.Connection,
    ) -> None:
        self._join, self._file, self._database, self._batches = join, file, database, 0
        self._repeated: set[str] = set()
        rows, seen = iter(rows), set()
        with _in_temporary_folder():
            database.execute("CREATE TABLE later (id TEXT, entry BLOB)")
        while batch := list(itertools.islice(rows, _ENTRIES_PER_BATCH)):
            firsts, later = [], []
            for row in batch:
                if row.id in seen:
                    later.append((row.id, pickle.dumps(row)))
                else:
                    seen.add(row.id)
                    firsts.append(tuple(row))
            self._repeated.update(name for name, _ in later)
            self._batches += 1
            with _in_temporary_folder():
                pickle.dump(firsts, file)
                database.executemany("INSERT INTO later VALUES (?, ?)", later)
        with _in_temporary_folder():
            file.flush()
            database.execute("CREATE INDEX later_by_id ON later (id)")

    def __iter__(self) -> Iterator[Entry]:
        query = "SELECT entry FROM later WHERE id = ? ORDER BY rowid"
        self._file.seek(0)
        for _ in range(self._batches):
            for entry in map(Entry._make, pickle.load(self._file)):
                if entry.id in self._repeated:
                    later = self._database.execute(query, [entry.id])
                    entry = self._join([entry, *(pickle.loads(row) for (row,) in later)])
                yield entry


@contextmanager
def grouped(rows: Iterable[Entry], join: Callable[[list[Entry]], Entry]) -> Iterator[Grouped]:
    """Read all rows, and yield them with those that share an id made into one by `join`.

    An export in order of time interleaves its tickets, so no entry is whole before the last row.
    Rows wait in temporary files that have no name, which therefore outlive no process.
    """
    with tempfile.TemporaryFile() as file, closing(sqlite3.connect("")) as database:
        yield Grouped(rows, join, file, database)


def _masked_value(text: str) -> str:
    if isinstance(text, Several):
        return Several.of(map(_masked_value, text.items))
    return mask_private(text)


@contextmanager
def _in_temporary_folder() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        raise SkipThoughtError(
            f"The input could not be sorted in the temporary folder: {error}. "
            "Set TMPDIR to a folder with more room."
        ) from error
