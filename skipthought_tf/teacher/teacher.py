"""The teacher as the rest of the package sees it."""

import hashlib
import json
import logging
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any, Self

import numpy as np

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.storage import staged_file
from skipthought_tf.teacher import transformer
from skipthought_tf.teacher.transformer import Identity
from skipthought_tf.workers import worker_pool

logger = logging.getLogger(__name__)


def full_name(name: str) -> str:
    """Return a folder's absolute path, or a model's name on the Hub as it is."""
    return str(Path(name).resolve()) if name and Path(name).is_dir() else name


class Teacher:
    """A sentence-transformers model, run in a process of its own.

    PyTorch and TensorFlow can crash when they share a process. Entering the context loads the
    model, so a wrong name is reported at once.

    Args:
        name: A folder, or a model on huggingface.co.
        cache: A folder for its vectors, so that an interrupted run need not compute them again.

    Attributes:
        seconds: The time that its vectors took, including those read from the cache.
    """

    identity: Identity

    def __init__(self, name: str, cache: Path | None = None) -> None:
        if not name.strip():
            raise SkipThoughtError("The teacher's name is empty.")
        self.name, self._cache, self._sped_up = full_name(name), cache, False
        self.seconds = 0.0

    def __enter__(self) -> Self:
        self._pool, start = worker_pool(1), time.monotonic()
        try:
            self.identity = self._ask(transformer.identify)
        except BaseException:
            self.close()
            raise
        self.seconds += time.monotonic() - start
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """End the process, and free its memory."""
        self._pool.shutdown(kill_workers=True)

    def encode(self, texts: list[str]) -> np.ndarray:
        """Return vectors of unit length, in float16."""
        key = hashlib.sha256(json.dumps([self.name, self.identity, "encode", texts]).encode())
        file = self._cache and self._cache / f"{key.hexdigest()[:32]}.npz"
        if file and file.exists():
            with np.load(file, allow_pickle=False) as stored:
                self.seconds += float(stored["seconds"])
                return stored["vectors"]
        start = time.monotonic()
        if not self._sped_up and (reason := self._ask(transformer.speed_up)):
            logger.warning(f"Warning: the teacher runs in float32 PyTorch, more slowly: {reason}.")
        self._sped_up = True
        vectors = self._ask(transformer.encode, texts).astype(np.float16)
        seconds = time.monotonic() - start
        self.seconds += seconds
        if file:
            with staged_file(file) as staging:
                np.savez(staging, allow_pickle=False, vectors=vectors, seconds=seconds)
        return vectors

    def known_words(self) -> tuple[list[str], list[str]]:
        """Return the words of its own vocabulary, and its pieces that may be words."""
        return self._ask(transformer.known_words)

    def _ask(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return self._pool.submit(function, self.name, *arguments).result()
        except BrokenExecutor:
            raise SkipThoughtError(
                f"The process of the teacher {self.name} ended, perhaps for lack of memory. "
                "Run again to carry on, or choose a smaller teacher."
            ) from None
