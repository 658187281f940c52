"""Resumable supervised training through `model.fit`, with early stopping."""

import itertools
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.models.adam import Adam
from skipthought_tf.models.joined_encoder import JoinedEncoder
from skipthought_tf.models.supervised import Supervised
from skipthought_tf.models.task_head import TaskHead
from skipthought_tf.training.budget import Progress
from skipthought_tf.training.checkpoints import Checkpoints
from skipthought_tf.training.signals import deferred_interrupts

logger = logging.getLogger(__name__)

_DROPOUT = 0.5
_CLIP_NORM = 1.0
# Adam's first steps move every weight by the whole rate, which would undo the head's good start.
_WARM_UP_STEPS = 50
_DECAY_STEPS = 500
_MOST_STEPS_BETWEEN_CHECKS = 200
_PATIENCE = 4


@dataclass(frozen=True)
class Schedule:
    """How to fine-tune. `epochs` and `minutes` are caps on the total over all runs."""

    learning_rate: float = 0.001
    batch_size: int = 64
    epochs: int = 20
    minutes: float = math.inf
    seed: int = 0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name != "seed" and not value > 0:
                raise SkipThoughtError(f"{name} must be a positive number. Received: {value}.")
        if not 0 <= self.seed < 2**31:
            raise SkipThoughtError(f"seed must be from 0 to {2**31 - 1}. Received: {self.seed}.")


@dataclass(frozen=True)
class TrainingSet:
    """Labelled examples.

    Attributes:
        texts_of: The sentences of some rows, in the order that the head reads them.
        to_ids: From strings `[sentences]` to ids `[sentences, time]`.
        rows: The rows to train on.
        targets: For every row, the probabilities that the head should give.
    """

    texts_of: Callable[[np.ndarray], Sequence[str]]
    to_ids: Callable[[tf.Tensor], tf.Tensor]
    rows: np.ndarray
    targets: np.ndarray

    def steps_per_epoch(self, schedule: Schedule) -> int:
        """How many batches cover the rows."""
        return math.ceil(len(self.rows) / schedule.batch_size)

    def batches(self, schedule: Schedule, first_step: int) -> tf.data.Dataset:
        """Endless shuffled batches, each of which depends only on the seed and its step."""
        steps = self.steps_per_epoch(schedule)

        def generate() -> Iterator[tuple[Any, ...]]:
            for epoch in itertools.count(first_step // steps):
                order = np.random.default_rng([schedule.seed, epoch]).permutation(self.rows)
                for step, rows in enumerate(np.array_split(order, steps), start=epoch * steps):
                    if step >= first_step:
                        yield self.texts_of(rows), self.targets[rows], (schedule.seed, step)

        def tokenized(texts: tf.Tensor, targets: tf.Tensor, seed: tf.Tensor) -> dict[str, Any]:
            return {"ids": self.to_ids(texts), "targets": targets, "seed": seed}

        signature = (
            tf.TensorSpec([None], tf.string),
            tf.TensorSpec([None, self.targets.shape[1]], tf.float32),
            tf.TensorSpec([2], tf.int32),
        )
        dataset = tf.data.Dataset.from_generator(generate, output_signature=signature)
        return dataset.map(tf.autograph.experimental.do_not_convert(tokenized)).prefetch(2)


def fine_tune(
    encoder: JoinedEncoder,
    head: TaskHead,
    data: TrainingSet,
    validate: Callable[[], float],
    schedule: Schedule,
    checkpoints: Checkpoints,
) -> tuple[int, int]:
    """Train from the newest checkpoint, and leave the weights for which `validate` was highest.

    The starting weights compete too. Returns the step that was chosen, and the last step.
    """
    model = Supervised(encoder, head, _DROPOUT, clip_norm=_CLIP_NORM)
    rate = schedule.learning_rate
    ramp = keras.optimizers.schedules.PolynomialDecay(rate / _WARM_UP_STEPS, _WARM_UP_STEPS, rate)
    model.compile(Adam(ramp, _DECAY_STEPS, lazy=True))
    model.optimizer.build(model.trainable_weights)

    progress = checkpoints.restore(model) or Progress()
    monitor = _Monitor(schedule, data.steps_per_epoch(schedule), progress, validate, checkpoints)
    if progress.best_loss is None:
        monitor.check()
        checkpoints.save(model, progress)
    elif not monitor.is_finished():
        logger.info(f"Resuming from step {progress.step:,}")

    if not monitor.is_finished():
        try:
            with deferred_interrupts() as monitor.signalled:
                model.fit(
                    data.batches(schedule, progress.step),
                    steps_per_epoch=monitor.last_step - progress.step,
                    callbacks=[monitor],
                    shuffle=False,
                    verbose=0,
                )
        except FloatingPointError:
            raise SkipThoughtError(
                f"The loss or a weight is not finite at step {progress.step:,}. The last "
                "checkpoint is kept. Run again with a lower --learning-rate."
            ) from None
        if monitor.signalled.is_set():
            raise KeyboardInterrupt(
                f"interrupted; step {progress.step:,} is saved, and the same command carries on"
            )
    chosen = checkpoints.restore(model, progress.best_step) or progress
    return chosen.step, progress.step


class _Monitor(keras.callbacks.Callback):
    """Validates, saves and stops. Keras's `EarlyStopping` would forget its best on resuming."""

    def __init__(
        self,
        schedule: Schedule,
        steps_per_epoch: int,
        progress: Progress,
        validate: Callable[[], float],
        checkpoints: Checkpoints,
    ) -> None:
        super().__init__()
        self._progress, self._validate, self._checkpoints = progress, validate, checkpoints
        self._steps_per_epoch = steps_per_epoch
        self._interval = min(steps_per_epoch, _MOST_STEPS_BETWEEN_CHECKS)
        self._seconds = 60 * schedule.minutes
        self.last_step = schedule.epochs * steps_per_epoch
        self.signalled = threading.Event()

    def is_finished(self) -> bool:
        """Whether a cap is reached, or validation has stopped improving."""
        progress = self._progress
        return (
            progress.step >= self.last_step
            or progress.seconds >= self._seconds
            or progress.checks_since_best >= _PATIENCE
        )

    def check(self) -> None:
        """Validate, and note whether this step is the best so far."""
        progress, score = self._progress, self._validate()
        if progress.best_loss is None or -score < progress.best_loss:
            progress.best_step, progress.best_loss = progress.step, -score
            progress.checks_since_best = 0
        elif progress.step > _WARM_UP_STEPS:
            progress.checks_since_best += 1
        logger.info(
            f"Epoch {progress.step / self._steps_per_epoch:.1f}, {progress.seconds:.0f} s: "
            f"validation score {score:.4g} (best {-progress.best_loss:.4g})"
        )

    def on_train_begin(self, logs: Any = None) -> None:
        self._origin = time.monotonic() - self._progress.seconds

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        progress = self._progress
        progress.step += 1
        progress.seconds = time.monotonic() - self._origin
        if not math.isfinite(logs["loss"]):
            raise FloatingPointError
        due = progress.step % self._interval == 0 or self.is_finished()
        if due:
            self.check()
        self.model.stop_training = self.is_finished() or self.signalled.is_set()
        if due or self.model.stop_training:
            self._checkpoints.save(self.model, progress)
