"""Sparing an index the transformer's work on any passage that it has encoded before.

Nothing is kept for this that could outlive a removed document. Earlier vectors are read out of the
table that is being replaced, and the journal of an unfinished write goes with the next that ends.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from skipthought_tf.runtime.base import KEY_BYTES, reusing
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder
from skipthought_tf.search.passages import unit_vectors
from skipthought_tf.search.table.passage_table import PassageTable

_PASSAGES_PER_STEP = 256  # Between updates of the progress bar: a few seconds' work.
_RECORDS_PER_WRITE = 64


def journal_path(index: Path) -> Path:
    """Return the journal's place: inside the index, whose parent may be read-only, if it exists."""
    return _journal_paths(index)[index.is_dir()]


def delete_journal(index: Path) -> None:
    """Delete the journal, wherever it was begun."""
    for path in filter(Path.exists, _journal_paths(index)):
        path.unlink()


def _journal_paths(index: Path) -> tuple[Path, Path]:
    return index.with_name(f".partial-{index.name}.vectors"), index / ".partial-vectors"


def base_stamp(encoder: SentenceEncoder) -> str | None:
    """Return what is equal for two models whose vectors hold one base in the same columns."""
    base = encoder.onnx_base
    return f"{base.fingerprint[:32]}@{base.columns.start}" if base and base.columns else None


class Journal:
    """The base's vectors, appended to a file as they come, so that a stopped write can resume."""

    def __init__(self, path: Path, dimension: int) -> None:
        self._path, self._pending = path, dict[bytes, np.ndarray]()
        self._record = np.dtype([("key", f"V{KEY_BYTES}"), ("vector", "<f4", dimension)])
        count = path.stat().st_size // self._record.itemsize if path.exists() else 0
        self._size = count * self._record.itemsize
        # A memory map would keep Windows from deleting the file.
        self._stored = (
            np.fromfile(path, self._record, count) if count else np.zeros(0, self._record)
        )
        self._rows = {key: row for row, key in enumerate(self._stored["key"].tolist())}

    def get(self, key: bytes) -> np.ndarray | None:
        """Return a vector that an earlier attempt wrote whole, if there is one."""
        if (row := self._rows.get(key)) is None:
            return None
        vector = self._stored["vector"][row]
        return vector if abs(vector @ vector - 1) < 1e-4 else None

    def update(self, vectors: dict[bytes, np.ndarray]) -> None:
        """Note new vectors. A small update never gets as far as making the file."""
        self._pending |= vectors
        if len(self._pending) < _RECORDS_PER_WRITE:
            return
        with self._path.open("ab") as file:
            file.truncate(self._size)  # This drops a record that was cut short.
            self._size += file.write(np.array([*self._pending.items()], self._record).tobytes())
        self._pending = {}


class PassageEncoder:
    """Encodes an index's passages, and reuses whatever vectors of a base it can.

    Args:
        index: The index's folder.
        earlier: A table that the passages may be in already.
        stamp: The `base_stamp` of the model that encoded that table.
    """

    def __init__(
        self,
        encoder: SentenceEncoder,
        index: Path,
        earlier: PassageTable | None = None,
        stamp: str | None = None,
    ) -> None:
        self.model, self._base = encoder, encoder.onnx_base
        self._journal = self._base and Journal(journal_path(index), self._base.dimension)
        self._earlier = earlier if stamp and stamp == base_stamp(encoder) else None

    def encode(
        self, texts: Sequence[str], ids: Iterable[str], on_done: Callable[[int], object]
    ) -> np.ndarray:
        """Return the texts' unit vectors. `ids` are their documents' ids in the earlier table."""
        if not self._journal:
            vectors = unit_vectors(self.model, texts, "document")
            on_done(len(texts))
            return vectors
        steps = []
        with reusing(self._stored_vectors(set(ids)), self._journal):
            for start in range(0, len(texts), _PASSAGES_PER_STEP):
                some = texts[start : start + _PASSAGES_PER_STEP]
                steps.append(unit_vectors(self.model, some, "document"))
                on_done(len(some))
        return np.concatenate(steps)

    def _stored_vectors(self, ids: set[str]) -> dict[bytes, np.ndarray]:
        """Return the base's vectors for these documents. A stored vector holds them, scaled."""
        found: dict[bytes, np.ndarray] = {}
        if self._earlier and (base := self._base):
            for text, stored in self._earlier.passages_of(ids):
                if (vector := unit_rows(stored[base.columns])[0]).any():
                    found[base.key(base.token_ids(text, "document"))] = vector
        return found
