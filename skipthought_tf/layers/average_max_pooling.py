"""Tang et al.'s average+max connection."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("skipthought_tf")
class AverageMaxPooling(keras.layers.Layer):
    """`z = [mean_t h_t, max_t h_t]` over the steps that are not masked.

    Maps `[batch, time, units]` to `[batch, 2 * units]`. A row with no steps gives zeros.
    Keras's recurrent layers can drop an implicit mask, so pass `mask` explicitly.

    Example:
        >>> states = np.array([[[1.0], [3.0], [9.0]]])
        >>> st.AverageMaxPooling()(states, mask=np.array([[True, True, False]])).numpy().tolist()
        [[2.0, 3.0]]
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.built = True

    def call(self, states: tf.Tensor, mask: tf.Tensor | None = None) -> tf.Tensor:
        if mask is None:
            mask = tf.ones(tf.shape(states)[:2], tf.bool)
        kept = tf.cast(mask, tf.bool)[:, :, tf.newaxis]
        total = tf.reduce_sum(tf.where(kept, states, tf.zeros((), states.dtype)), axis=1)
        maximum = tf.reduce_max(tf.where(kept, states, states.dtype.min), axis=1)
        return join_pooled(total, maximum, tf.reduce_sum(tf.cast(mask, tf.int32), axis=1))

    def pool_segments(self, states: tf.Tensor, rows: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        """The same for unpadded `[steps, units]` states, where step i belongs to `rows[i]`."""
        total = tf.math.unsorted_segment_sum(states, rows, tf.size(lengths))
        maximum = tf.math.unsorted_segment_max(states, rows, tf.size(lengths))
        return join_pooled(total, maximum, lengths)

    def compute_mask(self, inputs: tf.Tensor, mask: tf.Tensor | None = None) -> None:
        return None

    def compute_output_shape(self, input_shape: Sequence[int]) -> tuple[int, int]:
        return input_shape[0], 2 * input_shape[-1]


def join_pooled(total: tf.Tensor, maximum: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    """The layer's output, from each sentence's sum and maximum."""
    lengths = lengths[:, tf.newaxis]
    average = total / tf.cast(tf.maximum(lengths, 1), total.dtype)
    return tf.concat([average, tf.where(lengths > 0, maximum, tf.zeros_like(maximum))], axis=1)
