"""The run folder, `MODEL/training`, which holds everything about a run but its exports."""

import dataclasses
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from skipthought_tf import migrations, storage
from skipthought_tf.config import Config
from skipthought_tf.data.lexicon import Lexicon
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.models.objective import Objective
from skipthought_tf.runtime.card import Card, TrainingData
from skipthought_tf.runtime.export import TRAINING, Export
from skipthought_tf.runtime.model_folder import intact_exports
from skipthought_tf.training.budget import Progress
from skipthought_tf.training.build import initial_model
from skipthought_tf.training.checkpoints import CHECKPOINTS, Checkpoints
from skipthought_tf.training.sample import read_sample

RUN_KIND = "training run"
FINE_TUNING_KIND = "fine-tuning run"
RUN_FORMAT = 4
CORPUS = "corpus"  # In a run folder.


@dataclass(frozen=True, kw_only=True)
class RunOrigin:
    """What a run started from.

    Attributes:
        id: What tells this run from every other. Each of its exports records it.
        masked: Whether its text, or that of the model that it started from, was masked.
        min_documents: The lowest document frequency of any of its words, inherited ones included.
        vectors_signature: What recognises the file of word vectors, if there was one.
        teacher: The name or the folder of its teacher, if it has one.
        base: What `with_base` recorded of its base, if it has one.
    """

    id: str
    preset: str
    data: TrainingData
    masked: bool
    min_documents: int
    vectors_signature: str | None
    teacher: str | None
    base: dict[str, Any] | None = None


@dataclass(frozen=True)
class Run:
    """A training run, with its present settings."""

    folder: Path
    config: Config
    origin: RunOrigin

    @classmethod
    def find(cls, model: Path) -> "Run | None":
        """Return the run in a model folder, if there is one."""
        folder = model / TRAINING
        if not (folder / storage.MANIFEST).exists() or is_fine_tuned(model):
            return None
        manifest = storage.read_manifest(folder, RUN_KIND, RUN_FORMAT)
        stored = migrations.run_origin(manifest["origin"], folder)
        origin = RunOrigin(**{**stored, "data": TrainingData(**stored["data"])})
        return cls(folder, Config().updated(migrations.settings(manifest["config"])), origin)

    @classmethod
    def require(cls, model: Path, purpose: str) -> "Run":
        """Return the run in a model folder, or raise an error that says what it was needed for."""
        if (run := cls.find(model)) is None:
            raise SkipThoughtError(f"{purpose} needs the run in {model / TRAINING}, which is gone.")
        return run

    @classmethod
    def of(cls, export: Export) -> "Run | None":
        """Return the run that made an export, with the settings that it had then, if it is kept."""
        run = cls.find(folder.parent) if (folder := export.run_folder()) else None
        return run and dataclasses.replace(run, config=Config().updated(export.card.settings))

    def save(self, lexicon: Lexicon | None = None) -> None:
        """Store the settings and, for a new run, its lexicon. The manifest makes it a run."""
        path = self.folder / "lexicon.npz"
        if lexicon:
            lexicon.save(path)
        self._write_manifest([path])

    def rewrite_lexicon(self) -> None:
        """Store the lexicon as it is read today. An interruption leaves a run that opens."""
        lexicon = self.lexicon
        self._write_manifest([])
        self.save(lexicon)

    def _write_manifest(self, files: list[Path]) -> None:
        fields = {"config": vars(self.config), "origin": dataclasses.asdict(self.origin)}
        storage.write_manifest(self.folder, RUN_KIND, RUN_FORMAT, fields, files=files)

    @cached_property
    def lexicon(self) -> Lexicon:
        """The run's words."""
        lexicon = Lexicon.load(self.folder / "lexicon.npz")
        if not (self.config.is_search and lexicon.targets):
            return lexicon
        # Earlier releases let the search preset have a teacher. Its checkpoints need none.
        vectors = lexicon.vectors if self.config.reads("embeddings") else None
        return dataclasses.replace(lexicon, vectors=vectors, targets=None)

    @property
    def checkpoints(self) -> Checkpoints:
        """The run's checkpoints."""
        return Checkpoints(self.folder / CHECKPOINTS)

    @property
    def settings(self) -> dict[str, Any]:
        """The settings as the card of an export records them."""
        return vars(self.config) | {"min_documents": self.origin.min_documents}

    def untrained_model(self) -> Objective:
        """Build the model as it was before its first step, in float32 on one device."""
        return initial_model(self.config.for_inference(), self.lexicon, read_sample(self.folder))

    def trained_model(self) -> tuple[Objective, Progress]:
        """Build the model with the weights to export, and return the progress at that step."""
        model = self.untrained_model()
        progress = self.checkpoints.restore(model)
        if progress is None:
            raise SkipThoughtError(f"{self.folder} has no checkpoint yet. Train it first.")
        step, _ = progress.chosen(self.config.patience)
        if step != progress.step:
            progress = self.checkpoints.restore(model, step) or progress
        return model, progress

    def is_exported_in(self, card: Card) -> bool:
        """Tell whether a card records this run, at its present step and with its settings.

        That holds for the export that `train` made, and for whatever was derived from it.
        """
        if (progress := self.checkpoints.progress()) is None:
            return False
        wanted = self.origin.id, progress.chosen(self.config.patience)[0], self.settings
        return any(
            (leaf.training.run, leaf.training.steps, vars(Config()) | leaf.settings) == wanted
            for leaf in card.leaves
            if leaf.training
            and (leaf.masked, leaf.base) == (self.origin.masked, self.origin.base or {})
        )

    def has_unexported_training(self) -> bool:
        """Tell whether the run's step or settings have changed since its last export."""
        for export in intact_exports(self.folder.parent):
            if any(x.training and x.training.run == self.origin.id for x in export.card.leaves):
                return bool(self.checkpoints.steps()) and not self.is_exported_in(export.card)
        return bool(self.checkpoints.steps())

    def mark_finished(self, step: int) -> None:
        """Record that the budget was spent at `step`, so that the next one is counted anew."""
        storage.write_json(self.folder / "finished.json", {"step": step})

    def finished_step(self) -> int | None:
        """Return what `mark_finished` last recorded."""
        try:
            return json.loads((self.folder / "finished.json").read_bytes())["step"]
        except (FileNotFoundError, ValueError):
            return None


def is_fine_tuned(model: Path) -> bool:
    """Tell whether a model folder's run is one of `finetune`."""
    return storage.stored_kind(model / TRAINING) == FINE_TUNING_KIND
