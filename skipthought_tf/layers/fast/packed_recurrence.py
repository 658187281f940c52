"""A GRU over packed words: at each step, only the sentences that have not yet ended."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from skipthought_tf.layers.cells import Preactivation, Recurrent, Step, gru_step
from skipthought_tf.layers.fast.gru_gradient import (
    gru_step_gradient,
    recurrent_gradient,
    step_widths,
    transpose,
)
from skipthought_tf.layers.fast.spare_rows import with_spare_rows

_map = tf.nest.map_structure


class Projected(NamedTuple):
    """Projected inputs, of which packed word i reads `table[rows[i]]`.

    What many words share, such as a word's vector or their sentence's, is projected once.
    """

    table: Preactivation
    rows: tf.Tensor


def run_packed(
    inputs: Sequence[Projected],
    step_sizes: tf.Tensor,
    weights: Recurrent,
    variant: str,
    training: bool,
) -> tf.Tensor:
    """Return the state after each packed word, `[words, units]`.

    Args:
        inputs: A word's input is the sum of what it reads from each. The words come step by
            step, and within a step longest sentence first.
        step_sizes: `[time]`, how many sentences reach each step. At least one step.
        weights: The weights that multiply the state.
        variant: "tang" or "kiros".
        training: Whether to use the hand-written gradient. It forms each recurrent matrix's
            gradient in one large product, where autodiff adds up a small one for every step.
            Without it the graph holds only stock ops, as an export must.
    """
    if not training:
        return _forward(inputs, step_sizes, weights, variant, lambda step: step.state).concat()
    learnt = weights, [each.table for each in inputs]

    @tf.custom_gradient
    def recur(*tensors: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], list[tf.Tensor]]]:
        # Detached, so that autodiff does not also keep every intermediate value of the loop.
        weights, tables = tf.nest.pack_sequence_as(learnt, _map(tf.stop_gradient, tensors))
        read = [Projected(table, each.rows) for table, each in zip(tables, inputs, strict=True)]
        history = _forward(read, step_sizes, weights, variant, lambda step: step)
        steps = _map(lambda array: array.concat(), history)

        def gradient(d_states: tf.Tensor) -> list[tf.Tensor]:
            d_x = _backward(tf.convert_to_tensor(d_states), history, step_sizes, weights, variant)
            d_tables = [
                tf.math.unsorted_segment_sum(d, rows, tf.shape(table.gates)[0])
                for table, rows in read
                for d in d_x
            ]
            d_rounded, rounded = _map(with_spare_rows, (d_x, steps))
            return tf.nest.flatten(
                [recurrent_gradient(d_rounded, rounded, weights, variant), d_tables]
            )

        return steps.state, gradient

    return recur(*tf.nest.flatten(learnt))


def pool_packed(
    inputs: Sequence[Projected], step_sizes: tf.Tensor, weights: Recurrent, variant: str
) -> tf.Tensor:
    """Return the sum and the maximum of the states that `run_packed` gives.

    They are taken while a state is in the cache. The result is `[sentences, 2 * units]`, longest
    sentence first, and without the empty ones.
    """
    units, dtype = weights.candidate.kernel.shape[0], weights.candidate.kernel.dtype
    time = tf.size(step_sizes)

    def note(pooled: Any, t: tf.Tensor, size: tf.Tensor, step: Step) -> tuple[Any, ...]:
        total, maximum, ended = pooled
        ended = ended.write(time - t, tf.concat([_rows(total, size), _rows(maximum, size)], axis=1))
        total, maximum = _rows(total, end=size), _rows(maximum, end=size)
        return total + step.state, tf.maximum(maximum, step.state), ended

    zeros = tf.zeros([step_sizes[0], units], dtype)
    start = zeros, zeros - 1, _array(dtype, time + 1, 2 * units)  # No state is below -1.
    *longest, ended = _fold(inputs, step_sizes, weights, variant, note, start)
    return ended.write(0, tf.concat(longest, axis=1)).concat()


def _forward(
    inputs: Sequence[Projected],
    step_sizes: tf.Tensor,
    weights: Recurrent,
    variant: str,
    kept: Callable[[Step], Any],
) -> Any:
    """Run the recurrence, and return an array for each value that is `kept` of every step."""
    dtype, time = weights.candidate.kernel.dtype, tf.size(step_sizes)

    def note(history: Any, t: tf.Tensor, size: tf.Tensor, step: Step) -> Any:
        return _map(lambda array, value: array.write(t, value), history, kept(step))

    history = _map(lambda columns: _array(dtype, time, columns), kept(step_widths(weights)))
    return _fold(inputs, step_sizes, weights, variant, note, history)


def _fold(
    inputs: Sequence[Projected],
    step_sizes: tf.Tensor,
    weights: Recurrent,
    variant: str,
    note: Callable[[Any, tf.Tensor, tf.Tensor, Step], Any],
    notes: Any,
) -> Any:
    """Run the recurrence, with `notes = note(notes, t, [size], step)` after each step."""
    kernel, time = weights.candidate.kernel, tf.size(step_sizes)

    def advance(t: tf.Tensor, start: tf.Tensor, h: tf.Tensor, notes: Any) -> tuple[Any, ...]:
        size = tf.reshape(step_sizes[t : t + 1], [1])
        end = start + size
        step = gru_step(_read(inputs, start, end), _rows(h, end=size), weights, variant)
        return t + 1, end, step.state, note(notes, t, size, step)

    h = tf.zeros([step_sizes[0], kernel.shape[0]], kernel.dtype)
    return tf.while_loop(lambda t, *_: t < time, advance, (0, tf.constant([0]), h, notes))[-1]


def _read(inputs: Sequence[Projected], start: tf.Tensor, end: tf.Tensor) -> Preactivation:
    """Return one step's inputs, which are summed only now so that they never leave the cache."""
    shares = [[tf.gather(x, _rows(rows, start, end)) for x in table] for table, rows in inputs]
    return Preactivation(*map(tf.add_n, zip(*shares, strict=True)))


def _rows(values: tf.Tensor, start: Any = None, end: Any = None) -> tf.Tensor:
    """Return `values[start[0]:end[0]]` in one op. A single sentence's time goes by their number."""
    bounds = ([0] if each is None else each for each in (start, end))
    rows = tf.strided_slice(values, *bounds, [1], end_mask=int(end is None))
    rows.set_shape([None, *values.shape[1:]])
    return rows


def _backward(
    d_states: tf.Tensor, history: Step, step_sizes: tf.Tensor, weights: Recurrent, variant: str
) -> Preactivation:
    """Return the gradient of each packed word's projected input."""
    units, dtype = weights.candidate.kernel.shape[0], weights.candidate.kernel.dtype
    time = tf.size(step_sizes)
    transposed = transpose(weights)

    def retreat(t: tf.Tensor, end: tf.Tensor, d_next: tf.Tensor, d_x: Any) -> tuple[Any, ...]:
        size = step_sizes[t]
        # The sentences that end at this step get nothing from the next one.
        d_next = tf.concat([d_next, tf.zeros([size - tf.shape(d_next)[0], units], dtype)], axis=0)
        step = _map(lambda array: array.read(t), history)
        d_step, d_h = gru_step_gradient(
            d_states[end - size : end] + d_next, step, transposed, variant
        )
        return t - 1, end - size, d_h, _map(lambda array, d: array.write(t, d), d_x, d_step)

    d_x = Preactivation(_array(dtype, time, 2 * units), _array(dtype, time, units))
    start = (time - 1, tf.shape(d_states)[0], tf.zeros([step_sizes[-1], units], dtype), d_x)
    d_x = tf.while_loop(lambda t, *_: t >= 0, retreat, start)[-1]
    return _map(lambda array: array.concat(), d_x)


def _array(dtype: tf.DType, time: tf.Tensor, columns: int) -> tf.TensorArray:
    return tf.TensorArray(
        dtype, time, element_shape=[None, columns], infer_shape=False, clear_after_read=False
    )
