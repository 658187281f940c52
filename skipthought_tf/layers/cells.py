"""The GRU cells of the encoder and the decoder."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.layers.gru_equations import (
    VARIANTS,
    Preactivation,
    Product,
    Recurrent,
    gru_step,
    multiply,
)


def uniform_initializer() -> keras.Initializer:
    """Kiros et al.'s initialisation of every non-recurrent matrix."""
    return keras.initializers.RandomUniform(-0.1, 0.1)


@keras.saving.register_keras_serializable("skipthought_tf")
class GRUCell(keras.layers.Layer):
    """The GRU of either paper, as a cell for `keras.layers.RNN` or `Encoder`.

        [m, r] = sigmoid(x W_g + h U_g + b_g)
        tang:  c = tanh(x W + (r * h) U + b)    h' = (1 - m) * h + m * c
        kiros: c = tanh(x W + r * (h U) + b)    h' = m * h + (1 - m) * c

    Args:
        units: Size of the state.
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
        self.gate_kernel, self.candidate_kernel = self._add("kernel", input_shape[-1])
        self.gate_recurrent_kernel, self.candidate_recurrent_kernel = self._add(
            "recurrent_kernel", self.units, initializer=_orthogonal_blocks
        )
        self.gate_bias, self.candidate_bias = self._add("bias", initializer="zeros")
        if self.layer_norm:
            self.gains, self.recurrent_gains = self._add_gains(""), self._add_gains("recurrent_")
            self.recurrent_bias = self.add_weight((self.units,), "zeros", name="recurrent_bias")

    def call(
        self, inputs: tf.Tensor, states: Sequence[tf.Tensor]
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        step = gru_step(self.project(inputs), states[0], self.recurrent(), self.variant)
        return step.state, [step.state]

    def project(self, inputs: tf.Tensor) -> Preactivation:
        """The share of `inputs`, `[..., features]`, in the gates and the candidate."""
        products = self._products([self.gate_kernel, self.candidate_kernel], "gains")
        gates, candidate = (multiply(inputs, product)[0] for product in products)
        return Preactivation(
            tf.nn.bias_add(gates, self._cast(self.gate_bias)),
            tf.nn.bias_add(candidate, self._cast(self.candidate_bias)),
        )

    def recurrent(self) -> Recurrent:
        """The weights that meet the state."""
        kernels = [self.gate_recurrent_kernel, self.candidate_recurrent_kernel]
        gates, candidate = self._products(kernels, "recurrent_gains")
        if self.layer_norm:
            bias = self._cast(self.recurrent_bias)
            candidate = Product(candidate.kernel, (*candidate.affine, bias))
        return Recurrent(gates, candidate)

    def get_config(self) -> dict[str, Any]:
        names = ("units", "variant", "layer_norm")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}

    def _add(self, name: str, *rows: int, initializer: Any = None) -> list[keras.Variable]:
        return [
            self.add_weight(
                (*rows, columns), initializer or uniform_initializer(), name=f"{kind}_{name}"
            )
            for kind, columns in (("gate", 2 * self.units), ("candidate", self.units))
        ]

    def _add_gains(self, prefix: str) -> list[keras.Variable]:
        return self._add(f"{prefix}gain", initializer="ones")

    def _products(self, kernels: Sequence[keras.Variable], gains: str) -> list[Product]:
        if not self.layer_norm:
            return [Product(self._cast(kernel)) for kernel in kernels]
        return [
            Product(kernel - tf.reduce_mean(kernel, 1, keepdims=True), (self._cast(gain),))
            for kernel, gain in zip(map(self._cast, kernels), getattr(self, gains), strict=True)
        ]

    def _cast(self, weight: keras.Variable) -> tf.Tensor:
        return tf.cast(tf.convert_to_tensor(weight), self.compute_dtype)


@keras.saving.register_keras_serializable("skipthought_tf")
class ConditionalGRUCell(GRUCell):
    """The decoder's cell: a `GRUCell` in which a sentence vector `z` enters at every step.

        [m, r] = sigmoid(x W_g + h U_g + z C_g + b_g)
        c      = tanh(x W + (r * h) U + z C + b)

    `keras.layers.RNN` has no per-sequence constants, so `z` is the last state, which the cell
    hands on unchanged. A conditional cell of your own does the same.

    Args:
        units: Size of `h`.
        condition_size: Size of `z`.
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
        self.gate_condition_kernel, self.candidate_condition_kernel = self._add(
            "condition_kernel", self.condition_size
        )
        if self.layer_norm:
            self.condition_gains = self._add_gains("condition_")

    def call(
        self, inputs: tf.Tensor, states: Sequence[tf.Tensor]
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        previous, condition = states
        x = tf.nest.map_structure(tf.add, self.project(inputs), self.project_condition(condition))
        state = gru_step(x, previous, self.recurrent(), self.variant).state
        return state, [state, condition]

    def project_condition(self, condition: tf.Tensor) -> Preactivation:
        """The share of `z`, `[batch, condition_size]`, in the gates and the candidate."""
        condition = tf.cast(condition, self.compute_dtype)
        kernels = [self.gate_condition_kernel, self.candidate_condition_kernel]
        products = self._products(kernels, "condition_gains")
        return Preactivation(*(multiply(condition, product)[0] for product in products))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "condition_size": self.condition_size}


def _orthogonal_blocks(shape: Sequence[int], dtype: str | None = None) -> tf.Tensor:
    """Each gate gets a square orthogonal matrix of its own."""
    units, columns = shape
    blocks = [
        keras.initializers.Orthogonal()((units, units), dtype) for _ in range(columns // units)
    ]
    return tf.concat(blocks, axis=1)
