"""The distillation loss, which is added to another objective's."""

from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.models.batch_form import BatchForm
from skipthought_tf.models.contrastive import centred, gather_replicas
from skipthought_tf.models.objective import LossSum, Objective
from skipthought_tf.text.vocabulary import PADDING


@keras.saving.register_keras_serializable("skipthought_tf")
class Distillation(Objective):
    """Turns each part that learns toward the teacher's vector `y` for a text:

        loss = the context's + teacher_weight * sum over parts and texts of 1 - cos(p, y)

    For a bag of words, `p` is its sum. For a GRU or a convolution it is a linear map of the
    centred vector, which is not exported.

    A batch has the context's keys, and texts "teacher_ids" `[batch, time]` with their
    "teacher_vectors" `[batch, width]`. An empty text is filler. The reported loss is per
    prediction of the context.

    Args:
        context: The objective that learns from the text itself, on a backbone.
        width: The size of the targets.
        teacher_weight: The weight of the distillation loss.
    """

    arguments = ("width", "teacher_weight")

    def __init__(
        self, context: Objective, width: int, teacher_weight: float, **kwargs: Any
    ) -> None:
        super().__init__(context.backbone, **kwargs)
        self.context, self.width, self.teacher_weight = context, width, teacher_weight
        if self.encoder.centred:
            self.head = keras.layers.Dense(width, dtype="float32")
            self.head.build((None, self.encoder.dimension))

    def loss_sum(self, batch: dict[str, tf.Tensor], training: bool) -> LossSum:
        if "teacher_ids" not in batch:
            raise SkipThoughtError(
                "This model has a teacher: give make_dataset its distillation targets, as lessons=."
            )
        loss = LossSum(*self.context.loss_sum(batch, training))
        real = batch["teacher_ids"][:, 0] != PADDING
        total = 0.0
        for part in self.learners():
            vectors = part.training_vectors(batch["teacher_ids"], training)
            if part.centred:
                vectors = self.head(centred(vectors, gather_replicas(tf.cast(real, tf.int32))))
            # The floor on a bag's length bounds the gradient of words that start at zero.
            unit = tf.math.l2_normalize(vectors, 1, 1e-12 if part.centred else 0.1)
            distances = 1 - tf.reduce_sum(unit * batch["teacher_vectors"], 1)
            total += tf.reduce_sum(tf.where(real, distances, 0.0))
        return loss._replace(total=loss.total + self.teacher_weight * total)

    def batch_form(self, training: bool) -> BatchForm:
        return BatchForm(takes_pairs=False)

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        del config["encoder"]  # The context holds it.
        return {**config, "context": keras.saving.serialize_keras_object(self.context)}
