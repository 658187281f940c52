"""Our GRU over a padded batch, in the static shapes that cuDNN, XLA and converters need."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.layers.cells import GRUCell, Preactivation, Recurrent, Step, gru_step
from skipthought_tf.layers.fast.gru_gradient import (
    gru_step_gradient,
    recurrent_gradient,
    step_widths,
    transpose,
)

_map = tf.nest.map_structure


def run_padded(
    cell: GRUCell, inputs: tf.Tensor, condition: tf.Tensor | None, training: bool
) -> tf.Tensor:
    """Return the state after each of `inputs`. States past a row's end mean nothing.

    In training it has the hand-written gradient, for the reason that `run_packed` gives.
    """
    inputs = tf.transpose(inputs, [1, 0, 2])
    # Only in training, since the reshapes would hide from TFLite a shape that it needs.
    x = _project_as_rows(cell, inputs) if training else cell.project(inputs)
    if condition is not None:
        x = _map(tf.add, x, cell.project_condition(condition))
    run = _run_with_gradient if training else _run
    return tf.transpose(run(x, cell.recurrent(), cell.variant), [1, 0, 2])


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


def _run(x: Preactivation, weights: Recurrent, variant: str) -> tf.Tensor:
    start = tf.zeros_like(x.candidate[0])
    return tf.scan(lambda h, x_t: gru_step(x_t, h, weights, variant).state, x, start)


def _run_with_gradient(x: Preactivation, weights: Recurrent, variant: str) -> tf.Tensor:
    learnt = x, weights
    rows, dtype = tf.shape(x.gates)[1], x.gates.dtype

    def zeros(widths: Any) -> Any:
        return _map(lambda columns: tf.zeros([rows, columns], dtype), widths)

    @tf.custom_gradient
    def recur(*tensors: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], list[tf.Tensor]]]:
        x, weights = tf.nest.pack_sequence_as(learnt, _map(tf.stop_gradient, tensors))
        widths = step_widths(weights)
        steps = tf.scan(
            lambda last, x_t: gru_step(x_t, last.state, weights, variant), x, zeros(widths)
        )

        def gradient(d_states: tf.Tensor) -> list[tf.Tensor]:
            transposed = transpose(weights)

            def retreat(later: Any, now: tuple[tf.Tensor, Step]) -> tuple[Any, ...]:
                (_, d_next), (d_state, step) = later, now
                return gru_step_gradient(d_state + d_next, step, transposed, variant)

            start = zeros((Preactivation(2 * widths.state, widths.state), widths.state))
            d_x, _ = tf.scan(retreat, (tf.convert_to_tensor(d_states), steps), start, reverse=True)
            d_rows, all_steps = _map(_as_rows, (d_x, steps))
            return tf.nest.flatten([d_x, recurrent_gradient(d_rows, all_steps, weights, variant)])

        return steps.state, gradient

    return recur(*tf.nest.flatten(learnt))


def _project_as_rows(cell: GRUCell, inputs: tf.Tensor) -> Preactivation:
    """Project as one matrix, since a batched product makes a gradient of the kernel per step."""
    shape = tf.unstack(tf.shape(inputs)[:2])
    return _map(lambda x: tf.reshape(x, [*shape, x.shape[1]]), cell.project(_as_rows(inputs)))


def _as_rows(values: tf.Tensor) -> tf.Tensor:
    return tf.reshape(values, [-1, values.shape[-1]])
