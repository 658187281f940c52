"""Counts the words of a Dataset in one pass, for a vocabulary and a model. It writes nothing."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from skipthought_tf.data.corpus import FEW_DOCUMENTS, without_secrets
from skipthought_tf.data.datasets import SENTENCE_PER_LINE, read_dataset
from skipthought_tf.data.numbering import TokenNumbering
from skipthought_tf.data.prepare import document_digests, tokenized
from skipthought_tf.data.writer import run_starts
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.readers.options import DEFAULT_OPTIONS
from skipthought_tf.text.rules import Rules


@dataclass(frozen=True, eq=False)
class WordCounts:
    """What a `Corpus` would tell of the same text, if none of it were held out.

    As there, a document that repeats an earlier one is not counted.

    Attributes:
        rules: The tokenizer's rules that made the words.
        words: Every distinct token, most frequent first.
        counts: How often each of them occurs.
        document_frequencies: How many documents hold each. With few documents, it is `counts`.
        secret_words: The places in `words` of the pieces of likely keys and passwords.
        sentences: The number of sentences.
        sample: Some of the sentences, in random order.
        tokens: Evenly spread parts of the text, as places in `words`, for word2vec.
        document_bounds: Where each document starts in `tokens`, and where the last one ends.
    """

    rules: Rules
    words: list[str]
    counts: np.ndarray
    document_frequencies: np.ndarray
    secret_words: np.ndarray
    sentences: int
    sample: list[str]
    tokens: np.ndarray
    document_bounds: np.ndarray
    language: str = "en"

    @classmethod
    def of(cls, text: Any, rules: Rules, most_sentences: int = 0, most_tokens: int = 0) -> Self:
        """Read a Dataset of sentences, and keep samples of about these sizes."""
        numbering = TokenNumbering(rules)
        sample, kept = _SentenceSample(most_sentences), _TokenSample(most_tokens)
        counts = frequencies = np.zeros(0, np.int64)
        documents = sentences = 0
        for batch in _distinct_documents(text, rules, numbering):
            tokens = batch["tokens"].flatten().to_numpy()
            starts = run_starts(batch["document"].to_numpy())
            lengths = np.add.reduceat(batch["tokens"].value_lengths().to_numpy(), starts)
            # Each key holds a document's number in its upper half, and a token's in its lower.
            keys = np.sort(np.repeat(np.arange(len(starts)) << 32, lengths) + tokens)
            frequencies = _added(frequencies, keys[np.diff(keys, prepend=-1) > 0] % 2**32)
            counts = _added(counts, tokens)
            documents, sentences = documents + len(starts), sentences + len(batch)
            sample.add(batch["text"])
            kept.add(tokens, lengths)
        if not sentences:
            raise SkipThoughtError("No text was found in the Dataset.")
        words = numbering.words
        order = np.array(sorted(np.flatnonzero(counts).tolist(), key=words.__getitem__))
        order = order[np.argsort(-counts[order], kind="stable")]
        place = np.zeros(len(counts), np.int32)
        place[order] = np.arange(len(order))
        tokens, bounds = kept.joined()
        return cls(
            rules,
            [words[number] for number in order],
            counts[order],
            (counts if documents < FEW_DOCUMENTS else frequencies)[order],
            np.flatnonzero(np.isin(order, list(numbering.secret_numbers))),
            sentences,
            sample.texts.to_pylist(),
            place[tokens],
            bounds,
        )

    def listable(self, min_documents: int) -> np.ndarray:
        """Return whether a vocabulary may list each of `words`, as `Corpus.listable` does."""
        is_common = self.document_frequencies >= min_documents
        return without_secrets(self.words, is_common, self.secret_words)


class _SentenceSample:
    """Keeps a uniform sample of a stream: the sentences that drew the smallest random keys."""

    def __init__(self, size: int) -> None:
        self._size, self._random, self._keys = size, np.random.default_rng(0), np.zeros(0)
        self.texts = pa.array([], pa.string())

    def add(self, texts: pa.StringArray) -> None:
        keys = np.append(self._keys, self._random.random(len(texts)))
        kept = np.argsort(keys)[: self._size]
        self._keys, self.texts = keys[kept], pa.concat_arrays([self.texts, texts]).take(kept)


class _TokenSample:
    """Keeps every batch of a stream at first, and half as many each time that it is full."""

    def __init__(self, most_tokens: int) -> None:
        self._most_tokens, self._stride, self._seen = most_tokens, 1, 0
        self._batches: list[tuple[np.ndarray, np.ndarray]] = []

    def add(self, tokens: np.ndarray, document_lengths: np.ndarray) -> None:
        if self._most_tokens and self._seen % self._stride == 0:
            self._batches.append((tokens, document_lengths))
            size = sum(len(each) for each, _ in self._batches)
            if size > self._most_tokens and len(self._batches) > 1:
                self._batches, self._stride = self._batches[::2], 2 * self._stride
        self._seen += 1

    def joined(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the tokens, and the bounds of their documents."""
        tokens, lengths = zip((np.zeros(0, np.int32), [0]), *self._batches, strict=True)
        return np.concatenate(tokens), np.concatenate(lengths).cumsum()


def _distinct_documents(
    text: Any, rules: Rules, numbering: TokenNumbering
) -> Iterator[pa.RecordBatch]:
    """Yield batches of tokenized sentences, without the documents that came before."""
    tally: Counter[str] = Counter()
    seen: set[bytes] = set()
    documents = read_dataset(text, DEFAULT_OPTIONS, tally)
    for batch in tokenized(documents, SENTENCE_PER_LINE, rules, numbering, tally):
        lengths, digests = document_digests(batch)
        is_new = []
        for digest in digests:
            is_new.append(digest not in seen)
            seen.add(digest)
        if any(is_new):
            yield batch.filter(np.repeat(is_new, lengths))


def _added(counts: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Return the counts with one more for each of the numbers, which may be new ones."""
    total = np.bincount(numbers, minlength=len(counts))
    total[: len(counts)] += counts
    return total
