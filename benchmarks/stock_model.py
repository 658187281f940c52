"""The peer of several benchmarks: bi-T-skip from Keras's own layers, on padded batches."""

import warnings
from typing import Any

import keras
from keras import layers, ops

# Keras's recurrent layers use a mask but do not hand it on, so each layer is given it below.
warnings.filterwarnings("ignore", ".*does not support masking")


def stock_encoder(embedding: keras.Layer, rnn: keras.Layer, length: int | None) -> keras.Model:
    """Return a model from ids to the average and the maximum of a bidirectional `rnn`'s states."""
    ids = keras.Input((length,), dtype="int32")
    mask = ops.not_equal(ids, 0)
    states = layers.Bidirectional(rnn)(embedding(ids), mask=mask)
    kept = ops.expand_dims(ops.cast(mask, "float32"), -1)
    average = ops.sum(states * kept, axis=1) / ops.maximum(ops.sum(kept, axis=1), 1)
    return keras.Model(ids, ops.concatenate([average, ops.max(states + 2 * (kept - 1), 1)], 1))


def stock_skip_thought(
    words: int, width: int, encoder_units: int, decoder_units: int, length: int
) -> tuple[keras.Model, keras.Model]:
    """Return the encoder, and the compiled model from (ids, previous words) to logits."""
    ids, previous = (keras.Input((length,), dtype="int32") for _ in range(2))
    embedding = layers.Embedding(words, width)
    encoder = stock_encoder(embedding, layers.GRU(encoder_units, return_sequences=True), length)
    # Stock Keras has no conditional GRU; the same equations come from repeating the vector.
    inputs = ops.concatenate([embedding(previous), layers.RepeatVector(length)(encoder(ids))], 2)
    logits = layers.Dense(words)(layers.GRU(decoder_units, return_sequences=True)(inputs))
    model = keras.Model([ids, previous], logits)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(clipvalue=1.0), loss)
    return encoder, model


def stock_batch(ids: Any, targets: Any) -> tuple[Any, ...]:
    """Return the inputs, labels and weights that train the stock model on these sentences."""
    previous = ops.pad(targets[:, :-1], [(0, 0), (1, 0)])
    return (ids, previous), targets, ops.cast(targets > 0, "float32")
