"""The base class of the encoders that a backbone is made of."""

from typing import Any, ClassVar, Self

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.layers.own_layers import is_unmodified
from skipthought_tf.text.vocabulary import UNKNOWN


class Part(keras.layers.Layer):
    """A layer that maps ids `[batch, time]` to `[batch, dimension]`, and an empty text to zeros.

    Its constructor takes `vocabulary_size`, `packed` and its `arguments`, and keeps each as an
    attribute. Without `packed` it uses only the ops that TFLite and ONNX have. Its folder's
    `build` makes it from settings, and `expansion` changes its vocabulary.

    Attributes:
        arguments: The constructor's other arguments, which its config holds.
        word_tables: The names of the weights that have a row for each word.
        learns: Whether training changes it.
        centred: Whether its mean vector is subtracted before a cosine is taken.
        rate_factor: Multiplies the learning rate of tuning on pairs, to suit its weights' scale.
        has_siblings: Whether it was made as one part of several.
    """

    arguments: ClassVar[tuple[str, ...]] = ()
    word_tables: ClassVar[tuple[str, ...]] = ()
    learns: ClassVar[bool] = True
    centred: ClassVar[bool] = False
    rate_factor: ClassVar[float] = 1.0
    has_siblings = False

    def training_vectors(self, ids: tf.Tensor, training: bool) -> tf.Tensor:
        """Return the vectors that a contrastive objective compares: by default, its output."""
        return self(ids, training=training)

    def vector_size(self) -> int:
        """Return `dimension`, measured anew if it has a user's layers. That also builds them."""
        return self(tf.constant([[UNKNOWN] * 2])).shape[1] if self.own_layers() else self.dimension

    def word_table(self) -> keras.Variable | None:
        """Return the embeddings that a decoder may share, if it has any."""
        return None

    def word_vectors(self) -> np.ndarray:
        """Return a row for each word."""
        return self.embeddings.numpy()

    def thawed(self) -> Self:
        """Return the part with everything trainable that fine-tuning should change."""
        return self

    def untrained(self) -> Self:
        """Return the part without what it has learnt beyond its word vectors."""
        return self

    def own_layers(self) -> list[str]:
        """Return the names of a user's classes in it. Without any, its config describes it."""
        kind = type(self)
        is_ours = kind.__module__.startswith(f"{__package__}.") and is_unmodified(self, kind)
        return [] if is_ours else [type(self).__name__]

    def identity(self) -> list[Any]:
        """Return what changes its vectors but leaves no trace in its weights, for a fingerprint."""
        return [getattr(self, name) for name in self.arguments]

    def compute_output_spec(self, ids: keras.KerasTensor, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor((ids.shape[0], self.dimension), "float32")

    def get_config(self) -> dict[str, Any]:
        names = ("vocabulary_size", "packed", *self.arguments)
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}
