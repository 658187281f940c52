"""The base class of every objective, with the train step that they share."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf import compat
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.layers.tokenizer import as_batch
from skipthought_tf.models.adam import Adam
from skipthought_tf.models.backbone import Backbone
from skipthought_tf.models.batch_form import BatchForm, strings_as_tensors
from skipthought_tf.models.gradients import Gradient, clip, sum_duplicate_rows
from skipthought_tf.models.own_encoder import OwnEncoder
from skipthought_tf.models.part import Part

_ARGUMENTS_THAT_NEED_LABELS = ("loss", "loss_weights", "metrics", "weighted_metrics")
_NO_TOKENIZER = "This model has no tokenizer, since it was not built around a `Backbone`. "
# By default all gradients are copied into one tensor to be summed, and copied out of it again.
_ONE_BY_ONE = tf.distribute.experimental.CommunicationOptions(bytes_per_pack=1)


class LossSum(NamedTuple):
    """One replica's loss, not yet averaged.

    Attributes:
        total: The sum of the losses.
        predictions: Their number. The reported loss is per prediction.
        examples: The gradient is per example, which is the scale at which the papers clip it. By
            default, each prediction is an example.
        unreported: It is minimised like `total`, but is left out of the logs and the perplexity.
    """

    total: tf.Tensor
    predictions: tf.Tensor
    examples: tf.Tensor | None = None
    unreported: tf.Tensor | float = 0.0


class Objective(compat.PreparesWithoutBatch, keras.Model):
    """Trains an encoder on a loss that needs no labels. Subclass it to try a loss of your own.

    A subclass writes one method, `loss_sum(batch, training)`. It returns two scalars: the sum of
    the losses in the batch, and their number. `fit` minimises the first over the second, both
    summed over all replicas, and clips the summed gradient. So the update is the same on any
    number of replicas, where Keras's own step would average each replica's mean.

    The batch is whatever your dataset yields. Those of `make_dataset` have "ids" `[batch, time]`,
    and an epoch's last one is filled up with rows of zeros, which a loss should leave out.
    `self(batch, training=training)` gives the encoder's vectors for those ids. Build any layer
    of your own in `__init__`, since the optimizer's state is made before the first batch.

    The example is unsupervised SimCSE (Gao, Yao and Chen, 2021). Dropout gives each sentence two
    vectors, and the first must pick the second out of the batch.

    Args:
        encoder: What is trained: a `Backbone`, or any model from ids `[batch, time]` to vectors.
        clip_value: The bound on each entry of the gradient, or 0 for none.
        clip_norm: The bound on the norm of the whole gradient, or 0 for none.

    Attributes:
        backbone: The backbone, if one was given.
        encoder: Its first part, or the encoder that was given.
        arguments: The names of a subclass's other constructor arguments. It keeps each as an
            attribute, and `save` stores them.

    Example:
        >>> class SimCSE(st.Objective):
        ...     def loss_sum(self, batch, training):
        ...         a, b = (tf.nn.l2_normalize(self(batch, training=True), 1) for _ in range(2))
        ...         real = tf.cast(batch["ids"][:, 0] != 0, tf.float32)
        ...         logits = a @ tf.transpose(b) / 0.05 - 1e9 * (1 - real)
        ...         losses = -tf.linalg.diag_part(tf.nn.log_softmax(logits))
        ...         return tf.reduce_sum(real * losses), tf.reduce_sum(real)
        >>> model = SimCSE(st.Encoder(len(vocabulary), 8, units=8, dropout=0.1))
        >>> model.compile("adam")
        >>> history = model.fit(batches.take(2), shuffle=False, verbose=0)
    """

    arguments: ClassVar[tuple[str, ...]] = ()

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
        self.built = True

    def loss_sum(self, batch: dict[str, tf.Tensor], training: bool) -> tuple[tf.Tensor, ...]:
        """Return the sum of the losses in this replica's share of a batch, and their number."""
        raise NotImplementedError(f"{type(self).__name__} must define loss_sum(batch, training).")

    def batch_form(self, training: bool) -> BatchForm | None:
        """Return what its batches hold. With None, they reach `loss_sum` as they come."""
        return None

    # No Python branch here depends on a tensor, and AutoGraph would add seconds to each start.
    @tf.autograph.experimental.do_not_convert
    def train_step(self, batch: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        replica = tf.distribute.get_replica_context()
        weights = self.trainable_weights
        with tf.GradientTape() as tape:
            loss = self._checked_loss_sum(batch, training=True)
            examples = replica.all_reduce("SUM", tf.stop_gradient(loss.examples))
            mean = (loss.total + loss.unreported) / tf.maximum(examples, 1)
            # Every replica has the whole regularisation penalty, and their gradients are summed.
            penalty = sum(self.losses) / replica.num_replicas_in_sync
            scaled = self.optimizer.scale_loss(mean + penalty)
        # By `value`, since TensorFlow cannot make the zeros for one of Keras's variables.
        gradients = tape.gradient(scaled, [w.value for w in weights], unconnected_gradients="zero")
        self.optimizer.apply_gradients(zip(self._sum_and_clip(gradients), weights, strict=True))
        return self._logs(loss)

    @tf.autograph.experimental.do_not_convert
    def test_step(self, batch: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        return self._logs(self._checked_loss_sum(batch, training=False))

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> tf.Tensor:
        return super().__call__(as_batch(inputs), *args, **kwargs)

    def call(self, inputs: Any, training: bool = False) -> tf.Tensor:
        """Return the first part's vectors for a batch, or the backbone's for strings or ids."""
        if isinstance(inputs, dict):
            return self._part()(inputs["ids"], training=training)
        return (self.backbone or self._part())(inputs, training=training)

    def learners(self) -> list[Part]:
        """Return the parts that are trained."""
        parts = [part.encoder for part in self.backbone.parts] if self.backbone else [self._part()]
        return [part for part in parts if part.learns]

    def compile(
        self, optimizer: Any = "adam", loss: Any = None, *, jit_compile: Any = False, **kwargs: Any
    ) -> None:
        """Set the optimizer, as in Keras. XLA is off unless it is asked for.

        Raises:
            SkipThoughtError: If it is given a loss or metrics, for which a batch has no labels.
        """
        given = {"loss": loss, **kwargs}
        if names := [f"{name}=" for name in _ARGUMENTS_THAT_NEED_LABELS if given.get(name)]:
            raise SkipThoughtError(
                f"{type(self).__name__} computes its own loss, and its batches have no labels, so "
                f"compile cannot use {' or '.join(names)}. For another loss, subclass "
                "skipthought_tf.Objective and write loss_sum(batch, training): its docstring has "
                "an example. To measure something else while it trains, give fit a callback."
            )
        # Keras would refuse XLA for the tokenizer's sake, which a step on ids never calls.
        readers = filter(None, [self.backbone, self.backbone and self.backbone.base])
        tokenizers = [reader.tokenizer for reader in readers]
        for tokenizer in tokenizers:
            tokenizer.supports_jit = True
        try:
            super().compile(optimizer=optimizer, jit_compile=jit_compile, **kwargs)
        finally:
            for tokenizer in tokenizers:
                tokenizer.supports_jit = False

    def fit(
        self, x: Any = None, y: Any = None, *args: Any, **kwargs: Any
    ) -> keras.callbacks.History:
        """Train, as in Keras. Afterwards the backbone is centred, and so is ready for use.

        `SkipThought` and `QuickThought` take the batches of `make_dataset`. Around a `Backbone`,
        they also take batches of (sentence, next sentence), as strings.
        """
        x, y = self._checked_data(x, y, training=True)
        if (validation := kwargs.get("validation_data")) is not None:
            kwargs["validation_data"] = self._checked_data(validation, None, training=False)[0]
        if isinstance(x, tf.data.Dataset) and not args:
            kwargs.setdefault("shuffle", False)  # Keras would only warn that it cannot shuffle.
        if isinstance(part := self._part(), OwnEncoder):
            part.warn_if_it_reads_padding()
        if self.backbone:
            self.backbone.origin.check_before_training()
        first_step = self.optimizer.iterations.numpy() if self.compiled else 0
        history = super().fit(x, y, *args, **kwargs)
        # Both are checked, since a subclass may log no loss, and loss scaling may skip updates.
        is_unchanged = self.optimizer.iterations.numpy() == first_step
        if history.epoch and is_unchanged and "loss" not in history.history:
            raise SkipThoughtError(
                "The dataset gave no batch, so nothing was trained. make_dataset needs documents "
                "of two sentences or more, and an empty string ends a document."
            )
        if self.backbone:
            self.backbone.centre()
        return history

    def evaluate(self, x: Any = None, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        """Return the loss, as in Keras, on any data that `fit` takes."""
        return super().evaluate(*self._checked_data(x, y, training=False), *args, **kwargs)

    def export(self, filepath: Any, *args: Any, **kwargs: Any) -> None:
        """Write the backbone as a SavedModel that takes strings. See `Backbone.export`."""
        if not self.backbone:
            raise SkipThoughtError(_NO_TOKENIZER + "Use export_encoder(model, vocabulary, out).")
        self.backbone.export(filepath, *args, **kwargs)

    def prepare(self) -> None:
        """Create the weights and the optimizer's state. Keras calls it before the first step."""
        with self.distribute_strategy.scope():
            self._part().vector_size()
            if not self.optimizer.built:
                self.optimizer.build(self.trainable_weights)

    @property
    def metrics(self) -> list[keras.Metric]:
        return [self.mean_loss]

    def get_config(self) -> dict[str, Any]:
        names = ("clip_value", "clip_norm", *self.arguments)
        values = {"encoder": self.backbone or self.encoder, **{n: getattr(self, n) for n in names}}
        return {**super().get_config(), **keras.saving.serialize_keras_object(values)}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "Objective":
        return cls(**keras.saving.deserialize_keras_object(config))

    def compile_from_config(self, config: dict[str, Any]) -> None:
        # A file from an earlier release may name a loss or metrics, which it never used.
        config = {k: v for k, v in config.items() if k not in _ARGUMENTS_THAT_NEED_LABELS}
        self.compile(**keras.saving.deserialize_keras_object(config))
        self.optimizer.build(self.trainable_weights)

    def _checked_data(self, x: Any, y: Any, training: bool) -> tuple[Any, Any]:
        """Refuse data of a wrong shape before Keras or a strategy meets it with a raw error."""
        if (form := self.batch_form(training)) is None:
            return x, y
        x, y = strings_as_tensors(x), strings_as_tensors(y)
        if isinstance(x, tf.data.Dataset):
            form.check(x.element_spec, type(self).__name__)
        elif isinstance(x, tf.Tensor | np.ndarray | tuple | dict):
            form.check(x if y is None else (x, y), type(self).__name__)
        return x, y

    def _as_ids(self, batch: Any, training: bool) -> dict[str, tf.Tensor]:
        """Return a checked batch, in which any pairs of strings have become ids."""
        if (form := self.batch_form(training)) is None:
            return batch
        batch = form.check(batch, type(self).__name__)
        if isinstance(batch, Mapping):
            return dict(batch)
        if not self.backbone or self.jit_compile:
            cause = "XLA cannot compile a step on strings. " if self.backbone else _NO_TOKENIZER
            raise SkipThoughtError(
                f"{cause}Give it ids, from make_dataset(text, vocabulary, config)."
            )
        length = self.backbone.origin.settings.get("max_length")
        return form.from_pairs(batch, self.backbone.tokenizer, length)

    def _checked_loss_sum(self, batch: Any, training: bool) -> LossSum:
        """Call `loss_sum`, and name the mistakes that a subclass is likely to make."""
        name, weights_before = type(self).__name__, len(self.weights)
        result = self.loss_sum(self._as_ids(batch, training), training)
        if len(self.weights) > weights_before:
            raise SkipThoughtError(
                f"A layer of {name} made its weights in loss_sum, too late for the optimizer. "
                "Build it in __init__, with layer.build(input_shape)."
            )
        is_pair = isinstance(result, tuple) and len(result) >= 2
        if not is_pair or any(tf.convert_to_tensor(each).shape.rank for each in result[:2]):
            raise SkipThoughtError(
                f"{name}.loss_sum must return two scalars: the sum of the losses, and their "
                f"number. Received: {result}."
            )
        loss = LossSum(*result)
        total, count = tf.cast(loss.total, tf.float32), tf.cast(loss.predictions, tf.float32)
        examples = count if loss.examples is None else loss.examples
        return LossSum(total, count, examples, loss.unreported)

    def _sum_and_clip(self, gradients: list[Gradient]) -> list[Gradient]:
        """Return what the optimizer needs to apply the clipped sum of the replicas' gradients."""
        replica = tf.distribute.get_replica_context()
        is_scaled = isinstance(self.optimizer, keras.optimizers.LossScaleOptimizer)
        is_scaled = is_scaled or self.optimizer.loss_scale_factor is not None
        if self.jit_compile or is_scaled:
            gradients = [tf.convert_to_tensor(gradient) for gradient in gradients]
        gradients = sum_duplicate_rows(gradients)
        if replica.num_replicas_in_sync > 1:
            gradients = sum_duplicate_rows(replica.all_reduce("SUM", gradients, _ONE_BY_ONE))
        scale = self.optimizer.scale_loss(tf.constant(1.0)) if is_scaled else None
        gradients = clip(gradients, self.clip_value, self.clip_norm, scale)
        updater = getattr(self.optimizer, "inner_optimizer", self.optimizer)
        if not isinstance(updater, Adam) and replica.num_replicas_in_sync > 1:
            # A stock optimizer sums over the replicas again. Dense, so that rows stay distinct.
            gradients = [tf.convert_to_tensor(g) / replica.num_replicas_in_sync for g in gradients]
        return gradients

    def _logs(self, loss: LossSum) -> dict[str, tf.Tensor]:
        each = loss.total / tf.maximum(loss.predictions, 1) + sum(self.losses)
        self.mean_loss.update_state(each, loss.predictions)
        mean = self.mean_loss.result()
        if isinstance(self.distribute_strategy, tf.distribute.MultiWorkerMirroredStrategy):
            mean = tf.reshape(mean, [1])  # Keras reduces workers' logs along an axis.
        return {"loss": mean}
