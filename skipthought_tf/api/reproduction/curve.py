"""Scores one model during training, for a curve against the sentences that it has seen."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skipthought_tf import storage
from skipthought_tf.api.export import expanded
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.scoring.evaluation import evaluate
from skipthought_tf.training.run_folder import Run

logger = logging.getLogger(__name__)

# Scores move with the logarithm of the steps, and scoring takes minutes.
_SCORED_CHECKPOINTS = {4**power for power in range(16)}


@dataclass(frozen=True)
class Curve:
    """One model's learning curve. Each point is stored at once, since checkpoints do not last.

    Attributes:
        model: The model folder.
        notes: The folder in which the points are stored.
        data: The folder of benchmarks.
        tasks: The benchmarks to score.
        quick: Whether to score only a sample of each benchmark.
        expansion: The file from which the model's export gets words after training, and how many.
    """

    model: Path
    notes: Path
    data: Path | None
    tasks: Sequence[str]
    quick: bool
    expansion: tuple[Path, int] | None

    def watch(self, step: int) -> None:
        """Score the first checkpoint, the fourth, the sixteenth and so on."""
        run = Run.require(self.model, "A curve")
        if step / run.config.checkpoint_steps in _SCORED_CHECKPOINTS:
            self._measure(run, step)

    def ending_in(self, result: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Return all points, from the untrained model to the finished model's `result`."""
        run = Run.require(self.model, "A curve")
        last = run.finished_step() or 0
        self._measure(run, 0)
        notes = (json.loads(path.read_bytes()) for path in sorted(self.notes.glob("step-*.json")))
        # Points of another run, or of samples beside whole sets, do not belong on one line.
        scores = {
            note["step"]: note["scores"]
            for note in notes
            if note["quick"] == self.quick and note.get("run") in (None, run.origin.id)
        }
        scores = {step: each for step, each in scores.items() if step < last}
        return [
            {"step": step, "sentences": step * run.config.batch_size, "scores": each}
            for step, each in (scores | {last: result["scores"]}).items()
        ]

    def _measure(self, run: Run, step: int) -> None:
        path = self.notes / f"step-{step:09d}.json"
        asked = {"run": run.origin.id, "step": step, "tasks": list(self.tasks), "quick": self.quick}
        if path.exists() and asked.items() <= json.loads(path.read_bytes()).items():
            return
        logger.info(f"Scoring step {step:,} for the curves")
        model = run.untrained_model()
        if step:
            run.checkpoints.restore(model, step)
        bundle = Bundle.served(model.backbone)
        if self.expansion:
            bundle = expanded(bundle, *self.expansion)
        report = evaluate(
            bundle, self.data, tasks=self.tasks, tf_idf=False, variants=False, quick=self.quick
        )
        storage.write_json(path, {**asked, "scores": report.scores})
