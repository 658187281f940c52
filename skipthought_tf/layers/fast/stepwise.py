"""Decoding one word at a time, with what is the same for every word computed only once."""

from collections.abc import Callable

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


def logits_function(
    kernel: tf.Tensor, bias: tf.Tensor, rows: int
) -> Callable[[tf.Tensor], tf.Tensor]:
    """Return `states -> states @ kernel^T + bias`, to be called often on about `rows` states.

    Without oneDNN, TensorFlow transposes a right-hand matrix in every product, which takes longer
    than multiplying 100 states by it. So it is transposed once, or for few states not at all.
    """
    columns = tf.transpose(kernel) if rows >= _MANY_ROWS else None

    def logits(states: tf.Tensor) -> tf.Tensor:
        if columns is None:
            products = tf.transpose(tf.matmul(kernel, states, transpose_b=True))
        else:
            products = states @ columns
        return tf.nn.bias_add(tf.cast(products, bias.dtype), bias)

    return logits
