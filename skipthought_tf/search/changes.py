"""Works out what an add or a sync changes, before anything is written."""

import itertools
import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.search.document import StoredDocument, digest_as_written, updated
from skipthought_tf.search.scope import Scope
from skipthought_tf.text.readers.entries import Entry

logger = logging.getLogger(__name__)


@dataclass
class Changes:
    """Documents to write and ids to delete.

    Attributes:
        renamed: Documents whose text was stored under another id, by that id.
        sources: For a sync, the number of the source that gave each id.
    """

    new: list[StoredDocument] = field(default_factory=list)
    changed: list[StoredDocument] = field(default_factory=list)
    renamed: dict[str, StoredDocument] = field(default_factory=dict)
    deleted: list[str] = field(default_factory=list)
    unchanged: int = 0
    sources: dict[str, int] = field(default_factory=dict)

    @property
    def written(self) -> list[StoredDocument]:
        """The documents that get new rows."""
        return [*self.changed, *self.renamed.values(), *self.new]

    @property
    def erased(self) -> list[str]:
        """The ids whose stored rows go."""
        return [*(each.id for each in self.changed), *self.renamed, *self.deleted]

    def as_stored(self, scope: Scope) -> "Changes":
        """Return these changes to one source, with the ids that the index stores."""
        return Changes(
            list(map(scope.stored, self.new)),
            list(map(scope.stored, self.changed)),
            {scope.stored_id(name): scope.stored(each) for name, each in self.renamed.items()},
            list(map(scope.stored_id, self.deleted)),
        )


def to_add(entries: Iterable[Entry], scope: Scope) -> Changes:
    """Return the changes that insert new entries, and apply the others to stored documents."""
    entries = list(entries)
    stored = {each.id: each for each in scope.documents(entry.id for entry in entries)}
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
                f"replace stored ones. Name their id column with {option('id_column')}. A "
                "DataFrame may instead have a named index, as with rename_axis('id')."
            )
        else:
            changes.changed.append(document)
    if textless and len(textless) == len(entries):
        raise SkipThoughtError(
            f"No row has text or the id of a stored document. The first is {textless[0].id!r}. "
            f"Check the ids, or name the column of text with {option('text_column')}."
        )
    warn_of_textless([entry.id for entry in textless])
    return changes


def to_sync(
    entries: Iterable[Entry], scope: Scope, digests: Mapping[str, int], kept: Collection[str]
) -> Changes:
    """Return the changes that make a source equal to the entries.

    Args:
        entries: All that the source should hold, apart from `kept`.
        scope: Its stored documents.
        digests: Their digests, by id.
        kept: The ids that stay even if no entry has them.
    """
    unclaimed, changes = dict(digests), Changes()
    unmatched, textless = [], []
    for entry in entries:
        if unclaimed.get(entry.id) == digest_as_written(entry):  # Nearly every one.
            changes.unchanged += 1
            del unclaimed[entry.id]
            changes.sources[entry.id] = entry.source
            continue
        if not entry.has_text:
            textless.append(entry.id)
            continue
        document = updated(None, entry)
        if unclaimed.get(entry.id) == document.digest:
            changes.unchanged += 1
            del unclaimed[entry.id]
            changes.sources[entry.id] = entry.source
        elif entry.id in unclaimed and entry.named_by != "position":
            changes.changed.append(document)
            del unclaimed[entry.id]
            changes.sources[entry.id] = entry.source
        else:
            unmatched.append((document, entry.named_by == "position", entry.source))
    warn_of_textless(textless)
    changes.unchanged += sum(unclaimed.pop(name, None) is not None for name in kept)

    by_text = defaultdict(list)
    if unmatched and unclaimed:
        for name, digest in reversed(scope.per_document("text_digest").items()):
            if name in unclaimed:
                by_text[digest].append(name)
    for document, is_unnamed, source in unmatched:
        if not (same := by_text.get(document.text_digest)):
            # A position is another document's as soon as a row is inserted above it.
            names = (f"{document.id}~{number}" for number in itertools.count(2))
            free = next(n for n in itertools.chain([document.id], names) if n not in digests)
            changes.new.append(document._replace(id=free))
            changes.sources[free] = source
            continue
        digest = unclaimed.pop(name := same.pop())
        changes.sources[name if is_unnamed else document.id] = source
        if not is_unnamed:
            changes.renamed[name] = document
        elif digest == document.digest:
            changes.unchanged += 1
        else:
            changes.changed.append(document._replace(id=name))
    changes.deleted = list(unclaimed)
    return changes


def warn_of_textless(ids: list[str]) -> None:
    """Log a warning about the rows that made no document."""
    if ids:
        rows = "1 row" if len(ids) == 1 else f"{len(ids):,} rows"
        logger.warning(f"Left out: {rows} with no text, such as {ids[0]!r}.")
