"""Learns linear maps of sentences and of images into one space, under a pairwise ranking loss."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from skipthought_tf.data.datasets import untuned

DIMENSION = 1000
MARGIN = 0.2
_BATCH_SIZE = 128
_MOST_EPOCHS = 15
_PATIENCE = 2


def ranking_loss(image_ids: Any, cosines: Any) -> Any:
    """Return each matching pair's hinge loss against the rest of its batch, in both directions.

    `cosines[i, j]` compares sentence i with image j, so matches lie on the diagonal. Another
    caption of the same image is no contrastive example.
    """
    image_ids = ops.reshape(image_ids, (-1, 1))
    contrastive = ops.cast(image_ids != ops.transpose(image_ids), cosines.dtype)
    matching = ops.expand_dims(tf.linalg.diag_part(cosines), 1)
    hinges = ops.relu(MARGIN - matching + cosines)
    hinges += ops.relu(MARGIN - matching + ops.transpose(cosines))
    return ops.sum(hinges * contrastive, axis=1)


def fit_maps(
    sentences: np.ndarray,
    images: np.ndarray,
    image_of_sentence: np.ndarray,
    dev_recall: Callable[[np.ndarray, np.ndarray], float],
    seed: int,
) -> list[np.ndarray]:
    """Return the sentence map and the image map of the epoch with the best `dev_recall`."""
    inputs = [keras.Input(side.shape[1:]) for side in (sentences, images)]
    initializers = [keras.initializers.GlorotUniform(seed + offset) for offset in (0, 1)]
    maps = [
        keras.layers.Dense(DIMENSION, use_bias=False, kernel_initializer=initializer)
        for initializer in initializers
    ]
    embedded = [
        keras.layers.UnitNormalization()(linear(side))
        for linear, side in zip(maps, inputs, strict=True)
    ]
    model = keras.Model(inputs, ops.matmul(embedded[0], ops.transpose(embedded[1])))
    model.compile(optimizer=keras.optimizers.Adam(), loss=ranking_loss)

    tables = [tf.constant(table) for table in (sentences, images, image_of_sentence)]

    def gather(rows: tf.Tensor) -> tuple[tuple[tf.Tensor, tf.Tensor], tf.Tensor]:
        image_ids = tf.gather(tables[2], rows)
        return (tf.gather(tables[0], rows), tf.gather(tables[1], image_ids)), image_ids

    def kernels() -> list[np.ndarray]:
        return [linear.kernel.numpy() for linear in maps]

    def log_recall(epoch: int, logs: dict[str, float]) -> None:
        logs["dev_recall"] = dev_recall(*kernels())

    rows = tf.data.Dataset.range(len(sentences)).shuffle(len(sentences), seed=seed)
    callbacks = [
        keras.callbacks.LambdaCallback(on_epoch_end=log_recall),
        keras.callbacks.EarlyStopping(
            "dev_recall", mode="max", patience=_PATIENCE, restore_best_weights=True
        ),
    ]
    batches = untuned(rows.batch(_BATCH_SIZE).map(gather))
    model.fit(batches, epochs=_MOST_EPOCHS, callbacks=callbacks, shuffle=False, verbose=0)
    return kernels()
