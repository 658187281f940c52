"""BERT's encoder, and the pooling of its states into one vector."""

import math
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from skipthought_tf.models.part import Part

POOLINGS = ("mean", "cls", "max")
_EXCLUDED = -1e9


class LayerNorm(keras.layers.LayerNormalization):
    """Layer normalisation over the last axis, in the form that ONNX Runtime runs as one op."""

    def call(self, x: tf.Tensor) -> tf.Tensor:
        centred = x - tf.reduce_mean(x, axis=-1, keepdims=True)
        variance = tf.reduce_mean(centred**2, axis=-1, keepdims=True)
        return centred / tf.sqrt(variance + self.epsilon) * self.gamma + self.beta


class Block(keras.layers.Layer):
    """Self-attention and a feed-forward network, each added to its input and then normalised."""

    def __init__(
        self, width: int, heads: int, inner: int, epsilon: float, dropout: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.width, self.heads = width, heads
        self.query, self.key, self.value, self.mix = (_dense(width, width) for _ in range(4))
        self.widen, self.narrow = _dense(width, inner), _dense(inner, width)
        self.attention_norm, self.output_norm = (_norm(width, epsilon) for _ in range(2))
        self.dropout = keras.layers.Dropout(dropout)
        self.built = True

    def call(
        self, x: tf.Tensor, time: tf.Tensor, bias: tf.Tensor | None, training: bool = False
    ) -> tf.Tensor:
        """Map states `[batch * time, width]` to new ones. `bias` is added to attention's logits."""
        attended = self.mix(self._attend(x, time, bias, training))
        x = self.attention_norm(x + self.dropout(attended, training=training))
        fed = self.narrow(_gelu(self.widen(x)))
        return self.output_norm(x + self.dropout(fed, training=training))

    def _attend(
        self, x: tf.Tensor, time: tf.Tensor, bias: tf.Tensor | None, training: bool
    ) -> tf.Tensor:
        depth = self.width // self.heads
        query, key, value = (
            ops.transpose(ops.reshape(layer(x), (-1, time, self.heads, depth)), (0, 2, 1, 3))
            for layer in (self.query, self.key, self.value)
        )
        logits = ops.matmul(query / math.sqrt(depth), ops.swapaxes(key, 2, 3))
        weights = ops.softmax(logits if bias is None else logits + bias)
        mixed = ops.matmul(self.dropout(weights, training=training), value)
        return ops.reshape(ops.transpose(mixed, (0, 2, 1, 3)), (-1, self.width))


@keras.saving.register_keras_serializable("skipthought_tf")
class TransformerEncoder(Part):
    """Maps WordPiece ids `[batch, time]` to `[batch, dimension]`.

    Its matrices start at zero, since they are always read from a checkpoint.

    Args:
        vocabulary_size: The number of pieces.
        dimension: The size of a token's state, and of the result.
        depth: The number of blocks.
        heads: The number of attention heads.
        inner: The size of the feed-forward layer.
        positions: The most tokens that it can read.
        pooling: "mean" or "max" over the tokens, or "cls" for the first token's state.
        normalize: Whether the result is scaled to unit length.
        epsilon: It is added to the variance in layer normalisation.
        dropout: The rate in training, on states and on attention weights.
        packed: It changes nothing here. Every part takes it.
    """

    arguments = (
        *("dimension", "depth", "heads", "inner", "positions"),
        *("pooling", "normalize", "epsilon", "dropout"),
    )
    centred = True

    def __init__(
        self,
        vocabulary_size: int,
        dimension: int,
        depth: int,
        heads: int,
        inner: int,
        positions: int,
        pooling: str = "mean",
        normalize: bool = True,
        epsilon: float = 1e-12,
        dropout: float = 0.1,
        packed: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size, self.dimension, self.depth = vocabulary_size, dimension, depth
        self.heads, self.inner, self.positions = heads, inner, positions
        self.pooling, self.normalize = pooling, normalize
        self.epsilon, self.dropout, self.packed = epsilon, dropout, packed
        self.embeddings = self.add_weight((vocabulary_size, dimension), "zeros", name="embeddings")
        self.position_embeddings = self.add_weight((positions, dimension), "zeros", name="places")
        self.input_norm = _norm(dimension, epsilon)
        self.input_dropout = keras.layers.Dropout(dropout)
        self.blocks = [Block(dimension, heads, inner, epsilon, dropout) for _ in range(depth)]
        self.built = True

    def call(self, ids: tf.Tensor, training: bool = False, padded: bool = True) -> tf.Tensor:
        """Return the vectors. `padded=False` promises that no row has padding, which saves time."""
        # A text may spell "[PAD]", whose id is 0, so only the zeros that end a row are padding.
        later_tokens = ops.flip(ops.cumsum(ops.flip(ops.sign(ids), 1), axis=1), 1)
        real = ops.cast(later_tokens > 0, "float32") if padded else ops.ones_like(ids, "float32")
        bias = (1 - real[:, None, None, :]) * _EXCLUDED if padded else None

        time = tf.shape(ids)[1]
        x = tf.gather(self.embeddings, ids) + self.position_embeddings[:time]
        x = self.input_norm(ops.reshape(x, (-1, self.dimension)))
        x = self.input_dropout(x, training=training)
        for block in self.blocks:
            x = block(x, time=time, bias=bias, training=training)
        states = ops.reshape(x, (-1, time, self.dimension))
        vectors = self._pool(states, real[:, :, None]) * real[:, :1]
        return tf.math.l2_normalize(vectors, axis=1) if self.normalize else vectors

    def word_table(self) -> keras.Variable:
        return self.embeddings

    def _pool(self, states: tf.Tensor, real: tf.Tensor) -> tf.Tensor:
        if self.pooling == "cls":
            return states[:, 0]
        if self.pooling == "max":
            return ops.max(states + (1 - real) * _EXCLUDED, axis=1)
        return ops.sum(states * real, axis=1) / ops.maximum(ops.sum(real, axis=1), 1)


def _gelu(x: tf.Tensor) -> tf.Tensor:
    # Keras's own uses erfc, which ONNX lacks. ONNX Runtime runs this order as one op.
    return x * 0.5 * (ops.erf(x / math.sqrt(2)) + 1)


def _dense(inputs: int, units: int) -> keras.layers.Dense:
    layer = keras.layers.Dense(units, kernel_initializer="zeros")
    layer.build((None, inputs))
    return layer


def _norm(width: int, epsilon: float) -> LayerNorm:
    layer = LayerNorm(epsilon=epsilon)
    layer.build((None, width))
    return layer
