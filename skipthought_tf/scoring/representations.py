"""What a task is, and what it scores: a way to turn sentences into the rows of a matrix."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeAlias

import numpy as np
from scipy import sparse

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.progress import progress_bar
from skipthought_tf.scoring.metrics import Outcome

Matrix: TypeAlias = np.ndarray | sparse.csr_array
Vectorizer: TypeAlias = Callable[[Sequence[str]], Matrix]

_SENTENCES_PER_CALL = 2048


class Encoder(Protocol):
    """Anything that gives one vector per sentence."""

    def encode(self, sentences: list[str], /) -> np.ndarray: ...


class Representation(Protocol):
    """Vectors for a fixed set of sentences. Whatever it learns comes from `training` alone."""

    def fit(self, training: Sequence[str]) -> Vectorizer: ...


class Task(Protocol):
    """Examples, already split, and the protocol that scores a representation on them."""

    @property
    def protocol(self) -> str:
        """One sentence for the report."""

    @property
    def sentences(self) -> Sequence[str]:
        """Every sentence that `run` needs a vector for."""

    def run(self, representation: Representation) -> Outcome: ...


class EncodedSentences:
    """A frozen encoder's vectors, computed once for each distinct sentence."""

    def __init__(self, encoder: Encoder, sentences: Iterable[str], name: str) -> None:
        # Sentences of like length waste the least padding in a batch.
        distinct = sorted(dict.fromkeys(sentences), key=len)
        self._rows = {sentence: row for row, sentence in enumerate(distinct)}
        with progress_bar(total=len(distinct), desc=f"Encoding ({name})", unit=" sentences") as bar:
            for start in range(0, len(distinct), _SENTENCES_PER_CALL):
                chunk = distinct[start : start + _SENTENCES_PER_CALL]
                vectors = encode_checked(encoder, chunk, name)
                if start == 0:
                    self._vectors = np.empty((len(distinct), vectors.shape[1]), np.float32)
                self._vectors[start : start + len(chunk)] = vectors
                bar.update(len(chunk))

    def fit(self, training: Sequence[str]) -> Vectorizer:
        return lambda sentences: self._vectors[[self._rows[sentence] for sentence in sentences]]


def encode_checked(encoder: Encoder, sentences: list[str], name: str) -> np.ndarray:
    """Float32 vectors, or an error unless there is one finite row for each sentence."""
    vectors = np.asarray(encoder.encode(sentences), dtype=np.float32)
    if vectors.ndim != 2 or len(vectors) != len(sentences) or vectors.size == 0:
        raise SkipThoughtError(
            f"The encoder '{name}' returned shape {vectors.shape} for {len(sentences)} sentences; "
            "it must return one row per sentence."
        )
    finite = np.isfinite(vectors).all(axis=1)
    if not finite.all():
        raise SkipThoughtError(
            f"The encoder '{name}' returned NaN or infinity for {sentences[finite.argmin()]!r}."
        )
    return vectors
