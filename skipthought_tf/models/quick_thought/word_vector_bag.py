"""A weighted sum of word vectors."""

import math
from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.models.quick_thought.word_bag import WordBag

_OPENING_DECAY = 0.6


@keras.saving.register_keras_serializable("skipthought_tf")
class WordVectorBag(WordBag):
    """A bag whose directions are trainable word vectors, so that related words match.

    Given an `opening_share`, the output is twice as wide and has unit length. Its second half,
    with that share of the squared length, is the same sum with word t's term times `0.6 ** t`.
    It keeps a sentence's first words, which tend to be its subject, apart from the rest.
    """

    arguments = ("width", "opening_share")
    word_tables = ("embeddings", "word_weights")

    def __init__(
        self, vocabulary_size: int, width: int, opening_share: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(vocabulary_size, width, **kwargs)
        self.opening_share = opening_share
        self.dimension = 2 * width if opening_share else width
        self.embeddings = self.add_weight((vocabulary_size, width), "zeros", name="embeddings")

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        if not self.opening_share:
            return super().call(ids)
        whole, opening = self.sums(ids, decays=(1.0, _OPENING_DECAY))
        halves = ((1 - self.opening_share, whole), (self.opening_share, opening))
        return tf.concat(
            [math.sqrt(share) * tf.math.l2_normalize(half, axis=1) for share, half in halves], 1
        )

    def training_vectors(self, ids: tf.Tensor, training: bool) -> tf.Tensor:
        return super().call(ids)

    def directions(self, ids: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
        return tf.gather(self.embeddings.value, known)

    def identity(self) -> list[Any]:
        return [None, self.opening_share]
