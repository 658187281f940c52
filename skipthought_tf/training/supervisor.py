"""The callback that validates, saves and stops a run."""

import math
import threading
import time
from typing import Any

import keras

from skipthought_tf.config import Config
from skipthought_tf.data.examples import Examples
from skipthought_tf.training.budget import Budget, Progress
from skipthought_tf.training.checkpoints import Checkpoints
from skipthought_tf.training.cluster import Cluster
from skipthought_tf.training.reporter import Reporter

_FEWEST_STEPS_BETWEEN_CHECKS = 10


class Supervisor(keras.callbacks.Callback):
    """Runs on every worker, which all reach the same decisions. Only the chief writes.

    Validation and early stopping depend on the step alone, never on when a run was interrupted
    or extended, so that a resumed run ends where an uninterrupted one would.

    Raises:
        FloatingPointError: If a loss or a weight is not finite. Nothing is saved then.
    """

    def __init__(
        self,
        config: Config,
        budget: Budget,
        progress: Progress,
        steps_per_epoch: int,
        validation: Examples,
        cluster: Cluster,
    ) -> None:
        super().__init__()
        self._config, self._progress, self._cluster = config, progress, cluster
        self._steps_per_epoch = steps_per_epoch
        self._last_step, self._seconds = budget.limits(config, steps_per_epoch)
        self._validation_steps = validation_steps(validation, config)
        self._validation = cluster.batches(validation, 0, self._validation_steps)
        self._interval = config.checkpoint_steps
        if config.patience:
            # A small corpus can be overfitted long before the usual interval is over.
            shortest = max(steps_per_epoch // 2, _FEWEST_STEPS_BETWEEN_CHECKS)
            self._interval = min(self._interval, shortest)
        self.checkpoints: Checkpoints | None = None
        self.reporter: Reporter | None = None
        self.signalled = threading.Event()
        self.interrupted = False
        self._clock = time.monotonic()

    def share_done(self) -> float:
        """How much of the budget is spent, from 0 to 1."""
        progress = self._progress
        spent = (progress.seconds - progress.budget_start) / self._seconds
        return min(1.0, max(spent, progress.step / self._last_step))

    def on_train_begin(self, logs: Any = None) -> None:
        self._clock = time.monotonic()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        progress, loss = self._progress, float(logs["loss"])
        self.model.reset_metrics()
        progress.step += 1
        progress.last_loss = None
        self._tick()
        if not math.isfinite(loss):
            raise FloatingPointError
        if self.reporter:
            self.reporter.step(loss, self.share_done())

        spent, self.interrupted = self._cluster.any(self.share_done() >= 1, self.signalled.is_set())
        due = progress.step % self._interval == 0
        if due or spent:
            self.validate(counts=due)
        self.model.stop_training = spent or self.interrupted or progress.has_converged(self._config)
        if due or self.model.stop_training:
            self.save()

    def validate(self, counts: bool) -> None:
        """Measure the validation loss. Only a check that `counts` bears on early stopping."""
        progress = self._progress
        if self.reporter:
            self.reporter.end_row()  # So that validation does not lower the logged speed.
        logs = self.model.evaluate(
            self._validation, steps=self._validation_steps, verbose=0, return_dict=True
        )
        self.model.reset_metrics()
        self._tick()
        progress.last_loss = loss = float(logs["loss"])
        if not math.isfinite(loss):
            raise FloatingPointError
        if self.reporter:
            self.reporter.validation(loss)
        if counts and self._config.patience:
            if progress.best_loss is None or loss < progress.best_loss:
                progress.best_step, progress.best_loss = progress.step, loss
                progress.checks_since_best = 0
            elif progress.step > self._steps_per_epoch:  # Before that, a rise is only noise.
                progress.checks_since_best += 1

    def save(self) -> None:
        """Write the metrics and a checkpoint."""
        if self.reporter:
            self.reporter.flush()
        if self.checkpoints:
            self.checkpoints.save(self.model, self._progress)

    def _tick(self) -> None:
        now = time.monotonic()
        self._progress.seconds += now - self._clock
        self._clock = now


def validation_steps(validation: Examples, config: Config) -> int:
    """How many batches each check reads."""
    wanted = math.ceil(config.validation_examples / config.batch_size)
    return min(wanted, validation.steps_per_epoch)
