"""The contrastive objective of Logeswaran and Lee (2018), with one encoder."""

from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.data.examples import Batch, Examples
from skipthought_tf.models.objective import (
    LossSum,
    Objective,
    centred,
    contrastive_loss,
    gather_replicas,
)
from skipthought_tf.models.part import Part


class Runs(Examples):
    """Runs of consecutive sentences, so that a sentence's neighbours are in its batch."""

    def run_length(self) -> int:
        return min(self.config.run_length, self.config.batch_size)

    def batch(self, step: int, rows: slice = slice(None)) -> Batch:
        documents, sentences = self.places(step, rows)
        return {"ids": self.pad_or_clip(sentences), "document": documents, "position": sentences}


@keras.saving.register_keras_serializable("skipthought_tf")
class QuickThought(Objective):
    """Picks each sentence's neighbours out of the rest of the batch.

        u_i = (z_i - mean z) / |z_i - mean z|
        loss = -sum over neighbours (i, j) of log softmax_j(u_i . u_j / temperature), j != i

    A batch has "ids" `[batch, time]`, and each row's "document" and "position", `[batch]`.
    Neighbours share a document and stand at most `context` apart. A row whose document is
    negative is filler. The reported loss is per pair of neighbours.

    Args:
        encoder: Any model from ids `[batch, time]` to `z`, or a `Backbone`, each of whose parts
            that learns is given the task on its own.
        context: How many sentences on each side are neighbours.
        temperature: Divides the cosines.
        bag: A second encoder beside an `Encoder`, which learns without centring.
        **kwargs: `clip_value` and `clip_norm`, as for `SkipThought`.

    Example:
        >>> runs = st.make_dataset(corpus, vocabulary, st.preset("default", batch_size=32))
        >>> model = st.QuickThought(st.Encoder(len(vocabulary), embedding_dimension=8, units=8))
        >>> model.compile("adam")
        >>> history = model.fit(runs.take(2), shuffle=False, verbose=0)
    """

    arguments = ("context", "temperature")
    examples = Runs

    def __init__(
        self,
        encoder: keras.Layer,
        context: int = 1,
        temperature: float = 0.1,
        bag: Part | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(encoder, **kwargs)
        self.context = context
        self.temperature = temperature
        self.bag = bag or next(iter(super().learners()[1:]), None)
        self.built = True

    @classmethod
    def settings(cls, config: Config) -> set[str]:
        return {*cls.arguments, "run_length"}

    def learners(self) -> list[Part]:
        return list(dict.fromkeys(filter(None, [*super().learners(), self.bag])))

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
        pairs = losses[0].examples
        return LossSum(sum(loss.total for loss in losses), pairs * len(parts), pairs)

    def get_config(self) -> dict[str, Any]:
        bag = None if self.backbone else keras.saving.serialize_keras_object(self.bag)
        return {**super().get_config(), "bag": bag}


def neighbour_loss(
    vectors: tf.Tensor,
    batch: dict[str, tf.Tensor],
    context: int,
    temperature: float,
    centres: bool = True,
) -> LossSum:
    """The loss of `QuickThought` for the vectors of a batch's rows."""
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
    return LossSum(total, pairs, pairs)
