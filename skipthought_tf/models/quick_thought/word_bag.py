"""What the parts that add up words have in common."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.layers import fast
from skipthought_tf.layers.sequences import known_ids
from skipthought_tf.models.part import Part


class WordBag(Part):
    """Computes `sum_t weight(w_t) * direction(w_t)`, from ids `[batch, time]` to `[batch, width]`.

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
        return self.sums(ids)[0]

    def sums(self, ids: tf.Tensor, decays: Sequence[float] = (1.0,)) -> list[tf.Tensor]:
        """Return the sum with word t's term multiplied by `decay ** t`, for each of `decays`."""

        def terms(ids: tf.Tensor) -> tf.Tensor:
            known = known_ids(ids, self.vocabulary_size)
            weights = tf.gather(self.word_weights.value, known)[..., tf.newaxis]
            return weights * self.directions(ids, known)

        return fast.weighted_sums(tf.cast(ids, tf.int32), terms, decays, self.packed)

    def directions(self, ids: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
        """Return a vector for each id. `known` has the unknown word in the place of hashed ids."""
        raise NotImplementedError

    def add_table(self, name: str, *shape: int, dtype: str = "float32") -> keras.Variable:
        """Add a weight that is not trained."""
        return self.add_weight(shape, "zeros", dtype, trainable=False, name=name)
