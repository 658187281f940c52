"""Our GRU over a padded batch, in the static shapes that cuDNN, XLA and converters need."""

import keras
import tensorflow as tf

from skipthought_tf.layers.cells import GRUCell, Preactivation, gru_step


def run_padded(cell: GRUCell, x: Preactivation) -> tf.Tensor:
    """Return the state after each projected input. States past a row's end mean nothing."""
    weights = cell.recurrent()
    steps = tf.nest.map_structure(lambda tensor: tf.transpose(tensor, [1, 0, 2]), x)
    states = tf.scan(
        lambda h, x_t: gru_step(x_t, h, weights, cell.variant).state,
        steps,
        initializer=tf.zeros_like(steps.candidate[0]),
    )
    return tf.transpose(states, [1, 0, 2])


def run_stock_gru(cell: GRUCell, inputs: tf.Tensor) -> tf.Tensor:
    """Run a "kiros" cell by lending its weights to Keras's GRU, which uses cuDNN on a GPU."""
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
