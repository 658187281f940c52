"""Skip-thought with a whole document as the context: Lee et al.'s inverse cloze task (2019)."""

from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.data.batches import SplitName
from skipthought_tf.data.corpus import Corpus, Split
from skipthought_tf.data.examples import NO_ROW, Batch, Examples
from skipthought_tf.data.passages import Passages
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.models.backbone import Backbone
from skipthought_tf.models.objective import (
    LossSum,
    Objective,
    contrastive_loss,
    gather_replicas,
)

_SHORTEST_RUN, _LONGEST_RUN = 4, 24
_OPENING_SHARE = 0.25
_ENOUGH_STEPS, _FEWEST_EPOCHS, _MOST_EPOCHS = 600, 2, 20


class Clozes(Examples):
    """A run of words, and the rest of its passage. A quarter of the runs are the opening, where a
    title stands. A passage is a document, or an equal piece of one longer than `max_length`."""

    def __init__(self, split: Split, word_ids: np.ndarray, config: Config, *more: Split) -> None:
        self._text = text = Passages([split, *more], word_ids, config.max_length)
        divisible = text.lengths > 1
        self._starts, self._lengths = text.starts[divisible], text.lengths[divisible]
        if not divisible.any():
            raise SkipThoughtError("There is too little text: too few documents have two words.")
        super().__init__(split, word_ids, config)
        epoch = self.steps_per_epoch
        self.enough_steps = max(min(_ENOUGH_STEPS, _MOST_EPOCHS * epoch), _FEWEST_EPOCHS * epoch)

    @classmethod
    def of(cls, corpus: Corpus, split: SplitName, ids: np.ndarray, config: Config) -> Self:
        first, *more = map(corpus.split, config.learnt_splits if split == "train" else [split])
        return cls(first, ids, config, *more)

    @classmethod
    def check(cls, corpus: Corpus) -> None:
        """A document of one sentence will do."""

    def examples_in(self, sizes: np.ndarray) -> np.ndarray:
        return np.array([len(self._starts)])

    def batch(self, step: int, rows: slice = slice(None)) -> Batch:
        passages = self.shuffled(step)
        lengths = np.where(passages == NO_ROW, 0, self._lengths[passages])
        # Drawn for the whole batch, so that a worker's rows do not depend on the others.
        random = np.random.default_rng([self.config.seed, int(step), 1])
        runs = random.integers(_SHORTEST_RUN, _LONGEST_RUN + 1, len(passages))
        runs = np.minimum(runs, lengths // 2)
        cuts = random.integers(lengths - runs + 1) * (random.random(len(runs)) >= _OPENING_SHARE)
        start, length, run, cut = (
            each[rows, np.newaxis] for each in (self._starts[passages], lengths, runs, cuts)
        )
        inner, outer = np.arange(_LONGEST_RUN), np.arange(self.config.max_length)
        rest = start + outer + run * (outer >= cut)
        return {
            "run": self._text.ids(start + cut + inner, inner < run),
            "ids": self._text.ids(rest, outer < length - run),
            "passage": passages[rows],
        }


@keras.saving.register_keras_serializable("skipthought_tf")
class Cloze(Objective):
    """Matches each run of words with the passage that it was taken from, and the reverse.

        s_ij = cos(z(run_i), z(rest_j)) / temperature
        loss = -sum_i (log softmax_j(s_ij) + log softmax_j(s_ji)) at j = i

    A batch has "run" and "ids" (the rest), `[batch, time]`, and "passage", `[batch]`, which is
    negative in a row that is filler. The reported loss is per match.
    """

    arguments = ("temperature",)
    examples = Clozes

    def __init__(self, encoder: Backbone, temperature: float = 0.07, **kwargs: Any) -> None:
        super().__init__(encoder, **kwargs)
        self.temperature = temperature
        self.built = True

    @classmethod
    def settings(cls, config: Config) -> set[str]:
        return super().settings(config) | {"hold_out"}

    def loss_sum(self, batch: dict[str, tf.Tensor], training: bool) -> LossSum:
        total, learners = 0.0, self.learners()
        for part in learners:
            runs, rests = (part.training_vectors(batch[key], training) for key in ("run", "ids"))
            total += matching_loss(runs, rests, batch["passage"], self.temperature)
        count = tf.reduce_sum(tf.cast(batch["passage"] >= 0, tf.float32))
        return LossSum(total, 2 * len(learners) * count, count)


def matching_loss(
    first: tf.Tensor, second: tf.Tensor, keys: tf.Tensor, temperature: float
) -> tf.Tensor:
    """The summed loss of finding each row's partner among all replicas' rows, both ways."""
    # The floor on the length bounds the gradient of a text whose words have no vector yet.
    first, second = (tf.math.l2_normalize(each, 1, 1e-4) for each in (first, second))
    everyone = gather_replicas(keys)
    partners = (keys[:, tf.newaxis] == everyone) & (everyone >= 0)
    return sum(
        contrastive_loss(own, gather_replicas(others), partners, everyone >= 0, temperature)
        for own, others in ((first, second), (second, first))
    )
