"""Decoding one word at a time, with what is the same for every word computed only once."""

import tensorflow as tf

from skipthought_tf.layers.cells import ConditionalGRUCell, Preactivation, gru_step

_MANY_ROWS = 64


def start_cell(cell: ConditionalGRUCell, z: tf.Tensor) -> list[tf.Tensor]:
    """Return the states that `step_cell` starts from: `h`, and the two terms in `z`."""
    from_z = cell.project_condition(z)
    return [tf.zeros_like(from_z.candidate), *from_z]


def step_cell(
    cell: ConditionalGRUCell, inputs: tf.Tensor, states: list[tf.Tensor]
) -> tuple[tf.Tensor, list[tf.Tensor]]:
    """Return what the cell does, without projecting `z` again."""
    h, *from_z = states
    from_x = cell.project(tf.cast(inputs, cell.compute_dtype))
    h = gru_step(Preactivation(*map(tf.add, from_x, from_z)), h, cell.recurrent(), cell.variant)[0]
    return h, [h, *from_z]


def columns_for(kernel: tf.Tensor, rows: int) -> tf.Tensor | None:
    """Return the transposed kernel for `step_logits`, if that pays for batches of so many rows."""
    return tf.transpose(kernel) if rows >= _MANY_ROWS else None


def step_logits(
    states: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, columns: tf.Tensor | None
) -> tf.Tensor:
    """Return `states @ kernel^T + bias`, without transposing the kernel.

    Unless oneDNN is on, TensorFlow does that anew in each such product, and it takes as long as
    multiplying 100 states by it.
    """
    if columns is None:
        products = tf.transpose(tf.matmul(tf.cast(kernel, states.dtype), states, transpose_b=True))
    else:
        products = states @ tf.cast(columns, states.dtype)
    return tf.nn.bias_add(tf.cast(products, bias.dtype), bias)
