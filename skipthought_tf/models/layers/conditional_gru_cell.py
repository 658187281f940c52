"""The decoder's cell."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.models.layers.gru_cell import GRUCell
from skipthought_tf.models.layers.gru_equations import Preactivation, gru_step


@keras.saving.register_keras_serializable("skipthought_tf")
class ConditionalGRUCell(GRUCell):
    """A GRU cell in which a sentence vector `z` enters both gates and the candidate.

        [m, r] = sigmoid(x W_x + h W_h + z W_z + b)
        c      = tanh(x W + (r * h) U + z U_z + b_c)
        h'     = (1 - m) * h + m * c

    `keras.layers.RNN` has no per-sequence constants, so `z` is a second state that the cell
    hands on unchanged: `keras.layers.RNN(cell)(words, initial_state=[h, z])`.

    Args:
        units: Size of `h`.
        condition_size: Size of `z`.
        variant: "tang" for the equations above, or "kiros" (see `gru_equations`).
    """

    def __init__(
        self, units: int, condition_size: int, variant: str = "tang", **kwargs: Any
    ) -> None:
        super().__init__(units, variant, **kwargs)
        self.condition_size = condition_size
        self.state_size = [units, condition_size]

    def build(self, input_shape: Sequence[Any]) -> None:
        super().build(input_shape)
        self.gate_condition_kernel, self.candidate_condition_kernel = self._add_kernels(
            "condition_kernel", self.condition_size
        )

    def call(
        self, inputs: tf.Tensor, states: Sequence[tf.Tensor]
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        previous, condition = states
        x = tf.nest.map_structure(tf.add, self.project(inputs), self.project_condition(condition))
        state = gru_step(x, previous, self.recurrent_kernels(), self.variant).state
        return state, [state, condition]

    def project_condition(self, condition: tf.Tensor) -> Preactivation:
        """The share of `z`, `[batch, condition_size]`, in the gates and the candidate."""
        condition = tf.cast(condition, self.compute_dtype)
        return Preactivation(
            condition @ self._cast(self.gate_condition_kernel),
            condition @ self._cast(self.candidate_condition_kernel),
        )

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "condition_size": self.condition_size}
