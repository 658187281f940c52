"""Batches for the inverse cloze task."""

from typing import Self

import numpy as np

from skipthought_tf.config import Config
from skipthought_tf.data.batches import SplitName
from skipthought_tf.data.corpus import Corpus, Split
from skipthought_tf.data.examples import NO_ROW, Batch, Examples
from skipthought_tf.data.passages import Passages
from skipthought_tf.errors import SkipThoughtError

_SHORTEST_RUN, _LONGEST_RUN = 4, 24
_OPENING_SHARE = 0.25
_ENOUGH_STEPS, _FEWEST_EPOCHS, _MOST_EPOCHS = 600, 2, 20


class ClozeBatches(Examples):
    """Gives a run of words, and the rest of its passage.

    A quarter of the runs are the passage's opening, where a title stands. A passage is a
    document, or one of the equal pieces of a document that is longer than `max_length`.
    """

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
        """Accept any corpus, since a document of one sentence will do."""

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
