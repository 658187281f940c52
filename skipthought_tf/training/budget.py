"""How long to train, and how far a run has come."""

import logging
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from skipthought_tf.config import Config
from skipthought_tf.errors import SkipThoughtError

if TYPE_CHECKING:
    from skipthought_tf.data.examples import Examples

logger = logging.getLogger(__name__)

STUDENTS_SHARE = 0.5  # Of the minutes. A teacher may take the rest.
_DEFAULT_MINUTES = 30
_FEWEST_STEPS_BETWEEN_CHECKS = 10


@dataclass(frozen=True)
class Plan:
    """When a run validates and saves, and when it stops.

    Attributes:
        last_step: It stops here,
        seconds: or after this long,
        patience: or, unless this is 0, after so many checks in a row that are not the best.
        grace_steps: Until this step, a worse check is taken for noise.
        interval: The steps between checks.
        yardstick: The settings on which a validation loss depends.
    """

    last_step: float
    seconds: float
    patience: int
    grace_steps: int
    interval: int
    yardstick: str = ""


@dataclass(frozen=True)
class Budget:
    """At most one limit. Steps and epochs are totals over all runs on a model folder.

    Minutes count the time in `fit`, and a teacher's, since the last run that finished, so an
    interrupted run gets what it had left, and a finished one gets them anew.
    """

    minutes: float | None = None
    steps: int | None = None
    epochs: int | None = None

    def __post_init__(self) -> None:
        given = {name: value for name, value in vars(self).items() if value is not None}
        if len(given) > 1:
            raise SkipThoughtError(f"Give only one budget. Received: {' and '.join(given)}.")
        for name, value in given.items():
            if not 0 < value < math.inf:
                raise SkipThoughtError(f"{name} must be a positive number. Received: {value}.")

    def teacher_seconds(self) -> float:
        """A budget in steps or epochs sets no clock, so that its runs can be repeated exactly."""
        if self.steps or self.epochs:
            return math.inf
        return 60 * (self.minutes or _DEFAULT_MINUTES) * (1 - STUDENTS_SHARE)

    def plan(self, config: Config, examples: "Examples") -> Plan:
        """With no limit given: up to `end_step`, or the steps that the objective finds enough, or
        half an hour for a preset that stops early by itself, or else one epoch."""
        epoch, interval = examples.steps_per_epoch, config.checkpoint_steps
        last_step: float = self.steps or (self.epochs or 1) * epoch
        seconds = math.inf
        end_step = config.end_step if config.optimizer == "adam" else 0
        if self == Budget() and (enough_steps := end_step or examples.enough_steps):
            last_step = enough_steps
        elif self.minutes or (self == Budget() and config.patience):
            last_step, seconds = math.inf, 60 * (self.minutes or _DEFAULT_MINUTES)
        if 0 < end_step < last_step:
            logger.warning(
                f"Warning: training stops by end_step={end_step}, where the rate "
                "reaches 0. To go further, raise it or set it to 0."
            )
            last_step = end_step
        if config.patience:
            # A small corpus can be overfitted long before the usual interval is over.
            interval = min(interval, max(epoch // 2, _FEWEST_STEPS_BETWEEN_CHECKS))
        sizes = (config.batch_size, config.run_length, config.max_length)
        # The last item is the sample's seed. A stored run without it was validated on another.
        yardstick = str([*sizes, config.temperature, config.validation_examples, 0])
        return Plan(last_step, seconds, config.patience, epoch, interval, yardstick)


@dataclass
class Progress:
    """The part of a checkpoint that is not weights."""

    step: int = 0
    seconds: float = 0.0
    budget_start: float = 0.0  # The value of `seconds` from which the minutes are counted.
    best_step: int = 0
    best_loss: float | None = None
    checks_since_best: int = 0
    last_loss: float | None = None  # On validation, if it was measured at `step`.
    yardstick: str = ""  # The plan's, when `best_loss` was measured.

    def has_converged(self, patience: int) -> bool:
        """Whether validation has stopped improving for as long as `patience` allows."""
        return 0 < patience <= self.checks_since_best

    def chosen(self, patience: int) -> tuple[int, float | None]:
        """The step to export, and its validation loss: with `patience` the best, else the last."""
        best, last = self.best_loss, self.last_loss
        if patience and best is not None and last is not None and last >= best:
            return self.best_step, best
        return self.step, last
