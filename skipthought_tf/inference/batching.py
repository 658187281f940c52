"""Feeding any number of sentences to a function that encodes one batch."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tensorflow as tf

from skipthought_tf.text.limits import MAX_SENTENCE_BYTES

_BYTES_PER_BATCH = 40_000
_SENTENCES_PER_BATCH = 1024
# Many ops, the tokenizer's among them, use one core. Several batches at once keep all cores busy.
_BATCHES_AT_ONCE = min(os.cpu_count() or 1, 16)


def as_bytes(sentences: str | bytes | Iterable[str | bytes]) -> list[bytes]:
    """Sentences as the graph takes them. A bare string is one sentence."""
    if isinstance(sentences, str | bytes):
        sentences = [sentences]
    encoded = []
    for index, sentence in enumerate(sentences):
        if not isinstance(sentence, str | bytes):
            raise TypeError(
                f"Sentence {index} must be a string. Received: {sentence!r} "
                f"({type(sentence).__name__}). Replace missing values by ''."
            )
        head = sentence[:MAX_SENTENCE_BYTES]
        encoded.append(head.encode(errors="surrogatepass") if isinstance(head, str) else head)
    return encoded


def encode_in_batches(
    encode_batch: Callable[[tf.Tensor], tf.Tensor],
    sentences: str | bytes | Iterable[str | bytes],
    dimension: int,
) -> np.ndarray:
    """One row for each sentence, in order.

    Sentences of like length go together, so that every step of the recurrence is a wide product.
    """
    texts = as_bytes(sentences)
    vectors = np.empty((len(texts), dimension), np.float32)

    def fill(rows: np.ndarray) -> None:
        vectors[rows] = encode_batch(tf.constant([texts[row] for row in rows]))

    batches = list(_batches(np.fromiter(map(len, texts), int, len(texts))))
    if len(batches) == 1:
        fill(batches[0])
    else:
        with ThreadPoolExecutor(_BATCHES_AT_ONCE) as pool:
            list(pool.map(fill, batches))
    return vectors


def _batches(lengths: np.ndarray) -> Iterator[np.ndarray]:
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        size = np.clip(_BYTES_PER_BATCH // max(lengths[order[0]], 1), 1, _SENTENCES_PER_BATCH)
        yield order[:size]
        order = order[size:]
