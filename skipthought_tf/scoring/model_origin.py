"""Which model a report is about, and how its training went."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from skipthought_tf.errors import first_line
from skipthought_tf.runtime.model_folder import TRAINING
from skipthought_tf.scoring.representations import Encoder

_logger = logging.getLogger(__name__)

_CURVES = ("loss", "validation_loss")
_CORPUS_FACTS = ("documents", "sentences", "corpus_fingerprint")


@dataclass(frozen=True)
class ModelOrigin:
    """What an encoder says about itself. Only an export of this package says all of it.

    Attributes:
        name: The export's path, or else the encoder's class.
        corpus: The size and fingerprint of the text that it was trained on.
        curves: For each loss, `[step, value]` pairs. Empty once the export has left its run.
    """

    name: str
    preset: str | None = None
    steps: int | None = None
    corpus: dict[str, Any] = field(default_factory=dict)
    fine_tuned: bool = False
    curves: dict[str, list[list[float]]] = field(default_factory=dict)

    @classmethod
    def of(cls, encoder: Encoder) -> Self:
        card = getattr(encoder, "manifest", {}).get("card", {})
        training, data = card.get("training", {}), card.get("data", {})
        path = getattr(encoder, "path", None)
        return cls(
            name=str(path or type(getattr(encoder, "keras_model", encoder)).__name__),
            preset=training.get("preset"),
            steps=training.get("steps"),
            corpus={name: data[name] for name in _CORPUS_FACTS if name in data},
            fine_tuned="fine_tuning" in card,
            curves=_read_curves(Path(path).resolve().parent) if path and training else {},
        )

    def describe(self) -> str:
        """One sentence for the report."""
        facts = [self.name]
        if self.preset:
            facts.append(f"preset {self.preset}")
        if self.steps is not None:
            facts.append(f"trained for {self.steps:,} steps")
        if self.corpus.keys() == set(_CORPUS_FACTS):
            facts.append(
                "on {documents:,} documents with {sentences:,} sentences "
                "(corpus {corpus_fingerprint:.12})".format_map(self.corpus)
            )
        if self.fine_tuned:
            facts.append("then fine-tuned")
        return f"Model: {', '.join(facts)}."


def _read_curves(model: Path) -> dict[str, list[list[float]]]:
    path = model / TRAINING / "metrics.csv"
    if not path.is_file():
        return {}
    try:
        table = pd.read_csv(path, usecols=["step", *_CURVES], dtype=float)
    except (OSError, ValueError) as error:
        _logger.warning(
            "Warning: no training curves, as %s is changed: %s.", path, first_line(error)
        )
        return {}
    points = {name: table[["step", name]].to_numpy() for name in _CURVES}
    curves = {name: each[np.isfinite(each).all(axis=1)].tolist() for name, each in points.items()}
    return {name: curve for name, curve in curves.items() if curve}
