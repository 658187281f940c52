"""The average+max connection of Tang et al. (2017), section 2.3."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import keras
from keras import ops

Tensor: TypeAlias = Any  # A tensor of whichever backend Keras runs on.


@keras.saving.register_keras_serializable("skipthought_tf")
class AverageMaxPooling(keras.layers.Layer):
    """Concatenates the average and the maximum of a sentence's N states.

        z = [(1 / N) sum_n h_n ; max_n h_n]

    It maps `[batch, time, units]` to `[batch, 2 * units]`, and leaves out the steps that are
    masked. A row with no steps gives zeros. Keras's recurrent layers can drop an implicit mask,
    so pass `mask` explicitly. It runs on any Keras backend.

    Example:
        >>> states = np.array([[[1.0], [3.0], [9.0]]])
        >>> st.AverageMaxPooling()(states, mask=np.array([[True, True, False]])).numpy().tolist()
        [[2.0, 3.0]]
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.built = True

    def call(self, states: Tensor, mask: Tensor | None = None) -> Tensor:
        mask = ops.cast(ops.ones_like(states[:, :, 0]) if mask is None else mask, "bool")
        is_word = mask[:, :, None]
        total = ops.sum(ops.where(is_word, states, 0), axis=1)
        # Not minus infinity, which ONNX's converter would multiply by zero.
        lowest = -6e4 if self.compute_dtype == "float16" else -3e38
        maximum = ops.max(ops.where(is_word, states, lowest), axis=1, initial=lowest)
        return average_and_max(total, maximum, lengths=ops.sum(mask, axis=1))

    def compute_mask(self, inputs: Tensor, mask: Tensor | None = None) -> None:
        return None

    def compute_output_shape(self, input_shape: Sequence[int]) -> tuple[int, int]:
        return input_shape[0], 2 * input_shape[-1]


def average_and_max(total: Tensor, maximum: Tensor, lengths: Tensor) -> Tensor:
    """Return `z` from the sum and the maximum of each sentence's states, and their number."""
    lengths = lengths[:, None]
    average = total / ops.cast(ops.maximum(lengths, 1), total.dtype)
    return ops.concatenate([average, ops.where(lengths > 0, maximum, 0)], axis=1)
