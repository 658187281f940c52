"""A teacher's vectors for a corpus's texts, and batches that hold some of them."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from skipthought_tf.data.examples import Batch, Examples
from skipthought_tf.text.vocabulary import PADDING


@dataclass(frozen=True, eq=False)
class Lessons:
    """Texts in a vocabulary's ids, each with the vector that a student should give it.

    Attributes:
        ids: The texts, end to end.
        lengths: How many ids each has.
        targets: `[texts, width]`, of unit length.
        held_out: Whether each is from the validation split.
        trust: From 0 to 1, how much the teacher is heeded.
        seconds: What the teacher's work took.
    """

    ids: np.ndarray
    lengths: np.ndarray
    targets: np.ndarray
    held_out: np.ndarray
    trust: float = 1.0
    seconds: float = 0.0

    def __len__(self) -> int:
        return len(self.lengths)

    def of_splits(self, splits: Sequence[str]) -> Self:
        """Only those from "train", from "validation" or from both."""
        kept = np.isin(self.held_out, [split == "validation" for split in splits])
        return dataclasses.replace(
            self,
            ids=self.ids[np.repeat(kept, self.lengths)],
            lengths=self.lengths[kept],
            targets=self.targets[kept],
            held_out=self.held_out[kept],
        )

    def arrays(self) -> dict[str, np.ndarray]:
        """Its fields, for storing or sending."""
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """The reverse of `arrays`."""
        ids, lengths, targets, held_out, trust, seconds = (
            arrays[field.name] for field in dataclasses.fields(cls)
        )
        return cls(ids, lengths, targets, held_out, float(trust), float(seconds))


class WithLessons:
    """An objective's batches, with a lesson drawn at random for each row."""

    def __init__(self, examples: Examples, lessons: Lessons) -> None:
        self._examples, self._lessons = examples, lessons
        self._starts = lessons.lengths.cumsum() - lessons.lengths
        self._columns = np.arange(min(examples.config.max_length, lessons.lengths.max(initial=1)))
        self.batch_size, self.steps_per_epoch = examples.batch_size, examples.steps_per_epoch

    def batch(self, step: int, rows: slice = slice(None)) -> Batch:
        """A split that has no lesson gives empty texts, which count for nothing."""
        lessons, size = self._lessons, len(range(self.batch_size)[rows])
        ids = np.full((size, len(self._columns)), PADDING, np.int32)
        targets = np.zeros((size, lessons.targets.shape[1]), np.float32)
        if len(lessons):
            random = np.random.default_rng([self._examples.config.seed, int(step), 2])
            chosen = random.integers(len(lessons), size=self.batch_size)[rows]
            inside = self._columns < lessons.lengths[chosen, np.newaxis]
            ids[inside] = lessons.ids[(self._starts[chosen, np.newaxis] + self._columns)[inside]]
            targets[:] = lessons.targets[chosen]
        return {**self._examples.batch(step, rows), "lesson": ids, "target": targets}
