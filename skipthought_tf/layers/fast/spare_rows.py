"""Padding that limits how many shapes the large matrix products see."""

import tensorflow as tf

_MULTIPLE = 64


def with_spare_rows(values: tf.Tensor) -> tf.Tensor:
    """Append rows of zeros up to a round number.

    oneDNN compiles a product anew for each shape, which costs more than the extra rows do.
    """
    others = values.shape[1:]
    padded = tf.pad(values, [[0, -tf.shape(values)[0] % _MULTIPLE], *[[0, 0]] * len(others)])
    return tf.ensure_shape(padded, [None, *others])
