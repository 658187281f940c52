"""Feeding any number of texts to a function that encodes one batch."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

Texts = str | bytes | Iterable[str | bytes]

# A token takes at least a byte, so this also bounds a batch's tokens, its padding included.
_BYTES_PER_BATCH = 40_000
_SENTENCES_PER_BATCH = 1024
CORES = min(os.cpu_count() or 1, 16)


def as_texts(texts: Any) -> list[Any]:
    """Return a list of texts. A bare string is one text, and a table gives its one column."""
    if hasattr(texts, "numpy"):  # A tensor.
        texts = texts.numpy()
    if isinstance(texts, str | bytes):
        return [texts]
    if isinstance(texts, Mapping):
        raise TypeError("Expected texts, and received a dict. Pass its values, or one of them.")
    if getattr(texts, "ndim", 1) > 1:
        if texts.shape[1:] != (1,):
            raise TypeError(
                f"Expected one column of sentences, and received shape {tuple(texts.shape)}. "
                "Choose the column, as in frame['text']."
            )
        texts = np.asarray(texts, dtype=object)[:, 0]
    texts = list(texts)
    for index, text in enumerate(texts):
        if not isinstance(text, str | bytes):
            raise TypeError(
                f"Sentence {index} must be a string. Received: {text!r:.80} "
                f"({type(text).__name__}). Replace missing values by ''."
            )
    return texts


def as_bytes(texts: Texts, most: int | None = None) -> list[bytes]:
    """Return texts as the graph takes them, each up to its first `most` bytes."""
    return [
        (text[:most].encode(errors="surrogatepass") if isinstance(text, str) else text)[:most]
        for text in as_texts(texts)
    ]


def encode_in_batches(
    encode_batch: Callable[[np.ndarray], Any],
    sentences: Texts,
    dimension: int,
    batch_size: int | None = None,
    on_batch: Callable[[int], object] = lambda size: None,
) -> np.ndarray:
    """Return one row for each text, in order. `on_batch` is told each finished batch's size."""
    texts = as_bytes(sentences)
    vectors = np.empty((len(texts), dimension), np.float32)

    def fill(rows: np.ndarray) -> int:
        vectors[rows] = encode_batch(np.array([texts[row] for row in rows], object))
        return len(rows)

    in_parallel(fill, list(batches_by_length(list(map(len, texts)), batch_size)), on_batch)
    return vectors


def in_parallel(
    work: Callable[[Any], Any], batches: Sequence[Any], on_batch: Callable[[Any], object]
) -> None:
    """Work on a batch on each core, since many ops, the tokenizer's among them, use only one."""
    if len(batches) == 1:
        on_batch(work(batches[0]))
        return
    with ThreadPoolExecutor(CORES) as pool:
        for size in pool.map(work, batches):
            on_batch(size)


def batches_by_length(lengths: Sequence[int], most: int | None = None) -> Iterator[np.ndarray]:
    """Yield batches of row numbers with texts of like length, so that little is padding."""
    order = np.argsort(np.negative(lengths), kind="stable")
    while len(order):
        fitting = _BYTES_PER_BATCH // max(lengths[order[0]], 1)
        size = max(1, min(fitting, most or _SENTENCES_PER_BATCH))
        yield order[:size]
        order = order[size:]
