"""From a sentence's word ids to its vector."""

import itertools
import logging
from collections.abc import Iterator
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.data.lexicon import Lexicon
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.layers.average_max_pooling import AverageMaxPooling, join_pooled
from skipthought_tf.layers.cells import GRUCell, uniform_initializer
from skipthought_tf.layers.fast.layouts import (
    Layout,
    Packed,
    Padded,
    Words,
    has_fast_path,
    lay_out,
)
from skipthought_tf.layers.own_layers import cells_like, is_plain, output_size
from skipthought_tf.layers.weights import copied, rebuilt
from skipthought_tf.models.part import Cost, Part, vectors_in
from skipthought_tf.models.precision import dtype_policy
from skipthought_tf.text.vocabulary import UNKNOWN, Vocabulary
from skipthought_tf.text.word_vectors import WordVectors

logger = logging.getLogger(__name__)

_CONVOLUTION_WIDTH = 3


@keras.saving.register_keras_serializable("skipthought_tf")
class Encoder(keras.Model, Part):
    """Embeddings, then recurrent or convolution layers, then pooling.

    Maps ids `[batch, time]`, padded on the right with 0, to `[batch, dimension]`. An empty
    sentence gives zeros. A forward cell's features come before a backward one's.

    Args:
        vocabulary_size: Rows of the embedding table. Larger ids read the unknown word's row.
        embedding_dimension: Its columns.
        units: Size of each direction's state: 300, or else the `cell`'s. A convolution has as
            many filters as the GRU that it replaces has features.
        depth: Number of layers.
        bidirectional: Whether a second cell reads the sentence backwards.
        connection: "average-max" pools all states; "plain" takes each direction's last.
        kind: "gru" or "conv".
        variant: The equations of `GRUCell`, "tang" or "kiros". The decoder follows it.
        train_embeddings: Whether training changes the embedding table.
        packed: Whether to skip padding where the cells allow. It changes only the speed.
        layer_norm: Whether the GRUs are layer-normalised. The decoder follows it.
        cell: Any Keras RNN cell, in the place of the GRU. It reads the first layer forwards, and
            the other directions and layers get copies, made from its config.
        pooling: Any layer, in the place of `AverageMaxPooling`. It is called as
            `pooling(states, mask=mask)` on `[batch, time, features]`, in the words' order.

    Example:
        >>> st.Encoder(1000, units=8).dimension
        32
        >>> mean = keras.layers.GlobalAveragePooling1D()
        >>> encoder = st.Encoder(1000, cell=keras.layers.LSTMCell(8), pooling=mean)
        >>> encoder(np.array([[5, 9, 0]])).shape.as_list()
        [1, 16]
    """

    arguments = (
        *("embedding_dimension", "units", "depth", "bidirectional"),
        *("connection", "kind", "variant", "train_embeddings", "layer_norm"),
    )
    word_tables = ("embeddings",)
    centred = True
    _sum_before_loading: float | None = None

    def __init__(
        self,
        vocabulary_size: int,
        embedding_dimension: int = 300,
        units: int | None = None,
        depth: int = 1,
        bidirectional: bool = True,
        connection: str = "average-max",
        kind: str = "gru",
        variant: str = "tang",
        train_embeddings: bool = True,
        packed: bool = True,
        layer_norm: bool = False,
        cell: keras.Layer | None = None,
        pooling: keras.Layer | None = None,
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
        if kind == "conv" and (cell or layer_norm):
            raise ValueError("A convolution has no cell: leave out `cell` and `layer_norm`.")
        if connection == "plain" and pooling:
            raise ValueError('connection="plain" takes the last state: leave out `pooling`.')
        if cell is None:
            size = units = 300 if units is None else units
            cells = iter(lambda: GRUCell(size, variant, layer_norm, dtype=self.dtype_policy), None)
        else:
            cells = cells_like(cell)
            units, variant, layer_norm = _described(cell, units, variant, layer_norm)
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
        self.layer_norm = layer_norm

        self.embeddings = self.add_weight(
            (vocabulary_size, embedding_dimension),
            uniform_initializer(),
            trainable=train_embeddings,
            autocast=False,
            name="embeddings",
        )
        features = units * (2 if bidirectional else 1)
        input_sizes = [embedding_dimension] + [features] * (depth - 1)
        self.stack = [self._make_layer(size, features, cells) for size in input_sizes]
        self.pooling = pooling or AverageMaxPooling(dtype=self.dtype_policy)
        self.dimension = features * (2 if connection == "average-max" else 1)
        if cell or pooling:
            self._measure()
        self.built = True

    @classmethod
    def from_settings(cls, config: Config, lexicon: Lexicon, packed: bool) -> Self:
        cudnn = config.gru == "kiros" and not config.layer_norm
        if config.xla and cudnn and tf.config.list_logical_devices("GPU"):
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
            layer_norm=config.layer_norm,
            train_embeddings=config.train_embeddings,
            packed=packed,
            dtype=dtype_policy(config),
        )

    @classmethod
    def settings(cls, config: Config) -> set[str]:
        return {
            *("embeddings", "embedding_dimension", "train_embeddings", "expansion_size"),
            *("encoder_units", "encoder_layers", "bidirectional", "connection", "precision"),
            *(["embedding_scale"] if config.embeddings == "pretrained" else []),
            *(["gru", "layer_norm"] if config.encoder == "gru" else []),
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

    def __setattr__(self, name: str, value: Any) -> None:
        replaces_pooling = name == "pooling" and name in vars(self)
        if replaces_pooling:
            self._tracker.untrack(self.pooling)  # Or Keras would go on saving it.
        super().__setattr__(name, value)
        if replaces_pooling:
            self._measure()

    def own_layers(self) -> list[str]:
        kinds = (GRUCell, keras.layers.Conv1D, AverageMaxPooling)
        inner = [*itertools.chain(*self.stack), self.pooling]
        own = [each for each in inner if not is_plain(each, *kinds)]
        return list(dict.fromkeys([*super().own_layers(), *(type(each).__name__ for each in own)]))

    def get_config(self) -> dict[str, Any]:
        own = {}
        if self.kind == "gru" and not has_fast_path(self.stack[0][0]):
            own["cell"] = self.stack[0][0]
        if not is_plain(self.pooling, AverageMaxPooling):
            own["pooling"] = self.pooling
        return {**super().get_config(), **keras.saving.serialize_keras_object(own)}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        return cls(**keras.saving.deserialize_keras_object(config, custom_objects))

    def call(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        ids = tf.cast(ids, tf.int32)
        ids = tf.where(ids < self.vocabulary_size, ids, UNKNOWN)
        if self.kind == "conv":
            layout: Layout = lay_out(ids, packed=False)
            states = self._convolve(layout, ids)
        else:
            layout = lay_out(ids, self.packed, itertools.chain(*self.stack))
            pools = self.connection != "plain" and is_plain(self.pooling, AverageMaxPooling)
            if pools and isinstance(layout, Packed) and not training:
                return tf.cast(self._recur_pooled(layout, ids), tf.float32)
            states = self._recur(layout, ids, bool(training), self.depth).values
        if self.connection == "plain":
            return tf.cast(layout.last(states), tf.float32)
        return tf.cast(layout.pool(self.pooling, states, bool(training)), tf.float32)

    def word_table(self) -> keras.Variable:
        return self.embeddings

    def _measure(self) -> None:
        """Build a user's layers, and find what they give. A subclass may not be callable yet."""
        self.dimension = Encoder.call(self, tf.constant([[UNKNOWN, UNKNOWN]])).shape[1]

    def _embed(self, ids: tf.Tensor) -> tf.Tensor:
        """Look up `ids` so that the table's gradient is sparse."""
        return tf.cast(tf.gather(self.embeddings.value, ids), self.compute_dtype)

    def _make_layer(
        self, input_size: int, features: int, cells: Iterator[keras.Layer]
    ) -> list[keras.Layer]:
        if self.kind == "conv":
            convolution = keras.layers.Conv1D(
                features,
                _CONVOLUTION_WIDTH,
                padding="same",
                activation="tanh",
                dtype=self.dtype_policy,
            )
            convolution.build((None, None, input_size))
            return [convolution]
        directions = list(itertools.islice(cells, features // self.units))
        for cell in directions:
            keras.layers.RNN(cell).build((None, None, input_size))
        return directions

    def _recur(self, layout: Layout, ids: tf.Tensor, training: bool, levels: int) -> Words:
        """What the lowest `levels` layers make of each word."""
        distinct, rows = layout.distinct(layout.arrange(ids))
        words = Words(self._embed(distinct), rows)
        for level, cells in enumerate(itertools.islice(self.stack, levels), start=1):
            states = [layout.recur(cells[0], words, training)]
            if self.bidirectional:
                backward = Words(layout.recur(cells[1], layout.reverse(words), training))
                # The top layer may stay reversed: average+max ignores order, and the plain
                # connection wants its last state.
                stays = level == self.depth and is_plain(self.pooling, AverageMaxPooling)
                states.append((backward if stays else layout.reverse(backward)).values)
            words = Words(tf.concat(states, axis=-1))
        return words

    def _recur_pooled(self, layout: Packed, ids: tf.Tensor) -> tf.Tensor:
        """Average+max inside the top layer's loops, which then keep no word's state."""
        words, cells = self._recur(layout, ids, False, self.depth - 1), self.stack[-1]
        pooled = [layout.recur_pooled(cells[0], words)]
        if self.bidirectional:
            pooled.append(layout.recur_pooled(cells[1], layout.reverse(words)))
        total, maximum = (tf.concat(each, axis=1) for each in zip(*pooled, strict=True))
        return join_pooled(total, maximum, layout.lengths)

    def _convolve(self, layout: Layout, ids: tf.Tensor) -> tf.Tensor:
        assert isinstance(layout, Padded)
        states = self._embed(ids)
        for (convolution,) in self.stack:
            # Zeroed at every layer, so that padding looks like the edge of the sentence.
            states = convolution(states * tf.cast(layout.mask, states.dtype)[:, :, tf.newaxis])
        return states


def _described(
    cell: keras.Layer, units: int | None, variant: str, layer_norm: bool
) -> tuple[int, str, bool]:
    """What a given cell makes of the arguments that would have described ours."""
    size = output_size(cell)
    is_ours = isinstance(cell, GRUCell)
    if units not in (None, size):
        raise ValueError(f"units={units}, but the cell has {size}. Leave `units` out.")
    if layer_norm and not (is_ours and cell.layer_norm):
        raise ValueError("`layer_norm` does not reach into a given cell: set it on the cell.")
    return (size, cell.variant, cell.layer_norm) if is_ours else (size, variant, False)
