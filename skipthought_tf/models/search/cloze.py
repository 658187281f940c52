"""Skip-thought with a whole document as the context: Lee et al.'s inverse cloze task (2019)."""

from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.models.backbone import Backbone
from skipthought_tf.models.batch_form import BatchForm
from skipthought_tf.models.contrastive import contrastive_loss, gather_replicas
from skipthought_tf.models.objective import LossSum, Objective


@keras.saving.register_keras_serializable("skipthought_tf")
class Cloze(Objective):
    """Matches each run of words with the passage that it was taken from, and the reverse.

        s_ij = cos(z(run_i), z(rest_j)) / temperature
        loss = -sum_i (log softmax_j(s_ij) + log softmax_j(s_ji)) at j = i

    A batch has "run" and "ids" (the rest), `[batch, time]`, and "passage", `[batch]`, which is
    negative in a row that is filler. The reported loss is per match.

    Args:
        encoder: A `Backbone`, such as a pretrained transformer from `load_backbone`.
        temperature: The cosines are divided by it.

    Example:
        >>> model = st.Cloze(st.load_backbone("model", trainable=True))
        >>> model.compile("adam")
    """

    arguments = ("temperature",)

    def __init__(self, encoder: Backbone, temperature: float = 0.07, **kwargs: Any) -> None:
        super().__init__(encoder, **kwargs)
        self.temperature = temperature

    def loss_sum(self, batch: dict[str, tf.Tensor], training: bool) -> LossSum:
        total, learners = 0.0, self.learners()
        for part in learners:
            runs, rests = (part.training_vectors(batch[key], training) for key in ("run", "ids"))
            total += matching_loss(runs, rests, batch["passage"], self.temperature)
        count = tf.reduce_sum(tf.cast(batch["passage"] >= 0, tf.float32))
        return LossSum(total, 2 * len(learners) * count, count)

    def batch_form(self, training: bool) -> BatchForm:
        return BatchForm(takes_pairs=False)


def matching_loss(
    first: tf.Tensor, second: tf.Tensor, keys: tf.Tensor, temperature: float
) -> tf.Tensor:
    """Return the summed loss of finding each row's partner among all replicas' rows, both ways."""
    # The floor on the length bounds the gradient of a text whose words have no vector yet.
    first, second = (tf.math.l2_normalize(each, 1, 1e-4) for each in (first, second))
    everyone = gather_replicas(keys)
    partners = (keys[:, tf.newaxis] == everyone) & (everyone >= 0)
    return sum(
        contrastive_loss(own, gather_replicas(others), partners, everyone >= 0, temperature)
        for own, others in ((first, second), (second, first))
    )
