"""Reads a command's inputs as the index read its earlier ones, with one entry for each id."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from skipthought_tf import storage
from skipthought_tf.data.corpus import CORPUS_KIND, Corpus
from skipthought_tf.data.report import describe_skipped
from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.search import identity, values
from skipthought_tf.search.file_states import FileStates
from skipthought_tf.search.passages import split_sentences
from skipthought_tf.search.scope import Scope
from skipthought_tf.search.settings import SENTENCE_INDEX
from skipthought_tf.text.readers.entries import Entry, Grouped, grouped, messages_of
from skipthought_tf.text.readers.inputs import Inputs, describe_inputs, is_path, resolve_inputs
from skipthought_tf.text.readers.options import ReadingOptions
from skipthought_tf.text.readers.reader import Reader
from skipthought_tf.text.readers.roles import RoleChooser
from skipthought_tf.text.readers.sources import (
    IN_MEMORY,
    PathNamer,
    Source,
    common_root,
    find_sources,
    relative,
)

logger = logging.getLogger(__name__)

# These are remembered as preferences, since a later table may lack the columns that they name.
_COLUMN_OPTIONS = ("text_column", "id_column")
# These describe a file, so they hold only for another file with the same extension.
_FILE_OPTIONS = ("encoding", "format", "header")
_SAMPLED_FILES = 20


class Intake:
    """The inputs of one command, read with its options and, for the rest, with the index's.

    Attributes:
        asked: The options that the command gave.
        name: What messages call the inputs.
        is_elsewhere: Whether a sync's folder has taken the place of another as the root.
        reader: After `read`, the account of what was read and skipped.
        input_names: After `read`, each input's name from the index's root.
        last_ids: After `read`, the id of each source's last entry, by the source's number.
        states: After `read`, the record of the files for the next sync.
    """

    states: FileStates

    def __init__(self, inputs: Inputs, options: ReadingOptions) -> None:
        if isinstance(inputs, Iterator):
            inputs = list(inputs)
        items = inputs if isinstance(inputs, list | tuple) else []
        self._are_records = bool(items) and all(isinstance(each, Mapping) for each in items)
        self._inputs: Any = list(items) if self._are_records else resolve_inputs(inputs)
        locations = self._inputs if isinstance(self._inputs, list) and not self._are_records else []
        self._paths = [Path(each) for each in locations if is_path(each)]
        self._corpora = [
            Corpus.open(p) for p in self._paths if storage.stored_kind(p) == CORPUS_KIND
        ]
        self._raw = [
            each for each in locations if Path(each) not in [c.path for c in self._corpora]
        ]
        self._suffix = Path(locations[0]).suffix.lower() if locations else ""
        self._has_files = False
        self.asked = options
        self.name = describe_inputs(locations) if locations else IN_MEMORY
        self.is_elsewhere = False
        self.reader = Reader()
        self.input_names: list[str] = []
        self.last_ids: dict[int, str] = {}

    @contextmanager
    def read(
        self,
        scope: Scope,
        *,
        is_whole: bool,
        is_new: bool = False,
        limit: int | None = None,
        digests: Mapping[str, int] | None = None,
    ) -> Iterator[Grouped]:
        """Read everything, and note in the source's settings how it was read.

        Args:
            scope: The source that the entries will change.
            is_whole: Whether the inputs are all that the source will hold.
            is_new: Whether the source is read for the first time.
            limit: The most documents, or sentences, to read.
            digests: The stored documents' digests. If they are given, a file that has not changed
                gives no entry, and is listed in the reader's `unchanged`.
        """
        settings, source = scope.index.settings, scope.settings
        reader = self.reader = self._reader_for(scope, is_whole)
        self.input_names = list(map(PathNamer(reader.root or Path()), map(str, self._paths)))
        self.states = FileStates(scope, reader.options, digests or {})
        reader.is_unchanged = self.states.is_unchanged
        may_join, entries = is_new or source.has_threads, self._entries(scope)
        if limit and settings.kind == SENTENCE_INDEX:
            entries = _first_sentences(entries, limit, reader.options.layout, settings.language)
        elif limit:
            entries = _first_documents(entries, limit)

        def join(rows: list[Entry]) -> Entry:
            if (messages := messages_of(rows))[1:]:
                _check_thread(messages, may_join, settings.kind)
                source.has_threads = True
            return reader.join(rows, _is_date)

        with grouped(entries, join) as found:
            # A sync that has read nothing and misses nothing cannot be misled by a moving file.
            is_idle = digests and len(reader.unchanged) == len(digests) and not self.last_ids
            if is_whole and not is_idle:
                self._check_unchanged()
            reader.name_skipped()
            counts = {key: n for key, n in reader.tally.items() if not key.startswith("skipped:")}
            if skipped := describe_skipped(counts):
                logger.warning("Left out: %s.", ", ".join(skipped))
            self._remember(scope, is_whole)
            yield found

    def _reader_for(self, scope: Scope, is_whole: bool) -> Reader:
        settings = scope.index.settings
        if self.asked.language not in (None, ReadingOptions(language=settings.language).language):
            raise SkipThoughtError(
                f"The index's keywords are in the language {settings.language!r}. "
                f"To change it to {self.asked.language!r}, build the index again."
            )
        remembered = ReadingOptions.from_stored(scope.settings.reading)
        if settings.is_masked:
            remembered = remembered.over(ReadingOptions(mask=True))
        if scope.settings.suffix != self._suffix:
            remembered = remembered.without(*_FILE_OPTIONS)
        options = self.asked.over(remembered.without(*_COLUMN_OPTIONS))
        if is_whole and any(each.is_masked for each in self._corpora):
            options = options.over(ReadingOptions(mask=True))
        layouts, ordinary = scope.settings.layouts, scope.column_names()
        return Reader(
            options,
            RoleChooser(remembered.only(*_COLUMN_OPTIONS), layouts, ordinary, is_whole),
            self._root(scope, options, is_whole),
            keeps_lines=settings.kind != SENTENCE_INDEX,
        )

    def _remember(self, scope: Scope, is_whole: bool) -> None:
        settings, reader = scope.settings, self.reader
        if reader.root and (self._has_files or reader.skipped or reader.unchanged):
            settings.root = relative(reader.root, scope.index.folder)
        elif is_whole:
            settings.root, self.is_elsewhere = None, False
        roles = list({str(each): each for each in reader.tables.values()}.values())
        if is_whole:
            settings.reading = reader.options.over(reader.chooser.preferred).given()
            if reader.options.mask:
                scope.index.settings.reading["mask"] = True
            if reader.skipped:  # A table that is unreadable today must keep its roles.
                roles += [each for each in settings.layouts if each not in roles]
            settings.suffix, settings.layouts = self._suffix, roles or settings.layouts
        elif not any(each.texts for each in settings.layouts):
            settings.layouts = [each for each in roles if each.texts] or settings.layouts

    def _entries(self, scope: Scope) -> Iterator[Entry]:
        entries: Iterable[Entry] = ()
        if self._are_records:
            entries = self.reader.read_mappings(self._inputs)
        elif self._raw or not self._corpora:
            entries = self.reader.read(self._raw or self._inputs)
        entries = itertools.chain(entries, *map(self._corpus_entries, self._corpora))
        for entry in map(scope.labelled, entries):
            self._has_files |= entry.named_by != "id" or entry.source in self.reader.mailboxes
            self.last_ids[entry.source] = entry.id
            self.states.note(self.reader.sources[entry.source], entry)
            yield entry

    def _corpus_entries(self, corpus: Corpus) -> Iterator[Entry]:
        name = self.input_names[self._paths.index(corpus.path)]

        def entries(source: int) -> Iterator[Entry]:
            for split in (corpus.split("train"), corpus.split("validation")):
                for number, bounds in enumerate(itertools.pairwise(split.document_offsets)):
                    texts = [split.text(row) for row in range(*bounds)]
                    body = "\n\n".join(texts)
                    yield Entry(split.document_id(number), "id", "", [body], {}, source, texts)

        return self.reader.read_source(Source(str(corpus.path), name, name), entries)

    def _check_unchanged(self) -> None:
        """Refuse inputs whose files are no longer those that were listed before the reading."""
        reader = self.reader
        now = (
            find_sources(self._raw, None, reader.root, reader.options.exclude) if self._raw else ()
        )
        before, after = (
            {
                (each.location, each.state.size, each.state.modified)
                for each in sources
                if each.state
            }
            for sources in (reader.listed, now)
        )
        if changed := sorted(before ^ after):
            raise SkipThoughtError(
                f"{changed[0][0]} changed while the input was being read, so the index was left "
                "as it was. Try again once nothing is writing to it."
            )

    def _root(self, scope: Scope, options: ReadingOptions, is_whole: bool) -> Path | None:
        """Return the folder from which files are named: the index's own, unless it has moved."""
        if not self._paths:
            return None
        if (root := scope.root) is None:
            return common_root(self._paths)
        names = list(map(PathNamer(root), map(str, self._paths)))
        is_root_below = root != scope.index.folder and any(set(n) <= set("./") for n in names)
        if is_root_below or not all(name.startswith("../") or name == ".." for name in names):
            return root
        ids = scope.per_document("passage")
        if any(each.startswith(tuple(names)) for each in ids):
            return root

        def has_text(file: Path, text: str) -> bool:
            with suppress(SkipThoughtError, OSError):
                readers = (Reader(options, keeps_lines=each) for each in (True, False))
                entries = (entry for reader in readers for entry in reader.read([file]))
                return any(entry.text.split() == text.split() for entry in entries)
            return False

        some = scope.documents(list(ids)[:: len(ids) // _SAMPLED_FILES + 1])
        moved = identity.moved_root(self._paths, root, {d.id: d.text for d in some}, has_text)
        if moved == root and is_whole:
            self.is_elsewhere = True
            return common_root(self._paths)
        return moved


def _check_thread(messages: list[Entry], may_join: bool, kind: str) -> None:
    """Refuse rows with one id and different texts, unless they can be the messages of a thread."""
    name = messages[0].id
    if len({row.source for row in messages}) > 1 and kind != SENTENCE_INDEX:
        raise SkipThoughtError(
            f"Two inputs hold a document with the id {name!r}. To let the later one replace the "
            f"earlier, add it in a step of its own. To keep both, give each a {option('source')}."
        )
    if not may_join:
        raise SkipThoughtError(
            f"{len(messages)} rows have the id {name!r} and different texts, and this index has "
            "one row for each document. Keep the row that counts or, if they are the messages of "
            "a thread, build the index again."
        )


def _is_date(text: str) -> bool:
    # Digits alone are more often a telephone number.
    return len(text) < 64 and not values.numbers(text) and bool(values.dates(text))


def _first_documents(entries: Iterable[Entry], limit: int) -> Iterator[Entry]:
    """Yield the first documents' rows. The last file is read to its end, as it may have more."""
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
    entries: Iterable[Entry], limit: int, layout: str | None, language: str
) -> Iterator[Entry]:
    for entry in entries:
        sentences = entry.sentences or split_sentences(entry.text, layout, language)
        if len(sentences) > limit:
            sentences = sentences[:limit]
            entry = entry._replace(title="", parts=["\n\n".join(sentences)])
        yield entry._replace(sentences=sentences)
        if not (limit := limit - len(sentences)):
            return
