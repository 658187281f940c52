"""The contrastive objective of Logeswaran and Lee (2018), with one encoder."""

from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.models.batch_form import BatchForm
from skipthought_tf.models.contrastive import centred, contrastive_loss, gather_replicas
from skipthought_tf.models.objective import LossSum, Objective
from skipthought_tf.models.part import Part


@keras.saving.register_keras_serializable("skipthought_tf")
class QuickThought(Objective):
    """Picks each sentence's neighbours out of the rest of the batch.

        u_i = (z_i - mean z) / |z_i - mean z|
        loss = -sum over neighbours (i, j) of log softmax_j(u_i . u_j / temperature), j != i

    A batch has "ids" `[batch, time]`, and each row's "document" and "position", `[batch]`.
    Neighbours share a document and stand at most `context` apart. A row whose document is
    negative is filler. The reported loss is per pair of neighbours. Around a `Backbone`, a batch
    may also be pairs of strings: (sentences, next sentences).

    Args:
        encoder: Any model from ids `[batch, time]` to `z`, or a `Backbone`, each of whose parts
            that learns is given the task on its own.
        context: How many sentences on each side are neighbours.
        temperature: The cosines are divided by it.
        **kwargs: `clip_value` and `clip_norm`, as for `SkipThought`.

    Example:
        >>> runs = st.make_dataset(corpus, vocabulary, st.preset("default", batch_size=32))
        >>> model = st.QuickThought(st.Encoder(len(vocabulary), embedding_dimension=8, units=8))
        >>> model.compile("adam")
        >>> history = model.fit(runs.take(2), shuffle=False, verbose=0)
    """

    arguments = ("context", "temperature")
    bag: Part | None = None  # Only a model from a `.keras` file of format 1 has one.

    def __init__(
        self,
        encoder: keras.Layer,
        context: int = 1,
        temperature: float = 0.1,
        **kwargs: Any,
    ) -> None:
        super().__init__(encoder, **kwargs)
        self.context = context
        self.temperature = temperature

    def loss_sum(self, batch: dict[str, tf.Tensor], training: bool) -> LossSum:
        parts = self.learners()
        losses = [
            neighbour_loss(
                part.training_vectors(batch["ids"], training),
                batch,
                self.context,
                self.temperature,
                part.centred,
            )
            for part in parts
        ]
        pairs = losses[0].predictions
        return LossSum(sum(loss.total for loss in losses), pairs * len(parts), pairs)

    def batch_form(self, training: bool) -> BatchForm:
        return BatchForm(has_places=True)

    def learners(self) -> list[Part]:
        return [*super().learners(), *([self.bag] if self.bag else [])]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "bag": keras.saving.serialize_keras_object(self.bag)}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "QuickThought":
        """Load a saved model. Format 1 had no backbone, and kept its bag of words beside it."""
        arguments = keras.saving.deserialize_keras_object(config)
        bag = arguments.pop("bag", None)
        model = cls(**arguments)
        model.bag = bag
        return model


def neighbour_loss(
    vectors: tf.Tensor,
    batch: dict[str, tf.Tensor],
    context: int,
    temperature: float,
    centres: bool = True,
) -> LossSum:
    """Return the loss of `QuickThought` for the vectors of a batch's rows."""
    # Each replica scores its own rows against the rows of all, so the loss is one batch's.
    documents, positions = map(gather_replicas, (batch["document"], batch["position"]))
    distance = tf.abs(batch["position"][:, tf.newaxis] - positions)
    allowed = (distance > 0) & (documents >= 0)
    same_document = batch["document"][:, tf.newaxis] == documents
    neighbours = allowed & same_document & (distance <= context)
    if centres:
        vectors = centred(vectors, documents >= 0)
    # The floor on a bag's length bounds the gradient of words that start at zero.
    unit = tf.math.l2_normalize(vectors, 1, 1e-12 if centres else 0.1)
    total = contrastive_loss(unit, gather_replicas(unit), neighbours, allowed, temperature)
    pairs = tf.reduce_sum(tf.cast(neighbours, tf.float32))
    return LossSum(total, pairs)
