"""The part that matches words by spelling, and so needs no training."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.models.quick_thought.word_bag import WordBag
from skipthought_tf.text.vocabulary import HASH_FACTORS, UNKNOWN, Vocabulary, hash_bucket

_UNKNOWN_WEIGHT = 1.5


@keras.saving.register_keras_serializable("skipthought_tf")
class HashedBag(WordBag):
    """A bag whose directions are random signs chosen by a hash, so that any word matches itself.

    Known words are hashed by their stems. Names, codes and numbers that the vocabulary lacks are
    hashed whole, and weigh the most. A bucket's signs are the product of one row from each of two
    small tables, so that buckets are nearly orthogonal and no row is stored for each.
    """

    arguments = ("width",)
    word_tables = ("buckets", "word_weights")
    learns = False

    def __init__(self, vocabulary_size: int, width: int, **kwargs: Any) -> None:
        super().__init__(vocabulary_size, width, **kwargs)
        self.buckets = self.add_table("buckets", vocabulary_size, dtype="int32")
        self.signs = self.add_table("signs", sum(HASH_FACTORS), width)

    def set_words(self, vocabulary: Vocabulary, weights: np.ndarray) -> None:
        """Give each word its weight and its stem's bucket."""
        is_unknown = np.arange(len(weights)) == UNKNOWN
        self.word_weights.assign(np.where(is_unknown, _UNKNOWN_WEIGHT, weights))
        self.buckets.assign(hash_bucket(vocabulary.stems))

    def directions(self, ids: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
        outside = ids - self.vocabulary_size
        buckets = tf.where(outside < 0, tf.gather(self.buckets.value, known), outside)
        first, second = HASH_FACTORS
        signs = self.signs.value
        return tf.gather(signs, buckets % first) * tf.gather(signs, first + buckets % second)

    def identity(self) -> list[Any]:
        return [None, None]
