"""Input on its way into an index: read as the index was, with one entry for each id."""

import itertools
import logging
import pickle
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from skipthought_tf import storage
from skipthought_tf.data.corpus import CORPUS_KIND, Corpus
from skipthought_tf.data.report import describe_skipped
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.search import identity, values
from skipthought_tf.search.document import updated
from skipthought_tf.search.folder import Snapshot
from skipthought_tf.search.passages import split_sentences
from skipthought_tf.search.settings import SENTENCE_INDEX
from skipthought_tf.text.readers.cleaning import mask_private
from skipthought_tf.text.readers.entries import Entry, EntryReader
from skipthought_tf.text.readers.inputs import Inputs, describe_inputs, is_path, resolve_inputs
from skipthought_tf.text.readers.options import ReadingOptions
from skipthought_tf.text.readers.records import Several

logger = logging.getLogger(__name__)

_COLUMN_OPTIONS = ("text_column", "id_column")
# These describe a file, and so hold only for another of its kind.
_FILE_OPTIONS = ("encoding", "format", "header")
_ENTRIES_PER_BATCH = 1024
_SAMPLED_FILES = 20


class Intake:
    """The inputs of one command, read with its options and, for the rest, with the index's.

    Attributes:
        is_elsewhere: Whether a sync's folder has taken the place of another as the root.
    """

    def __init__(self, inputs: Inputs, options: ReadingOptions) -> None:
        if isinstance(inputs, Iterator):
            inputs = list(inputs)
        items = inputs if isinstance(inputs, list | tuple) else []
        is_records = bool(items) and all(isinstance(each, Mapping) for each in items)
        self._inputs: Any = list(items) if is_records else resolve_inputs(inputs)
        locations = self._inputs if isinstance(self._inputs, list) and not is_records else []
        self._locations: list[str] = locations
        self._paths = [Path(each) for each in locations if is_path(each)]
        self.asked = options
        self.name = describe_inputs(locations) if locations else "the data"
        self.suffix = Path(locations[0]).suffix.lower() if locations else ""
        self.is_elsewhere = False

    @contextmanager
    def read(
        self, index: Snapshot, *, is_whole: bool, is_new: bool = False, limit: int | None = None
    ) -> Iterator["Entries"]:
        """Read everything, and note in the index's settings how it was read.

        Args:
            is_whole: Whether the inputs are all that the index will hold.
            is_new: Whether the index is being built.
        """
        settings = index.settings
        if self.asked.language not in (None, settings.language):
            raise SkipThoughtError(
                f"The index's keywords are in the language {settings.language!r}. "
                f"To change it to {self.asked.language!r}, use --build."
            )
        remembered = {
            key: value
            for key, value in settings.reading.items()
            if key not in _FILE_OPTIONS or settings.suffix == self.suffix
        }
        preferred = {key: remembered.pop(key) for key in _COLUMN_OPTIONS if key in remembered}
        options = self.asked.over(ReadingOptions(**remembered))
        ordinary = {column.name for column in settings.columns}
        reader = EntryReader(
            options, ReadingOptions(**preferred), settings.layouts, ordinary, is_whole
        )
        reader.reads_pages = settings.kind != SENTENCE_INDEX
        if root := self._root(index, options, is_whole):
            reader.name_of = identity.file_namer(root)
        entries = self._entries(reader)
        if options.mask:
            entries = map(_masked, entries)
        if limit and settings.kind == SENTENCE_INDEX:
            entries = _first_sentences(entries, limit, options.layout, settings.language)
        elif limit:
            entries = _first_documents(entries, limit)
        with tempfile.TemporaryFile() as file, closing(sqlite3.connect("")) as database:
            found = Entries(entries, file, database, is_new or settings.has_threads, settings.kind)
            if skipped := describe_skipped(reader.tally):
                logger.warning("Left out: %s.", ", ".join(skipped))
            if root and found.has_files:
                settings.root = identity.relative(root, index.folder)
            elif is_whole:
                settings.root, self.is_elsewhere = None, False
            if is_whole:
                settings.reading = preferred | options.given()
                settings.suffix, settings.layouts = self.suffix, reader.layouts or settings.layouts
            elif not any(layout.texts for layout in settings.layouts):
                settings.layouts = [
                    each for each in reader.layouts if each.texts
                ] or settings.layouts
            yield found
            settings.has_threads |= found.has_threads

    def _entries(self, reader: EntryReader) -> Iterator[Entry]:
        corpora = [each for each in self._paths if storage.stored_kind(each) == CORPUS_KIND]
        raw = [each for each in self._locations if Path(each) not in corpora]
        if raw or not corpora:
            yield from reader.read(raw or self._inputs)
        for corpus in map(Corpus.open, corpora):
            for split in (corpus.split("train"), corpus.split("validation")):
                for number, bounds in enumerate(itertools.pairwise(split.document_offsets)):
                    texts = [split.text(row) for row in range(*bounds)]
                    name = split.document_id(number)
                    yield Entry(name, "id", "", ["\n\n".join(texts)], {}, -1, texts)

    def _root(self, index: Snapshot, options: ReadingOptions, is_whole: bool) -> Path | None:
        if not self._paths:
            return None
        if (root := index.root) is None:
            return identity.first_root(self._paths)
        names = [str(identity.path_id(str(path), root)) for path in self._paths]
        is_root_below = root != index.folder and any(set(n) <= set("./") for n in names)
        if is_root_below or not all(name.startswith("../") or name == ".." for name in names):
            return root
        ids = index.table.per_document("passage")
        if any(each.startswith(tuple(names)) for each in ids):
            return root

        def has_text(file: Path, text: str) -> bool:
            with suppress(SkipThoughtError, OSError):
                readers = (EntryReader(options, reads_pages=each) for each in (True, False))
                entries = (entry for reader in readers for entry in reader.read([str(file)]))
                return any(updated(None, each).text.split() == text.split() for each in entries)
            return False

        some = index.table.documents(list(ids)[:: len(ids) // _SAMPLED_FILES + 1])
        moved = identity.moved_root(self._paths, root, {d.id: d.text for d in some}, has_text)
        if moved == root and is_whole:
            self.is_elsewhere = True
            return identity.first_root(self._paths)
        return moved


class Entries:
    """One entry for each id, in the order of their first rows. It can be read more than once.

    An export in order of time interleaves its tickets, so all rows are read before any is used.
    They wait in temporary files that have no name, and so outlive no process.
    """

    def __init__(
        self,
        rows: Iterable[Entry],
        file: IO[bytes],
        database: sqlite3.Connection,
        may_join: bool,
        kind: str,
    ) -> None:
        self._file, self._database, self._batches = file, database, 0
        self._may_join, self._are_sentences = may_join, kind == SENTENCE_INDEX
        self._repeated: set[str] = set()
        self.has_threads = self.has_files = False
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
                    self.has_files |= row.named_by != "id"
            self._repeated.update(name for name, _ in later)
            self._batches += 1
            with _in_temporary_folder():
                pickle.dump(firsts, file)
                database.executemany("INSERT INTO later VALUES (?, ?)", later)
        with _in_temporary_folder():
            file.flush()
            database.execute("CREATE INDEX later_by_id ON later (id)")

    def __iter__(self) -> Iterator[Entry]:
        self._file.seek(0)
        for _ in range(self._batches):
            for entry in map(Entry._make, pickle.load(self._file)):
                yield self._with_later_rows(entry) if entry.id in self._repeated else entry

    def _with_later_rows(self, first: Entry) -> Entry:
        """A row with new text is a thread's next message. Of each column, the last value holds."""
        query = "SELECT entry FROM later WHERE id = ? ORDER BY rowid"
        rows = [first, *(pickle.loads(row) for (row,) in self._database.execute(query, [first.id]))]
        messages = list({tuple(row.parts): row for row in rows if any(row.parts)}.values())
        titles = [row.title for row in rows if row.title]
        columns = {name: value for row in rows for name, value in row.columns.items()}
        if len(messages) < 2:
            last = (messages or rows)[-1]
            return last._replace(title=titles[-1] if titles else last.title, columns=columns)
        if len({row.source for row in messages}) > 1 and not self._are_sentences:
            raise SkipThoughtError(
                f"Two inputs hold a document with the id {first.id!r}. To let the later one "
                "replace the earlier, add it in a step of its own."
            )
        if not self._may_join:
            raise SkipThoughtError(
                f"{len(messages)} rows have the id {first.id!r} and different texts, and this "
                "index has one row for each document. Keep the row that counts or, if they are "
                "the messages of a thread, use --build."
            )
        self.has_threads = True
        # A message often leaves blank what the thread's first row has said, and has its own date.
        filled = {name: value for row in rows for name, value in row.columns.items() if value}
        dated = {name: value for name, value in first.columns.items() if _is_date(value)}
        text = "\n\n".join(part for row in messages for part in row.parts if part)
        given = [each for row in messages for each in row.sentences or ()]
        return first._replace(
            title=titles[0] if titles else first.title,
            parts=[text],
            columns=columns | filled | dated,
            sentences=given if all(row.sentences for row in messages) else None,
        )


def _is_date(text: str) -> bool:
    # Digits alone are more often a telephone number.
    return len(text) < 64 and not values.numbers(text) and bool(values.dates(text))


def _masked(entry: Entry) -> Entry:
    def masked(text: str) -> str:
        if isinstance(text, Several):
            return Several.of(map(masked, text.items))
        hidden = mask_private(text)
        return text if hidden == text or _is_date(text.strip()) else hidden

    return entry._replace(columns={name: masked(text) for name, text in entry.columns.items()})


def _first_documents(entries: Iterable[Entry], limit: int) -> Iterator[Entry]:
    """The last file is read to its end, since it may have more rows of these documents."""
    ids: set[str] = set()
    source = None
    for entry in entries:
        if len(ids) < limit and entry.has_text:
            ids.add(entry.id)
            source = entry.source
        elif len(ids) == limit and entry.source != source:
            return
        if entry.id in ids:
            yield entry


def _first_sentences(
    entries: Iterable[Entry], limit: int, layout: Any, language: str
) -> Iterator[Entry]:
    for entry in entries:
        sentences = entry.sentences or split_sentences(updated(None, entry).text, layout, language)
        if len(sentences) > limit:
            sentences = sentences[:limit]
            entry = entry._replace(title="", parts=["\n\n".join(sentences)])
        yield entry._replace(sentences=sentences)
        if not (limit := limit - len(sentences)):
            return


@contextmanager
def _in_temporary_folder() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        raise SkipThoughtError(
            f"The input could not be sorted in the temporary folder: {error}. "
            "Set TMPDIR to a folder with more room."
        ) from error
