"""Defines the batches and the loss for fine-tuning with a prediction head."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.data.examples import Batch, TuningBatches, as_array
from skipthought_tf.layers.task_head import TaskHead
from skipthought_tf.models.backbone import Backbone
from skipthought_tf.models.objective import LossSum, Objective


class Labelled(TuningBatches):
    """Shuffled batches, each of which depends only on the seed and its step.

    Args:
        texts_of: The sentences of some rows, in the order that the head reads them.
        targets: For every row, the probabilities that the head should give.
        rows: The rows to train on.
        batch_size: The most rows in a batch.
        seed: For the order and the dropout.
    """

    def __init__(
        self,
        texts_of: Callable[[np.ndarray], Sequence[str]],
        targets: np.ndarray,
        rows: np.ndarray,
        batch_size: int,
        seed: int,
    ) -> None:
        super().__init__(rows, batch_size, seed)
        self._texts_of, self._targets = texts_of, targets

    def batch(self, step: int, rows: slice = slice(None)) -> Batch:
        """Return a step's batch. A short one is padded with rows whose targets are zero."""
        chosen, is_real = self.chosen(step)
        return {
            "texts": as_array(self._texts_of(chosen[rows])),
            "targets": (self._targets[chosen] * is_real[:, np.newaxis])[rows],
            "seed": np.array([self._seed, step], np.int32),
        }


@keras.saving.register_keras_serializable("skipthought_tf")
class Supervised(Objective):
    """Trains an encoder and its head by the cross-entropy of the head's predictions.

    A batch has "texts" `[sentences]`, the probabilities "targets" `[examples, outputs]`, and
    a "seed" `[2]` for dropout, which makes a resumed run repeat an uninterrupted one.

    Args:
        encoder: Produces the vectors.
        head: Predicts from them.
        dropout: The share of the head's features that each training example loses.
    """

    arguments = ("head", "dropout")

    def __init__(
        self, encoder: Backbone, head: TaskHead, dropout: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(encoder, **kwargs)
        self.head = head
        self.dropout = dropout
        self.built = True

    def loss_sum(self, batch: dict[str, tf.Tensor], training: bool) -> LossSum:
        features = self.head.features(self(batch["texts"], training=training))
        if training:
            features = tf.nn.experimental.stateless_dropout(features, self.dropout, batch["seed"])
        logits = self.head.logits(features)
        losses = tf.nn.softmax_cross_entropy_with_logits(batch["targets"], logits)
        examples = tf.round(tf.reduce_sum(batch["targets"]))
        return LossSum(tf.reduce_sum(losses), examples, examples)
