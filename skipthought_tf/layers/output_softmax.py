"""The decoder's prediction of a word."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.layers import fast
from skipthought_tf.layers.cells import uniform_initializer

_START_LENGTH = 2.0


@keras.saving.register_keras_serializable("skipthought_tf")
class OutputSoftmax(keras.layers.Layer):
    """Gives the probability of each word after a decoder state `h`.

        p(w | h) = exp(V_w . h + b_w) / sum_v exp(V_v . h + b_v)

    Args:
        vocabulary_size: The number of words, most frequent first.
        units: The size of `h`.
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
        """Make `V` a rotation of the word embeddings.

        A rare word is then predicted where its synonyms are, even before it has been seen.
        """
        rotation = keras.initializers.Orthogonal()((embeddings.shape[1], self.units))
        rows = (embeddings - embeddings.mean(axis=0)) @ np.asarray(rotation)
        self.kernel.assign(_START_LENGTH * rows / np.linalg.norm(rows, axis=1).mean())

    def call(self, states: tf.Tensor) -> tf.Tensor:
        """Return logits `[words, vocabulary_size]` for states `[words, units]`."""
        return fast.logits(states, self.kernel, self.bias)  # states @ V^T + b

    def exact_losses(self, states: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """Return `-log p(target)` for each state.

        That is `sparse_softmax_cross_entropy_with_logits(targets, self(states))`, computed as the
        log of the denominator less the target's logit.
        """
        kernel, rows = fast.with_rows(tf.convert_to_tensor(self.kernel.value), targets)
        normalisers = fast.log_normalisers(states, kernel, tf.convert_to_tensor(self.bias.value))
        return normalisers - self._target_logits(states, targets, rows)

    def sampled_losses(self, states: tf.Tensor, targets: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        """Return `-log p(target)`, with an unbiased estimate of the sum that reads few rows of `V`.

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
        others = fast.log_normalisers(
            states, kernel, bias - corrections, tf.where(drawn, places, -1)
        )
        rows = tf.gather(self.kernel.value, targets)
        return tf.nn.softplus(others - self._target_logits(states, targets, rows))

    def get_config(self) -> dict[str, Any]:
        names = ("vocabulary_size", "units", "sampled_words")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}

    def _target_logits(self, states: tf.Tensor, targets: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        """Return each target's logit, given its row of `V`."""
        products = tf.cast(states, tf.float32) * rows
        return tf.reduce_sum(products, axis=1) + tf.gather(self.bias.value, targets)


def inclusion_probabilities(vocabulary_size: int, sampled_words: int) -> np.ndarray:
    """Return chances that follow Zipf's law, are at most 1, and sum to the sample's size."""
    if sampled_words >= vocabulary_size:
        return np.ones(vocabulary_size)
    zipf = 1 / np.arange(1, vocabulary_size + 1)
    tails = np.cumsum(zipf[::-1])[::-1]
    # scales[k] spreads the sample over the words after the first k, which are taken for certain.
    scales = (sampled_words - np.arange(vocabulary_size)) / tails
    certain = np.argmax(scales * zipf <= 1)
    return np.minimum(1, scales[certain] * zipf)
