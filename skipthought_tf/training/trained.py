"""Finding the whole trained model behind a path, to decode with or to train further.

It is in the export if that was made with its decoder, and otherwise in the run that made it.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skipthought_tf.config import Config
from skipthought_tf.data.lexicon import Lexicon
from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.whole_model import read_whole_model
from skipthought_tf.layers.weights import weight_values
from skipthought_tf.runtime.card import TrainingData
from skipthought_tf.runtime.export import Export
from skipthought_tf.runtime.model_folder import open_export
from skipthought_tf.text.word_vectors import WordVectors
from skipthought_tf.training.run_folder import Run


@dataclass(frozen=True, kw_only=True)
class Parent:
    """The model that a run starts from. `weights` reads them by name, when they are needed."""

    path: Path
    config: Config
    lexicon: Lexicon
    weights: Callable[[], dict[str, np.ndarray]]
    preset: str
    data: TrainingData | None
    masked: bool
    min_documents: int
    base: dict[str, Any] | None

    @property
    def word_vectors(self) -> str:
        """Where its word vectors came from, for the card."""
        return self.data.word_vectors if self.data else "those of the model that it started from"


def find_newest(model: Path) -> Run | Export:
    """Return a model's newest export or, if training has gone on since, its run."""
    run = Run.find(model)
    return run if run and run.has_unexported_training() else open_export(model)


def find_trained(model: Path, purpose: str) -> Run | Export:
    """Return the run whose checkpoint is this model, or else its export, for `purpose`."""
    newest = find_newest(model)
    return newest if isinstance(newest, Run) else behind(newest, purpose)


def behind(export: Export, purpose: str) -> Run | Export:
    """Return the run that is still at an export's step, or else the export itself."""
    if export.card.members or export.card.fine_tuning or export.card.origin:
        raise SkipThoughtError(
            f"{purpose} needs a model as it was trained, and {export.path} is combined, imported "
            "or fine-tuned, so it holds only an encoder."
        )
    run = Run.find(folder.parent) if (folder := export.run_folder()) else None
    return run if run and run.is_exported_in(export.card) else export


def missing_decoder(export: Export, purpose: str) -> SkipThoughtError:
    """Return the error for an export that has left its decoder behind."""
    return SkipThoughtError(
        f"{purpose} needs the decoder, which {export.path} was exported without, and no run "
        f"beside it is at that step. Export the model with {option('with_decoder', True)}."
    )


def find_parent(model: Path) -> Parent:
    """Return what a new run takes over from a model."""
    found = find_trained(model, option("start_from"))
    if isinstance(found, Export):
        return _exported_parent(found)
    return Parent(
        path=found.folder.parent,
        config=found.config,
        lexicon=found.lexicon,
        weights=lambda: weight_values(found.trained_model()[0]),
        preset=found.origin.preset,
        data=found.origin.data,
        masked=found.origin.masked,
        min_documents=found.origin.min_documents,
        base=found.origin.base,
    )


def _exported_parent(export: Export) -> Parent:
    card = export.card
    backbone = Bundle.restore(export.path).model
    backbone = backbone.with_base(None) if backbone.base else backbone
    if not card.settings:
        raise SkipThoughtError(
            f"{export.path} does not record settings to build a model from. Export the whole "
            f"model and not only its encoder, with {option('with_decoder', True)} if it has one."
        )
    config, words = Config().updated(card.settings), backbone.vocabulary.words
    if config.decodes and not export.has_decoder:
        raise missing_decoder(export, option("start_from"))
    if config.decodes:
        whole = read_whole_model(export)
        trained = backbone.vocabulary.with_words(words[: whole.softmax.vocabulary_size])
        inside = "" if whole.backbone else "backbone.parts.0."
        weights = {
            inside + name if name.startswith("encoder.") else name: value
            for name, value in weight_values(whole).items()
        }
    else:
        added = card.expansion.get("added_words", 0)
        trained = backbone.vocabulary.with_words(words[: len(words) - added])
        weights = {f"backbone.{k}": v for k, v in weight_values(backbone.grown(trained)).items()}
    # The words that expansion added go on as pretrained vectors, so that no word is lost.
    is_expanded = len(trained) < len(words)
    vectors = WordVectors(words, backbone.parts[0].encoder.word_vectors()) if is_expanded else None
    return Parent(
        path=export.path,
        config=config,
        lexicon=Lexicon(trained, vectors, Counter()),
        weights=lambda: weights,
        preset=card.training.preset if card.training else "custom",
        data=card.data,
        masked=card.masked,
        min_documents=config.min_documents,
        base=card.base,
    )
