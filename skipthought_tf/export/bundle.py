"""A model and its vocabulary: everything that an export holds, while it is still Keras."""

import dataclasses
import hashlib
import json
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
from skipthought_tf.export.text_to_ids import TextToIds
from skipthought_tf.inference.batching import encode_in_batches
from skipthought_tf.inference.model_folder import open_export
from skipthought_tf.models.joined_encoder import JoinedEncoder, Part
from skipthought_tf.models.task_head import TaskHead
from skipthought_tf.models.weights import named_weights, weight_values
from skipthought_tf.models.word_rows import with_vocabulary
from skipthought_tf.text.vocabulary import Vocabulary

logger = logging.getLogger(__name__)

VOCABULARY_FILE = "vocabulary.txt"
# These change an encoder's vectors and leave no trace in its weights.
_UNWEIGHTED_SETTINGS = ("variant", "opening_share")


@dataclass(frozen=True)
class Bundle:
    """The input of every export format, and of every change to an export.

    Attributes:
        model: From ids to vectors.
        vocabulary: From tokens to ids.
        lowercase: Whether the tokenizer lower-cases.
        append_end: Whether the end mark follows each sentence's tokens.
        card: What is known of the model's origin and quality, as JSON values.
        head: A fine-tuned model's predictor. It reads the vectors before any projection.
    """

    model: JoinedEncoder
    vocabulary: Vocabulary
    lowercase: bool = True
    append_end: bool = False
    card: dict[str, Any] = field(default_factory=dict)
    head: TaskHead | None = None

    def encode(self, sentences: Iterable[str]) -> np.ndarray:
        """The vectors that the export would give."""
        return encode_in_batches(self._encode_batch, sentences, self.model.dimension)

    def changed(self, model: JoinedEncoder | None = None, **card: Any) -> "Bundle":
        """A copy with another model, or with more on its card."""
        return dataclasses.replace(self, model=model or self.model, card={**self.card, **card})

    def parts_for(self, vocabulary: Vocabulary) -> list[Part]:
        """Copies of the parts that read the ids of a larger vocabulary."""
        parts = []
        for part in self.model.parts:
            parts.append(
                Part(with_vocabulary(part.encoder, self.vocabulary, vocabulary), part.norm)
            )
            if part.norm is not None:
                parts[-1].centre.assign(part.centre)
        return parts

    def weights(self) -> dict[str, keras.Variable]:
        """Every weight that an export stores, by name."""
        head = named_weights(self.head) if self.head else {}
        return named_weights(self.model) | {f"head.{name}": each for name, each in head.items()}

    def fingerprint(self) -> str:
        """A hash of everything that decides the vectors."""
        parts = [
            [part.norm, *(getattr(part.encoder, name, None) for name in _UNWEIGHTED_SETTINGS)]
            for part in self.model.parts
        ]
        settings = [self.vocabulary.words, self.lowercase, self.append_end, parts]
        digest = hashlib.sha256(json.dumps([*settings, self.model.dimension]).encode())
        for value in weight_values(self.model).values():
            digest.update(np.ascontiguousarray(value).data)
        return digest.hexdigest()

    @classmethod
    def restore(cls, model: Path) -> "Bundle":
        """Rebuild the bundle that a SavedModel was written from, out of that SavedModel alone."""
        path, manifest = open_export(model)
        bundle = cls(
            keras.saving.deserialize_keras_object(manifest["architecture"]),
            Vocabulary.load(path / "assets" / VOCABULARY_FILE),
            manifest["tokenizer"]["lowercase"],
            manifest["append_end"],
            manifest["card"],
            keras.saving.deserialize_keras_object(manifest.get("head")),
        )
        weights = bundle.weights()
        stored = tf.train.Checkpoint(variables=[weights[n].value for n in manifest["weights"]])
        try:
            status = stored.read(str(path / "variables" / "variables"))
            status.expect_partial().assert_existing_objects_matched()
        except tf.errors.OpError as error:
            raise SkipThoughtError(f"The export {path} is damaged: {first_line(error)}") from error
        return bundle

    @cached_property
    def _encode_batch(self) -> Any:
        to_ids = TextToIds(self.vocabulary, self.lowercase, self.append_end)
        encode = tf.function(lambda sentences: self.model(to_ids(sentences)[1]), autograph=False)
        return encode.get_concrete_function(tf.TensorSpec([None], tf.string))


def combine(bundles: Sequence[Bundle]) -> Bundle:
    """A model whose vector is the concatenation of the members' full-size vectors."""
    if len({(bundle.lowercase, bundle.append_end) for bundle in bundles}) > 1:
        raise SkipThoughtError(
            "These models cannot be combined: they differ in letter case or in the end mark, "
            "and an export has one tokenizer."
        )
    if any(bundle.head for bundle in bundles):
        logger.warning("Warning: a combined model gives vectors only. It has no `predict`.")
    vocabulary = Vocabulary(word for bundle in bundles for word in bundle.vocabulary.words)
    parts = [part for bundle in bundles for part in bundle.parts_for(vocabulary)]
    card = {"members": [bundle.card for bundle in bundles]}
    first = bundles[0]
    return Bundle(JoinedEncoder(parts), vocabulary, first.lowercase, first.append_end, card)
