"""Which sentences make up each batch, as a pure function of the seed and the step.

Nothing is carried from one step to the next, so a resumed run, and each worker of a cluster,
computes the very same batches.
"""

import math
from collections.abc import Sequence
from typing import Literal, Protocol, Self

import numpy as np

from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus, Split
from skipthought_tf.data.holdout import require_pairs
from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.text.vocabulary import END, PADDING

Batch = dict[str, np.ndarray]
NO_ROW = -1


class Batches(Protocol):
    """What the training loop reads."""

    batch_size: int
    steps_per_epoch: int

    def batch(self, step: int, rows: slice = slice(None)) -> Batch:
        """Return some or all rows of the batch for a step, which is counted over all epochs."""


class Examples:
    """The base class of each objective's batches for one split.

    An epoch's last batch is filled up with empty rows, so that all have one shape.

    Args:
        split: The text.
        word_ids: The vocabulary's id for each of the corpus's words.
        config: Gives the shapes and the seed.
    """

    enough_steps: int | None = None  # If known, training stops there unless it is given a budget.

    def __init__(self, split: Split, word_ids: np.ndarray, config: Config) -> None:
        self.split, self.word_ids, self.config = split, word_ids, config
        self.batch_size = config.batch_size
        self.bounds = np.asarray(split.document_offsets)
        self._first_example = np.pad(self.examples_in(np.diff(self.bounds)).cumsum(), (1, 0))
        self.count = int(self._first_example[-1])
        if not self.count:
            other = "unit=sentence" if config.unit == "paragraph" else option("preset", "search")
            raise SkipThoughtError(
                f"No document of a split has two {config.unit}s, so there is nothing to predict. "
                f"Add longer documents. Use {other}."
            )
        self._run = self.run_length()
        self._runs = math.ceil(self.count / self._run)
        self.steps_per_epoch = math.ceil(self._runs * self._run / config.batch_size)

    @classmethod
    def of(
        cls, corpus: Corpus, split: Literal["train", "validation"], ids: np.ndarray, config: Config
    ) -> Self:
        """Return the examples for training or for validation."""
        return cls(corpus.split(split, config.unit), ids, config)

    @classmethod
    def check(cls, corpus: Corpus) -> None:
        """Refuse a corpus that has nothing to learn from, before any long work."""
        require_pairs(corpus)

    def examples_in(self, sizes: np.ndarray) -> np.ndarray:
        """Return how many examples documents of these sizes give. A lone sentence gives none."""
        return np.where(sizes > 1, sizes, 0)

    def run_length(self) -> int:
        """Return how many consecutive examples stay together when they are shuffled."""
        return 1

    def batch(self, step: int, rows: slice = slice(None)) -> Batch:
        """Return some or all rows of the batch for a step, which is counted over all epochs."""
        raise NotImplementedError

    def places(self, step: int, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's document and sentence. Both are `NO_ROW` in an empty row."""
        examples = self.shuffled(step)[rows]
        documents = np.searchsorted(self._first_example, examples, side="right") - 1
        sentences = examples - self._first_example[documents] + self.bounds[documents]
        return documents, np.where(examples == NO_ROW, NO_ROW, sentences)

    def shuffled(self, step: int) -> np.ndarray:
        """Return the number of each row's example, or `NO_ROW`."""
        epoch, index = divmod(int(step), self.steps_per_epoch)
        random = np.random.default_rng([self.config.seed, epoch])
        size = self.config.batch_size
        runs, places = np.divmod(index * size + np.arange(size), self._run)
        shuffled = shuffle_indices(np.minimum(runs, self._runs - 1), self._runs, random)
        examples = shuffled * self._run + places
        # Each epoch cuts its runs elsewhere, so that no pair of neighbours is always parted.
        rotated = (examples + random.integers(self._run)) % self.count
        return np.where((runs < self._runs) & (examples < self.count), rotated, NO_ROW)

    def pad_or_clip(self, sentences: np.ndarray, mark_end: bool = False) -> np.ndarray:
        """Return fixed-length ids. A clipped sentence has not ended, so it gets no end mark."""
        offsets, present = self.split.offsets, sentences[..., None] != NO_ROW
        starts = offsets[sentences][..., None]
        lengths = offsets[sentences + 1][..., None] - starts
        columns = np.arange(self.config.max_length)
        inside = present & (columns < lengths)
        ids = np.full(inside.shape, PADDING, np.int32)
        ids[inside] = self.word_ids[self.split.tokens[(starts + columns)[inside]]]
        if mark_end:
            ids[present & (columns == lengths)] = END
        return ids


def shuffle_indices(indices: np.ndarray, size: int, random: np.random.Generator) -> np.ndarray:
    """Return where a random permutation of `range(size)` sends `indices`, without storing it.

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


class TuningBatches:
    """Shuffles `rows` into batches of one size, each of which depends only on the seed and step."""

    def __init__(self, rows: np.ndarray, batch_size: int, seed: int) -> None:
        self._rows, self._seed = rows, seed
        self.steps_per_epoch = math.ceil(len(rows) / batch_size)
        self.batch_size = math.ceil(len(rows) / self.steps_per_epoch)

    def chosen(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a step's rows, and which are real. A short batch repeats some as filler."""
        epoch, index = divmod(int(step), self.steps_per_epoch)
        order = np.random.default_rng([self._seed, epoch]).permutation(self._rows)
        real = np.array_split(order, self.steps_per_epoch)[index]
        return np.resize(real, self.batch_size), np.arange(self.batch_size) < len(real)


def as_array(texts: Sequence[str]) -> np.ndarray:
    """Return strings as a batch holds them, even those that are not valid Unicode."""
    return np.array([text.encode(errors="surrogatepass") for text in texts], object)
