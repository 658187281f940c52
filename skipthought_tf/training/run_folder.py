"""`MODEL/training`: everything about a run but its exports."""

import dataclasses
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from skipthought_tf import storage
from skipthought_tf.config import Config
from skipthought_tf.data.lexicon import Lexicon
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.models.objective import Objective
from skipthought_tf.runtime.model_folder import TRAINING
from skipthought_tf.training.budget import Progress
from skipthought_tf.training.build import initial_model
from skipthought_tf.training.checkpoints import CHECKPOINTS, Checkpoints
from skipthought_tf.training.sample import read_sample

RUN_KIND = "training run"
FINE_TUNING_KIND = "fine-tuning run"
RUN_FORMAT = 3

# These leave the meaning of the weights alone, so they may change when a run resumes.
_ADJUSTABLE = {
    *("softmax", "sampled_words", "temperature", "run_length", "max_length", "batch_size"),
    *("learning_rate", "decay_steps", "end_step", "clip_value", "clip_norm", "patience"),
    *("expansion_size", "word_vector_share", "hashed_share"),
    *("checkpoint_steps", "validation_examples", "deterministic", "tensorboard"),
    *("layout", "precision", "xla", "teacher_weight", "contrast_weight"),
}


@dataclass(frozen=True)
class Run:
    """A training run, with its settings and where its inputs came from (`origin`)."""

    folder: Path
    config: Config
    origin: dict[str, Any]

    @classmethod
    def find(cls, model: Path) -> "Run | None":
        """The run in a model folder, if there is one."""
        folder = model / TRAINING
        if not (folder / storage.MANIFEST).exists() or is_fine_tuned(model):
            return None
        manifest = storage.read_manifest(folder, RUN_KIND, RUN_FORMAT)
        return cls(folder, Config().updated(manifest["config"]), manifest["origin"])

    @classmethod
    def require(cls, model: Path, purpose: str) -> "Run":
        """The same, or an error that says what the run was needed for."""
        if not model.exists():
            raise SkipThoughtError(f"The model {model} does not exist.")
        if (run := cls.find(model)) is None:
            raise SkipThoughtError(
                f"{purpose} needs the checkpoints in {model / TRAINING}, and there are none. "
                "Name a folder that `skipthought train` wrote; a combined, imported or "
                "fine-tuned model holds only an encoder."
            )
        return run

    def save(self, lexicon: Lexicon | None = None) -> None:
        """Store the settings and, for a new run, its lexicon. The manifest makes it a run."""
        path = self.folder / "lexicon.npz"
        if lexicon:
            lexicon.save(path)
        fields = {"config": dataclasses.asdict(self.config), "origin": self.origin}
        storage.write_manifest(self.folder, RUN_KIND, RUN_FORMAT, fields, files=[path])

    @cached_property
    def lexicon(self) -> Lexicon:
        """The run's words."""
        return Lexicon.load(self.folder / "lexicon.npz")

    @property
    def teacher(self) -> str | None:
        """The name or the folder of its teacher, if it has one."""
        return self.origin.get("teacher")

    @property
    def checkpoints(self) -> Checkpoints:
        """The run's checkpoints."""
        return Checkpoints(self.folder / CHECKPOINTS)

    def untrained_model(self) -> Objective:
        """The model before its first step, in float32 on one device."""
        sample = read_sample(self.folder.parent)
        return initial_model(self.config.for_inference(), self.lexicon, sample)

    def trained_model(self) -> tuple[Objective, Progress]:
        """The same model with the weights to export, and the progress at its checkpoint."""
        model = self.untrained_model()
        progress = self.checkpoints.restore(model)
        if progress is None:
            raise SkipThoughtError(f"{self.folder} has no checkpoint yet. Run `skipthought train`.")
        step, _ = progress.chosen(self.config.patience)
        if step != progress.step:
            progress = self.checkpoints.restore(model, step) or progress
        return model, progress

    def mark_finished(self, step: int) -> None:
        """Record that training up to `step` has been exported."""
        storage.write_json(self.folder / "finished.json", {"step": step})

    def finished_step(self) -> int | None:
        """What `mark_finished` last recorded."""
        try:
            return json.loads((self.folder / "finished.json").read_bytes())["step"]
        except (FileNotFoundError, ValueError):
            return None


def is_fine_tuned(model: Path) -> bool:
    """Whether a model folder's run is one of `finetune`."""
    return storage.stored_kind(model / TRAINING) == FINE_TUNING_KIND


def fixed_differences(old: Config, new: Config) -> dict[str, str]:
    """Descriptions of the changed settings that trained weights depend on."""
    before, after = dataclasses.asdict(old), dataclasses.asdict(new)
    changed = [key for key in before if key not in _ADJUSTABLE and before[key] != after[key]]
    if bool(old.word_vector_share) != bool(new.word_vector_share):  # At 0 there is no such bag.
        changed.append("word_vector_share")
    return {key: f"{key} was {before[key]} and is now {after[key]}" for key in changed}
