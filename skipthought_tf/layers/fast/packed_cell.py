"""Any Keras RNN cell over packed words: it is called only on the sentences that have not ended."""

from typing import Any

import keras
import tensorflow as tf

from skipthought_tf import compat
from skipthought_tf.layers.own_layers import output_size
from skipthought_tf.layers.sequences import initial_states

_map = tf.nest.map_structure


def can_pack(cell: keras.Layer) -> bool:
    """Return whether a layer is a cell that can be called on fewer rows at each step.

    Keras's cells draw a dropout mask once, for the whole batch, and keep it until `RNN` resets it.
    """
    keeps_masks = any(
        getattr(each, rate, 0)
        for each in compat.all_layers(cell)
        if hasattr(each, "get_dropout_mask")
        for rate in ("dropout", "recurrent_dropout")
    )
    return hasattr(cell, "state_size") and not keeps_masks


def run_packed_cell(
    cell: keras.Layer,
    inputs: tf.Tensor,
    step_sizes: tf.Tensor,
    training: bool,
    condition: tf.Tensor | None,
) -> tf.Tensor:
    """Return the cell's output after each packed word, `[words, features]`.

    Args:
        cell: The cell.
        inputs: The words' vectors, step by step, and within a step longest sentence first.
        step_sizes: `[time]`, how many sentences reach each step. At least one step.
        training: What the cell is told.
        condition: The last state of a conditional cell, for each sentence, longest first.
    """
    words, time = tf.shape(inputs)[0], tf.size(step_sizes)
    # If every sentence is empty, the cell gets a row of zeros, since it may fail on no rows.
    spare = [[0, tf.cast(words == 0, tf.int32)], [0, 0]]
    step_sizes = tf.maximum(step_sizes, 1)
    steps = _array(inputs.dtype, time, inputs.shape[1]).split(tf.pad(inputs, spare), step_sizes)
    if condition is None:
        states = list(keras.layers.RNN(cell).get_initial_state(step_sizes[0]))
    else:
        states = initial_states(cell, tf.pad(condition, spare))
    states = _map(lambda state: tf.cast(state, cell.compute_dtype), states)

    def advance(t: tf.Tensor, states: Any, outputs: tf.TensorArray) -> tuple[Any, ...]:
        size = step_sizes[t]
        output, new = cell(steps.read(t), _map(lambda s: s[:size], states), training=training)
        new = tf.nest.pack_sequence_as(states, tf.nest.flatten(new))
        return t + 1, new, outputs.write(t, tf.cast(output, cell.compute_dtype))

    size = output_size(cell)
    shapes = _map(lambda state: tf.TensorShape([None, *state.shape[1:]]), states)
    *_, outputs = tf.while_loop(
        lambda t, *_: t < time,
        advance,
        (0, states, _array(cell.compute_dtype, time, size)),
        (tf.TensorShape([]), shapes, None),
    )
    return outputs.concat()[:words]


def _array(dtype: Any, time: tf.Tensor, columns: int) -> tf.TensorArray:
    return tf.TensorArray(dtype, time, element_shape=[None, columns], infer_shape=False)
