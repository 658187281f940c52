"""Training batches in a transformer's own ids, which are made from text and not from words."""

import dataclasses
from collections.abc import Iterator, Sequence

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.data.examples import NO_ROW
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.layers.tokenizer import with_length
from skipthought_tf.models.transformer.tokenizer import WordPieceTokenizer
from skipthought_tf.text.wordpiece import WordPieces

_SHORTEST_RUN, _LONGEST_RUN = 5, 30  # In pieces.
_OPENING_SHARE = 0.25


class FixedLengthTokenizer(WordPieceTokenizer):
    """Gives rows of one length, and a row of zeros for a blank text, as a batch's filler has."""

    def __init__(self, vocabulary: WordPieces, length: int) -> None:
        super().__init__(_clipped(vocabulary, length))

    def call(self, texts: tf.Tensor) -> tf.Tensor:  # type: ignore[override]
        ids = with_length(super().call(texts), self.vocabulary.max_tokens)
        return tf.where(tf.strings.strip(texts)[:, tf.newaxis] == "", 0, ids)


def sentence_dataset(documents: Sequence[Sequence[str]]) -> tf.data.Dataset:
    """Return the documents' sentences in order, with an empty string after each document."""
    return tf.data.Dataset.from_generator(
        lambda: (text for document in documents for text in (*document, "")),
        output_signature=tf.TensorSpec([], tf.string),
    )


def cloze_dataset(
    documents: Sequence[Sequence[str]], vocabulary: WordPieces, config: Config
) -> tf.data.Dataset:
    """Return batches for `Cloze`: a run of pieces from each document's opening, and the rest."""
    vocabulary = dataclasses.replace(_clipped(vocabulary, config.max_length), prompts={})
    texts = (vocabulary.token_ids(" ".join(document)) for document in documents)
    passages = [np.array(ids, np.int32) for ids in texts if len(ids) > 3]
    if not passages:
        raise SkipThoughtError("There is too little text: no document has two words.")
    random, size = np.random.default_rng(config.seed), config.batch_size
    lengths = {"run": min(_LONGEST_RUN + 2, vocabulary.max_tokens), "ids": vocabulary.max_tokens}

    def split(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        run = min(int(random.integers(_SHORTEST_RUN, _LONGEST_RUN + 1)), len(ids) // 2 - 1)
        start = 1 if random.random() < _OPENING_SHARE else random.integers(1, len(ids) - run)
        taken = np.arange(start, start + run)
        return ids[[0, *taken, -1]], np.delete(ids, taken)

    def epoch() -> Iterator[dict[str, np.ndarray]]:
        order = random.permutation(len(passages))
        for rows in np.split(order, range(size, len(order), size)):
            filler = size - len(rows)
            sides = zip(*(split(passages[row]) for row in rows), strict=True)
            yield {
                name: keras.utils.pad_sequences([*side, *[[]] * filler], length, padding="post")
                for (name, length), side in zip(lengths.items(), sides, strict=True)
            } | {"passage": np.append(rows, [NO_ROW] * filler).astype(np.int64)}

    spec = {name: tf.TensorSpec([size, length], tf.int32) for name, length in lengths.items()}
    spec["passage"] = tf.TensorSpec([size], tf.int64)
    batches = tf.data.Dataset.from_generator(epoch, output_signature=spec)
    return batches.apply(tf.data.experimental.assert_cardinality(-(-len(passages) // size)))


def _clipped(vocabulary: WordPieces, length: int) -> WordPieces:
    """Return rules that keep at most `length` pieces, beside the two that frame them."""
    return dataclasses.replace(vocabulary, max_tokens=min(length + 2, vocabulary.max_tokens))
