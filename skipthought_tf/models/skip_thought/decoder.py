"""The language model that a sentence vector conditions."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.layers.fast.layouts import Layout, Words
from skipthought_tf.layers.fast.padded_recurrence import first_states
from skipthought_tf.layers.own_layers import output_size

States = list[list[tf.Tensor]]


class Decoder(keras.layers.Layer):
    """A stack of conditional cells that all see the sentence vector, as their last state."""

    def __init__(self, cells: Sequence[keras.Layer], input_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cells = list(cells)
        for cell in cells:
            keras.layers.RNN(cell).build((None, None, input_size))
            input_size = output_size(cell)
        self.built = True

    def read(self, layout: Layout, words: Words, vectors: tf.Tensor, training: bool) -> tf.Tensor:
        """The top layer's output after each of the given words."""
        for cell in self.cells:
            words = Words(layout.recur(cell, words, training, vectors))
        return words.values

    def start(self, vectors: tf.Tensor) -> States:
        """Every layer's states before the first word."""
        return [first_states(cell, vectors) for cell in self.cells]

    def step(self, inputs: tf.Tensor, states: States) -> tuple[tf.Tensor, States]:
        """The top layer's output, and every layer's states, after one more word."""
        advanced = []
        for cell, own in zip(self.cells, states, strict=True):
            inputs, own = cell(inputs, own)
            advanced.append(own)
        return inputs, advanced
