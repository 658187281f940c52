"""An index on disk. Its manifest names one version of a table, and every file of that version.

Replacing the manifest is the only commit. Files that it does not list are then deleted, which
erases removed text after an update, and undoes an update that failed or was killed.
"""

import dataclasses
import json
import logging
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from shutil import rmtree
from typing import Any, TypeVar

from skipthought_tf import storage
from skipthought_tf.errors import SkipThoughtError, action, first_line
from skipthought_tf.search import migrations
from skipthought_tf.search.base_vectors import delete_journal
from skipthought_tf.search.settings import DOCUMENT_INDEX, INDEX_FORMAT, KINDS, TABLES, Settings
from skipthought_tf.search.table.passage_table import PassageTable
from skipthought_tf.text.analyser import Analyser, stemmer_version
from skipthought_tf.text.markup import is_html_page

logger = logging.getLogger(__name__)

_CHECKED_PASSAGES = 500
_STAGING = ".partial-index"
_FSCK = "lost+found"  # An empty volume has this folder.
_Answer = TypeVar("_Answer")


@dataclass
class Snapshot:
    """One whole state of an index. Readers never change theirs, and a writer has its own."""

    folder: Path
    settings: Settings
    table: PassageTable

    @property
    def analyser(self) -> Analyser:
        """The analyser for text that is not written in HTML, in which a tag is made of words."""
        return self.analyser_of(is_html=False)

    @property
    def html_analyser(self) -> Analyser:
        """The analyser for text that is written in HTML, which drops the tags."""
        return self.analyser_of(is_html=True)

    def analyser_for(self, text: str) -> Analyser:
        """Return the analyser that suits a whole text, such as a query."""
        return self.analyser_of(is_html_page(text))

    def analyser_of(self, is_html: bool) -> Analyser:
        """Return one of the two analysers."""
        return self._analysers[is_html]

    def start_table(self, table: PassageTable) -> None:
        """Go on with an empty table, whose keywords will follow the present settings."""
        self.table = table
        self.__dict__.pop("_analysers", None)

    @cached_property
    def _analysers(self) -> tuple[Analyser, Analyser]:
        rules, language = self.settings.analyser, self.settings.language
        html = Analyser.from_json(rules) if rules else migrations.FirstAnalyser(language=language)
        return html.literal(), html

    def has_current_stems(self) -> bool:
        """Return whether the installed stemmer would make the keywords that are stored.

        If the index has not recorded its stemmer, a sample of its passages decides.
        """
        if (recorded := self.settings.stemmer) == stemmer_version():
            return True
        if recorded and self.table.count_passages() > _CHECKED_PASSAGES:
            return False
        texts = self.table.field("text")[:_CHECKED_PASSAGES].to_pylist()
        # Which tags were dropped from a passage is not recorded, so those with any prove nothing.
        sample = {row: text for row, text in enumerate(texts) if "<" not in text}
        terms = self.analyser.terms_of([*sample.values()])
        return list(terms) == list(map(self.table.inverted.terms_in, sample))

    @property
    def roots(self) -> dict[str, Path]:
        """The folder from which each source names its files, by the prefix of its ids."""
        sources = self.settings.by_prefix.items()
        return {key: (self.folder / s.root).resolve() for key, s in sources if s.root is not None}


class IndexFolder:
    """Gives readers the latest state, and one writer at a time the right to make the next."""

    def __init__(self, path: Path) -> None:
        self.shown, self.path = path, path.resolve()
        self._manifest = self.path / storage.MANIFEST
        self._latest: tuple[bytes, Snapshot] | None = None
        self._opening = threading.Lock()
        self._has_warned = False

    def settings(self) -> Settings:
        """Return the settings of the latest state."""
        return self._retried(lambda _: self._described()[1])

    def was_masked(self) -> bool:
        """Return whether the index is masked, even if it is damaged. In doubt, it counts as so."""
        manifest = json.loads(self._stamp())
        if manifest["format_version"] == 1 and manifest["kind"] != DOCUMENT_INDEX:
            return False  # It had no reading options.
        reading = manifest.get("reading")
        return not isinstance(reading, dict) or bool(reading.get("mask"))

    def read(self, question: Callable[[Snapshot], _Answer]) -> _Answer:
        """Answer from one state. If a writer erases it meanwhile, start again on the next."""
        return self._retried(lambda stamp: question(self._snapshot(stamp)))

    @contextmanager
    def updating(self) -> Iterator[Snapshot]:
        """Yield a state to change, which becomes the latest if the block succeeds."""
        with self._writing():
            manifest, settings = self._described()
            if migrations.needs_copying(manifest):
                logger.info("Upgrading %s to the current format", self.shown)
                table = migrations.copied(self.path, manifest, settings, new_table(self.path))
            else:
                table = self._table(manifest, settings)
            draft = Snapshot(self.path, settings, table)
            if draft.has_current_stems():
                settings.stemmer = stemmer_version()
            yield draft
            self._warn_of_stems(draft)
            _commit(self.path, draft)
            delete_journal(self.path)

    def replace(self, kind: str, make: Callable[[Path], Snapshot]) -> None:
        """Store a whole new state, which `make` writes into the folder that it is given."""
        if storage.stored_kind(self.path) in KINDS:
            with self._writing():
                _commit(self.path, make(self.path))
                delete_journal(self.path)
        elif self.path.is_dir():
            self._fill(kind, make)
        else:
            with _explained(self.shown), storage.staged_folder(self.shown, kind) as staging:
                _commit(staging, make(staging))
                _sweep(staging)
            delete_journal(self.path)

    def _fill(self, kind: str, make: Callable[[Path], Snapshot]) -> None:
        """Store the first state in an empty folder, which cannot be replaced if it is a mount."""
        staging, tables = self.path / _STAGING, self.path / TABLES

        def clear() -> None:
            was_moving = (staging / storage.MANIFEST).exists() and not (staging / TABLES).exists()
            for path in (tables, staging) if was_moving else (staging,):
                rmtree(path, ignore_errors=True)

        with _explained(self.shown), self._lock():
            clear()  # After a build that was killed.
            if any(not storage.is_scratch(p) and p.name != _FSCK for p in self.path.iterdir()):
                raise SkipThoughtError(
                    f"{self.shown} exists and is not a skipthought {kind}, so it is left alone. "
                    "Name a new or empty folder."
                )
            staging.mkdir()
            try:
                _commit(staging, make(staging))
                _sweep(staging)
                for name in (TABLES, storage.MANIFEST):
                    (staging / name).rename(self.path / name)
                delete_journal(self.path)
            finally:
                clear()

    def _lock(self) -> AbstractContextManager[None]:
        """Return the writer's lock. It is inside the index, whose parent may be read-only."""
        return storage.exclusive(self.path / TABLES, self.shown)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock(), _explained(self.shown):
            if self._stamp() and json.loads(self._stamp())["format_version"] > INDEX_FORMAT:
                self._described()  # Raises, so that a later release's files are not swept.
            _sweep(self.path)
            try:
                yield
            finally:
                self._latest = None
                _sweep(self.path)

    def _retried(self, attempt: Callable[[bytes], _Answer]) -> _Answer:
        while True:
            before = self._stamp()
            try:
                with _explained(self.shown):
                    return attempt(before)
            except SkipThoughtError:
                if self._stamp() == before:
                    raise

    def _stamp(self) -> bytes:
        try:
            with self._manifest.open("rb", buffering=0) as file:
                return file.read()
        except OSError:
            return b""

    def _snapshot(self, stamp: bytes) -> Snapshot:
        with self._opening:
            if (latest := self._latest) is None or latest[0] != stamp:
                latest = self._latest = stamp, self._opened()
                self._warn_of_stems(latest[1])
            return latest[1]

    def _warn_of_stems(self, state: Snapshot) -> None:
        if not self._has_warned and not state.has_current_stems():
            self._has_warned = True
            logger.warning(
                f"The keywords of {self.shown} were made by another version of PyStemmer than "
                f"{stemmer_version()}, so some words are not found. Run {action('reindex')}."
            )

    def _opened(self) -> Snapshot:
        manifest, settings = self._described()
        if not migrations.needs_copying(manifest):
            table = self._table(manifest, settings)
            return Snapshot(self.path, settings, table)
        logger.warning(
            f"{self.shown} has an earlier format, so a temporary copy is made to search it. "
            f"Its next update, or {action('reindex')}, upgrades it."
        )
        # The table outlives its files, so none has to stay behind.
        with tempfile.TemporaryDirectory(prefix="skipthought-") as scratch:
            table = migrations.copied(self.path, manifest, settings, new_table(Path(scratch)))
        return Snapshot(self.path, settings, table)

    def _table(self, manifest: dict[str, Any], settings: Settings) -> PassageTable:
        return PassageTable(self.path / manifest["table"], manifest, settings.dated_by)

    def _described(self) -> tuple[dict[str, Any], Settings]:
        kind = str(storage.stored_kind(self.path))
        place = self.shown if self.shown.resolve() == self.path else self.path
        manifest = storage.read_manifest(
            place, kind if kind in KINDS else DOCUMENT_INDEX, INDEX_FORMAT
        )
        try:
            if not migrations.needs_copying(manifest):
                _ = (
                    manifest["table"],
                    manifest["version"],
                    manifest["row_files"],
                    manifest["arrays_file"],
                )
            return manifest, migrations.settings_of(manifest)
        except (KeyError, TypeError) as error:
            raise SkipThoughtError(
                f"The {kind} {self.shown} is damaged: its manifest lacks {error}."
            ) from error


def new_table(folder: Path) -> Path:
    """Return a path for a new table, beside the one in use."""
    return folder / TABLES / uuid.uuid4().hex[:8]


def _commit(folder: Path, state: Snapshot) -> None:
    files, listed = state.table.files(), _listed(folder)
    files += [folder / name for name in state.settings.own_files]
    for file in files:
        if file.relative_to(folder).as_posix() not in listed:
            storage.flush(file)
    fields = {
        **dataclasses.asdict(state.settings),
        "table": state.table.path.relative_to(folder).as_posix(),
        **state.table.described(),
    }
    storage.write_manifest(folder, state.settings.kind, INDEX_FORMAT, fields, files)


def _sweep(folder: Path) -> None:
    """Delete what earlier states and unfinished updates left. A user's own files stay."""
    if not (listed := _listed(folder)):
        return
    for name in (TABLES, *migrations.OLD_NAMES):
        if name not in listed:
            for path in [folder / name, *(folder / name).rglob("*")]:
                if path.is_file() and path.relative_to(folder).as_posix() not in listed:
                    path.unlink()
            storage.remove_empty_folders(folder / name)


def _listed(folder: Path) -> set[str]:
    if not (folder / storage.MANIFEST).exists():
        return set()
    manifest = json.loads((folder / storage.MANIFEST).read_bytes())
    return {*manifest.get("files", ()), *manifest.get("folders", ())}


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Reword the errors of the libraries below, some of which name a place in their source."""
    try:
        yield
    except (SkipThoughtError, BrokenPipeError):
        raise
    except (RuntimeError, ValueError, OSError) as error:
        cause = first_line(error).partition(", /")[0]
        raise SkipThoughtError(f"The index {path} could not be used: {cause}.") from error
