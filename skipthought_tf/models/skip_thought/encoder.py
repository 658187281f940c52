"""From a sentence's words to its vector: embeddings, encoder and connection."""

import itertools
from collections.abc import Iterator
from typing import Any, Self

import keras
import tensorflow as tf

from skipthought_tf import compat
from skipthought_tf.layers import fast, sequences
from skipthought_tf.layers.average_max_pooling import AverageMaxPooling
from skipthought_tf.layers.cells import GRUCell, uniform_initializer
from skipthought_tf.layers.own_layers import cells_like, is_unmodified, output_size
from skipthought_tf.layers.weights import copied, rebuilt
from skipthought_tf.models.part import Part
from skipthought_tf.text.vocabulary import PADDING, UNKNOWN

_CONVOLUTION_WIDTH = 3


@keras.saving.register_keras_serializable("skipthought_tf")
class Encoder(keras.Model, Part):
    """Embeds a sentence's words, reads them with a GRU, and pools the states into a vector `z`.

    It maps ids `[batch, time]`, padded on the right with 0, to `[batch, dimension]`. An empty
    sentence gives zeros. A forward cell's features come before a backward one's.

    Args:
        vocabulary_size: The rows of the embedding table. Larger ids read the unknown word's row.
        embedding_dimension: The columns of that table.
        units: The size of each direction's state: 300, or else the `cell`'s. A convolution has as
            many filters as the GRU that it replaces has features.
        depth: The number of layers.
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
        dropout: The rate of dropout on each layer's inputs in training, drawn anew for each word.

    Example:
        >>> st.Encoder(1000, units=8).dimension
        32
        >>> mean = keras.layers.GlobalAveragePooling1D()
        >>> encoder = st.Encoder(1000, cell=keras.layers.LSTMCell(8), pooling=mean)
        >>> encoder(np.array([[5, 9, 0]])).shape.as_list()
        [1, 16]
    """

    arguments = (
        *("embedding_dimension", "units", "depth", "bidirectional", "connection"),
        *("kind", "variant", "train_embeddings", "layer_norm", "dropout"),
    )
    word_tables = ("embeddings",)
    centred = True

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
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        _check_arguments(kind, connection, cell, pooling, layer_norm, dropout)
        if cell is None:
            size = units = 300 if units is None else units
            cells = iter(lambda: GRUCell(size, variant, layer_norm, dtype=self.dtype_policy), None)
        else:
            cells = cells_like(cell)
            units, variant, layer_norm = _settings_of(cell, units, variant, layer_norm)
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
        self.dropout = dropout

        self.embeddings = self.add_weight(
            (vocabulary_size, embedding_dimension),
            uniform_initializer(),
            trainable=train_embeddings,
            autocast=False,
            name="embeddings",
        )
        self.drop = keras.layers.Dropout(dropout, dtype=self.dtype_policy) if dropout else None
        features = units * (2 if bidirectional else 1)
        input_sizes = [embedding_dimension] + [features] * (depth - 1)
        self.stack = [self._make_layer(size, features, cells) for size in input_sizes]
        self.pooling = pooling or AverageMaxPooling(dtype=self.dtype_policy)
        self.dimension = features * (2 if connection == "average-max" else 1)
        if cell or pooling:
            self._measure_dimension()
        self.built = True

    def call(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        ids, training = sequences.known_ids(ids, self.vocabulary_size), bool(training)
        if self._has_fast_path():  # It computes what the other branch does.
            pooling = None if self.connection == "plain" else self.pooling
            z = fast.encode(ids, self._embed, self.stack, pooling, self.drop, self.packed, training)
        else:
            z = self._connect(self.states(ids, training), ids != PADDING, training)
        return tf.cast(z, tf.float32)

    def states(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        """Return the top layer's state `h` at each word, `[batch, time, features]`.

        Both directions are in the words' order, and the states at the padding are zeros.

        Example:
            >>> st.Encoder(1000, units=8).states(np.array([[5, 9, 0]])).shape.as_list()
            [1, 3, 16]
        """
        ids = sequences.known_ids(ids, self.vocabulary_size)
        mask = ids != PADDING
        x = sequences.zero_padding(self._embed(ids), mask)
        for layer in self.stack:
            if self.drop is not None:
                x = self.drop(x, training=training)
            # Zeroed after every layer, so that a convolution takes padding for the sentence's edge.
            x = sequences.zero_padding(self._read(layer, x, mask, training), mask)
        return x

    def _embed(self, ids: tf.Tensor) -> tf.Tensor:
        """Return each word's embedding `x`. Gathering keeps the table's gradient sparse."""
        return tf.cast(tf.gather(self.embeddings.value, ids), self.compute_dtype)

    def _read(
        self, layer: list[keras.Layer], x: tf.Tensor, mask: tf.Tensor, training: bool
    ) -> tf.Tensor:
        """Run one layer over the sentence, in one direction or both (section 2.1)."""
        if self.kind == "conv":
            return layer[0](x)
        forward = sequences.run_cell(layer[0], x, mask, training)
        if not self.bidirectional:
            return forward
        backward = sequences.run_cell(layer[1], sequences.reverse(x, mask), mask, training)
        return tf.concat([forward, sequences.reverse(backward, mask)], axis=-1)

    def _connect(self, states: tf.Tensor, mask: tf.Tensor, training: bool) -> tf.Tensor:
        """Return `z` by the average+max connection or the plain one (section 2.3)."""
        if self.connection == "average-max":
            return sequences.pool(self.pooling, states, mask, training)
        # A backward cell ends at the first word.
        forward, backward = states[:, :, : self.units], states[:, 0, self.units :]
        return tf.concat([sequences.last_state(forward, mask), backward], axis=1)

    # The model ends here. The rest makes, describes and copies its layers.

    def word_table(self) -> keras.Variable:
        return self.embeddings

    def thawed(self) -> Self:
        return copied(self, train_embeddings=True)

    def untrained(self) -> Self:
        fresh = rebuilt(self)
        fresh.embeddings.assign(self.embeddings)
        return fresh

    def identity(self) -> list[Any]:
        return [self.variant, None]

    def own_layers(self) -> list[str]:
        kinds = (GRUCell, keras.layers.Conv1D, AverageMaxPooling)
        inner = [*itertools.chain(*self.stack), self.pooling]
        own = [each for each in inner if not is_unmodified(each, *kinds)]
        return list(dict.fromkeys([*super().own_layers(), *(type(each).__name__ for each in own)]))

    def get_config(self) -> dict[str, Any]:
        own = {}
        if self.kind == "gru" and not is_unmodified(self.stack[0][0], GRUCell):
            own["cell"] = self.stack[0][0]
        if not is_unmodified(self.pooling, AverageMaxPooling):
            own["pooling"] = self.pooling
        return {**super().get_config(), **keras.saving.serialize_keras_object(own)}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        return cls(**keras.saving.deserialize_keras_object(config, custom_objects))

    def __setattr__(self, name: str, value: Any) -> None:
        replaces_pooling = name == "pooling" and name in vars(self)
        if replaces_pooling:
            compat.untrack(self, self.pooling)
        super().__setattr__(name, value)
        if replaces_pooling:
            self._measure_dimension()

    def _has_fast_path(self) -> bool:
        cells = itertools.chain(*self.stack)
        return type(self).states is Encoder.states and fast.supports(cells, self.packed)

    def _measure_dimension(self) -> None:
        """Build a user's layers, and find what they give. A subclass may not be callable yet."""
        ids = tf.constant([[UNKNOWN, UNKNOWN]])
        self.dimension = self._connect(Encoder.states(self, ids), ids != PADDING, False).shape[1]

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


def _check_arguments(
    kind: str,
    connection: str,
    cell: keras.Layer | None,
    pooling: keras.Layer | None,
    layer_norm: bool,
    dropout: float,
) -> None:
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
    if not 0 <= dropout < 1:
        raise ValueError(f"dropout must be at least 0 and below 1. Received: dropout={dropout}")


def _settings_of(
    cell: keras.Layer, units: int | None, variant: str, layer_norm: bool
) -> tuple[int, str, bool]:
    """Return the `units`, `variant` and `layer_norm` of a given cell, unless they conflict."""
    size = output_size(cell)
    is_ours = isinstance(cell, GRUCell)
    if units not in (None, size):
        raise ValueError(f"units={units}, but the cell has {size}. Leave `units` out.")
    if layer_norm and not (is_ours and cell.layer_norm):
        raise ValueError("`layer_norm` does not reach into a given cell: set it on the cell.")
    return (size, cell.variant, cell.layer_norm) if is_ours else (size, variant, False)
