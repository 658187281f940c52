"""What every objective states, and the train step that they share."""

from typing import Any, ClassVar, NamedTuple, Self

import keras
import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.data.examples import Examples
from skipthought_tf.data.lexicon import Lexicon
from skipthought_tf.models.adam import Adam
from skipthought_tf.models.backbone import Backbone
from skipthought_tf.models.gradients import clip, sum_duplicate_rows
from skipthought_tf.models.own_encoder import OwnEncoder
from skipthought_tf.models.part import Cost, Part


class LossSum(NamedTuple):
    """One replica's loss, not yet averaged."""

    total: tf.Tensor
    predictions: tf.Tensor  # The reported loss is per prediction.
    examples: tf.Tensor  # The gradient is per example, the scale at which the papers clip.
    unreported: tf.Tensor | float = 0.0  # Learnt from like `total`, but no part of a perplexity.


class Objective(keras.Model):
    """A model whose update is the same on any number of replicas.

    Keras's own step averages each replica's mean and clips each replica's gradient. This one
    divides the summed loss by the count over all replicas, and clips the summed gradient.

    Args:
        encoder: What is trained: a backbone, or any model from ids `[batch, time]` to vectors.
        clip_value: Bound on each entry of the gradient, or 0 for none.
        clip_norm: Bound on the norm of the whole gradient, or 0 for none.

    Attributes:
        backbone: The backbone, if one was given.
        encoder: Its first part, or the encoder that was given.
    """

    arguments: ClassVar[tuple[str, ...]] = ()  # The constructor's others, kept as attributes.
    examples: ClassVar[type[Examples]]

    def __init__(
        self,
        encoder: keras.Layer,
        clip_value: float = 0.0,
        clip_norm: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.backbone: Any = encoder if isinstance(encoder, Backbone) else None
        self.encoder = encoder.parts[0].encoder if self.backbone else encoder
        part = self.encoder if isinstance(self.encoder, Part) else OwnEncoder(self.encoder)
        part.vector_size()  # This builds a user's layers, in the caller's scope.
        self._part = lambda: part  # A function, so that Keras does not save it a second time.
        self.clip_value = clip_value
        self.clip_norm = clip_norm
        self.mean_loss = keras.metrics.Mean(name="loss")
        self._allow_non_tensor_positional_args = True  # Such as a list of strings.

    @classmethod
    def from_settings(
        cls, config: Config, backbone: Backbone, lexicon: Lexicon, **kwargs: Any
    ) -> Self:
        """The untrained model. By default, each of `arguments` is the setting of that name."""
        return cls(backbone, **{name: getattr(config, name) for name in cls.arguments}, **kwargs)

    @classmethod
    def settings(cls, config: Config) -> set[str]:
        """The settings that it and its batches read."""
        return set(cls.arguments)

    @classmethod
    def cost(cls, config: Config, words: int, dimension: int) -> Cost:
        """What it adds to a backbone whose first part has `dimension`."""
        return Cost()

    def learners(self) -> list[Part]:
        """The parts that are trained."""
        parts = [part.encoder for part in self.backbone.parts] if self.backbone else [self._part()]
        return [part for part in parts if part.learns]

    def call(self, inputs: Any, training: bool = False) -> tf.Tensor:
        """The first part's vectors for a batch, or the backbone's for strings or ids."""
        if isinstance(inputs, dict):
            return self._part()(inputs["ids"], training=training)
        return (self.backbone or self._part())(inputs, training=training)

    def fit(self, *args: Any, **kwargs: Any) -> keras.callbacks.History:
        """As in Keras. Afterwards the backbone is centred, and so ready for use."""
        for part in self.learners():
            part.check_ready()
        history = super().fit(*args, **kwargs)
        if self.backbone:
            self.backbone.centre()
        return history

    def loss_sum(self, batch: dict[str, tf.Tensor], training: bool) -> LossSum:
        """The loss of this replica's share of a batch."""
        raise NotImplementedError

    @property
    def metrics(self) -> list[keras.Metric]:
        return [self.mean_loss]

    def compile(self, optimizer: Any = "adam", jit_compile: Any = False, **kwargs: Any) -> None:
        """As in Keras, but the model has its own loss, and XLA is off unless it is asked for."""
        # Keras would refuse XLA for the tokenizer's sake, which a step on ids never calls.
        tokenizers = [self.backbone.tokenizer] if self.backbone else []
        for tokenizer in tokenizers:
            tokenizer.supports_jit = True
        try:
            super().compile(optimizer=optimizer, jit_compile=jit_compile, **kwargs)
        finally:
            for tokenizer in tokenizers:
                tokenizer.supports_jit = False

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
            # Every replica has the whole penalty, and their gradients are summed.
            penalty = sum(self.losses) / replica.num_replicas_in_sync
            mean = (loss.total + loss.unreported) / tf.maximum(examples, 1)
            scaled = self.optimizer.scale_loss(mean + penalty)
        weights = self.trainable_weights
        # By `value`, since TensorFlow cannot make the zeros for one of Keras's variables.
        gradients = tape.gradient(scaled, [w.value for w in weights], unconnected_gradients="zero")
        scales = isinstance(self.optimizer, keras.optimizers.LossScaleOptimizer)
        scales = scales or self.optimizer.loss_scale_factor is not None
        if self.jit_compile or scales:
            gradients = [tf.convert_to_tensor(gradient) for gradient in gradients]
        gradients = sum_duplicate_rows(gradients)
        if replica.num_replicas_in_sync > 1:
            gradients = sum_duplicate_rows(replica.all_reduce("SUM", gradients))
        scale = self.optimizer.scale_loss(tf.constant(1.0)) if scales else None
        gradients = clip(gradients, self.clip_value, self.clip_norm, scale)
        updater = getattr(self.optimizer, "inner_optimizer", self.optimizer)
        if not isinstance(updater, Adam) and replica.num_replicas_in_sync > 1:
            # A stock optimizer sums over the replicas again. Dense, so that rows stay distinct.
            gradients = [tf.convert_to_tensor(g) / replica.num_replicas_in_sync for g in gradients]
        self.optimizer.apply_gradients(zip(gradients, weights, strict=True))
        return self._logs(loss)

    @tf.autograph.experimental.do_not_convert
    def test_step(self, batch: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        return self._logs(self.loss_sum(batch, training=False))

    def get_config(self) -> dict[str, Any]:
        names = ("clip_value", "clip_norm", *self.arguments)
        values = {"encoder": self.backbone or self.encoder, **{n: getattr(self, n) for n in names}}
        return {**super().get_config(), **keras.saving.serialize_keras_object(values)}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "Objective":
        return cls(**keras.saving.deserialize_keras_object(config))

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        # Keras would average the replicas' first batches, which fails for a dict across workers.
        # Nothing here needs a batch.
        with self.distribute_strategy.scope():
            self._part().vector_size()
            if not self.optimizer.built:
                self.optimizer.build(self.trainable_weights)

    def _logs(self, loss: LossSum) -> dict[str, tf.Tensor]:
        each = loss.total / tf.maximum(loss.predictions, 1) + sum(self.losses)
        self.mean_loss.update_state(each, loss.predictions)
        mean = self.mean_loss.result()
        if isinstance(self.distribute_strategy, tf.distribute.MultiWorkerMirroredStrategy):
            mean = tf.reshape(mean, [1])  # Keras reduces workers' logs along an axis.
        return {"loss": mean}


def centred(vectors: tf.Tensor, real: tf.Tensor) -> tf.Tensor:
    """Less the mean of all replicas' rows that are `real`, a mask over those rows."""
    weights = tf.cast(real, tf.float32)[:, tf.newaxis]
    total = tf.reduce_sum(gather_replicas(vectors) * weights, axis=0)
    return vectors - total / tf.maximum(tf.reduce_sum(weights), 1)


def contrastive_loss(
    queries: tf.Tensor,
    candidates: tf.Tensor,
    right: tf.Tensor,
    allowed: tf.Tensor,
    temperature: float,
) -> tf.Tensor:
    """`-sum over the right (i, j) of log softmax_j(queries_i . candidates_j / temperature)`.

    The softmax is over the `allowed` j. Both masks are, or broadcast to, `[queries, candidates]`.
    """
    logits = tf.matmul(queries / temperature, candidates, transpose_b=True)
    log_probabilities = tf.nn.log_softmax(tf.where(allowed, logits, -1e9))
    return -tf.reduce_sum(tf.where(right, log_probabilities, 0.0))


def gather_replicas(values: tf.Tensor) -> tf.Tensor:
    """The rows of all replicas, in order."""
    replica = tf.distribute.get_replica_context()
    if replica.num_replicas_in_sync == 1:
        return values
    # A batch's own tensors have no device, and a worker with one replica needs one to gather to.
    return replica.all_gather(tf.identity(values), axis=0)
