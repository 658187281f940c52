"""What an add or a sync changes, worked out before anything is written."""

import itertools
import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.search.document import Document, digest_as_written, updated
from skipthought_tf.search.table import PassageTable
from skipthought_tf.text.readers.entries import Entry

logger = logging.getLogger(__name__)


@dataclass
class Changes:
    """Documents to write and ids to delete.

    Attributes:
        renamed: Documents whose text was stored under another id, by that id.
    """

    new: list[Document] = field(default_factory=list)
    changed: list[Document] = field(default_factory=list)
    renamed: dict[str, Document] = field(default_factory=dict)
    deleted: list[str] = field(default_factory=list)
    unchanged: int = 0

    @property
    def written(self) -> list[Document]:
        """Those that get new rows."""
        return [*self.changed, *self.renamed.values(), *self.new]

    @property
    def erased(self) -> list[str]:
        """The ids whose stored rows go."""
        return [*(each.id for each in self.changed), *self.renamed, *self.deleted]


def to_add(entries: Iterable[Entry], table: PassageTable) -> Changes:
    """Insert what is new, and lay the other entries over the documents with their ids."""
    entries = list(entries)
    stored = {each.id: each for each in table.documents(entry.id for entry in entries)}
    changes, textless = Changes(), []
    for entry in entries:
        before = stored.get(entry.id)
        document = updated(before, entry)
        if before is None and entry.has_text:
            changes.new.append(document)
        elif before is None:
            textless.append(entry)
        elif document.digest == before.digest:
            changes.unchanged += 1
        elif entry.named_by == "position":
            raise SkipThoughtError(
                f"These documents have no ids, and their positions, such as {entry.id!r}, would "
                "replace stored ones. Name their id column with --id-column or, from Python, give "
                "them an `id` column or a named index, as with rename_axis('id')."
            )
        else:
            changes.changed.append(document)
    if textless and len(textless) == len(entries):
        raise SkipThoughtError(
            f"No row has text or the id of a stored document. The first is {textless[0].id!r}. "
            "Check the ids, or name the column of text with --text-column."
        )
    warn_of_textless([entry.id for entry in textless])
    return changes


def to_sync(entries: Iterable[Entry], table: PassageTable) -> Changes:
    """Make the table equal to the entries."""
    digests = table.per_document("digest")
    unclaimed, changes = dict(digests), Changes()
    unmatched, textless = [], []
    for entry in entries:
        if unclaimed.get(entry.id) == digest_as_written(entry):  # Nearly every one.
            changes.unchanged += 1
            del unclaimed[entry.id]
            continue
        if not entry.has_text:
            textless.append(entry.id)
            continue
        document = updated(None, entry)
        if unclaimed.get(entry.id) == document.digest:
            changes.unchanged += 1
            del unclaimed[entry.id]
        elif entry.id in unclaimed and entry.named_by != "position":
            changes.changed.append(document)
            del unclaimed[entry.id]
        else:
            unmatched.append((document, entry.named_by == "position"))
    warn_of_textless(textless)

    by_text = defaultdict(list)
    if unmatched and unclaimed:
        for name, digest in reversed(table.per_document("text_digest").items()):
            if name in unclaimed:
                by_text[digest].append(name)
    for document, is_unnamed in unmatched:
        if not (same := by_text.get(document.text_digest)):
            # A position is another document's as soon as a row is inserted above it.
            names = (f"{document.id}~{number}" for number in itertools.count(2))
            free = next(n for n in itertools.chain([document.id], names) if n not in digests)
            changes.new.append(document._replace(id=free))
            continue
        digest = unclaimed.pop(name := same.pop())
        if not is_unnamed:
            changes.renamed[name] = document
        elif digest == document.digest:
            changes.unchanged += 1
        else:
            changes.changed.append(document._replace(id=name))
    changes.deleted = list(unclaimed)
    return changes


def warn_of_textless(ids: list[str]) -> None:
    """Say which rows made no document."""
    if ids:
        rows = "1 row" if len(ids) == 1 else f"{len(ids):,} rows"
        logger.warning(f"Left out: {rows} with no text, such as {ids[0]!r}.")
