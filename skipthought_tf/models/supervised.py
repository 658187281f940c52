"""The objective of fine-tuning."""

from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.models.objective import LossSum, Objective
from skipthought_tf.models.task_head import TaskHead


@keras.saving.register_keras_serializable("skipthought_tf")
class Supervised(Objective):
    """The cross-entropy of a head's predictions.

    A batch has "ids" `[sentences, time]`, the probabilities "targets" `[examples, outputs]`, and
    a "seed" `[2]` for dropout, which makes a resumed run repeat an uninterrupted one.

    Args:
        encoder: Produces the vectors.
        head: Predicts from them.
        dropout: The share of the head's features that each training example loses.
    """

    def __init__(
        self, encoder: keras.Model, head: TaskHead, dropout: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(encoder, **kwargs)
        self.head = head
        self.dropout = dropout
        self.built = True

    def loss_sum(self, batch: dict[str, tf.Tensor], training: bool) -> LossSum:
        features = self.head.features(self(batch, training=training))
        if training:
            features = tf.nn.experimental.stateless_dropout(features, self.dropout, batch["seed"])
        logits = self.head.logits(features)
        losses = tf.nn.softmax_cross_entropy_with_logits(batch["targets"], logits)
        examples = tf.cast(tf.size(losses), tf.float32)
        return LossSum(tf.reduce_sum(losses), examples, examples)

    def get_config(self) -> dict[str, Any]:
        head = keras.saving.serialize_keras_object(self.head)
        return {**super().get_config(), "head": head, "dropout": self.dropout}
