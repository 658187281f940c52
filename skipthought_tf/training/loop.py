"""The one training loop: `model.fit` with a callback that validates, saves and stops."""

import dataclasses
import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.data.examples import Batches
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.training.budget import Progress, Schedule
from skipthought_tf.training.callbacks import EpochsForCallbacks, check_callbacks
from skipthought_tf.training.checkpoints import CHECKPOINTS, Checkpoints, training_state
from skipthought_tf.training.cluster import Cluster
from skipthought_tf.training.metrics_log import MetricsLog
from skipthought_tf.training.reporter import Reporter

logger = logging.getLogger(__name__)

_ENDLESS = 2**31 - 1
_SIGNALS = (signal.SIGINT, signal.SIGTERM)

OnCheckpoint = Callable[[int], None]


@dataclasses.dataclass(frozen=True)
class Hooks:
    """What a caller wants to run during training.

    Attributes:
        callbacks: Keras callbacks, for which an epoch is the span between two validations.
        on_checkpoint: Is told the step of each saved checkpoint but the last. Its time does not
            count against the budget.
    """

    callbacks: Sequence[keras.callbacks.Callback] = ()
    on_checkpoint: OnCheckpoint | None = None

    def __post_init__(self) -> None:
        check_callbacks(self.callbacks)


_NO_HOOKS = Hooks()


class Loop(keras.callbacks.Callback):
    """The callback that validates, saves and stops training.

    It runs on every worker, and all reach the same decisions. Only the chief writes.

    Validation and early stopping depend on the step alone, never on when a run was interrupted
    or extended, so that a resumed run ends where an uninterrupted one would.

    Args:
        model: A model compiled for checkpoints. It is given the weights of the newest one.
        validate: A function that measures the model. The lowest "validation_loss" is the best.
        schedule: When to validate and when to stop.
        cluster: The workers.
        folder: The run folder, or None on a worker that is not the chief.
    """

    def __init__(
        self,
        model: keras.Model,
        validate: Callable[[], dict[str, float]],
        schedule: Schedule,
        cluster: Cluster,
        folder: Path | None,
    ) -> None:
        super().__init__()
        self.set_model(model)
        self._validate, self._schedule, self._cluster, self._folder = (
            validate,
            schedule,
            cluster,
            folder,
        )
        self._checkpoints = Checkpoints(folder / CHECKPOINTS) if folder else None
        self._reporter: Reporter | None = None
        self._hooks = _NO_HOOKS
        self._epochs = EpochsForCallbacks((), model, schedule.interval)
        self._signalled, self._interrupted = threading.Event(), False
        self._clock = time.monotonic()
        self.progress = self.restore()

    def restore(self, step: int | None = None) -> Progress:
        """Give every worker the chief's checkpoint of `step`, or its newest, or its start."""
        progress = self._checkpoints and self._checkpoints.restore(self.model, step)
        if self._cluster.has_peers:
            for variable in training_state(self.model).values():
                variable.assign(self._cluster.array_from_chief(variable.numpy()))
        return Progress(**self._cluster.json_from_chief(dataclasses.asdict(progress or Progress())))

    def run(
        self, batches: Batches, tensorboard: bool = False, hooks: Hooks = _NO_HOOKS
    ) -> Progress:
        """Train until the schedule says to stop."""
        self.progress = progress = Progress(**self._cluster.json_from_chief(vars(self.progress)))
        if progress.has_converged(self._schedule.patience) or self._share_done() >= 1:
            logger.info(f"Nothing is left to train at step {progress.step:,}")
            return progress
        start = f"Resuming from step {progress.step:,}" if progress.step else "Training"
        precision = (
            "" if self.model.compute_dtype == "float32" else f" in {self.model.compute_dtype}"
        )
        logger.info(f"{start}{precision} on {self._cluster.describe()}")
        if (
            progress.best_loss is not None
            and progress.validation_settings != self._schedule.validation_settings
        ):
            # Losses under other settings cannot be compared, so the best is measured afresh.
            self.restore(progress.best_step)
            progress.best_loss = self._validate()["validation_loss"]
            self.restore()
        progress.validation_settings = self._schedule.validation_settings
        if self._folder:
            log = MetricsLog(self._folder, progress.step, tensorboard)
            self._reporter = Reporter(log, batches.batch_size, progress, self._share_done())
        self._hooks = hooks
        self._epochs = EpochsForCallbacks(hooks.callbacks, self.model, self._schedule.interval)
        if progress.step:
            self._pause()
        self._fit(self._cluster.batches(batches, progress.step, _ENDLESS))
        if self._interrupted:
            raise KeyboardInterrupt(
                f"interrupted; step {progress.step:,} is saved, and the same command carries on"
            )
        if progress.has_converged(self._schedule.patience):
            logger.info(f"Stopped early: validation was best at step {progress.best_step:,}")
        return progress

    def on_train_begin(self, logs: Any = None) -> None:
        self._epochs.begin_training()
        self._clock = time.monotonic()

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._epochs.begin_step(self.progress.step)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        progress, loss = self.progress, float(logs["loss"])
        self.model.reset_metrics()
        progress.step += 1
        progress.last_loss = None
        self._tick()
        if not math.isfinite(loss):
            raise FloatingPointError
        if self._reporter:
            self._reporter.step(loss, self._share_done())

        self._epochs.end_step(progress.step - 1, logs)

        # `stop_training` is set here only by one of the caller's callbacks.
        flags = self._share_done() >= 1 or self.model.stop_training, self._signalled.is_set()
        finished, self._interrupted = self._cluster.any(*flags)
        due = progress.step % self._schedule.interval == 0
        if due or finished:
            self._epochs.end_epoch(self.check(counts=due))
            (finished,) = self._cluster.any(finished or self.model.stop_training)
        finished = finished or progress.has_converged(self._schedule.patience)
        if finished and self._hooks.callbacks:
            self._epochs.end_training()
            self.check(counts=False)  # A callback may have restored other weights.
        self.model.stop_training = finished or self._interrupted
        if due or self.model.stop_training:
            self.save()
        if due and not self.model.stop_training:
            self._pause()

    def check(self, counts: bool = True) -> dict[str, float]:
        """Validate, and return the measurements. Only a check that `counts` can stop training."""
        progress = self.progress
        if self._reporter:
            self._reporter.end_row()  # So that validation does not lower the logged speed.
        values = self._validate()
        self._tick()
        progress.last_loss = loss = values["validation_loss"]
        if not math.isfinite(loss):
            raise FloatingPointError
        if self._reporter:
            self._reporter.validation(values)
        if counts and self._schedule.patience:
            if progress.best_loss is None or loss < progress.best_loss:
                progress.best_step, progress.best_loss = progress.step, loss
                progress.checks_since_best = 0
            elif progress.step > self._schedule.grace_steps:
                progress.checks_since_best += 1
        return values

    def save(self) -> None:
        """Write the metrics and a checkpoint."""
        if self._reporter:
            self._reporter.flush()
        if self._checkpoints:
            self._checkpoints.save(self.model, self.progress)

    def _fit(self, dataset: Any) -> None:
        steps = _ENDLESS - self.progress.step
        try:
            with _deferred_interrupts() as self._signalled:
                self.model.fit(
                    dataset, steps_per_epoch=steps, callbacks=[self], shuffle=False, verbose=0
                )
        except FloatingPointError:
            remedy = "Run again with a lower learning_rate or with clipping."
            raise self._failure("The loss or a weight is not finite", remedy) from None
        except (tf.errors.ResourceExhaustedError, MemoryError) as error:
            raise self._failure("Memory ran out", "Run again with a lower batch_size.") from error
        except OSError as error:
            cause = f"Could not save ({error.strerror or error})"
            raise self._failure(cause, "Make room, and run the same command again.") from error
        finally:
            if self._reporter:
                self._reporter.close()

    def _pause(self) -> None:
        if self._hooks.on_checkpoint:
            self._hooks.on_checkpoint(self.progress.step)
            self._clock = time.monotonic()

    def _failure(self, cause: str, remedy: str) -> SkipThoughtError:
        steps = self._checkpoints.steps() if self._checkpoints else []
        kept = f"The checkpoint of step {steps[0]:,} is kept. " if steps else ""
        return SkipThoughtError(f"{cause} at step {self.progress.step:,}. {kept}{remedy}")

    def _share_done(self) -> float:
        spent = (self.progress.seconds - self.progress.budget_start) / self._schedule.seconds
        return min(1.0, max(spent, self.progress.step / self._schedule.last_step))

    def _tick(self) -> None:
        now = time.monotonic()
        self.progress.seconds += now - self._clock
        self._clock = now


@contextmanager
def _deferred_interrupts() -> Iterator[threading.Event]:
    """Yield an event that the first Ctrl-C or SIGTERM sets. A second one interrupts at once."""
    received = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield received
        return

    def handle(*_: object) -> None:
        if received.is_set():
            raise KeyboardInterrupt
        received.set()

    previous = [signal.signal(number, handle) for number in _SIGNALS]
    try:
        yield received
    finally:
        for number, handler in zip(_SIGNALS, previous, strict=True):
            signal.signal(number, handler)
