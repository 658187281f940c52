"""Operations on gradients that may be sparse."""

from typing import TypeAlias

import tensorflow as tf

Gradient: TypeAlias = tf.Tensor | tf.IndexedSlices


def sum_duplicate_rows(gradients: list[Gradient]) -> list[Gradient]:
    """Give each row of a sparse gradient once, since clipping and squaring are not linear."""
    return [_summed(g) if isinstance(g, tf.IndexedSlices) else g for g in gradients]


def clip(
    gradients: list[Gradient], value: float, norm: float, scale: tf.Tensor | None = None
) -> list[Gradient]:
    """Bound each entry by `value`, then the whole by `norm`. Zero means no bound.

    If the loss was multiplied by `scale`, so are the bounds, which is to clip the true gradient.
    """
    if value and scale is None:
        gradients = [tf.clip_by_value(gradient, -value, value) for gradient in gradients]
    elif value and scale is not None:
        # An overflow must stay visible, so that the optimizer lowers the scale.
        bound = value * scale
        gradients = [
            tf.where(tf.math.is_finite(g), tf.clip_by_value(g, -bound, bound), g)
            for g in map(tf.convert_to_tensor, gradients)
        ]
    if norm:
        gradients, _ = tf.clip_by_global_norm(gradients, norm if scale is None else norm * scale)
    return gradients


def _summed(gradient: tf.IndexedSlices) -> tf.IndexedSlices:
    rows, positions = tf.unique(gradient.indices)
    values = tf.math.unsorted_segment_sum(gradient.values, positions, tf.size(rows))
    return tf.IndexedSlices(values, rows, gradient.dense_shape)
