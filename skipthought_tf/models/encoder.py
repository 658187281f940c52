"""From a sentence's word ids to its vector."""

from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.layers.average_max_pooling import AverageMaxPooling
from skipthought_tf.layers.gru_cell import GRUCell, uniform_initializer
from skipthought_tf.layers.layouts import Layout, Padded, Words, lay_out
from skipthought_tf.text.vocabulary import UNKNOWN

_CONVOLUTION_WIDTH = 3


@keras.saving.register_keras_serializable("skipthought_tf")
class Encoder(keras.Model):
    """Embeddings, then GRU or convolution layers, then the connection.

    Maps ids `[batch, time]`, padded on the right with 0, to `[batch, dimension]`. An empty
    sentence gives zeros. A forward GRU's features come before a backward one's.

    Args:
        vocabulary_size: Rows of the embedding table. Larger ids read the unknown word's row.
        embedding_dimension: Its columns.
        units: Size of each direction's state. A convolution has as many filters as the GRU
            that it replaces has features.
        depth: Number of layers.
        bidirectional: Whether a second GRU reads the sentence backwards.
        connection: "average-max" pools all states; "plain" takes each direction's last.
        kind: "gru" or "conv".
        variant: The GRU's equations, "tang" or "kiros".
        train_embeddings: Whether training changes the embedding table.
        packed: Whether to skip padding. It changes the speed and not the result.
    """

    def __init__(
        self,
        vocabulary_size: int,
        embedding_dimension: int = 300,
        units: int = 300,
        depth: int = 1,
        bidirectional: bool = True,
        connection: str = "average-max",
        kind: str = "gru",
        variant: str = "tang",
        train_embeddings: bool = True,
        packed: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if (kind, connection) not in {
            ("gru", "average-max"),
            ("gru", "plain"),
            ("conv", "average-max"),
        }:
            raise ValueError(
                "Expected a 'gru' with an 'average-max' or 'plain' connection, or a 'conv' with "
                f"'average-max'. Received: kind={kind!r}, connection={connection!r}"
            )
        self.vocabulary_size = vocabulary_size
        self.embedding_dimension = embedding_dimension
        self.units = units
        self.depth = depth
        self.bidirectional = bidirectional
        self.connection = connection
        self.kind = kind
        self.variant = variant
        self.train_embeddings = train_embeddings
        self.packed = packed

        self.embeddings = self.add_weight(
            (vocabulary_size, embedding_dimension),
            uniform_initializer(),
            trainable=train_embeddings,
            autocast=False,
            name="embeddings",
        )
        features = units * (2 if bidirectional else 1)
        input_sizes = [embedding_dimension] + [features] * (depth - 1)
        self.stack = [self._make_layer(size, features) for size in input_sizes]
        self.pooling = AverageMaxPooling(dtype=self.dtype_policy)
        self.dimension = features * (2 if connection == "average-max" else 1)
        self.built = True

    def call(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        ids = tf.cast(ids, tf.int32)
        ids = tf.where(ids < self.vocabulary_size, ids, UNKNOWN)
        if self.kind == "conv":
            layout: Layout = lay_out(ids, packed=False)
            states = self._convolve(layout, ids)
        else:
            layout = lay_out(ids, self.packed)
            states = self._recur(layout, ids, bool(training))
        if self.connection == "plain":
            return tf.cast(layout.last(states), tf.float32)
        return tf.cast(layout.pool(self.pooling, states), tf.float32)

    def embed(self, ids: tf.Tensor) -> tf.Tensor:
        """Look up `ids` so that the table's gradient is sparse."""
        return tf.cast(tf.gather(self.embeddings.value, ids), self.compute_dtype)

    def compute_output_shape(self, input_shape: tuple[int, int]) -> tuple[int, int]:
        return input_shape[0], self.dimension

    def get_config(self) -> dict[str, Any]:
        names = (
            *("vocabulary_size", "embedding_dimension", "units", "depth", "bidirectional"),
            *("connection", "kind", "variant", "train_embeddings", "packed"),
        )
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}

    def _make_layer(self, input_size: int, features: int) -> list[keras.Layer]:
        if self.kind == "conv":
            parts = [
                keras.layers.Conv1D(
                    features,
                    _CONVOLUTION_WIDTH,
                    padding="same",
                    activation="tanh",
                    dtype=self.dtype_policy,
                )
            ]
        else:
            parts = [
                GRUCell(self.units, self.variant, dtype=self.dtype_policy)
                for _ in range(features // self.units)
            ]
        for part in parts:
            part.build((None, None, input_size))
        return parts

    def _recur(self, layout: Layout, ids: tf.Tensor, training: bool) -> tf.Tensor:
        distinct, rows = layout.distinct(layout.arrange(ids))
        words = Words(self.embed(distinct), rows)
        for level, cells in enumerate(self.stack, start=1):
            states = [layout.recur(cells[0], words, training)]
            if self.bidirectional:
                backward = Words(layout.recur(cells[1], layout.reverse(words), training))
                # The top layer stays reversed: pooling ignores order, and its last state is wanted.
                states.append(
                    (backward if level == self.depth else layout.reverse(backward)).values
                )
            words = Words(tf.concat(states, axis=-1))
        return words.values

    def _convolve(self, layout: Layout, ids: tf.Tensor) -> tf.Tensor:
        assert isinstance(layout, Padded)
        states = self.embed(ids)
        for (convolution,) in self.stack:
            # Zeroed at every layer, so that padding looks like the edge of the sentence.
            states = convolution(states * tf.cast(layout.mask, states.dtype)[:, :, tf.newaxis])
        return states
