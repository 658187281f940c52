"""One GRU step and its derivative, shared by every way of running the recurrence.

With row vectors, and with the input's share `x_gates`, `x_candidate` already projected:

    [m, r] = sigmoid(x_gates + h U_gates)

    tang    c = tanh(x_candidate + (r * h) U_candidate)     h' = (1 - m) * h + m * c
    kiros   c = tanh(x_candidate + r * (h U_candidate))     h' = m * h + (1 - m) * c

"tang" is Table 1 of Tang et al. (2017). "kiros" is the GRU of Kiros et al.'s released models,
which is also the one that cuDNN computes.
"""

from typing import NamedTuple

import tensorflow as tf

VARIANTS = ("tang", "kiros")


class Preactivation(NamedTuple):
    """A value for the two gates `[..., 2 * units]` and one for the candidate `[..., units]`."""

    gates: tf.Tensor
    candidate: tf.Tensor


class Step(NamedTuple):
    """The new state, and what the derivative needs. Each is `[batch, units]`."""

    state: tf.Tensor
    previous: tf.Tensor
    update: tf.Tensor
    reset: tf.Tensor
    candidate: tf.Tensor
    recurrent: tf.Tensor  # r * h for "tang", h U_candidate for "kiros".


def gru_step(x: Preactivation, h: tf.Tensor, kernels: Preactivation, variant: str) -> Step:
    """Advance the states `h` by one word."""
    update, reset = tf.split(tf.sigmoid(x.gates + h @ kernels.gates), 2, axis=1)
    if variant == "tang":
        recurrent = reset * h
        candidate = tf.tanh(x.candidate + recurrent @ kernels.candidate)
        state = h + update * (candidate - h)
    else:
        recurrent = h @ kernels.candidate
        candidate = tf.tanh(x.candidate + reset * recurrent)
        state = candidate + update * (h - candidate)
    return Step(state, h, update, reset, candidate, recurrent)


def gru_step_gradient(
    d_state: tf.Tensor, step: Step, transposed_kernels: Preactivation, variant: str
) -> tuple[Preactivation, tf.Tensor]:
    """Given the gradient of a step's new state, return those of its `x` and its `h`."""
    gated = d_state * step.update
    if variant == "tang":
        d_update = d_state * (step.candidate - step.previous)
        d_candidate = tf.raw_ops.TanhGrad(y=step.candidate, dy=gated)
        d_recurrent = d_candidate @ transposed_kernels.candidate
        d_reset = d_recurrent * step.previous
        d_previous = d_state - gated + d_recurrent * step.reset
    else:
        d_update = d_state * (step.previous - step.candidate)
        d_candidate = tf.raw_ops.TanhGrad(y=step.candidate, dy=d_state - gated)
        d_reset = d_candidate * step.recurrent
        d_previous = gated + (d_candidate * step.reset) @ transposed_kernels.candidate
    d_gates = tf.concat(
        [
            tf.raw_ops.SigmoidGrad(y=step.update, dy=d_update),
            tf.raw_ops.SigmoidGrad(y=step.reset, dy=d_reset),
        ],
        axis=1,
    )
    return Preactivation(d_gates, d_candidate), d_previous + d_gates @ transposed_kernels.gates


def recurrent_kernel_gradient(d_x: Preactivation, steps: Step, variant: str) -> Preactivation:
    """The gradient of `kernels`, from the rows of all steps together."""
    if variant == "tang":
        candidate = tf.matmul(steps.recurrent, d_x.candidate, transpose_a=True)
    else:
        candidate = tf.matmul(steps.previous, d_x.candidate * steps.reset, transpose_a=True)
    return Preactivation(tf.matmul(steps.previous, d_x.gates, transpose_a=True), candidate)
