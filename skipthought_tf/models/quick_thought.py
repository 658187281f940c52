"""The contrastive objective of Logeswaran and Lee (2018), with one encoder."""

from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.models.encoder import Encoder
from skipthought_tf.models.objective import LossSum, Objective


@keras.saving.register_keras_serializable("skipthought_tf")
class QuickThought(Objective):
    """Picks each sentence's neighbours out of the rest of the batch.

        u_i = (z_i - mean z) / |z_i - mean z|
        loss = -sum over neighbours (i, j) of log softmax_j(u_i . u_j / temperature), j != i

    A batch has "ids" `[batch, time]`, and each row's "document" and "position", `[batch]`.
    Neighbours share a document and stand at most `context` apart. A row whose document is
    negative is filler. The reported loss is per pair of neighbours.

    Args:
        encoder: Produces `z`.
        context: How many sentences on each side are neighbours.
        temperature: Divides the cosines.
    """

    def __init__(
        self, encoder: Encoder, context: int = 1, temperature: float = 0.1, **kwargs: Any
    ) -> None:
        super().__init__(encoder, **kwargs)
        self.context = context
        self.temperature = temperature
        self.built = True

    def loss_sum(self, batch: dict[str, tf.Tensor], training: bool) -> LossSum:
        vectors = self(batch, training=training)
        document, position = batch["document"][:, tf.newaxis], batch["position"][:, tf.newaxis]
        # Each replica scores its own rows against the rows of all, so the loss is one batch's.
        candidates, documents, positions = map(
            _gather_replicas, (vectors, batch["document"], batch["position"])
        )
        real = tf.cast(documents >= 0, tf.float32)[:, tf.newaxis]
        centre = tf.reduce_sum(candidates * real, axis=0) / tf.maximum(tf.reduce_sum(real), 1)
        logits = tf.matmul(
            tf.math.l2_normalize(vectors - centre, axis=1) / self.temperature,
            tf.math.l2_normalize(candidates - centre, axis=1),
            transpose_b=True,
        )
        distance = tf.abs(position - positions)
        allowed = (distance > 0) & (documents >= 0)
        neighbours = allowed & (document == documents) & (distance <= self.context)
        log_probabilities = tf.nn.log_softmax(tf.where(allowed, logits, -1e9))
        total = -tf.reduce_sum(tf.where(neighbours, log_probabilities, 0.0))
        pairs = tf.reduce_sum(tf.cast(neighbours, tf.float32))
        return LossSum(total, pairs, pairs)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "context": self.context, "temperature": self.temperature}


def _gather_replicas(values: tf.Tensor) -> tf.Tensor:
    replica = tf.distribute.get_replica_context()
    return values if replica.num_replicas_in_sync == 1 else replica.all_gather(values, axis=0)
