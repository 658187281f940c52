"""The decoder's prediction of a word."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.layers.cells import uniform_initializer

_START_LENGTH = 2.0


@keras.saving.register_keras_serializable("skipthought_tf")
class OutputSoftmax(keras.layers.Layer):
    """`p(w | h)` proportional to `exp(V_w . h + b_w)`, exactly or from a sample of the words.

    Args:
        vocabulary_size: Number of words, most frequent first.
        units: Size of `h`.
        sampled_words: How many words `sampled_losses` draws.
    """

    def __init__(
        self, vocabulary_size: int, units: int, sampled_words: int = 1024, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.units = units
        self.sampled_words = sampled_words
        self.kernel = self.add_weight(
            (vocabulary_size, units), uniform_initializer(), autocast=False, name="kernel"
        )
        self.bias = self.add_weight((vocabulary_size,), "zeros", autocast=False, name="bias")
        self.built = True

    def start_from(self, embeddings: np.ndarray) -> None:
        """Make `V` a rotation of the words' vectors, so that a rare word need not be met to be
        predicted where its synonyms are."""
        rotation = keras.initializers.Orthogonal()((embeddings.shape[1], self.units))
        rows = (embeddings - embeddings.mean(axis=0)) @ np.asarray(rotation)
        self.kernel.assign(_START_LENGTH * rows / np.linalg.norm(rows, axis=1).mean())

    def call(self, states: tf.Tensor) -> tf.Tensor:
        """Logits `[words, vocabulary_size]` for states `[words, units]`."""
        return _logits(states, self.kernel, self.bias)

    def exact_losses(self, states: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """`-log p(target)` for each state."""
        weights = map(tf.convert_to_tensor, (self.kernel.value, self.bias.value))
        return _log_normalisers(states, *weights) - self._own_logits(states, targets)

    def sampled_losses(self, states: tf.Tensor, targets: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        """The same with an unbiased estimate of the normaliser, which touches few rows of `V`.

        The frequent words are always in the sample. Each other word that is drawn stands for
        `1 / P(drawn)` words like it. The sample depends on `seed` alone, so that every replica,
        and a resumed run, draws the same one.
        """
        chances = inclusion_probabilities(self.vocabulary_size, self.sampled_words)
        # Systematic sampling: evenly spaced marks along the chances laid end to end.
        marks = tf.range(round(chances.sum()), dtype=tf.float64)
        marks += tf.random.stateless_uniform([], seed, dtype=tf.float64)
        sample = tf.searchsorted(np.cumsum(chances)[:-1], marks, side="right")

        corrections = tf.gather(np.log(chances).astype(np.float32), sample)
        kernel, bias = tf.gather(self.kernel.value, sample), tf.gather(self.bias.value, sample)
        # A target counts once, as itself, even if it was drawn too.
        places = tf.searchsorted(sample[:-1], targets)
        drawn = tf.gather(sample, places) == targets
        rivals = _log_normalisers(states, kernel, bias - corrections, tf.where(drawn, places, -1))
        return tf.nn.softplus(rivals - self._own_logits(states, targets))

    def get_config(self) -> dict[str, Any]:
        names = ("vocabulary_size", "units", "sampled_words")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}

    def _own_logits(self, states: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        products = tf.cast(states, tf.float32) * tf.gather(self.kernel.value, targets)
        return tf.reduce_sum(products, axis=1) + tf.gather(self.bias.value, targets)


def inclusion_probabilities(vocabulary_size: int, sampled_words: int) -> np.ndarray:
    """Chances that fall with rank as Zipf's law says, capped at 1, and sum to the sample size."""
    if sampled_words >= vocabulary_size:
        return np.ones(vocabulary_size)
    zipf = 1 / np.arange(1, vocabulary_size + 1)
    tails = np.cumsum(zipf[::-1])[::-1]
    # scales[k] spreads the sample over the words after the first k, which are taken for certain.
    scales = (sampled_words - np.arange(vocabulary_size)) / tails
    certain = np.argmax(scales * zipf <= 1)
    return np.minimum(1, scales[certain] * zipf)


def _log_normalisers(
    states: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, omitted: tf.Tensor | None = None
) -> tf.Tensor:
    """`log sum_w exp(V_w . h + b_w)` for each state, without its `omitted` word unless that is -1.

    Its gradient never divides the large matrix of exponentials by their sums, but scales the
    small matrices that it is multiplied with.
    """

    @tf.custom_gradient
    def normalise(
        states: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor
    ) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, ...]]]:
        kernel = tf.cast(kernel, states.dtype)
        if states.dtype == tf.bfloat16:
            # The large matrix then needs no cast. float16 has too little range for its sums.
            bias = tf.cast(bias, tf.bfloat16)
        logits = _logits(states, kernel, bias)
        if omitted is not None:
            logits = _without(logits, omitted)
        largest = tf.reduce_max(logits, axis=1, keepdims=True)
        exponentials = tf.exp(logits - largest)
        sums = tf.cast(tf.reduce_sum(exponentials, axis=1, keepdims=True), tf.float32)

        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
            scales = upstream[:, tf.newaxis] / sums
            d_bias = tf.matmul(tf.cast(scales, logits.dtype), exponentials, transpose_a=True)[0]
            scales, large = tf.cast(scales, states.dtype), tf.cast(exponentials, states.dtype)
            d_kernel = tf.matmul(large, scales * states, transpose_a=True)
            return scales * (large @ kernel), *(tf.cast(d, tf.float32) for d in (d_kernel, d_bias))

        return (tf.cast(largest, tf.float32) + tf.math.log(sums))[:, 0], gradient

    return normalise(states, kernel, bias)


def _without(logits: tf.Tensor, omitted: tf.Tensor) -> tf.Tensor:
    if logits.dtype == tf.bfloat16:  # A GPU cannot scatter into it.
        is_omitted = tf.range(tf.shape(logits)[1]) == omitted[:, tf.newaxis]
        return tf.where(is_omitted, tf.constant(logits.dtype.min, logits.dtype), logits)
    # In place, where a mask is one more pass over the matrix.
    entries = tf.stack([tf.range(tf.size(omitted)), tf.maximum(omitted, 0)], axis=1)
    changes = tf.cast(omitted >= 0, logits.dtype) * logits.dtype.min
    return tf.tensor_scatter_nd_add(logits, entries, changes)


def _logits(states: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    products = tf.matmul(states, tf.cast(kernel, states.dtype), transpose_b=True)
    return tf.nn.bias_add(tf.cast(products, bias.dtype), bias)
