"""Operations on a padded batch `[batch, time, ...]`, whose `mask` is true at the real words."""

import re
import warnings

import keras
import tensorflow as tf

from skipthought_tf.layers.average_max_pooling import AverageMaxPooling
from skipthought_tf.layers.own_layers import is_unmodified
from skipthought_tf.text.vocabulary import UNKNOWN


def known_ids(ids: tf.Tensor, vocabulary_size: int) -> tf.Tensor:
    """Replace the ids that the tokenizer gives to words outside the vocabulary by `UNKNOWN`."""
    ids = tf.cast(ids, tf.int32)
    return tf.where(ids < vocabulary_size, ids, UNKNOWN)


def run_cell(
    cell: keras.Layer,
    inputs: tf.Tensor,
    mask: tf.Tensor,
    training: bool,
    condition: tf.Tensor | None = None,
) -> tf.Tensor:
    """Return any cell's output after each word, given each row's `condition` if it takes one."""
    rnn = keras.layers.RNN(cell, return_sequences=True, dtype=cell.dtype_policy)
    rnn.supports_masking = True  # It does, but warns that it does not.
    states = None if condition is None else initial_states(cell, condition)
    return rnn(inputs, initial_state=states, mask=mask, training=training)


def initial_states(cell: keras.Layer, condition: tf.Tensor) -> list[tf.Tensor]:
    """Return a conditional cell's own initial states, with `condition` as the last."""
    states = keras.layers.RNN(cell).get_initial_state(tf.shape(condition)[0])
    return [*states[:-1], tf.cast(condition, cell.compute_dtype)]


def reverse(values: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """Turn each sentence back to front, and leave its padding at the end."""
    return tf.reverse_sequence(values, _lengths(mask), seq_axis=1, batch_axis=0)


def zero_padding(values: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """Set the vectors at the padding to zero."""
    return tf.where(mask[:, :, tf.newaxis], values, tf.zeros((), values.dtype))


def last_state(states: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """Return the state at each sentence's last word, or zeros if it is empty."""
    is_last = tf.range(tf.shape(states)[1]) + 1 == _lengths(mask)[:, tf.newaxis]
    return tf.reduce_sum(states * tf.cast(is_last, states.dtype)[:, :, tf.newaxis], axis=1)


def pool(pooling: keras.Layer, states: tf.Tensor, mask: tf.Tensor, training: bool) -> tf.Tensor:
    """Pool each sentence's states with any layer. An empty sentence gives zeros."""
    if is_unmodified(pooling, AverageMaxPooling):
        return pooling(states, mask=mask)
    # An empty sentence shows one step, so that a user's layer does not divide by zero.
    shown = mask | (tf.range(tf.shape(states)[1]) == 0)
    with warnings.catch_warnings():  # Pooling ends the time axis, so it is right to end the mask.
        warnings.filterwarnings("ignore", f"Layer '{re.escape(pooling.name)}' .* mask")
        pooled = pooling(zero_padding(states, mask), mask=shown, training=training)
    return tf.where(mask[:, :1], pooled, tf.zeros((), pooled.dtype))


def _lengths(mask: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(mask, tf.int32), axis=1)
