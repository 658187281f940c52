"""Lets a sync pass over the files that have not changed, without opening them.

For each file that is one document, the index keeps a hash of its name, size and times, of the
reading options, and of the document that it gave. A file is passed over only if all of these are
the same, so an `add` or a `remove` since then makes it be read again too.
"""

import json
import time
from collections.abc import Mapping
from pathlib import Path

import farmhash
import numpy as np

from skipthought_tf import __version__
from skipthought_tf.search.document import updated
from skipthought_tf.search.origins import store_array
from skipthought_tf.search.scope import Scope
from skipthought_tf.text.readers.entries import Entry
from skipthought_tf.text.readers.options import ReadingOptions
from skipthought_tf.text.readers.sources import Source
from skipthought_tf.text.readers.walking import FileState

# How long, in nanoseconds, a file system may go on giving the same time to a file's edits.
_TICK, _TICK_OF_WHOLE_SECONDS = 100_000_000, 2_100_000_000


class FileStates:
    """Compares a source's files with the last sync's record of them, and makes the next record."""

    def __init__(self, scope: Scope, options: ReadingOptions, digests: Mapping[str, int]) -> None:
        self._scope, self._digests = scope, digests
        # The options that are left out choose columns and files, and do not change a page's text.
        reading = options.without("text_column", "id_column", "exclude").stored()
        self._how = json.dumps([__version__, reading])
        stored = scope.settings.states_file
        self._recorded = set(np.load(scope.index.folder / stored).tolist() if stored else ())
        self._settled: set[str] = set()
        self._current: list[int] = []

    def is_unchanged(self, source: Source) -> bool:
        """Return whether a file need not be read. Call it just before the file would be."""
        if source.state is None:
            return False
        if (key := self._key(source, self._digests.get(source.name))) in self._recorded:
            self._current.append(key)
            return True
        if _is_settled(source.state):
            self._settled.add(source.name)
        return False

    def note(self, source: Source, entry: Entry) -> None:
        """Record the document that a file gave, unless an edit could yet go unnoticed."""
        if entry.named_by == "path" and source.name in self._settled:
            self._current.append(self._key(source, updated(None, entry).digest))

    def store(self, folder: Path) -> None:
        """Write the record to a file that the next commit lists."""
        keys = np.array(sorted(self._current), "<u8")
        self._scope.settings.states_file = store_array(folder, "files", keys) if len(keys) else None

    def _key(self, source: Source, digest: int | None) -> int:
        described = f"{self._how}\0{source.name}\0{source.state and tuple(source.state)}\0{digest}"
        return farmhash.Fingerprint64(described.encode(errors="replace"))


def _is_settled(state: FileState) -> bool:
    """Return whether any edit from now on will give a file a later time than it has."""
    tick = _TICK if state.modified % 10**9 else _TICK_OF_WHOLE_SECONDS
    return max(state.modified, state.changed) + tick < time.time_ns()
