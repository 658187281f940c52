"""The one training loop: `model.fit` with a callback that validates, saves and stops."""

import dataclasses
import logging
import math
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.data.examples import Batches
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.training.budget import Plan, Progress
from skipthought_tf.training.checkpoints import CHECKPOINTS, Checkpoints, training_state
from skipthought_tf.training.cluster import Cluster
from skipthought_tf.training.metrics_log import MetricsLog
from skipthought_tf.training.reporter import Reporter
from skipthought_tf.training.signals import deferred_interrupts

logger = logging.getLogger(__name__)

_ENDLESS = 2**31 - 1

# Is told the step of a checkpoint that has been saved. Its time is not the budget's.
Watcher = Callable[[int], None]


class Loop(keras.callbacks.Callback):
    """Runs on every worker, which all reach the same decisions. Only the chief writes.

    Validation and early stopping depend on the step alone, never on when a run was interrupted
    or extended, so that a resumed run ends where an uninterrupted one would.

    Args:
        model: Compiled for checkpoints. It is given the weights of the newest one.
        validate: Measures the model. The lowest "validation_loss" is the best.
        plan: When to validate and when to stop.
        cluster: The workers.
        folder: The run folder, or None on a worker that is not the chief.
    """

    def __init__(
        self,
        model: keras.Model,
        validate: Callable[[], dict[str, float]],
        plan: Plan,
        cluster: Cluster,
        folder: Path | None,
    ) -> None:
        super().__init__()
        self.set_model(model)
        self._validate, self._plan, self._cluster, self._folder = validate, plan, cluster, folder
        self._checkpoints = Checkpoints(folder / CHECKPOINTS) if folder else None
        self._reporter: Reporter | None = None
        self._watcher: Watcher | None = None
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
        self, batches: Batches, tensorboard: bool = False, watcher: Watcher | None = None
    ) -> Progress:
        """Train until the plan says to stop. `watcher` sees each checkpoint but the last."""
        self.progress = progress = Progress(**self._cluster.json_from_chief(vars(self.progress)))
        if progress.has_converged(self._plan.patience) or self._share_done() >= 1:
            logger.info(f"Nothing is left to train at step {progress.step:,}")
            return progress
        start = f"Resuming from step {progress.step:,}" if progress.step else "Training"
        precision = (
            "" if self.model.compute_dtype == "float32" else f" in {self.model.compute_dtype}"
        )
        logger.info(f"{start}{precision} on {self._cluster.describe()}")
        if progress.best_loss is not None and progress.yardstick != self._plan.yardstick:
            # Losses under other settings cannot be compared, so the best is measured afresh.
            self.restore(progress.best_step)
            progress.best_loss = self._validate()["validation_loss"]
            self.restore()
        progress.yardstick = self._plan.yardstick
        if self._folder:
            log = MetricsLog(self._folder, progress.step, tensorboard)
            self._reporter = Reporter(log, batches.batch_size, progress, self._share_done())
        self._watcher = watcher
        if progress.step:
            self._pause()
        self._fit(self._cluster.batches(batches, progress.step, _ENDLESS))
        if self._interrupted:
            raise KeyboardInterrupt(
                f"interrupted; step {progress.step:,} is saved, and the same command carries on"
            )
        if progress.has_converged(self._plan.patience):
            logger.info(f"Stopped early: validation was best at step {progress.best_step:,}")
        return progress

    def on_train_begin(self, logs: Any = None) -> None:
        self._clock = time.monotonic()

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

        flags = self._share_done() >= 1, self._signalled.is_set()
        spent, self._interrupted = self._cluster.any(*flags)
        due = progress.step % self._plan.interval == 0
        if due or spent:
            self.check(counts=due)
        converged = progress.has_converged(self._plan.patience)
        self.model.stop_training = spent or self._interrupted or converged
        if due or self.model.stop_training:
            self.save()
        if due and not self.model.stop_training:
            self._pause()

    def check(self, counts: bool = True) -> None:
        """Validate. Only a check that `counts` bears on early stopping."""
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
        if counts and self._plan.patience:
            if progress.best_loss is None or loss < progress.best_loss:
                progress.best_step, progress.best_loss = progress.step, loss
                progress.checks_since_best = 0
            elif progress.step > self._plan.grace_steps:
                progress.checks_since_best += 1

    def save(self) -> None:
        """Write the metrics and a checkpoint."""
        if self._reporter:
            self._reporter.flush()
        if self._checkpoints:
            self._checkpoints.save(self.model, self.progress)

    def _fit(self, dataset: Any) -> None:
        steps = _ENDLESS - self.progress.step
        try:
            with deferred_interrupts() as self._signalled:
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
        if self._watcher:
            self._watcher(self.progress.step)
            self._clock = time.monotonic()

    def _failure(self, cause: str, remedy: str) -> SkipThoughtError:
        steps = self._checkpoints.steps() if self._checkpoints else []
        kept = f"The checkpoint of step {steps[0]:,} is kept. " if steps else ""
        return SkipThoughtError(f"{cause} at step {self.progress.step:,}. {kept}{remedy}")

    def _share_done(self) -> float:
        spent = (self.progress.seconds - self.progress.budget_start) / self._plan.seconds
        return min(1.0, max(spent, self.progress.step / self._plan.last_step))

    def _tick(self) -> None:
        now = time.monotonic()
        self.progress.seconds += now - self._clock
        self._clock = now
