"""The contrastive objective of Logeswaran and Lee (2018), with one encoder."""

from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.models.encoder import Encoder
from skipthought_tf.models.objective import LossSum, Objective
from skipthought_tf.models.word_bags import WordVectorBag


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
        bag: A second encoder that learns the same task on its own, without centring.
    """

    def __init__(
        self,
        encoder: Encoder,
        context: int = 1,
        temperature: float = 0.1,
        bag: WordVectorBag | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(encoder, **kwargs)
        self.context = context
        self.temperature = temperature
        self.bag = bag
        self.built = True

    def loss_sum(self, batch: dict[str, tf.Tensor], training: bool) -> LossSum:
        # Each replica scores its own rows against the rows of all, so the loss is one batch's.
        documents, positions = map(_gather_replicas, (batch["document"], batch["position"]))
        distance = tf.abs(batch["position"][:, tf.newaxis] - positions)
        allowed = (distance > 0) & (documents >= 0)
        same_document = batch["document"][:, tf.newaxis] == documents
        neighbours = allowed & same_document & (distance <= self.context)

        vectors = self(batch, training=training)
        real = tf.cast(documents >= 0, tf.float32)[:, tf.newaxis]
        centre = tf.reduce_sum(_gather_replicas(vectors) * real, axis=0)
        centre /= tf.maximum(tf.reduce_sum(real), 1)
        views = [tf.math.l2_normalize(vectors - centre, axis=1)]
        if self.bag is not None:
            # The floor on the length bounds the gradient of words that start at zero.
            views.append(tf.math.l2_normalize(self.bag(batch["ids"]), axis=1, epsilon=0.1))

        total = 0.0
        for unit in views:
            logits = tf.matmul(unit / self.temperature, _gather_replicas(unit), transpose_b=True)
            log_probabilities = tf.nn.log_softmax(tf.where(allowed, logits, -1e9))
            total -= tf.reduce_sum(tf.where(neighbours, log_probabilities, 0.0))
        pairs = tf.reduce_sum(tf.cast(neighbours, tf.float32))
        return LossSum(total, pairs * len(views), pairs)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "context": self.context,
            "temperature": self.temperature,
            "bag": keras.saving.serialize_keras_object(self.bag),
        }


def _gather_replicas(values: tf.Tensor) -> tf.Tensor:
    replica = tf.distribute.get_replica_context()
    if replica.num_replicas_in_sync == 1:
        return values
    # A batch's own tensors have no device, and a worker with one replica needs one to gather to.
    return replica.all_gather(tf.identity(values), axis=0)
