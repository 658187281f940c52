"""Defines tasks and encoders, and adapts exports and Keras models to be scored."""

import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias, cast

import numpy as np
from scipy import sparse

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.progress import progress_bar
from skipthought_tf.runtime.batching import encode_in_batches
from skipthought_tf.runtime.sentence_encoder import load
from skipthought_tf.scoring.metrics import Outcome
from skipthought_tf.text.wordpiece import Role

Matrix: TypeAlias = np.ndarray | sparse.csr_array
Vectorizer: TypeAlias = Callable[[Sequence[str]], Matrix]

_SENTENCES_PER_CALL = 2048


class Encoder(Protocol):
    """Anything that gives one vector per sentence."""

    def encode(self, sentences: list[str], /) -> np.ndarray: ...


# What `as_encoder` takes. The callable is a Keras model.
Scorable: TypeAlias = Encoder | Callable[..., Any] | Path | str


class KerasEncoder:
    """Encodes with a Keras model that maps strings to vectors, or with a whole model's backbone."""

    def __init__(self, model: Any) -> None:
        import tensorflow as tf

        self.keras_model = model
        backbone = model if getattr(model, "backbone", None) is None else model.backbone
        fingerprint = getattr(backbone, "fingerprint", None)
        self.fingerprint = fingerprint() if callable(fingerprint) else None
        self._encode_batch = tf.function(
            lambda texts: backbone(texts), [tf.TensorSpec([None], tf.string)], autograph=False
        )
        try:
            _, self._dimension = self._encode_batch(["a"]).shape
        except (ValueError, TypeError, AttributeError, tf.errors.OpError) as error:
            raise SkipThoughtError(
                f"This {type(model).__name__} does not map a batch of strings to a batch of "
                "vectors. If it takes ids, put its tokenizer in front of it, or export it first."
            ) from error

    def encode(self, sentences: list[str]) -> np.ndarray:
        """Return float32 vectors of shape `[len(sentences), dimension]`."""
        return encode_in_batches(self._encode_batch, sentences, self._dimension)


def as_encoder(model: Scorable) -> Encoder:
    """Return an encoder for an export's path, a Keras model, or an object with `encode`."""
    if isinstance(model, Path | str):
        return load(model)
    if callable(getattr(model, "encode", None)):
        return cast(Encoder, model)
    # Whoever holds a Keras model has imported Keras, and nobody else should have to.
    if "keras" in sys.modules and isinstance(model, sys.modules["keras"].Layer):
        return KerasEncoder(model)
    raise SkipThoughtError(
        "Expected an export or its path, a Keras model, or an object with an `encode` method. "
        f"Received: {model!r:.80}."
    )


class Representation(Protocol):
    """Gives vectors for a fixed set of sentences. It may learn only from `training`."""

    def fit(self, training: Sequence[str]) -> Vectorizer: ...


class Task(Protocol):
    """Holds examples that are already split, and scores a representation on them."""

    @property
    def protocol(self) -> str:
        """Return one sentence for the report that says how the task is scored."""

    @property
    def sentences(self) -> Sequence[str]:
        """Return every sentence that `run` needs a vector for."""

    def run(self, representation: Representation) -> Outcome: ...


class EncodedSentences:
    """Holds a frozen encoder's vectors, computed once for each distinct sentence."""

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


def encode_checked(
    encoder: Encoder, sentences: list[str], name: str, role: Role = None
) -> np.ndarray:
    """Return float32 vectors, or raise an error unless each sentence has one finite row.

    An encoder with a method for the `role`, such as `encode_query`, is called through that.
    """
    encode = getattr(encoder, f"encode_{role}", encoder.encode) if role else encoder.encode
    vectors = np.asarray(encode(sentences), dtype=np.float32)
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
