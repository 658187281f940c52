"""Encoders that add up words. They complement a recurrent one."""

import math
from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.layers.layouts import Layout, Words, lay_out
from skipthought_tf.text.vocabulary import HASH_FACTORS, UNKNOWN

_OPENING_DECAY = 0.6


class WordBag(keras.layers.Layer):
    """`sum_t weight(w_t) * direction(w_t)`, from ids `[batch, time]` to `[batch, width]`.

    A word outside the vocabulary has the unknown word's weight.
    """

    def __init__(
        self, vocabulary_size: int, width: int, packed: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.width = self.dimension = width
        self.packed = packed
        self.word_weights = self._add_table("word_weights", vocabulary_size)
        self.built = True

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        layout = lay_out(ids, self.packed)
        distinct, rows = layout.distinct(layout.arrange(ids))
        known = tf.where(distinct < self.vocabulary_size, distinct, UNKNOWN)
        weights = tf.gather(self.word_weights.value, known)[..., tf.newaxis]
        return self.add_up(layout, Words(weights * self.directions(distinct, known), rows))

    def add_up(self, layout: Layout, words: Words) -> tf.Tensor:
        """Each sentence's vector, from its weighted directions."""
        return layout.total(words)

    def directions(self, ids: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
        """A vector for each id. `known` has the unknown word in the place of hashed ids."""
        raise NotImplementedError

    def get_config(self) -> dict[str, Any]:
        names = ("vocabulary_size", "width", "packed")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}

    def _add_table(self, name: str, *shape: int, dtype: str = "float32") -> keras.Variable:
        return self.add_weight(shape, "zeros", dtype, trainable=False, name=name)


@keras.saving.register_keras_serializable("skipthought_tf")
class WordVectorBag(WordBag):
    """Directions are trainable word vectors, so that related words match.

    Given an `opening_share`, the output is twice as wide and has unit length. Its second half,
    with that share of the squared length, is the same sum with word t's term times `0.6 ** t`.
    It keeps a sentence's first words, which tend to be its subject, apart from the rest.
    """

    def __init__(
        self, vocabulary_size: int, width: int, opening_share: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(vocabulary_size, width, **kwargs)
        self.opening_share = opening_share
        self.dimension = 2 * width if opening_share else width
        self.embeddings = self.add_weight((vocabulary_size, width), "zeros", name="embeddings")

    def add_up(self, layout: Layout, words: Words) -> tf.Tensor:
        if not self.opening_share:
            return layout.total(words)
        halves = ((1 - self.opening_share, 1.0), (self.opening_share, _OPENING_DECAY))
        return tf.concat(
            [
                math.sqrt(share) * tf.math.l2_normalize(layout.total(words, decay), axis=1)
                for share, decay in halves
            ],
            axis=1,
        )

    def directions(self, ids: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
        return tf.gather(self.embeddings.value, known)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "opening_share": self.opening_share}


@keras.saving.register_keras_serializable("skipthought_tf")
class HashedBag(WordBag):
    """Directions are random signs chosen by a word's hash, so that any word matches itself.

    A bucket's signs are the product of one row from each of two small tables. Different buckets
    are nearly orthogonal, and no table with a row for every bucket is stored.
    """

    def __init__(self, vocabulary_size: int, width: int, **kwargs: Any) -> None:
        super().__init__(vocabulary_size, width, **kwargs)
        self.buckets = self._add_table("buckets", vocabulary_size, dtype="int32")
        self.signs = self._add_table("signs", sum(HASH_FACTORS), width)

    def directions(self, ids: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
        outside = ids - self.vocabulary_size
        buckets = tf.where(outside < 0, tf.gather(self.buckets.value, known), outside)
        first, second = HASH_FACTORS
        signs = self.signs.value
        return tf.gather(signs, buckets % first) * tf.gather(signs, first + buckets % second)
