"""The layer that turns sentence vectors into a fine-tuned model's predictions."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("skipthought_tf")
class TaskHead(keras.layers.Layer):
    """Computes `scale * (x - centre) W + b`, the logits of a sentence's class or a pair's score.

    A sentence's `x` is its vector. A pair's is `[u * v, |u - v|]`, from rows that alternate
    between u and v, and its score is the mean of a softmax over grades (Tai et al., 2015).
    `centre` and `scale` are not trained: they let one learning rate suit vectors of any length.

    Args:
        dimension: The size of a sentence vector.
        classes: The names of the classes, for a head over single sentences.
        grades: Evenly spaced scores, for a head over pairs.
    """

    def __init__(
        self,
        dimension: int,
        classes: Sequence[str] = (),
        grades: Sequence[float] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if bool(classes) == bool(grades):
            raise ValueError(f"Give classes or grades. Received: {classes=}, {grades=}")
        self.dimension = dimension
        self.classes = tuple(classes)
        self.grades = tuple(grades)
        features, outputs = dimension * (2 if grades else 1), len(classes or grades)
        self.centre = self.add_weight((features,), "zeros", trainable=False, name="centre")
        self.scale = self.add_weight((), "ones", trainable=False, name="scale")
        self.kernel = self.add_weight((features, outputs), "zeros", name="kernel")
        self.bias = self.add_weight((outputs,), "zeros", name="bias")
        self.built = True

    def call(self, vectors: tf.Tensor) -> tf.Tensor:
        return self.logits(self.features(vectors))

    def features(self, vectors: tf.Tensor) -> tf.Tensor:
        """Return `scale * (x - centre)`."""
        if self.grades:
            u, v = vectors[0::2], vectors[1::2]
            vectors = tf.concat([u * v, tf.abs(u - v)], axis=1)
        return self.scale * (vectors - self.centre)

    def logits(self, features: tf.Tensor) -> tf.Tensor:
        """Return one column for each class or grade."""
        return tf.nn.bias_add(tf.matmul(features, self.kernel), self.bias)

    def predict(self, vectors: tf.Tensor) -> dict[str, tf.Tensor]:
        """Return the outputs of an export's `predict` signature."""
        probabilities = tf.nn.softmax(self(vectors))
        if self.grades:
            return {"scores": tf.linalg.matvec(probabilities, tf.constant(self.grades, tf.float32))}
        labels = tf.gather(tf.constant(self.classes), tf.argmax(probabilities, axis=1))
        return {"labels": labels, "probabilities": probabilities}

    def get_config(self) -> dict[str, Any]:
        outputs = {"classes": list(self.classes), "grades": list(self.grades)}
        return {**super().get_config(), "dimension": self.dimension, **outputs}
