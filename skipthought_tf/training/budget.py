"""How long to train, and how far a run has come."""

import json
import logging
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from skipthought_tf.config import Config, validation_settings
from skipthought_tf.errors import SkipThoughtError

if TYPE_CHECKING:
    from skipthought_tf.data.examples import Examples

logger = logging.getLogger(__name__)

STUDENTS_SHARE = 0.5  # Of the minutes. A teacher may take the rest.
_DEFAULT_MINUTES = 30
_FEWEST_STEPS_BETWEEN_CHECKS = 10


@dataclass(frozen=True)
class Schedule:
    """When a run validates and saves, and when it stops.

    Attributes:
        last_step: The step at which it stops.
        seconds: The time after which it stops.
        patience: Unless 0, it stops after so many validations in a row that are not the best.
        grace_steps: Until this step, a worse validation is taken for noise.
        interval: The steps between validations.
        validation_settings: The settings on which the validation loss depends, as JSON.
    """

    last_step: float
    seconds: float
    patience: int
    grace_steps: int
    interval: int
    validation_settings: str = ""


@dataclass(frozen=True)
class Budget:
    """A limit on training. Steps and epochs are totals over all runs on a model folder.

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
        """Return the time that a teacher may take, which only a budget in minutes limits."""
        if self.steps or self.epochs:
            return math.inf
        return 60 * (self.minutes or _DEFAULT_MINUTES) * (1 - STUDENTS_SHARE)

    def schedule(self, config: Config, examples: "Examples", taught: bool = False) -> Schedule:
        """Work out when a run validates and when it stops.

        With no limit given, it trains up to `end_step`, or for the steps that the objective finds
        enough, or for half an hour if it stops early by itself, or else for one epoch.
        """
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
        settings = json.dumps(validation_settings(config, taught), sort_keys=True)
        return Schedule(last_step, seconds, config.patience, epoch, interval, settings)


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
    validation_settings: str = ""  # The schedule's, when `best_loss` was measured.

    def has_converged(self, patience: int) -> bool:
        """Tell whether validation has stopped improving for as long as `patience` allows."""
        return 0 < patience <= self.checks_since_best

    def chosen(self, patience: int) -> tuple[int, float | None]:
        """Return the step to export and its loss: with `patience` the best, and else the last."""
        best, last = self.best_loss, self.last_loss
        if patience and best is not None and last is not None and last >= best:
            return self.best_step, best
        return self.step, last
