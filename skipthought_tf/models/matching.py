"""The objective of fine-tuning on pairs that are known to belong together."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.data.examples import Batch, TuningBatches, as_array
from skipthought_tf.models.backbone import Backbone
from skipthought_tf.models.contrastive import contrastive_loss
from skipthought_tf.models.objective import LossSum, Objective

_NEGATIVES_PER_QUERY = 3


class Anchor(NamedTuple):
    """A query, with the rows of its answers, of its hard negatives, and of itself if it has one."""

    text: str
    answers: Sequence[int]
    negatives: Sequence[int]
    own_row: int | None


class Matches(TuningBatches):
    """Shuffled batches of queries. Each brings one of its answers and a few hard negatives."""

    def __init__(
        self, anchors: Sequence[Anchor], documents: Sequence[str], batch_size: int, seed: int
    ) -> None:
        super().__init__(np.arange(len(anchors)), batch_size, seed)
        self._anchors, self._documents = anchors, documents

    def batch(self, step: int, rows: slice = slice(None)) -> Batch:
        """Return a step's rows. A short batch is filled up with queries that have no answer."""
        chosen, is_real = self.chosen(step)
        anchors = [self._anchors[number] for number in chosen.tolist()]
        random = np.random.default_rng([self._seed, int(step), 1])
        answers = [random.choice(anchor.answers) for anchor in anchors]
        negatives = [
            random.choice(anchor.negatives or anchor.answers, _NEGATIVES_PER_QUERY)
            for anchor in anchors
        ]
        offered = np.concatenate([answers, *negatives])
        right = np.eye(len(anchors), len(offered), dtype=bool)
        right[~is_real] = False
        # A query's other answers are not wrong, and a document that came twice counts once.
        spared = [{*anchor.answers, anchor.own_row} for anchor in anchors]
        wrong = np.array([[row not in each for row in offered] for each in spared])
        wrong &= np.isin(np.arange(len(offered)), np.unique(offered, return_index=True)[1])
        return {
            "queries": as_array([anchor.text for anchor in anchors])[rows],
            "documents": as_array([self._documents[row] for row in offered]),
            "right": right[rows],
            "wrong": wrong[rows],
        }


@keras.saving.register_keras_serializable("skipthought_tf")
class Matching(Objective):
    """Raises the served cosine of each query with its answer above those with wrong documents.

        loss = -sum_i log softmax_j(cos(z(query_i), z(document_j)) / temperature) at the right j

    A batch has the strings "queries" and "documents", and the masks "right" and "wrong",
    `[queries, documents]`. The softmax is over what either of them marks.
    """

    arguments = ("temperature",)

    def __init__(self, encoder: Backbone, temperature: float = 0.03, **kwargs: Any) -> None:
        super().__init__(encoder, **kwargs)
        self.temperature = temperature

    def loss_sum(self, batch: dict[str, tf.Tensor], training: bool) -> LossSum:
        queries, documents = (
            tf.math.l2_normalize(self(batch[key], training=training), 1)
            for key in ("queries", "documents")
        )
        right, allowed = batch["right"], batch["right"] | batch["wrong"]
        total = contrastive_loss(queries, documents, right, allowed, self.temperature)
        count = tf.reduce_sum(tf.cast(right, tf.float32))
        return LossSum(total, count, count)
