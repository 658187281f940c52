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
from skipthought_tf.models.backbone import Backbone, Scaled
from skipthought_tf.models.layers.task_head import TaskHead
from skipthought_tf.models.layers.weights import named_weights, seeded
from skipthought_tf.runtime.batching import encode_in_batches
from skipthought_tf.runtime.loading import without_wildcards
from skipthought_tf.runtime.model_folder import open_export
from skipthought_tf.text.rules import RELEASED
from skipthought_tf.text.tokenizer import Tokenizer
from skipthought_tf.text.vocabulary import Vocabulary
from skipthought_tf.text.word_lists import words_from_bytes

logger = logging.getLogger(__name__)

VOCABULARY_FILE = "vocabulary.txt"


@dataclass(frozen=True)
class Bundle:
    """The input of every export format, and of every change to an export.

    Attributes:
        model: From strings or ids to vectors.
        card: What is known of the model's origin and quality, as JSON values.
        head: A fine-tuned model's predictor. It reads the vectors before any projection.
        trained: The very object that `model` was made from, until a change parts the two.
    """

    model: Backbone
    card: dict[str, Any] = field(default_factory=dict)
    head: TaskHead | None = None
    trained: Backbone | None = None

    @classmethod
    def served(cls, backbone: Backbone) -> "Bundle":
        """What is exported of a backbone that has been trained."""
        model, fit = backbone.served()
        return cls(model, {"expansion": fit} if fit else {}, trained=backbone)

    def encode(self, sentences: Iterable[str]) -> np.ndarray:
        """The vectors that the export would give."""
        return encode_in_batches(self._encode_batch, sentences, self.model.dimension)

    def encode_exactly(self, inputs: Any) -> np.ndarray:
        """The vectors of a few strings or rows of ids, on the CPU: a recent GPU rounds products."""
        with tf.device("CPU"):
            return tf.function(self.model, autograph=False)(tf.constant(inputs)).numpy()

    def changed(self, model: Backbone | None = None, **card: Any) -> "Bundle":
        """A copy with another model, or with more on its card."""
        changed = dataclasses.replace(self, card={**self.card, **card})
        return dataclasses.replace(changed, model=model, trained=None) if model else changed

    def weights(self) -> dict[str, keras.Variable]:
        """Every weight that an export stores, by name."""
        head = named_weights(self.head) if self.head else {}
        return named_weights(self.model) | {f"head.{name}": each for name, each in head.items()}

    @property
    def is_int8(self) -> bool:
        """Whether its word tables are stored in int8."""
        return "word_tables" in self.card

    def stored(self) -> tuple[dict[str, tf.Variable], dict[str, Int8Table]]:
        """The variables that an export holds, by name, and the int8 tables that some make up."""
        variables = {name: weight.value for name, weight in self.weights().items()}
        tables = int8_tables(self.model) if self.is_int8 else {}
        for name, table in tables.items():
            variables |= {name: table.codes, f"{name}.scales": table.scales}
        return variables, tables

    @classmethod
    def restore(cls, model: Path) -> "Bundle":
        """Rebuild the bundle that a SavedModel was written from, out of that SavedModel alone."""
        path, manifest = open_export(model)
        if own := manifest.get("own_layers"):
            raise SkipThoughtError(
                f"{path} holds your own {' and '.join(own)}, as a graph that runs but cannot be "
                "rebuilt as Keras layers. Expansion, combination, projection, int8, TFLite, ONNX, "
                "fine-tuning and load_backbone all rebuild their model. This one can be loaded, "
                "served, searched with and evaluated; change it in Keras, and export it again."
            )
        with seeded(0):
            head = keras.saving.deserialize_keras_object(manifest.get("head"))
            bundle = cls(_unweighted_backbone(path, manifest), manifest["card"], head)
        variables, tables = bundle.stored()
        stored = tf.train.Checkpoint(variables=[variables[name] for name in manifest["weights"]])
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
    """A model whose vector is the concatenation of the members' full-size vectors."""
    tokenizers = [bundle.model.tokenizer for bundle in bundles]
    rules = [each.vocabulary.rules for each in tokenizers]
    unfolded = {dataclasses.replace(each, fold_forms=False) for each in rules}
    if len(unfolded) > 1 or len({each.append_end for each in tokenizers}) > 1:
        raise SkipThoughtError(
            "These models cannot be combined: they differ in letter case, in the end mark or in "
            "reading whole documents, and an export has one tokenizer."
        )
    if len(set(rules)) > 1:
        logger.warning(
            "Warning: the combined model keeps the older member's tokenizer, which leaves "
            "ligatures and full-width letters as they are."
        )
    if any(bundle.head for bundle in bundles):
        logger.warning("Warning: a combined model gives vectors only. It has no `predict`.")
    oldest = min(tokenizers, key=lambda each: each.vocabulary.rules.fold_forms)
    vocabulary = oldest.vocabulary.with_words(w for t in tokenizers for w in t.vocabulary.words)
    parts = [part for bundle in bundles for part in bundle.model.grown(vocabulary).parts]
    card = {"members": [bundle.card for bundle in bundles]}
    return Bundle(Backbone(Tokenizer(vocabulary, oldest.append_end), parts), card)


def _unweighted_backbone(path: Path, manifest: dict[str, Any]) -> Backbone:
    words = words_from_bytes((path / "assets" / VOCABULARY_FILE).read_bytes())
    if "spelling" in manifest:
        vocabulary = Vocabulary.spelt(words, manifest["spelling"])
    else:
        lowercase = manifest["tokenizer"]["lowercase"]
        vocabulary = Vocabulary(words, dataclasses.replace(RELEASED, lowercase=lowercase))
    # By their fields, since format 1 gave the containers other class names.
    stored = manifest["architecture"]["config"]
    parts = [
        Scaled(keras.saving.deserialize_keras_object(part["encoder"]), part["norm"])
        for part in (each["config"] for each in stored["parts"])
    ]
    tokenizer = Tokenizer(vocabulary, manifest["append_end"])
    return Backbone(tokenizer, parts, stored["projected_dimension"])


def describe_expansion(bundle: Bundle) -> str:
    """One line on the words that were last added."""
    return (
        "Added {added_words:,} words by a map fitted on {shared_words:,} shared ones "
        "(R² on held-out words: {held_out_r_squared:.2f})"
    ).format(**bundle.card["expansion"])
