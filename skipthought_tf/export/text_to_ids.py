"""The first half of an export's graph."""

from pathlib import Path

import tensorflow as tf

from skipthought_tf.text.tokenizer import tokenize
from skipthought_tf.text.vocabulary import END, PADDING, Vocabulary, hash_bucket

_OUTSIDE = -1


class TextToIds:
    """Maps strings `[batch]` to their ragged tokens, and to ids `[batch, time]`.

    Args:
        vocabulary: The words.
        lowercase: Whether to lower-case.
        append_end: Whether the end mark follows the ids.
        file: Where `vocabulary` is saved, if the table is to be a SavedModel's asset.
    """

    def __init__(
        self, vocabulary: Vocabulary, lowercase: bool, append_end: bool, file: Path | None = None
    ) -> None:
        self._size, self._lowercase, self._append_end = len(vocabulary), lowercase, append_end
        if file is None:
            ids = tf.range(len(vocabulary), dtype=tf.int64)
            entries = tf.lookup.KeyValueTensorInitializer(vocabulary.words, ids)
        else:
            index = tf.lookup.TextFileIndex
            entries = tf.lookup.TextFileInitializer(
                str(file), tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER
            )
        self.table = tf.lookup.StaticHashTable(entries, _OUTSIDE)

    def __call__(self, sentences: tf.Tensor) -> tuple[tf.RaggedTensor, tf.Tensor]:
        tokens = tokenize(sentences, lowercase=self._lowercase)
        found = tf.cast(self.table.lookup(tokens.values), tf.int32)
        found = tf.where(found == _OUTSIDE, self._size + hash_bucket(tokens.values), found)
        # A spare column takes the end mark, and keeps the time axis from being empty.
        ids = tf.pad(tokens.with_values(found).to_tensor(PADDING), [[0, 0], [0, 1]])
        if self._append_end:
            lengths = tf.cast(tokens.row_lengths(), tf.int32)
            ids += tf.one_hot(lengths, tf.shape(ids)[1], END, 0)
        return tokens, ids
