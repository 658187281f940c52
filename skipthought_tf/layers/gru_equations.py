"""One GRU step and its derivative, shared by every way of running the recurrence.

With row vectors, and with the input's share `x_gates`, `x_candidate` already projected:

    [m, r] = sigmoid(x_gates + h U_gates)

    tang    c = tanh(x_candidate + (r * h) U_candidate)     h' = (1 - m) * h + m * c
    kiros   c = tanh(x_candidate + r * (h U_candidate))     h' = m * h + (1 - m) * c

"tang" is Table 1 of Tang et al. (2017). "kiros" is the GRU of Kiros et al.'s released models,
which is also the one that cuDNN computes.

Layer normalisation (Ba, Kiros and Hinton, 2016) replaces each product `p` by
`gain * (p - mean p) / sqrt(var p + 0.00001)`, and adds a bias to the candidate's. The mean is taken
off the matrix's rows beforehand, which leaves a step only the division.
"""

from typing import NamedTuple

import tensorflow as tf

VARIANTS = ("tang", "kiros")
_EPSILON = 1e-5


class Preactivation(NamedTuple):
    """A value for the two gates `[..., 2 * units]` and one for the candidate `[..., units]`."""

    gates: tf.Tensor
    candidate: tf.Tensor


class Product(NamedTuple):
    """The weights of `x -> x kernel`. `affine` is empty, or a normalised product's gain and,
    if it has one, bias. Its kernel's rows then have a mean of zero."""

    kernel: tf.Tensor
    affine: tuple[tf.Tensor, ...] = ()


class Recurrent(NamedTuple):
    """The weights that meet the state."""

    gates: Product
    candidate: Product


class Step(NamedTuple):
    """The new state, and what the derivative needs. Each of the first six is `[batch, units]`."""

    state: tf.Tensor
    previous: tf.Tensor
    update: tf.Tensor
    reset: tf.Tensor
    candidate: tf.Tensor
    recurrent: tf.Tensor  # r * h for "tang", h U_candidate for "kiros".
    gate_norm: tuple[tf.Tensor, ...]
    candidate_norm: tuple[tf.Tensor, ...]


def multiply(x: tf.Tensor, product: Product) -> tuple[tf.Tensor, tuple[tf.Tensor, ...]]:
    """The product and, if it is normalised, its value before the gain and its scale factor."""
    values = x @ product.kernel
    if not product.affine:
        return values, ()
    gain, *bias = product.affine
    factor = tf.math.rsqrt(tf.reduce_mean(tf.square(values), -1, keepdims=True) + _EPSILON)
    standard = values * factor
    return sum(bias, standard * gain), (standard, factor)


def gru_step(x: Preactivation, h: tf.Tensor, weights: Recurrent, variant: str) -> Step:
    """Advance the states `h` by one word."""
    gates, gate_norm = multiply(h, weights.gates)
    update, reset = tf.split(tf.sigmoid(x.gates + gates), 2, axis=1)
    if variant == "tang":
        recurrent = reset * h
        share, candidate_norm = multiply(recurrent, weights.candidate)
        candidate = tf.tanh(x.candidate + share)
        state = h + update * (candidate - h)
    else:
        recurrent, candidate_norm = multiply(h, weights.candidate)
        candidate = tf.tanh(x.candidate + reset * recurrent)
        state = candidate + update * (h - candidate)
    return Step(state, h, update, reset, candidate, recurrent, gate_norm, candidate_norm)


def step_widths(weights: Recurrent) -> Step:
    """The number of columns of each of a step's values."""
    units = weights.candidate.kernel.shape[0]
    gates, candidate = ((p.kernel.shape[1], 1) if p.affine else () for p in weights)
    return Step(units, units, units, units, units, units, gates, candidate)


def gru_step_gradient(
    d_state: tf.Tensor, step: Step, transposed: Recurrent, variant: str
) -> tuple[Preactivation, tf.Tensor]:
    """Given the gradient of a step's new state, return those of its `x` and its `h`."""

    def back(d_result: tf.Tensor, product: Product, norm: tuple[tf.Tensor, ...]) -> tf.Tensor:
        return _before_norm(d_result, product, norm) @ product.kernel

    gated = d_state * step.update
    if variant == "tang":
        d_update = d_state * (step.candidate - step.previous)
        d_candidate = tf.raw_ops.TanhGrad(y=step.candidate, dy=gated)
        d_recurrent = back(d_candidate, transposed.candidate, step.candidate_norm)
        d_reset = d_recurrent * step.previous
        d_previous = d_state - gated + d_recurrent * step.reset
    else:
        d_update = d_state * (step.previous - step.candidate)
        d_candidate = tf.raw_ops.TanhGrad(y=step.candidate, dy=d_state - gated)
        d_reset = d_candidate * step.recurrent
        d_previous = gated + back(
            d_candidate * step.reset, transposed.candidate, step.candidate_norm
        )
    d_gates = tf.concat(
        [
            tf.raw_ops.SigmoidGrad(y=step.update, dy=d_update),
            tf.raw_ops.SigmoidGrad(y=step.reset, dy=d_reset),
        ],
        axis=1,
    )
    d_previous += back(d_gates, transposed.gates, step.gate_norm)
    return Preactivation(d_gates, d_candidate), d_previous


def recurrent_gradient(
    d_x: Preactivation, steps: Step, weights: Recurrent, variant: str
) -> Recurrent:
    """The gradient of `weights`, from the rows of all steps together."""
    if variant == "tang":
        read, d_candidate = steps.recurrent, d_x.candidate
    else:
        read, d_candidate = steps.previous, d_x.candidate * steps.reset
    return Recurrent(
        _product_gradient(d_x.gates, steps.previous, weights.gates, steps.gate_norm),
        _product_gradient(d_candidate, read, weights.candidate, steps.candidate_norm),
    )


def _product_gradient(
    d_result: tf.Tensor, x: tf.Tensor, product: Product, norm: tuple[tf.Tensor, ...]
) -> Product:
    d_kernel = tf.matmul(x, _before_norm(d_result, product, norm), transpose_a=True)
    summands = [d_result * norm[0], d_result][: len(product.affine)] if norm else []
    return Product(d_kernel, tuple(tf.reduce_sum(each, 0) for each in summands))


def _before_norm(d_result: tf.Tensor, product: Product, norm: tuple[tf.Tensor, ...]) -> tf.Tensor:
    """The gradient of `x kernel`."""
    if not norm:
        return d_result
    standard, factor = norm
    d_standard = d_result * product.affine[0]
    along = tf.reduce_mean(d_standard * standard, -1, keepdims=True)
    return factor * (d_standard - standard * along)
