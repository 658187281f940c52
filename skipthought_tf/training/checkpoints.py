"""Checkpoints: one .npz file each, whose checksums show any damage."""

import dataclasses
import json
import logging
import zipfile
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import keras
import numpy as np

from skipthought_tf import migrations
from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.layers.weights import named_weights
from skipthought_tf.storage import is_scratch, staged_file
from skipthought_tf.training.budget import Progress

logger = logging.getLogger(__name__)

CHECKPOINTS = "checkpoints"  # In a run folder.
_KEPT = 2
_DAMAGE = (zipfile.BadZipFile, EOFError, KeyError, ValueError, NotImplementedError, OSError)


def training_state(model: keras.Model) -> dict[str, keras.Variable]:
    """Return the weights by name and, if the model is compiled, its optimizer's state.

    An optimizer's variable is named by its kind and its rank among those of that kind, which
    `compile_for_checkpoints` makes that of its weight's name.
    """
    state, ranks = named_weights(model), Counter[str]()
    for variable in getattr(getattr(model, "optimizer", None), "variables", ()):
        if variable.name != "learning_rate":  # A setting, which may change on resuming.
            kind = variable.name.rpartition("_")[2]
            state[f"optimizer.{kind}.{ranks[kind]}"] = variable
            ranks[kind] += 1
    return state


def compile_for_checkpoints(
    model: keras.Model, optimizer: keras.Optimizer, xla: bool = False
) -> None:
    """Compile, and create the optimizer's state, so that a checkpoint can fill it."""
    model.compile(optimizer, jit_compile=xla)
    trainable = set(map(id, model.trainable_weights))
    model.optimizer.build([w for w in named_weights(model).values() if id(w) in trainable])


class Checkpoints:
    """The newest two checkpoints of a run, and the best."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def steps(self) -> list[int]:
        """Return the steps that have a checkpoint, newest first."""
        numbers = (path.stem.removeprefix("step-") for path in self._folder.glob("step-*.npz"))
        return sorted((int(number) for number in numbers if number.isdigit()), reverse=True)

    def progress(self) -> Progress | None:
        """Return the progress at the newest checkpoint that opens, without reading any weight."""
        for step in self.steps():
            with suppress(*_DAMAGE):
                return _load(self._path(step), {})
        return None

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
        """Load `step`, or the newest, falling back to others. Return None if there is none."""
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
                f"To train from the start, name a new folder with {option('out')}."
            )
        return None

    def _path(self, step: int) -> Path:
        return self._folder / f"step-{step:09d}.npz"


def _load(path: Path, state: Mapping[str, keras.Variable]) -> Progress:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        names = migrations.checkpoint_names(list(stored))
        for name, variable in state.items():
            # A part that is not trained may have been added since, and is set up already.
            if name in names or variable.trainable or name.startswith("optimizer."):
                variable.assign(stored[names[name]])
        return Progress(**migrations.progress(json.loads(stored["progress"].item())))
