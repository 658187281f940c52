"""Checkpoints: one .npz file each, whose checksums show any damage."""

import dataclasses
import json
import logging
import zipfile
from collections.abc import Mapping
from pathlib import Path

import keras
import numpy as np

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.models.weights import named_weights
from skipthought_tf.storage import is_scratch, staged_file
from skipthought_tf.training.budget import Progress

logger = logging.getLogger(__name__)

_KEPT = 2
_DAMAGE = (zipfile.BadZipFile, EOFError, KeyError, ValueError, NotImplementedError, OSError)


def training_state(model: keras.Model) -> dict[str, keras.Variable]:
    """The weights and, if the model is compiled, Adam's moments and step count."""
    state = named_weights(model)
    if optimizer := getattr(model, "optimizer", None):
        names = {id(weight): name for name, weight in state.items()}
        moments = zip(model.trainable_weights, optimizer.means, optimizer.squares, strict=True)
        for weight, mean, square in moments:
            state[f"adam.mean.{names[id(weight)]}"] = mean
            state[f"adam.square.{names[id(weight)]}"] = square
        state["adam.iterations"] = optimizer.iterations
    return state


class Checkpoints:
    """The newest two checkpoints of a run, and the best."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def steps(self) -> list[int]:
        """The steps that have a checkpoint, newest first."""
        numbers = (path.stem.removeprefix("step-") for path in self._folder.glob("step-*.npz"))
        return sorted((int(number) for number in numbers if number.isdigit()), reverse=True)

    def save(self, model: keras.Model, progress: Progress) -> None:
        """Add a checkpoint, and only then remove older ones."""
        arrays = {name: variable.numpy() for name, variable in training_state(model).items()}
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise FloatingPointError
        arrays["progress"] = np.array(json.dumps(dataclasses.asdict(progress)))
        with staged_file(self._path(progress.step)) as staging:
            np.savez(staging, allow_pickle=False, **arrays)
        for step in self.steps()[_KEPT:]:
            if step != progress.best_step or progress.best_loss is None:
                self._path(step).unlink()
        for leftover in filter(is_scratch, self._folder.iterdir()):
            leftover.unlink()

    def restore(self, model: keras.Model, step: int | None = None) -> Progress | None:
        """Load `step`, or the newest, falling back to others. None if there is no checkpoint."""
        steps = sorted(self.steps(), key=lambda each: each != step)
        state, damaged = training_state(model), []
        for each in steps:
            try:
                progress = _load(self._path(each), state)
            except _DAMAGE as error:
                damaged.append(self._path(each))
                logger.warning(f"Warning: the checkpoint {damaged[-1]} is damaged ({error}).")
                continue
            if damaged:
                logger.warning(f"Warning: falling back to the checkpoint of step {each:,}.")
            if getattr(model, "optimizer", None):
                # Set aside, or they would count as the newest and push good ones out.
                for path in damaged:
                    path.replace(path.with_suffix(".damaged"))
            return progress
        if damaged:
            raise SkipThoughtError(
                f"Every checkpoint in {self._folder} is damaged. Exports are not affected. "
                "To train from the start, name a new --out folder."
            )
        return None

    def _path(self, step: int) -> Path:
        return self._folder / f"step-{step:09d}.npz"


def _load(path: Path, state: Mapping[str, keras.Variable]) -> Progress:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        for name, variable in state.items():
            variable.assign(stored[name])
        return Progress(**json.loads(stored["progress"].item()))
