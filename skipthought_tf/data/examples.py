"""Which sentences make up each batch, as a pure function of the seed and the step.

Nothing is carried from one step to the next, so a resumed run, and each worker of a cluster,
computes the very same batches.
"""

import math

import numpy as np

from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Split
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.vocabulary import END, PADDING

Batch = dict[str, np.ndarray]
_NONE = -1


class Examples:
    """The batches of one split. An epoch's last batch is filled up with empty rows.

    Args:
        split: The text.
        word_ids: The vocabulary's id for each of the corpus's words.
        config: Gives the objective, the shapes and the seed.
    """

    def __init__(self, split: Split, word_ids: np.ndarray, config: Config) -> None:
        self._split, self._word_ids, self._config = split, word_ids, config
        self.batch_size = config.batch_size
        self._bounds = np.asarray(split.document_offsets)
        sizes = np.diff(self._bounds)
        if not (sizes > 1).any():
            raise SkipThoughtError(
                f"No document of a split has two {config.unit}s, so there is nothing to predict. "
                + ("Use unit=sentence." if config.unit == "paragraph" else "Add longer documents.")
            )
        # A document's last sentence has no next one, and a lone sentence no neighbour at all.
        sources = sizes - 1 if config.objective == "trimmed" else np.where(sizes > 1, sizes, 0)
        self._first_example = np.concatenate([[0], np.cumsum(sources)])
        self.count = int(self._first_example[-1])

        # The contrastive objective needs its neighbours in the batch, so it shuffles whole runs.
        self._run = 1 if config.decodes else min(config.run_length, config.batch_size)
        self._runs = math.ceil(self.count / self._run)
        self.steps_per_epoch = math.ceil(self._runs * self._run / config.batch_size)

    def batch(self, step: int, rows: slice = slice(None)) -> Batch:
        """Some or all rows of the batch for a step, counted over all epochs."""
        examples = self._examples(step)[rows]
        documents = np.searchsorted(self._first_example, examples, side="right") - 1
        real = examples != _NONE
        sentences = np.where(
            real, examples - self._first_example[documents] + self._bounds[documents], _NONE
        )
        batch = {"ids": self._pad_or_clip(sentences, mark_end=False)}
        if not self._config.decodes:
            return {**batch, "document": documents, "position": sentences}
        targets = sentences[:, None] + np.array(self._config.offsets)
        first, end = self._bounds[documents, None], self._bounds[documents + 1, None]
        targets[~real[:, None] | (targets < first) | (targets >= end)] = _NONE
        return {**batch, "targets": self._pad_or_clip(targets, mark_end=True)}

    def _examples(self, step: int) -> np.ndarray:
        epoch, index = divmod(int(step), self.steps_per_epoch)
        random = np.random.default_rng([self._config.seed, epoch])
        size = self._config.batch_size
        runs, places = np.divmod(index * size + np.arange(size), self._run)
        shuffled = shuffle_indices(np.minimum(runs, self._runs - 1), self._runs, random)
        examples = shuffled * self._run + places
        # Each epoch cuts its runs elsewhere, so that no pair of neighbours is always parted.
        rotated = (examples + random.integers(self._run)) % self.count
        return np.where((runs < self._runs) & (examples < self.count), rotated, _NONE)

    def _pad_or_clip(self, sentences: np.ndarray, mark_end: bool) -> np.ndarray:
        """Fixed-length ids. A clipped sentence has not ended, so it gets no end mark."""
        offsets, present = self._split.offsets, sentences[..., None] != _NONE
        starts = offsets[sentences][..., None]
        lengths = offsets[sentences + 1][..., None] - starts
        columns = np.arange(self._config.max_length)
        inside = present & (columns < lengths)
        ids = np.full(inside.shape, PADDING, np.int32)
        ids[inside] = self._word_ids[self._split.tokens[(starts + columns)[inside]]]
        if mark_end:
            ids[present & (columns == lengths)] = END
        return ids


def shuffle_indices(indices: np.ndarray, size: int, random: np.random.Generator) -> np.ndarray:
    """Where a random permutation of `range(size)` sends `indices`, without storing it.

    A Feistel network permutes the smallest square that holds `size` values, and is applied
    again to any result that falls outside.
    """
    side = np.uint64(math.isqrt(size - 1) + 1)
    keys = random.integers(2**63, size=6, dtype=np.uint64)
    result = indices.astype(np.uint64)
    pending = np.ones(len(result), bool)
    while pending.any():
        left, right = np.divmod(result[pending], side)
        for key in keys:
            mixed = (right + key) * np.uint64(0x9E3779B97F4A7C15)
            mixed = ((mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)) >> 32
            left, right = right, (left + mixed) % side
        result[pending] = left * side + right
        pending = result >= size
    return result.astype(np.int64)
