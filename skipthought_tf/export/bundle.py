"""A backbone and its card: everything that an export holds, while it is still Keras."""

import dataclasses
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.errors import SkipThoughtError, first_line
from skipthought_tf.export.int8 import Int8Table, int8_tables
from skipthought_tf.layers.task_head import TaskHead
from skipthought_tf.layers.tokenizer import Tokenizer
from skipthought_tf.layers.weights import named_weights, seeded
from skipthought_tf.models.backbone import Backbone, Scaled
from skipthought_tf.models.skip_thought.model import SkipThought
from skipthought_tf.models.transformer.base import Base
from skipthought_tf.models.transformer.tokenizer import WordPieceTokenizer
from skipthought_tf.runtime.batching import encode_in_batches
from skipthought_tf.runtime.card import Card
from skipthought_tf.runtime.export import Export
from skipthought_tf.runtime.loading import without_wildcards
from skipthought_tf.runtime.model_folder import open_export

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Bundle:
    """The input of every export format, and of every change to an export.

    Attributes:
        model: From strings or ids to vectors.
        card: What is known of the model's origin and quality.
        head: A fine-tuned model's predictor. It reads the vectors before any projection.
        trained: The trained backbone, kept to verify the export. None once `model` has changed.
        with_decoder: The whole model as it was trained, if the export is to hold its decoder too.
    """

    model: Backbone
    card: Card = field(default_factory=Card)
    head: TaskHead | None = None
    trained: Backbone | None = None
    with_decoder: SkipThought | None = None

    @classmethod
    def served(cls, backbone: Backbone) -> "Bundle":
        """Return the bundle to export for a trained backbone."""
        model, fit = backbone.served()
        return cls(model, Card(expansion=fit), trained=backbone)

    def encode(self, sentences: Iterable[str]) -> np.ndarray:
        """Return the vectors that the export would give."""
        return encode_in_batches(self._encode_batch, sentences, self.model.dimension)

    def encode_exactly(self, inputs: Any) -> np.ndarray:
        """Encode a few strings or rows of ids on the CPU, since a recent GPU rounds products."""
        with tf.device("CPU"):
            return tf.function(self.model, autograph=False)(tf.constant(inputs)).numpy()

    def changed(self, model: Backbone | None = None, **card: Any) -> "Bundle":
        """Return a copy with another model, or with more on its card."""
        changed = dataclasses.replace(self, card=dataclasses.replace(self.card, **card))
        return dataclasses.replace(changed, model=model, trained=None) if model else changed

    def weights(self) -> dict[str, keras.Variable]:
        """Return every weight that an export stores, by name."""
        head = named_weights(self.head) if self.head else {}
        return named_weights(self.model) | {f"head.{name}": each for name, each in head.items()}

    @property
    def is_int8(self) -> bool:
        """Whether its word tables are stored in int8."""
        return self.card.word_tables is not None

    def warn_of_rare_words(self, folder: Path) -> None:
        """Warn if its export lists words that occur in only one document."""
        if any(card.settings and card.settings["min_documents"] < 2 for card in self.card.leaves):
            logger.warning(
                f"Warning: {folder} lists words that only one document holds, such as names and "
                "passwords. A model trained anew, with min_documents at its default, does not."
            )

    def stored(self) -> tuple[dict[str, tf.Variable], dict[str, Int8Table]]:
        """Return an export's variables by name, and the int8 tables that some of them make up."""
        variables = {name: weight.value for name, weight in self.weights().items()}
        tables = int8_tables(self.model) if self.is_int8 else {}
        for name, table in tables.items():
            variables |= {name: table.codes, f"{name}.scales": table.scales}
        return variables, tables

    @classmethod
    def restore(cls, model: Path) -> "Bundle":
        """Rebuild the bundle that a SavedModel was written from, out of that SavedModel alone."""
        export = open_export(model)
        path = export.path
        if export.architecture is None:
            raise SkipThoughtError(
                f"{path} holds your own {' and '.join(export.own_layers)}, as a graph that "
                "runs but cannot be rebuilt as Keras layers. Expansion, combination, projection, "
                "int8, TFLite, ONNX, fine-tuning and load_backbone all rebuild their model. This "
                "one can be loaded, served, searched with and evaluated; change it in Keras, and "
                "export it again."
            )
        with seeded(0):
            head = keras.saving.deserialize_keras_object(export.head)
            bundle = cls(_unweighted_backbone(export, export.architecture), export.card, head)
        variables, tables = bundle.stored()
        stored = tf.train.Checkpoint(variables=[variables[name] for name in export.weights])
        try:
            with without_wildcards(path) as plain:
                status = stored.read(str(plain / "variables" / "variables"))
            status.expect_partial().assert_existing_objects_matched()
        except tf.errors.OpError as error:
            raise SkipThoughtError(f"The export {path} is damaged: {first_line(error)}") from error
        for name, table in tables.items():
            bundle.weights()[name].assign(table.numpy())
        return bundle

    @cached_property
    def _encode_batch(self) -> Any:
        encode = tf.function(lambda texts: self.model(texts), autograph=False)
        return encode.get_concrete_function(tf.TensorSpec([None], tf.string))


def combine(bundles: Sequence[Bundle]) -> Bundle:
    """Return a model whose vector is the concatenation of the members' full-size vectors."""
    for bundle in bundles:
        bundle.model.require_own_words("Combining")
    tokenizers = [bundle.model.tokenizer for bundle in bundles]
    rules = {each.vocabulary.rules for each in tokenizers}
    # Rules for sentences differ from release to release only in rare spellings.
    kinds = {r if r.reads_documents else (r.lowercase, r.max_tokens) for r in rules}
    if len(kinds) > 1 or len({each.append_end for each in tokenizers}) > 1:
        raise SkipThoughtError(
            "These models cannot be combined: they differ in letter case, in the end mark or in "
            "how they read whole documents, and an export has one tokenizer."
        )
    if len(rules) > 1 or len({each.vocabulary.ending_pattern for each in tokenizers}) > 1:
        logger.warning(
            "Warning: the combined model keeps the older member's tokenizer, or the first's, so "
            "the other reads some rare words differently."
        )
    if any(bundle.head for bundle in bundles):
        logger.warning("Warning: a combined model gives vectors only. It has no `predict`.")
    oldest = min(tokenizers, key=lambda each: len(each.vocabulary.rules.word_steps()))
    vocabulary = oldest.vocabulary.with_words(w for t in tokenizers for w in t.vocabulary.words)
    parts = [part for bundle in bundles for part in bundle.model.grown(vocabulary).parts]
    members = tuple(bundle.card for bundle in bundles)
    card = Card(members=members, masked=any(member.masked for member in members))
    tokenizer = Tokenizer(vocabulary, hash_unknown=True, append_end=oldest.append_end)
    return Bundle(Backbone(tokenizer, parts), card)


def _unweighted_backbone(export: Export, architecture: dict[str, Any]) -> Backbone:
    # By their fields, which every format has.
    stored = architecture["config"]
    parts = [
        Scaled(keras.saving.deserialize_keras_object(part["encoder"]), part["norm"])
        for part in (each["config"] for each in stored["parts"])
    ]
    if export.is_transformer:
        pieces = WordPieceTokenizer(export.read_word_pieces())
        return Backbone(pieces, parts, stored["projected_dimension"])
    base = None
    if export.base:
        encoder = keras.saving.deserialize_keras_object(stored["base"]["config"]["encoder"])
        base = Base(WordPieceTokenizer(export.read_word_pieces()), encoder, export.base["share"])
    tokenizer = Tokenizer(export.read_vocabulary(), hash_unknown=True, append_end=export.append_end)
    return Backbone(tokenizer, parts, stored["projected_dimension"], base)


def describe_expansion(bundle: Bundle) -> str:
    """Return one line on the words that were last added."""
    return (
        "Added {added_words:,} words by a map fitted on {shared_words:,} shared ones "
        "(R² on held-out words: {held_out_r_squared:.2f})"
    ).format(**bundle.card.expansion)
