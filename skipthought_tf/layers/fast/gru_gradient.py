"""The derivative of `cells.gru_step`, written by hand for the two loops."""

import tensorflow as tf

from skipthought_tf.layers.cells import Preactivation, Product, Recurrent, Step


def step_widths(weights: Recurrent) -> Step:
    """Return the number of columns of each of a step's values."""
    units = weights.candidate.kernel.shape[0]
    gates, candidate = ((p.kernel.shape[1], 1) if p.affine else () for p in weights)
    return Step(units, units, units, units, units, units, gates, candidate)


def transpose(weights: Recurrent) -> Recurrent:
    """Return the weights as `gru_step_gradient` takes them, so that no step transposes them."""
    return Recurrent(*(Product(tf.transpose(kernel), affine) for kernel, affine in weights))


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
    """Return the gradient of `weights`, from the rows of all steps together."""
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
    """Return the gradient of `x kernel`, given that of its normalised value."""
    if not norm:
        return d_result
    standard, factor = norm
    d_standard = d_result * product.affine[0]
    along = tf.reduce_mean(d_standard * standard, -1, keepdims=True)
    return factor * (d_standard - standard * along)
