"""A teacher's vectors for a corpus's texts, and batches that hold some of them."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from skipthought_tf.data.examples import Batch, Examples
from skipthought_tf.text.vocabulary import PADDING

# The names under which a run stores the fields of `DistillationTargets`, in their order.
_STORED_NAMES = ("ids", "lengths", "targets", "held_out", "trust", "seconds")


@dataclass(frozen=True, eq=False)
class DistillationTargets:
    """Texts in a vocabulary's ids, each with the vector that a student should give it.

    Attributes:
        ids: The texts, end to end.
        lengths: How many ids each text has.
        vectors: The teacher's vectors, `[texts, width]`, of unit length.
        held_out: Whether each text is from the validation split.
        weight: The result of the teacher check, from 0 to 1. It multiplies `teacher_weight`.
        seconds: How long the teacher's work took.
    """

    ids: np.ndarray
    lengths: np.ndarray
    vectors: np.ndarray
    held_out: np.ndarray
    weight: float = 1.0
    seconds: float = 0.0

    def __len__(self) -> int:
        return len(self.lengths)

    def of_splits(self, splits: Sequence[str]) -> Self:
        """Return only the texts from "train", from "validation" or from both."""
        kept = np.isin(self.held_out, [split == "validation" for split in splits])
        return dataclasses.replace(
            self,
            ids=self.ids[np.repeat(kept, self.lengths)],
            lengths=self.lengths[kept],
            vectors=self.vectors[kept],
            held_out=self.held_out[kept],
        )

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the fields as arrays, to store them or to send them to other workers."""
        return dict(zip(_STORED_NAMES, map(np.asarray, vars(self).values()), strict=True))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """Read what `arrays` returned."""
        ids, lengths, vectors, held_out, weight, seconds = (arrays[n] for n in _STORED_NAMES)
        return cls(ids, lengths, vectors, held_out, float(weight), float(seconds))


class DistillationBatches:
    """An objective's batches, in which each row also gets a target that is drawn at random."""

    def __init__(self, examples: Examples, targets: DistillationTargets) -> None:
        self._examples, self._targets = examples, targets
        self._starts = targets.lengths.cumsum() - targets.lengths
        self._columns = np.arange(min(examples.config.max_length, targets.lengths.max(initial=1)))
        self.batch_size, self.steps_per_epoch = examples.batch_size, examples.steps_per_epoch

    def batch(self, step: int, rows: slice = slice(None)) -> Batch:
        """Return a step's rows. A split with no targets gives empty texts, which add no loss."""
        targets, size = self._targets, len(range(self.batch_size)[rows])
        ids = np.full((size, len(self._columns)), PADDING, np.int32)
        vectors = np.zeros((size, targets.vectors.shape[1]), np.float32)
        if len(targets):
            random = np.random.default_rng([self._examples.config.seed, int(step), 2])
            chosen = random.integers(len(targets), size=self.batch_size)[rows]
            inside = self._columns < targets.lengths[chosen, np.newaxis]
            ids[inside] = targets.ids[(self._starts[chosen, np.newaxis] + self._columns)[inside]]
            vectors[:] = targets.vectors[chosen]
        return {**self._examples.batch(step, rows), "teacher_ids": ids, "teacher_vectors": vectors}
