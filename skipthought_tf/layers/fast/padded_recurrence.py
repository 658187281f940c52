"""A cell over a padded batch, in the static shapes that cuDNN, XLA and converters need."""

import keras
import tensorflow as tf

from skipthought_tf.layers.cells import GRUCell
from skipthought_tf.layers.gru_equations import Preactivation, gru_step


def run_cell(
    cell: keras.Layer,
    inputs: tf.Tensor,
    mask: tf.Tensor,
    training: bool,
    condition: tf.Tensor | None,
) -> tf.Tensor:
    """Outputs `[batch, time, units]` of any cell, by calling it on each word."""
    rnn = keras.layers.RNN(cell, return_sequences=True, dtype=cell.dtype_policy)
    rnn.supports_masking = True  # It does, but warns that it does not.
    states = None if condition is None else first_states(cell, condition)
    return rnn(inputs, initial_state=states, mask=mask, training=training)


def first_states(cell: keras.Layer, condition: tf.Tensor) -> list[tf.Tensor]:
    """A conditional cell's own first states, and `condition` as the last."""
    states = keras.layers.RNN(cell).get_initial_state(tf.shape(condition)[0])
    return [*states[:-1], tf.cast(condition, cell.compute_dtype)]


def run_padded(cell: GRUCell, x: Preactivation) -> tf.Tensor:
    """The same for our GRU's projected inputs. States past a row's end mean nothing."""
    weights = cell.recurrent()
    steps = tf.nest.map_structure(lambda tensor: tf.transpose(tensor, [1, 0, 2]), x)
    states = tf.scan(
        lambda h, x_t: gru_step(x_t, h, weights, cell.variant).state,
        steps,
        initializer=tf.zeros_like(steps.candidate[0]),
    )
    return tf.transpose(states, [1, 0, 2])


def run_stock_gru(cell: GRUCell, inputs: tf.Tensor) -> tf.Tensor:
    """The same for a "kiros" cell, by lending its weights to Keras's GRU: cuDNN, on a GPU."""
    with keras.StatelessScope(initialize_variables=False):
        gru = keras.layers.GRU(cell.units, return_sequences=True, dtype=cell.dtype_policy)
        gru.build(inputs.shape)
    bias = tf.concat([cell.gate_bias, cell.candidate_bias], axis=0)
    weights = [
        tf.concat([cell.gate_kernel, cell.candidate_kernel], axis=1),
        tf.concat([cell.gate_recurrent_kernel, cell.candidate_recurrent_kernel], axis=1),
        tf.stack([bias, tf.zeros_like(bias)]),
    ]
    lent = zip(gru.trainable_variables, weights, strict=True)
    with keras.StatelessScope(list(lent), initialize_variables=False):
        return gru(inputs)
