"""The decoder: a language model that a sentence vector conditions (section 2.1)."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.layers import fast
from skipthought_tf.layers.own_layers import output_size
from skipthought_tf.layers.sequences import initial_states, run_cell
from skipthought_tf.text.vocabulary import PADDING

States = list[list[tf.Tensor]]  # Each layer's states, all with the batch as their first axis.


class Decoder(keras.layers.Layer):
    """A stack of conditional cells, each of which has the sentence vector `z` as its last state.

    Args:
        cells: The cells, from the bottom up.
        input_size: The size of a word's embedding.
    """

    def __init__(self, cells: Sequence[keras.Layer], input_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cells = list(cells)
        for cell in cells:
            keras.layers.RNN(cell).build((None, None, input_size))
            input_size = output_size(cell)
        self.built = True

    def teacher_force(
        self,
        z: tf.Tensor,
        targets: tf.Tensor,
        embed: Callable[[tf.Tensor], tf.Tensor],
        packed: bool,
        training: bool,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Read the true sentences, and return the state from which each word is predicted.

        Args:
            z: The sentence vectors, `[batch, size]`.
            targets: The ids of the sentences to predict, `[batch, time]`.
            embed: Looks up the embeddings of ids.
            packed: Whether the fast path skips the padding.
            training: Whether a gradient will be taken.

        Returns:
            The states `[words, units]` and the ids `[words]` of all the real words.
        """
        previous = tf.pad(targets[:, :-1], [[0, 0], [1, 0]], constant_values=PADDING)
        if fast.supports(self.cells, packed):  # It computes what the lines below do.
            return fast.decode(previous, targets, z, embed, self.cells, packed, training)
        x, mask = embed(previous), targets != PADDING
        for cell in self.cells:
            x = run_cell(cell, x, mask, training, condition=z)
        return tf.boolean_mask(x, mask), tf.boolean_mask(targets, mask)

    def start(self, z: tf.Tensor) -> States:
        """Return every layer's states before the first word."""
        return [
            fast.start_cell(cell, z) if fast.is_built_in(cell) else initial_states(cell, z)
            for cell in self.cells
        ]

    def step(self, inputs: tf.Tensor, states: States) -> tuple[tf.Tensor, States]:
        """Return the top layer's output, and every layer's states, after one more word."""
        advanced = []
        for cell, own in zip(self.cells, states, strict=True):
            call = functools.partial(fast.step_cell, cell) if fast.is_built_in(cell) else cell
            inputs, own = call(inputs, own)
            advanced.append(list(own))
        return inputs, advanced
