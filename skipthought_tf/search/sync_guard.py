"""Keeps a sync from taking a document's absence for its deletion."""

import functools
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath

from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.search.changes import Changes
from skipthought_tf.search.document import StoredDocument
from skipthought_tf.search.intake import Intake
from skipthought_tf.search.origins import load_origins
from skipthought_tf.search.scope import Scope
from skipthought_tf.search.settings import Origin
from skipthought_tf.text.readers.formats import is_table

logger = logging.getLogger(__name__)

_FEW_DOCUMENTS = 10
_POSITION = re.compile(r":\d+(~\d+)?$")  # The end of an id such as notes.txt:12.
_SHOWN = {".": "its folder", "row": "the data"}
_UNRECORDED = "the earlier inputs"


class SyncGuard:
    """Compares what a sync has read with where the stored documents came from.

    Attributes:
        kept: The origin of each stored document whose file could not be read, by its id.
    """

    def __init__(self, scope: Scope, intake: Intake, ids: Collection[str]) -> None:
        self._scope, self._intake, self._ids = scope, intake, ids
        self._origins = load_origins(scope.index.folder, scope.settings, ids)
        if not scope.settings.origins:  # An index of an earlier format has not recorded them.
            self._origins = {name: self._guessed_origin(name) for name in ids}
        self.kept = self._kept()

    def check(self, changes: Changes) -> None:
        """Refuse changes that look like the work of a damaged or mistaken input."""
        if not (changes.written or changes.unchanged or self.kept):
            raise self._refusal(f"No text was found in {self._intake.name}")
        self._check_last_rows(changes)
        if changes.deleted:
            self._check_each_input(changes)
        # In another folder, a file with the same name is not the same file.
        lost = len(changes.deleted) + len(changes.changed) * self._intake.is_elsewhere
        if _is_too_many(lost, len(self._ids)) or 2 * lost > len(self._ids):
            where = f"in the source {name}" if (name := self._scope.name) else "in the index"
            raise self._too_many(lost, len(self._ids), where)

    def _check_each_input(self, changes: Changes) -> None:
        reader = self._intake.reader
        named = {*self._intake.input_names, *(source.input for source in reader.sources)}
        present = {source.name for source in reader.sources}
        read = [reader.sources[number] for number in set(changes.sources.values())]
        filled = {name for source in read for name in (source.input, source.name)}
        filled |= {origin.input for origin in self.kept.values()}

        # A table that has given way to another of its kind, as Monday's export to Tuesday's.
        stored = set(self._origins.values())
        known = {origin.table for origin in stored}
        arrived = {
            (source.input, Path(source.name).suffix)
            for source in reader.sources
            if source.name not in known
        }
        present |= {
            o.table for o in stored if o.table and (o.input, Path(o.table).suffix) in arrived
        }

        def counted(ids: Iterable[str]) -> Counter[str]:
            """Count documents by input, and by each table in a folder that is there or replaced."""
            counts: Counter[str] = Counter()
            for origin, count in Counter(filter(None, map(self._origins.get, ids))).items():
                table = origin.table if origin.table in present else origin.input
                counts.update(dict.fromkeys({origin.input, table or origin.input}, count))
            return counts

        totals = counted(self._ids)
        for name, lost in counted(changes.deleted).items():
            # A shell's pattern no longer names a deleted file, which is an ordinary deletion.
            is_deleted_file = name in self._ids and name not in named
            is_emptied = lost == totals[name] and name not in filled and not is_deleted_file
            if is_emptied or _is_too_many(lost, totals[name]):
                raise self._too_many(lost, totals[name], f"from {_SHOWN.get(name, name)}")
        # Guessed origins cannot tell one table's rows from another's.
        if not self._scope.settings.origins:
            skipped = [reader.sources[number].name for number in reader.skipped]
            tables = [name for name in skipped if self._scope.settings.layouts and is_table(name)]
            if suspects := sorted(named - filled) + tables:
                raise self._refusal(
                    f"{suspects[0]} gave no documents, and the sync would delete "
                    f"{len(changes.deleted):,} that may have come from it"
                )

    def _check_last_rows(self, changes: Changes) -> None:
        """Refuse a table that stops without a line break in a cell that used to be longer."""
        reader, last_ids = self._intake.reader, self._intake.last_ids
        ends = {last_ids[n]: reader.sources[n] for n in reader.tables if n in last_ids}
        for new in changes.changed:
            if (source := ends.get(new.id)) and source.is_file:
                (old,) = self._scope.documents([new.id])
                if _is_cut(new, old, bool(changes.deleted)) and _lacks_last_break(source.location):
                    raise self._refusal(
                        f"{source.location} seems to be cut short, in the row of {new.id!r}"
                    )
        # A row without an id is known by its text, so one that was cut looks new.
        for new in changes.new if changes.deleted else ():
            source = ends.get(new.id) or ends.get(new.id.rpartition("~")[0])
            if source and source.is_file and _lacks_last_break(source.location):
                lost = self._scope.documents(list(changes.deleted))
                if any(old.text != new.text and old.text.startswith(new.text) for old in lost):
                    raise self._refusal(f"{source.location} seems to be cut short, in its last row")

    def _kept(self) -> dict[str, Origin]:
        reader, kept = self._intake.reader, {}
        if not (skipped := {reader.sources[number].name: number for number in reader.skipped}):
            return {}

        @functools.cache
        def unread_source(file: str) -> int | None:
            """Return the number of the skipped file or folder that is, or holds, this file."""
            folders = (folder.as_posix() for folder in PurePosixPath(file).parents)
            places = [file, _POSITION.sub("", file), *folders]
            return next((skipped[place] for place in places if place in skipped), None)

        counts: Counter[int] = Counter()
        for name in self._ids:
            origin = self._origins.get(name)
            if (number := unread_source((origin and origin.table) or name)) is not None:
                kept[name] = origin or Origin(reader.sources[number].input, None)
                counts[number] += 1
        for number, count in counts.items():
            logger.warning(
                f"{reader.sources[number].location} could not be read ({reader.skipped[number]}), "
                f"so the index keeps its {'document' if count == 1 else f'{count:,} documents'}."
            )
        return kept

    def _guessed_origin(self, document_id: str) -> Origin:
        """Return the input that a stored id is a path in, if it is one."""
        names = self._intake.input_names
        inside = (n for n in names if n == "." or f"{document_id}/".startswith(f"{n}/"))
        return Origin(next(inside, _UNRECORDED), None)

    def _too_many(self, lost: int, total: int, where: str) -> SkipThoughtError:
        return self._refusal(
            f"A sync with {self._intake.name} would delete {lost:,} of the {total:,} documents "
            f"{where}",
            "If the input is only a part of them, add it instead. ",
        )

    def _refusal(self, cause: str, advice: str = "") -> SkipThoughtError:
        remedy = f"To sync anyway, pass {option('force', True)}."
        return SkipThoughtError(f"{cause}, so nothing was changed. {advice}{remedy}")


def _is_too_many(lost: int, total: int) -> bool:
    """Return whether a deletion is over a tenth of the documents, and more than a few."""
    return lost > _FEW_DOCUMENTS and 10 * lost > total


def _is_cut(new: StoredDocument, old: StoredDocument, may_be_blank: bool) -> bool:
    """Return whether a document's text or one of its values is only the start of what it was."""
    pairs = [(new.text, old.text)]
    pairs += [(str(cell), str(old.columns.get(name, ""))) for name, cell in new.columns.items()]
    return any(now != was and was.startswith(now) and (now or may_be_blank) for now, was in pairs)


def _lacks_last_break(location: str) -> bool:
    """Return whether a delimited file ends without a line break. Other formats detect a cut."""
    path = Path(location)
    if path.suffix.lower() not in (".csv", ".tsv", ".tab", ".txt") or not path.is_file():
        return False
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4))
        return not file.read().rstrip(b"\0").endswith((b"\n", b"\r", b'"'))
