"""Trains on labelled examples or pairs until the validation score stops improving."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import keras
import tensorflow as tf

from skipthought_tf.data.examples import Batches
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.models.adam import Adam
from skipthought_tf.models.objective import Objective
from skipthought_tf.training.budget import Schedule
from skipthought_tf.training.checkpoints import compile_for_checkpoints
from skipthought_tf.training.cluster import Cluster
from skipthought_tf.training.loop import Loop

CLIP_NORM = 1.0
# Adam's first steps move every weight by the whole rate, which would undo the head's good start.
_WARM_UP_STEPS = 50
_DECAY_STEPS = 500
_MOST_STEPS_BETWEEN_CHECKS = 200
_PATIENCE = 4


@dataclass(frozen=True)
class TuningSettings:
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


def fine_tune(
    model: Objective,
    data: Batches,
    score: Callable[[], float],
    settings: TuningSettings,
    folder: Path,
) -> tuple[int, int]:
    """Train from the newest checkpoint, and leave the weights for which `score` was highest.

    The starting weights compete too. Returns the step that was chosen, and the last step.
    """
    rate, epoch = settings.learning_rate, data.steps_per_epoch
    ramp = keras.optimizers.schedules.PolynomialDecay(rate / _WARM_UP_STEPS, _WARM_UP_STEPS, rate)
    compile_for_checkpoints(model, Adam(ramp, _DECAY_STEPS, lazy=True))

    def validate() -> dict[str, float]:
        return {"validation_loss": -(measured := score()), "validation_score": measured}

    interval = min(epoch, _MOST_STEPS_BETWEEN_CHECKS)
    schedule = Schedule(
        settings.epochs * epoch, 60 * settings.minutes, _PATIENCE, _WARM_UP_STEPS, interval
    )
    loop = Loop(model, validate, schedule, Cluster(tf.distribute.get_strategy()), folder)
    if loop.progress.best_loss is None:
        loop.check()
        loop.progress.seconds = 0.0  # The minutes are for training, which has not begun.
        loop.save()
    progress = loop.run(data)
    # A step that has no score cannot be chosen.
    step = progress.best_step if progress.last_loss is None else progress.chosen(_PATIENCE)[0]
    return loop.restore(step).step, progress.step
