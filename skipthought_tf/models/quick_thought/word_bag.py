"""What the parts that add up words have in common."""

from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.layers.fast.layouts import Layout, Words, lay_out
from skipthought_tf.models.part import Part
from skipthought_tf.text.vocabulary import UNKNOWN

ADDED_WORD_WEIGHT = 1.0  # That of a word too rare to have been trained.


class WordBag(Part):
    """`sum_t weight(w_t) * direction(w_t)`, from ids `[batch, time]` to `[batch, width]`.

    A word outside the vocabulary has the unknown word's weight.
    """

    def __init__(
        self, vocabulary_size: int, width: int, packed: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(**{"dtype": "float32", **kwargs})
        self.vocabulary_size = vocabulary_size
        self.width = self.dimension = width
        self.packed = packed
        self.word_weights = self.add_table("word_weights", vocabulary_size)
        self.built = True

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        layout, words = self.weighted_words(ids)
        return layout.total(words)

    def weighted_words(self, ids: tf.Tensor) -> tuple[Layout, Words]:
        """The terms of the sum."""
        layout = lay_out(ids, self.packed)
        distinct, rows = layout.distinct(layout.arrange(ids))
        known = tf.where(distinct < self.vocabulary_size, distinct, UNKNOWN)
        weights = tf.gather(self.word_weights.value, known)[..., tf.newaxis]
        return layout, Words(weights * self.directions(distinct, known), rows)

    def directions(self, ids: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
        """A vector for each id. `known` has the unknown word in the place of hashed ids."""
        raise NotImplementedError

    def add_table(self, name: str, *shape: int, dtype: str = "float32") -> keras.Variable:
        """A weight that is not trained."""
        return self.add_weight(shape, "zeros", dtype, trainable=False, name=name)
