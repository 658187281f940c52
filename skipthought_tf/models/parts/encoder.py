"""From a sentence's word ids to its vector."""

import logging
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.data.lexicon import Lexicon
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.models.layers.average_max_pooling import AverageMaxPooling
from skipthought_tf.models.layers.gru_cell import GRUCell, uniform_initializer
from skipthought_tf.models.layers.layouts import Layout, Padded, Words, lay_out
from skipthought_tf.models.layers.weights import copied, rebuilt
from skipthought_tf.models.parts.part import Cost, Part, vectors_in
from skipthought_tf.text.vocabulary import UNKNOWN, Vocabulary
from skipthought_tf.text.word_vectors import WordVectors

logger = logging.getLogger(__name__)

_CONVOLUTION_WIDTH = 3


@keras.saving.register_keras_serializable("skipthought_tf")
class Encoder(keras.Model, Part):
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

    arguments = (
        *("embedding_dimension", "units", "depth", "bidirectional"),
        *("connection", "kind", "variant", "train_embeddings"),
    )
    word_tables = ("embeddings",)
    centred = True
    _sum_before_loading: float | None = None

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

    @classmethod
    def from_settings(cls, config: Config, lexicon: Lexicon, packed: bool) -> Self:
        if config.xla and config.gru == "kiros" and tf.config.list_logical_devices("GPU"):
            raise SkipThoughtError("On a GPU gru=kiros uses cuDNN, which xla=true cannot compile.")
        return cls(
            len(lexicon.vocabulary),
            embedding_dimension=config.embedding_dimension,
            units=config.encoder_units,
            depth=config.encoder_layers,
            bidirectional=config.bidirectional,
            connection=config.connection,
            kind=config.encoder,
            variant=config.gru,
            train_embeddings=config.train_embeddings,
            packed=packed,
            dtype=config.precision,
        )

    @classmethod
    def settings(cls, config: Config) -> set[str]:
        return {
            *("embeddings", "embedding_dimension", "train_embeddings", "expansion_size"),
            *("encoder_units", "encoder_layers", "bidirectional", "connection", "precision"),
            *(["embedding_scale"] if config.embeddings == "pretrained" else []),
            *(["gru"] if config.encoder == "gru" else []),
        }

    @classmethod
    def cost(cls, config: Config, words: int) -> Cost:
        features = config.encoder_units * (2 if config.bidirectional else 1)
        inputs = config.embedding_dimension + (config.encoder_layers - 1) * features
        if config.encoder == "gru":
            inputs += config.encoder_units * config.encoder_layers
        entries = 3 * features * inputs  # Three matrices in a GRU, or a convolution's width.
        return Cost(
            encoder=entries,
            embedding=words * config.embedding_dimension,
            products=entries,
            activations=16 * features * config.encoder_layers,
            dimension=features * (2 if config.connection == "average-max" else 1),
        )

    def set_up(self, config: Config, lexicon: Lexicon) -> None:
        if config.embeddings == "pretrained" and lexicon.vectors:
            self.load_vectors(lexicon.vocabulary, lexicon.vectors, config.embedding_scale)
        elif config.embeddings == "pretrained":
            self._sum_before_loading = float(self.word_vectors().sum())

    def load_vectors(self, vocabulary: Vocabulary, vectors: WordVectors, scale: float) -> None:
        """See `set_word_vectors`."""
        table = self.word_vectors()
        ids, rows = vectors_in(vocabulary, vectors)
        if rows.shape[1] != self.embedding_dimension:
            raise SkipThoughtError(
                f"The word vectors have {rows.shape[1]} dimensions, and the encoder was built "
                f"with embedding_dimension={self.embedding_dimension}."
            )
        if scale:
            table, rows = (scale * each / np.sqrt(np.mean(each**2)) for each in (table, rows))
        table[ids] = rows
        self.embeddings.assign(table)

    def check_ready(self) -> None:
        if self._sum_before_loading != float(self.word_vectors().sum()):
            return
        cause = (
            "The settings ask for pretrained embeddings, and none were loaded. Give build_model "
            'the corpus, call set_word_vectors, or set embeddings="random".'
        )
        if not self.train_embeddings:
            raise SkipThoughtError(f"{cause} They are frozen, so they would stay noise.")
        logger.warning(f"Warning: {cause} They start at random.")

    def thawed(self) -> Self:
        return copied(self, train_embeddings=True)

    def untrained(self) -> Self:
        fresh = rebuilt(self)
        fresh.embeddings.assign(self.embeddings)
        return fresh

    def identity(self) -> list[Any]:
        return [self.variant, None]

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
