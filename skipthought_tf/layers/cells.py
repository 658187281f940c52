"""The GRU and the conditional GRU: Table 1 of Tang et al. (2017).

With row vectors, a word's embedding `x`, the previous state `h` and a sentence vector `z`:

    [m, r] = sigmoid(h W_h + x W_x + z W_z)
    c      = tanh(x W + (r * h) U + z U_z)             The paper writes c as h with a hat.
    h'     = (1 - m) * h + m * c

The encoder's GRU has no terms in `z`. The first two lines also have a bias here.

| Paper | Weight                  | Paper | Weight                       |
|-------|-------------------------|-------|------------------------------|
| `W_x` | `gate_kernel`           | `W`   | `candidate_kernel`           |
| `W_h` | `gate_recurrent_kernel` | `U`   | `candidate_recurrent_kernel` |
| `W_z` | `gate_condition_kernel` | `U_z` | `candidate_condition_kernel` |

`gru_step` is the only statement of these equations: the cells and the loops in `fast/` all call
it. The terms in `x` and `z` do not depend on the state, so the cells compute them apart
(`project`, `project_condition`), and a loop can compute them for all words at once.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import keras
from keras import ops

Tensor: TypeAlias = Any  # A tensor of whichever backend Keras runs on.

VARIANTS = ("tang", "kiros")
_EPSILON = 1e-5


class Preactivation(NamedTuple):
    """A term of the two gates, `[..., 2 * units]`, and one of the candidate, `[..., units]`."""

    gates: Tensor
    candidate: Tensor


class Product(NamedTuple):
    """The weights of `x -> x kernel`.

    `affine` is empty, unless the product is layer-normalised. Then it holds the gain and any
    bias, and each row of the kernel has a mean of zero.
    """

    kernel: Tensor
    affine: tuple[Tensor, ...] = ()


class Recurrent(NamedTuple):
    """The weights that multiply the state: `W_h` and `U`."""

    gates: Product
    candidate: Product


class Step(NamedTuple):
    """The new state, and the intermediate values that its hand-written gradient needs."""

    state: Tensor
    previous: Tensor
    update: Tensor
    reset: Tensor
    candidate: Tensor
    recurrent: Tensor  # r * h for "tang", and h U for "kiros".
    gate_norm: tuple[Tensor, ...]
    candidate_norm: tuple[Tensor, ...]


def gru_step(x: Preactivation, h: Tensor, weights: Recurrent, variant: str) -> Step:
    """Advance the states `h` by one word. `x` holds all the terms that do not involve `h`."""
    from_h, gate_norm = multiply(h, weights.gates)
    m, r = ops.split(ops.sigmoid(x.gates + from_h), 2, axis=1)
    if variant == "tang":
        recurrent = r * h
        from_h, candidate_norm = multiply(recurrent, weights.candidate)
        c = ops.tanh(x.candidate + from_h)
        state = h + m * (c - h)  # (1 - m) * h + m * c
    else:
        # The GRU of Kiros et al.'s released models, which is also the one that cuDNN computes.
        recurrent, candidate_norm = multiply(h, weights.candidate)
        c = ops.tanh(x.candidate + r * recurrent)
        state = c + m * (h - c)  # m * h + (1 - m) * c
    return Step(state, h, m, r, c, recurrent, gate_norm, candidate_norm)


def multiply(x: Tensor, product: Product) -> tuple[Tensor, tuple[Tensor, ...]]:
    """Return `x kernel`, and what the gradient of any layer normalisation needs.

    Layer normalisation (Ba, Kiros and Hinton, 2016) replaces the product `p` by
    `gain * (p - mean p) / sqrt(var p + 0.00001)`. The mean was taken off the kernel's rows
    beforehand, which leaves only the division to do here.
    """
    values = x @ product.kernel
    if not product.affine:
        return values, ()
    gain, *bias = product.affine
    factor = ops.rsqrt(ops.mean(ops.square(values), -1, keepdims=True) + _EPSILON)
    standard = values * factor
    return sum(bias, standard * gain), (standard, factor)


@keras.saving.register_keras_serializable("skipthought_tf")
class GRUCell(keras.layers.Layer):
    """The GRU of either paper, as a cell for `keras.layers.RNN` or `Encoder`.

        [m, r] = sigmoid(h W_h + x W_x + b_g)
        tang:  c = tanh(x W + (r * h) U + b)    h' = (1 - m) * h + m * c
        kiros: c = tanh(x W + r * (h U) + b)    h' = m * h + (1 - m) * c

    It runs on any Keras backend.

    Args:
        units: The size of the state.
        variant: "tang" or "kiros".
        layer_norm: Whether each of the four products is normalised and has a gain of its own, as
            in Ba, Kiros and Hinton (2016). The one with `U` then has a bias too.

    Example:
        >>> rnn = keras.layers.RNN(st.GRUCell(8, layer_norm=True), return_sequences=True)
        >>> rnn(np.ones((2, 5, 3))).shape.as_list()
        [2, 5, 8]
    """

    def __init__(
        self, units: int, variant: str = "tang", layer_norm: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if units < 1:
            raise ValueError(f"units must be positive. Received: units={units}")
        if variant not in VARIANTS:
            raise ValueError(f"variant must be one of {VARIANTS}. Received: variant={variant!r}")
        self.units = units
        self.variant = variant
        self.layer_norm = layer_norm
        self.state_size: int | list[int] = units
        self.output_size = units

    def build(self, input_shape: Sequence[Any]) -> None:
        # The gates' weights, update then reset, stand apart from the candidate's because the two
        # enter different products, and slicing would copy them.
        self.gate_kernel, self.candidate_kernel = self._add_pair("kernel", input_shape[-1])
        self.gate_recurrent_kernel, self.candidate_recurrent_kernel = self._add_pair(
            "recurrent_kernel", self.units, initializer=_orthogonal_blocks
        )
        self.gate_bias, self.candidate_bias = self._add_pair("bias", initializer="zeros")
        if self.layer_norm:
            self.gains = self._add_pair("gain", initializer="ones")
            self.recurrent_gains = self._add_pair("recurrent_gain", initializer="ones")
            self.recurrent_bias = self.add_weight((self.units,), "zeros", name="recurrent_bias")

    def call(self, inputs: Tensor, states: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        state = gru_step(self.project(inputs), states[0], self.recurrent(), self.variant).state
        return state, [state]

    def project(self, inputs: Tensor) -> Preactivation:
        """Return `x W_x` and `x W`, with the biases, for inputs `[..., features]`."""
        products = self._products([self.gate_kernel, self.candidate_kernel], "gains")
        gates, candidate = (multiply(inputs, product)[0] for product in products)
        return Preactivation(
            ops.add(gates, self._cast(self.gate_bias)),
            ops.add(candidate, self._cast(self.candidate_bias)),
        )

    def recurrent(self) -> Recurrent:
        """Return the weights that multiply the state, in the form that `gru_step` takes."""
        kernels = [self.gate_recurrent_kernel, self.candidate_recurrent_kernel]
        gates, candidate = self._products(kernels, "recurrent_gains")
        if self.layer_norm:
            bias = self._cast(self.recurrent_bias)
            candidate = Product(candidate.kernel, (*candidate.affine, bias))
        return Recurrent(gates, candidate)

    def get_config(self) -> dict[str, Any]:
        names = ("units", "variant", "layer_norm")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}

    def _add_pair(self, name: str, *rows: int, initializer: Any = None) -> list[keras.Variable]:
        """Add a weight for the gates and one for the candidate."""
        return [
            self.add_weight(
                (*rows, columns), initializer or uniform_initializer(), name=f"{kind}_{name}"
            )
            for kind, columns in (("gate", 2 * self.units), ("candidate", self.units))
        ]

    def _products(self, kernels: Sequence[keras.Variable], gains: str) -> list[Product]:
        if not self.layer_norm:
            return [Product(self._cast(kernel)) for kernel in kernels]
        return [
            Product(kernel - ops.mean(kernel, 1, keepdims=True), (self._cast(gain),))
            for kernel, gain in zip(map(self._cast, kernels), getattr(self, gains), strict=True)
        ]

    def _cast(self, value: Tensor) -> Tensor:
        return ops.cast(value, self.compute_dtype)


@keras.saving.register_keras_serializable("skipthought_tf")
class ConditionalGRUCell(GRUCell):
    """The decoder's cell: a `GRUCell` in which a sentence vector `z` enters at every step.

        [m, r] = sigmoid(h W_h + x W_x + z W_z + b_g)
        c      = tanh(x W + (r * h) U + z U_z + b)

    `keras.layers.RNN` has no per-sequence constants, so `z` is the last state, which the cell
    hands on unchanged. A conditional cell of your own does the same.

    Args:
        units: The size of `h`.
        condition_size: The size of `z`.
        variant: "tang" for the equations above, or "kiros".
        layer_norm: As in `GRUCell`. The products with `z` are normalised too.

    Example:
        >>> rnn = keras.layers.RNN(st.ConditionalGRUCell(8, condition_size=6))
        >>> h, z = tf.zeros((2, 8)), tf.ones((2, 6))
        >>> rnn(np.ones((2, 5, 3)), initial_state=[h, z]).shape.as_list()
        [2, 8]
    """

    def __init__(
        self,
        units: int,
        condition_size: int,
        variant: str = "tang",
        layer_norm: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, variant, layer_norm, **kwargs)
        self.condition_size = condition_size
        self.state_size = [units, condition_size]

    def build(self, input_shape: Sequence[Any]) -> None:
        super().build(input_shape)
        self.gate_condition_kernel, self.candidate_condition_kernel = self._add_pair(
            "condition_kernel", self.condition_size
        )
        if self.layer_norm:
            self.condition_gains = self._add_pair("condition_gain", initializer="ones")

    def call(self, inputs: Tensor, states: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        h, z = states
        from_x, from_z = self.project(inputs), self.project_condition(z)
        both = Preactivation(from_x.gates + from_z.gates, from_x.candidate + from_z.candidate)
        state = gru_step(both, h, self.recurrent(), self.variant).state
        return state, [state, z]

    def project_condition(self, z: Tensor) -> Preactivation:
        """Return `z W_z` and `z U_z`, for sentence vectors `[batch, condition_size]`."""
        kernels = [self.gate_condition_kernel, self.candidate_condition_kernel]
        z, products = self._cast(z), self._products(kernels, "condition_gains")
        return Preactivation(*(multiply(z, product)[0] for product in products))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "condition_size": self.condition_size}


def uniform_initializer() -> keras.Initializer:
    """Return Kiros et al.'s initialiser for every non-recurrent matrix."""
    return keras.initializers.RandomUniform(-0.1, 0.1)


def _orthogonal_blocks(shape: Sequence[int], dtype: str | None = None) -> Tensor:
    """Give each gate a square orthogonal matrix of its own."""
    units, columns = shape
    blocks = [
        keras.initializers.Orthogonal()((units, units), dtype) for _ in range(columns // units)
    ]
    return ops.concatenate(blocks, axis=1)
