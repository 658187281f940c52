"""How long to train, and how far a run has come."""

import math
from dataclasses import dataclass

from skipthought_tf.config import Config
from skipthought_tf.errors import SkipThoughtError

_DEFAULT_MINUTES = 30


@dataclass(frozen=True)
class Budget:
    """At most one limit. Steps and epochs are totals over all runs on a model folder.

    Minutes count the time in `fit` since the last run that finished, so an interrupted run
    gets what it had left, and a finished one gets them anew.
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

    def limits(self, config: Config, steps_per_epoch: int) -> tuple[float, float]:
        """The last step and the seconds allowed. With no limit given: one epoch or, for a
        preset that stops early by itself, half an hour."""
        if self == Budget() and config.patience:
            return math.inf, 60 * _DEFAULT_MINUTES
        if self.minutes:
            return math.inf, 60 * self.minutes
        return self.steps or (self.epochs or 1) * steps_per_epoch, math.inf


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

    def has_converged(self, config: Config) -> bool:
        """Whether validation has stopped improving for as long as `patience` allows."""
        return 0 < config.patience <= self.checks_since_best

    def chosen(self, config: Config) -> tuple[int, float | None]:
        """The step to export, and its validation loss: with `patience` the best, else the last."""
        if config.patience and self.best_loss is not None:
            last_is_worse = self.last_loss is not None and self.last_loss > self.best_loss
            if last_is_worse:
                return self.best_step, self.best_loss
        return self.step, self.last_loss
