"""The train step that every objective shares."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from skipthought_tf.models.adam import Adam
from skipthought_tf.models.gradients import clip, sum_duplicate_rows


class LossSum(NamedTuple):
    """One replica's loss, not yet averaged."""

    total: tf.Tensor
    predictions: tf.Tensor  # The reported loss is per prediction.
    examples: tf.Tensor  # The gradient is per example, the scale at which the papers clip.


class Objective(keras.Model):
    """A model whose update is the same on any number of replicas.

    Keras's own step averages each replica's mean and clips each replica's gradient. This one
    divides the summed loss by the count over all replicas, and clips the summed gradient.

    Args:
        encoder: The part that is exported.
        clip_value: Bound on each entry of the gradient, or 0 for none.
        clip_norm: Bound on the norm of the whole gradient, or 0 for none.
    """

    def __init__(
        self, encoder: keras.Model, clip_value: float = 0.0, clip_norm: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.encoder = encoder
        self.clip_value = clip_value
        self.clip_norm = clip_norm
        self.mean_loss = keras.metrics.Mean(name="loss")

    def call(self, batch: dict[str, tf.Tensor], training: bool = False) -> tf.Tensor:
        """The sentence vectors of a batch."""
        return self.encoder(batch["ids"], training=training)

    def loss_sum(self, batch: dict[str, tf.Tensor], training: bool) -> LossSum:
        """The loss of this replica's share of a batch."""
        raise NotImplementedError

    @property
    def metrics(self) -> list[keras.Metric]:
        return [self.mean_loss]

    def compile(self, optimizer: Any = "adam", jit_compile: Any = False, **kwargs: Any) -> None:
        """As in Keras, but the model has its own loss, and XLA is off unless it is asked for."""
        super().compile(optimizer=optimizer, jit_compile=jit_compile, **kwargs)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))
        self.optimizer.build(self.trainable_weights)

    # No Python branch here depends on a tensor, and AutoGraph would add seconds to each start.
    @tf.autograph.experimental.do_not_convert
    def train_step(self, batch: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        replica = tf.distribute.get_replica_context()
        with tf.GradientTape() as tape:
            loss = self.loss_sum(batch, training=True)
            examples = replica.all_reduce("SUM", tf.stop_gradient(loss.examples))
            scaled = self.optimizer.scale_loss(loss.total / tf.maximum(examples, 1))
        weights = self.trainable_weights
        gradients = tape.gradient(scaled, weights)
        if self.jit_compile:
            gradients = [tf.convert_to_tensor(gradient) for gradient in gradients]
        gradients = sum_duplicate_rows(gradients)
        if replica.num_replicas_in_sync > 1:
            gradients = sum_duplicate_rows(replica.all_reduce("SUM", gradients))
        gradients = clip(gradients, self.clip_value, self.clip_norm)
        if not isinstance(self.optimizer, Adam) and replica.num_replicas_in_sync > 1:
            # A stock optimizer sums over the replicas again. Dense, so that rows stay distinct.
            gradients = [tf.convert_to_tensor(g) / replica.num_replicas_in_sync for g in gradients]
        self.optimizer.apply_gradients(zip(gradients, weights, strict=True))
        return self._logs(loss)

    @tf.autograph.experimental.do_not_convert
    def test_step(self, batch: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        return self._logs(self.loss_sum(batch, training=False))

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "encoder": keras.saving.serialize_keras_object(self.encoder),
            "clip_value": self.clip_value,
            "clip_norm": self.clip_norm,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "Objective":
        return cls(**keras.saving.deserialize_keras_object(config))

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        # Keras would average the replicas' first batches, which fails for a dict across workers.
        # The layers are built already, and the optimizer needs no batch.
        super()._maybe_symbolic_build()

    def _logs(self, loss: LossSum) -> dict[str, tf.Tensor]:
        self.mean_loss.update_state(loss.total / tf.maximum(loss.predictions, 1), loss.predictions)
        mean = self.mean_loss.result()
        if isinstance(self.distribute_strategy, tf.distribute.MultiWorkerMirroredStrategy):
            mean = tf.reshape(mean, [1])  # Keras reduces workers' logs along an axis.
        return {"loss": mean}
