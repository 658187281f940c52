"""The language model that a sentence vector conditions."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.models.layers.conditional_gru_cell import ConditionalGRUCell
from skipthought_tf.models.layers.layouts import Layout, Words


class Decoder(keras.layers.Layer):
    """Conditional GRU layers that start from zero states and all see the sentence vector."""

    def __init__(
        self,
        input_size: int,
        condition_size: int,
        units: int,
        depth: int,
        variant: str,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.cells: list[ConditionalGRUCell] = []
        for size in [input_size] + [units] * (depth - 1):
            cell = ConditionalGRUCell(units, condition_size, variant, dtype=self.dtype_policy)
            cell.build((None, size))
            self.cells.append(cell)
        self.built = True

    def read(self, layout: Layout, words: Words, vectors: tf.Tensor, training: bool) -> tf.Tensor:
        """The top layer's state after each of the given words."""
        for cell in self.cells:
            words = Words(layout.recur(cell, words, training, cell.project_condition(vectors)))
        return words.values

    def step(
        self, inputs: tf.Tensor, vectors: tf.Tensor, states: Sequence[tf.Tensor]
    ) -> list[tf.Tensor]:
        """Every layer's state after one more word."""
        advanced = []
        for cell, state in zip(self.cells, states, strict=True):
            inputs, _ = cell(inputs, [state, vectors])
            advanced.append(inputs)
        return advanced
