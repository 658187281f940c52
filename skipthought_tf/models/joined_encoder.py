"""What an export computes: one or more encoders side by side, and perhaps a projection."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("skipthought_tf")
class Part(keras.layers.Layer):
    """An encoder's vector `z` as it is or, given a `norm`, `norm * (z - centre) / |z - centre|`.

    The centre starts at zero. An empty sentence's vector stays zero.
    """

    def __init__(self, encoder: keras.Layer, norm: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.encoder = encoder
        self.norm = norm
        self.dimension = encoder.dimension
        if norm is not None:
            self.centre = self.add_weight(
                (self.dimension,), "zeros", trainable=False, name="centre"
            )
        self.built = True

    def call(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        vectors = self.encoder(ids, training=training)
        if self.norm is None:
            return vectors
        return self.norm * _unit_length(vectors - self.centre, ids)

    def get_config(self) -> dict[str, Any]:
        encoder = keras.saving.serialize_keras_object(self.encoder)
        return {**super().get_config(), "encoder": encoder, "norm": self.norm}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Part":
        return cls(**keras.saving.deserialize_keras_object(config))


@keras.saving.register_keras_serializable("skipthought_tf")
class JoinedEncoder(keras.Model):
    """Concatenates parts that share one vocabulary. Maps ids `[batch, time]` to vectors.

    Args:
        parts: The encoders.
        projected_dimension: If given, the result is mapped linearly to this size, and scaled to
            unit length.
    """

    def __init__(
        self, parts: Sequence[Part], projected_dimension: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.parts = list(parts)
        self.projected_dimension = projected_dimension
        self.full_dimension = sum(part.dimension for part in parts)
        self.dimension = projected_dimension or self.full_dimension
        if projected_dimension:
            self.projection = keras.layers.Dense(projected_dimension, trainable=False)
            self.projection.build((None, self.full_dimension))
        self.built = True

    def call(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.project(self.join(ids, training), ids)

    def join(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        """The vectors before any projection."""
        return tf.concat([part(ids, training=training) for part in self.parts], axis=1)

    def project(self, vectors: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        """Apply the projection, if there is one, to what `join` made of `ids`."""
        return _unit_length(self.projection(vectors), ids) if self.projected_dimension else vectors

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "parts": [keras.saving.serialize_keras_object(part) for part in self.parts],
            "projected_dimension": self.projected_dimension,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "JoinedEncoder":
        return cls(**keras.saving.deserialize_keras_object(config))


def _unit_length(vectors: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
    has_words = tf.cast(ids[:, :1] != 0, vectors.dtype)
    return tf.math.l2_normalize(vectors, axis=1) * has_words
