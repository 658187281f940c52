"""A search model's base, run by ONNX Runtime, and the reuse of vectors that it has computed."""

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from skipthought_tf.errors import import_extra
from skipthought_tf.runtime.batching import CORES, in_parallel
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.export import ONNX_FILE, Export
from skipthought_tf.text.analyser import Analyser
from skipthought_tf.text.edits import valid_text
from skipthought_tf.text.wordpiece import Role

KEY_BYTES = 16
_TEXTS_PER_TASK = 8


class VectorStore(Protocol):
    """Holds a base's unit vectors by `OnnxBase.key`. A dict is one."""

    def get(self, key: bytes, /) -> np.ndarray | None: ...

    def update(self, vectors: dict[bytes, np.ndarray], /) -> None: ...


_STORES: ContextVar[tuple[VectorStore, ...]] = ContextVar("stores", default=())


@contextmanager
def reusing(*stores: VectorStore) -> Iterator[None]:
    """Within the block, a base looks in these stores before it encodes, and adds to them after."""
    outside = _STORES.set((*_STORES.get(), *stores))
    try:
        yield
    finally:
        _STORES.reset(outside)


def open_session(path: Path) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from one text's ids to its vector. Several threads may call it at once.

    Texts go one at a time. Int8 scales its inputs by their range, so in a batch a text's vector
    would depend on its neighbours. It also saves all padding.
    """
    runtime = import_extra("onnxruntime", "pretrained")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1  # A text for each core is faster than all cores on each op.
    session = runtime.InferenceSession(path, options, ["CPUExecutionProvider"])
    return lambda ids: session.run(None, {"ids": ids[np.newaxis]})[0][0]


class OnnxBase:
    """Does what `models/transformer/base.py` does. Its files are read when a text needs them.

    Attributes:
        fingerprint: A hash of everything that decides the transformer's vectors.
        share: Its weight in the cosine.
        columns: Where its part stands in the model's vector, or None if that is projected.
    """

    def __init__(self, export: Export, analyser: Analyser) -> None:
        described: Mapping[str, Any] = export.base or {}
        self.fingerprint: str = described["fingerprint"]
        self.share: float = described["share"]
        self.dimension: int = described["dimension"]
        start = export.dimension - self.dimension
        self.columns = None if export.card.projection else slice(start, export.dimension)
        self._export, self._analyser = export, analyser

    def token_ids(self, text: str | bytes, role: Role) -> np.ndarray:
        """Return the ids of a text without its markup, as the model's own parts see it."""
        visible = self._analyser.visible(valid_text(text, self._analyser.rules.max_bytes))
        return np.array(self._vocabulary.token_ids(visible, role), np.int32)

    def key(self, ids: np.ndarray) -> bytes:
        """Return the name of a vector in a store. It covers the transformer and what it reads."""
        data = self.fingerprint.encode() + ids.tobytes()
        return hashlib.blake2b(data, digest_size=KEY_BYTES).digest()

    def join(
        self,
        own: np.ndarray,
        texts: Sequence[str | bytes],
        role: Role,
        on_batch: Callable[[int], object],
    ) -> np.ndarray:
        """Return the texts' own vectors with the base's beside them."""
        vectors = np.zeros((len(texts), self.dimension), np.float32)
        rows, stores = np.flatnonzero(own.any(axis=1)), _STORES.get()
        on_batch(len(texts) - len(rows))

        def encode(some: np.ndarray) -> tuple[int, dict[bytes, np.ndarray]]:
            new: dict[bytes, np.ndarray] = {}
            for row in some:
                key = self.key(ids := self.token_ids(texts[row], role))
                found = (store.get(key) for store in stores)
                if (vector := next((each for each in found if each is not None), None)) is None:
                    vector = new[key] = unit_rows(self._run(ids))[0]
                vectors[row] = vector
            return len(some), new

        def finish(done: tuple[int, dict[bytes, np.ndarray]]) -> None:
            for store in stores:
                store.update(done[1])
            on_batch(done[0])

        if len(rows):
            tasks = max(min(len(rows), CORES), len(rows) // _TEXTS_PER_TASK)
            _ = self._vocabulary, self._run  # Loaded here, and not once by each thread.
            in_parallel(encode, np.array_split(rows, tasks), finish)
        return np.hstack([math.sqrt(1 - self.share) * own, math.sqrt(self.share) * vectors])

    @cached_property
    def _vocabulary(self) -> Any:
        return self._export.read_word_pieces()

    @cached_property
    def _run(self) -> Callable[[np.ndarray], np.ndarray]:
        return open_session(self._export.path / ONNX_FILE)
