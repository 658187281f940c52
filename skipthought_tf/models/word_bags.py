"""Encoders that ignore word order. They complement a recurrent one."""

from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.layers.layouts import Words, lay_out
from skipthought_tf.text.vocabulary import HASH_FACTORS, UNKNOWN


class WordBag(keras.layers.Layer):
    """`sum_t weight(w_t) * direction(w_t)`, from ids `[batch, time]` to `[batch, dimension]`.

    A word outside the vocabulary has the unknown word's weight.
    """

    def __init__(
        self, vocabulary_size: int, dimension: int, packed: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.dimension = dimension
        self.packed = packed
        self.word_weights = self._add_table("word_weights", vocabulary_size)
        self.built = True

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        layout = lay_out(ids, self.packed)
        distinct, rows = layout.distinct(layout.arrange(ids))
        known = tf.where(distinct < self.vocabulary_size, distinct, UNKNOWN)
        weights = tf.gather(self.word_weights.value, known)[..., tf.newaxis]
        return layout.total(Words(weights * self.directions(distinct, known), rows))

    def directions(self, ids: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
        """A vector for each id. `known` has the unknown word in the place of hashed ids."""
        raise NotImplementedError

    def get_config(self) -> dict[str, Any]:
        names = ("vocabulary_size", "dimension", "packed")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}

    def _add_table(self, name: str, *shape: int, dtype: str = "float32") -> keras.Variable:
        return self.add_weight(shape, "zeros", dtype, trainable=False, name=name)


@keras.saving.register_keras_serializable("skipthought_tf")
class WordVectorBag(WordBag):
    """Directions are trainable word vectors, so that related words match."""

    def __init__(self, vocabulary_size: int, dimension: int, **kwargs: Any) -> None:
        super().__init__(vocabulary_size, dimension, **kwargs)
        self.embeddings = self.add_weight((vocabulary_size, dimension), "zeros", name="embeddings")

    def directions(self, ids: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
        return tf.gather(self.embeddings.value, known)


@keras.saving.register_keras_serializable("skipthought_tf")
class HashedBag(WordBag):
    """Directions are random signs chosen by a word's hash, so that any word matches itself.

    A bucket's signs are the product of one row from each of two small tables. Different buckets
    are nearly orthogonal, and no table with a row for every bucket is stored.
    """

    def __init__(self, vocabulary_size: int, dimension: int, **kwargs: Any) -> None:
        super().__init__(vocabulary_size, dimension, **kwargs)
        self.buckets = self._add_table("buckets", vocabulary_size, dtype="int32")
        self.signs = self._add_table("signs", sum(HASH_FACTORS), dimension)

    def directions(self, ids: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
        outside = ids - self.vocabulary_size
        buckets = tf.where(outside < 0, tf.gather(self.buckets.value, known), outside)
        first, second = HASH_FACTORS
        signs = self.signs.value
        return tf.gather(signs, buckets % first) * tf.gather(signs, first + buckets % second)
