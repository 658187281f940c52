"""The denominator of the output softmax, with a gradient that makes few passes over memory."""

from collections.abc import Callable

import tensorflow as tf


def log_normalisers(
    states: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, omitted: tf.Tensor | None = None
) -> tf.Tensor:
    """Return `log sum_w exp(V_w . h + b_w)` for each state, less any `omitted` word (-1 is none).

    Its gradient never divides the large matrix of exponentials by their sums, but scales the
    small matrices that it is multiplied with.
    """

    @tf.custom_gradient
    def normalise(
        states: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor
    ) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, ...]]]:
        kernel = tf.cast(kernel, states.dtype)
        if states.dtype == tf.bfloat16:
            # The large matrix then needs no cast. float16 has too little range for its sums.
            bias = tf.cast(bias, tf.bfloat16)
        scores = logits(states, kernel, bias)
        if omitted is not None:
            scores = _without(scores, omitted)
        largest = tf.reduce_max(scores, axis=1, keepdims=True)
        exponentials = tf.exp(scores - largest)
        sums = tf.cast(tf.reduce_sum(exponentials, axis=1, keepdims=True), tf.float32)

        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
            scales = upstream[:, tf.newaxis] / sums
            d_bias = tf.matmul(tf.cast(scales, scores.dtype), exponentials, transpose_a=True)[0]
            scales, large = tf.cast(scales, states.dtype), tf.cast(exponentials, states.dtype)
            d_kernel = tf.matmul(large, scales * states, transpose_a=True)
            return scales * (large @ kernel), *(tf.cast(d, tf.float32) for d in (d_kernel, d_bias))

        return (tf.cast(largest, tf.float32) + tf.math.log(sums))[:, 0], gradient

    return normalise(states, kernel, bias)


def with_rows(table: tf.Tensor, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return a table and some of its rows, for a loss that reads both.

    The rows' gradient is added to the table's in place. Autodiff would first make it dense.
    """

    @tf.custom_gradient
    def read(table: tf.Tensor) -> tuple[tuple[tf.Tensor, tf.Tensor], Callable[..., tf.Tensor]]:
        def gradient(d_table: tf.Tensor, d_rows: tf.Tensor) -> tf.Tensor:
            return tf.tensor_scatter_nd_add(d_table, rows[:, tf.newaxis], d_rows)

        return (tf.identity(table), tf.gather(table, rows)), gradient

    return read(table)


def _without(scores: tf.Tensor, omitted: tf.Tensor) -> tf.Tensor:
    if scores.dtype == tf.bfloat16:  # A GPU cannot scatter into it.
        is_omitted = tf.range(tf.shape(scores)[1]) == omitted[:, tf.newaxis]
        return tf.where(is_omitted, tf.constant(scores.dtype.min, scores.dtype), scores)
    # In place, where a mask is one more pass over the matrix.
    entries = tf.stack([tf.range(tf.size(omitted)), tf.maximum(omitted, 0)], axis=1)
    changes = tf.cast(omitted >= 0, scores.dtype) * scores.dtype.min
    return tf.tensor_scatter_nd_add(scores, entries, changes)


def logits(states: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """Return `V_w . h + b_w` for each state and word, in the type of the bias."""
    products = tf.matmul(states, tf.cast(kernel, states.dtype), transpose_b=True)
    return tf.nn.bias_add(tf.cast(products, bias.dtype), bias)
