"""Describes the model that a report is about, and how its training went."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from skipthought_tf.errors import first_line
from skipthought_tf.runtime.card import Card
from skipthought_tf.runtime.model_folder import open_export
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder
from skipthought_tf.scoring.representations import Encoder

_logger = logging.getLogger(__name__)

_CURVES = ("loss", "validation_loss")
_CORPUS_FACTS = ("documents", "sentences", "corpus_fingerprint")


@dataclass(frozen=True)
class ModelOrigin:
    """What is known of a scored model. Only an export of this package has every field.

    Attributes:
        name: The export's path, or else the encoder's class.
        corpus: The size and fingerprint of the text that it was trained on.
        curves: For each loss, `[step, value]` pairs. Empty unless its own run is beside it.
    """

    name: str
    preset: str | None = None
    steps: int | None = None
    corpus: dict[str, Any] = field(default_factory=dict)
    fine_tuned: bool = False
    curves: dict[str, list[list[float]]] = field(default_factory=dict)

    @classmethod
    def of(cls, encoder: Encoder) -> Self:
        """Return what an encoder's card, and the run that made it, say of it."""
        card, path = card_of(encoder), getattr(encoder, "path", None)
        run = None
        if isinstance(encoder, SentenceEncoder) and encoder.path.exists():
            run = open_export(encoder.path).run_folder()
        return cls(
            name=str(path or type(getattr(encoder, "keras_model", encoder)).__name__),
            preset=card.training.preset if card.training else None,
            steps=card.training.steps if card.training else None,
            corpus={name: getattr(card.data, name) for name in _CORPUS_FACTS if card.data},
            fine_tuned=bool(card.fine_tuning),
            curves=_read_curves(run / "metrics.csv") if run else {},
        )

    def describe(self) -> str:
        """Return one sentence for the report."""
        facts = [self.name]
        if self.preset:
            facts.append(f"preset {self.preset}")
        if self.steps is not None:
            facts.append(f"trained for {self.steps:,} steps")
        if self.corpus:
            facts.append(
                "on {documents:,} documents with {sentences:,} sentences "
                "(corpus {corpus_fingerprint:.12})".format_map(self.corpus)
            )
        if self.fine_tuned:
            facts.append("then fine-tuned")
        return f"Model: {', '.join(facts)}."


def card_of(encoder: Encoder) -> Card:
    """Return an export's card, or an empty one for any other encoder."""
    card = getattr(encoder, "card", None)
    return card if isinstance(card, Card) else Card()


def _read_curves(path: Path) -> dict[str, list[list[float]]]:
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
