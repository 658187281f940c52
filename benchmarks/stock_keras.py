"""bi-T-skip from stock Keras parts: padded batches, `layers.GRU`, a dense softmax, stock Adam.

python benchmarks/stock_keras.py BATCHES.npz
"""

import json
import sys

import keras
import numpy as np
from keras import layers, ops
from workload import BATCH_SIZE, DECODER_UNITS, EMBEDDING, ENCODER_UNITS, LENGTH, WORDS, rate

_TRAINING_BATCHES = 5


def build() -> tuple[keras.Model, keras.Model]:
    """The encoder, and the model that is trained."""
    ids, previous = (keras.Input((LENGTH,), dtype="int32") for _ in range(2))
    embedding = layers.Embedding(WORDS, EMBEDDING)
    mask = ops.not_equal(ids, 0)
    gru = layers.Bidirectional(layers.GRU(ENCODER_UNITS, return_sequences=True))
    states = gru(embedding(ids), mask=mask)
    kept = ops.expand_dims(ops.cast(mask, "float32"), -1)
    average = ops.sum(states * kept, axis=1) / ops.sum(kept, axis=1)
    vectors = ops.concatenate([average, ops.max(states + 2 * (kept - 1), axis=1)], axis=1)

    # Stock Keras has no conditional GRU; the same equations come from repeating the vector.
    inputs = ops.concatenate([embedding(previous), layers.RepeatVector(LENGTH)(vectors)], axis=2)
    logits = layers.Dense(WORDS)(layers.GRU(DECODER_UNITS, return_sequences=True)(inputs))
    return keras.Model(ids, vectors), keras.Model([ids, previous], logits)


def main(path: str) -> None:
    data = np.load(path)
    ids, targets = data["ids"], data["targets"]
    encoder, model = build()
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(clipvalue=1.0), loss)

    def train(step: int) -> None:
        previous = np.pad(targets[step][:, :-1], [(0, 0), (1, 0)])
        model.train_on_batch([ids[step], previous], targets[step], (targets[step] > 0) * 1.0)

    measured = {
        "train": rate(train, range(_TRAINING_BATCHES), BATCH_SIZE),
        "encode": rate(encoder.predict_on_batch, ids, BATCH_SIZE),
    }
    print(json.dumps(measured))


if __name__ == "__main__":
    main(sys.argv[1])
