"""The GRU cell of either paper."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.models.layers.gru_equations import VARIANTS, Preactivation, gru_step


def uniform_initializer() -> keras.Initializer:
    """Kiros et al.'s initialisation of every non-recurrent matrix."""
    return keras.initializers.RandomUniform(-0.1, 0.1)


@keras.saving.register_keras_serializable("skipthought_tf")
class GRUCell(keras.layers.Layer):
    """A GRU cell for `keras.layers.RNN`. See `gru_equations` for the two variants.

    Gate weights hold the update gate's columns, then the reset gate's. They are stored apart
    from the candidate's because the two enter different products, and slicing would copy them.

    Args:
        units: Size of the state.
        variant: "tang" or "kiros".
    """

    def __init__(self, units: int, variant: str = "tang", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if units < 1:
            raise ValueError(f"units must be positive. Received: units={units}")
        if variant not in VARIANTS:
            raise ValueError(f"variant must be one of {VARIANTS}. Received: variant={variant!r}")
        self.units = units
        self.variant = variant
        self.state_size: int | list[int] = units
        self.output_size = units

    def build(self, input_shape: Sequence[Any]) -> None:
        self.gate_kernel, self.candidate_kernel = self._add_kernels("kernel", input_shape[-1])
        self.gate_recurrent_kernel = self.add_weight(
            name="gate_recurrent_kernel",
            shape=(self.units, 2 * self.units),
            initializer=_orthogonal_blocks,
        )
        self.candidate_recurrent_kernel = self.add_weight(
            name="candidate_recurrent_kernel",
            shape=(self.units, self.units),
            initializer=_orthogonal_blocks,
        )
        self.gate_bias = self.add_weight((2 * self.units,), "zeros", name="gate_bias")
        self.candidate_bias = self.add_weight((self.units,), "zeros", name="candidate_bias")

    def call(
        self, inputs: tf.Tensor, states: Sequence[tf.Tensor]
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        step = gru_step(self.project(inputs), states[0], self.recurrent_kernels(), self.variant)
        return step.state, [step.state]

    def project(self, inputs: tf.Tensor) -> Preactivation:
        """The share of `inputs`, `[..., features]`, in the gates and the candidate."""
        return Preactivation(
            tf.nn.bias_add(inputs @ self._cast(self.gate_kernel), self._cast(self.gate_bias)),
            tf.nn.bias_add(
                inputs @ self._cast(self.candidate_kernel), self._cast(self.candidate_bias)
            ),
        )

    def recurrent_kernels(self) -> Preactivation:
        """The matrices that multiply the state."""
        return Preactivation(
            self._cast(self.gate_recurrent_kernel), self._cast(self.candidate_recurrent_kernel)
        )

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units, "variant": self.variant}

    def _add_kernels(self, name: str, rows: int) -> tuple[keras.Variable, keras.Variable]:
        return (
            self.add_weight((rows, 2 * self.units), uniform_initializer(), name=f"gate_{name}"),
            self.add_weight((rows, self.units), uniform_initializer(), name=f"candidate_{name}"),
        )

    def _cast(self, weight: keras.Variable) -> tf.Tensor:
        return tf.cast(tf.convert_to_tensor(weight), self.compute_dtype)


def _orthogonal_blocks(shape: Sequence[int], dtype: str | None = None) -> tf.Tensor:
    """Each gate gets a square orthogonal matrix of its own."""
    units, columns = shape
    blocks = [
        keras.initializers.Orthogonal()((units, units), dtype) for _ in range(columns // units)
    ]
    return tf.concat(blocks, axis=1)
