"""The one model that is trained, saved and served: a tokenizer, its parts and a projection."""

import hashlib
import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf import migrations
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.layers.tokenizer import Tokenizer, as_batch, as_tensor, visible
from skipthought_tf.layers.weights import copied, weight_values
from skipthought_tf.models import expansion
from skipthought_tf.models.own_encoder import OwnEncoder, without_cudnn
from skipthought_tf.models.part import Part
from skipthought_tf.models.quick_thought.hashed_bag import HashedBag
from skipthought_tf.models.transformer.base import Base
from skipthought_tf.models.transformer.tokenizer import WordPieceTokenizer
from skipthought_tf.text.markup import FAINT
from skipthought_tf.text.vocabulary import Vocabulary
from skipthought_tf.text.word_vectors import WordVectors
from skipthought_tf.text.wordpiece import Role

logger = logging.getLogger(__name__)

_CENTRING_TEXTS = 2_000
_CENTRING_BATCH = 250


@dataclass
class Origin:
    """What a backbone keeps from the corpus that it was built for. It is not saved.

    Attributes:
        sample: Texts on which the parts are centred after training.
        vectors: Pretrained word vectors, from which an export's vocabulary is expanded.
        expansion_size: The most words that expansion adds.
        word_weights: Gives the weight of each word of a vocabulary, from its count in the corpus.
        check_before_training: Raises or warns if the backbone was not set up as it should be.
        settings: The fields of the `Config` that it was built from, for the card of its export.
        masked: Whether its text, or that of a model that it derives from, was read with
            `mask=True`, which hides e-mail addresses and long numbers.
    """

    sample: Sequence[str] = ()
    vectors: WordVectors | None = None
    expansion_size: int = 0
    word_weights: Callable[[Vocabulary], np.ndarray] | None = None
    check_before_training: Callable[[], None] = lambda: None
    settings: dict[str, Any] = field(default_factory=dict)
    masked: bool = False


@keras.saving.register_keras_serializable("skipthought_tf")
class Scaled(keras.layers.Layer):
    """Gives a part's vector `z` or, with a `norm`, `norm * (z - centre) / |z - centre|`.

    The centre starts at zero. An empty text's vector stays zero.
    """

    def __init__(self, encoder: Part, norm: float | None = None, **kwargs: Any) -> None:
        super().__init__(**{"name": f"{encoder.name}_part", "dtype": "float32", **kwargs})
        self.encoder = encoder
        self.norm = norm
        self.dimension = encoder.dimension
        if norm is not None:
            self.centre = self.add_weight(
                (self.dimension,), "zeros", trainable=False, name="centre"
            )
        self.built = True

    def call(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        vectors = self.encoder(ids, training=training)
        if self.norm is None:
            return vectors
        return self.norm * _unit_length(vectors - self.centre, ids)

    def around(self, encoder: Part) -> "Scaled":
        """Return the same centre and norm around a changed copy of the part."""
        scaled = Scaled(encoder, self.norm)
        if self.norm is not None:
            scaled.centre.assign(self.centre)
        return scaled

    def compute_output_spec(self, ids: keras.KerasTensor, **kwargs: Any) -> keras.KerasTensor:
        return self.encoder.compute_output_spec(ids)

    def get_config(self) -> dict[str, Any]:
        encoder = keras.saving.serialize_keras_object(self.encoder)
        return {**super().get_config(), "encoder": encoder, "norm": self.norm}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Scaled":
        return cls(**keras.saving.deserialize_keras_object(config))


@keras.saving.register_keras_serializable("skipthought_tf")
class Backbone(keras.Model):
    """Maps strings `[batch]`, or ids `[batch, time]`, to `[batch, dimension]`.

    Args:
        tokenizer: It maps strings to ids.
        parts: Their vectors are concatenated. Where each one's norm is the root of its share, a
            cosine is the weighted mean of the parts' cosines.
        projected_dimension: If given, the result is mapped linearly to this size, and scaled to
            unit length.
        base: A pretrained transformer, whose vector follows those of the parts. It has its own
            tokenizer, so such a backbone takes only strings.

    Example:
        >>> backbone = st.build_model(config, vocabulary).backbone
        >>> backbone(["It was late.", "Night had come."]).shape == (2, backbone.dimension)
        True
    """

    def __init__(
        self,
        tokenizer: Tokenizer | WordPieceTokenizer,
        parts: Sequence[Scaled],
        projected_dimension: int | None = None,
        base: Base | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"dtype": "float32", **kwargs})
        if isinstance(tokenizer, Tokenizer) and (
            tokenizer.sequence_length or not tokenizer.hash_unknown
        ):
            raise SkipThoughtError(
                "A backbone must tokenize as its export will: give it "
                "Tokenizer(vocabulary, hash_unknown=True), without a sequence_length."
            )
        self.tokenizer: Any = tokenizer
        self.parts = list(parts)
        self.projected_dimension = projected_dimension
        self.base = base
        self.full_dimension = sum(part.dimension for part in parts)
        self.full_dimension += base.dimension if base else 0
        self.dimension = projected_dimension or self.full_dimension
        if projected_dimension:
            self.projection = keras.layers.Dense(
                projected_dimension, kernel_initializer="zeros", trainable=False, dtype="float32"
            )
            self.projection.build((None, self.full_dimension))
        self.origin = Origin()
        self.built = True

    @property
    def vocabulary(self) -> Any:
        """The tokenizer's words: a `Vocabulary`, or a pretrained transformer's `WordPieces`."""
        return self.tokenizer.vocabulary

    @property
    def is_transformer(self) -> bool:
        """Whether it is a pretrained transformer alone, with no words of its own."""
        return isinstance(self.tokenizer, WordPieceTokenizer)

    def require_own_words(self, purpose: str, allow_base: bool = False) -> None:
        """Refuse a pretrained transformer, for a job that knows only our own tokenizer."""
        if self.is_transformer or (self.base and not allow_base):
            kind = "a pretrained transformer" if self.is_transformer else "a model with a base"
            raise SkipThoughtError(
                f"{purpose} is not available for {kind}, since it knows nothing of a "
                "transformer's tokenizer and layers. docs/pretrained.md lists what is."
            )

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> tf.Tensor:
        return super().__call__(as_batch(inputs), *args, **kwargs)

    def call(self, inputs: Any, training: bool = False, role: Role = None) -> tf.Tensor:
        """Return the vectors. A `role`, "query" or "document", chooses a transformer's prompt."""
        inputs = tf.convert_to_tensor(inputs)
        if inputs.dtype == tf.string:
            ids, *base_ids = self.read(
                tf.squeeze(inputs, 1) if inputs.shape.rank == 2 else inputs, role
            )
        else:
            ids, base_ids = tf.cast(inputs, tf.int32), []
        return self.project(self.join(ids, *base_ids, training=training), ids)

    def read(self, texts: tf.Tensor, role: Role = None) -> list[tf.Tensor]:
        """Return what `join` takes: the texts' ids and, if there is a base, its ids too."""
        ids = self.tokenizer(texts, role=role) if self.is_transformer else self.tokenizer(texts)
        return [ids, self.base_ids(texts, role)] if self.base else [ids]

    def base_ids(self, texts: tf.Tensor, role: Role = None) -> tf.Tensor:
        """Return the base's ids for the texts, from which it too sees no markup."""
        assert self.base
        texts = tf.strings.regex_replace(visible(texts, self.vocabulary.rules), FAINT, " ")
        return self.base.tokenizer(texts, role=role)

    def join(
        self, ids: tf.Tensor, base_ids: tf.Tensor | None = None, *, training: bool = False
    ) -> tf.Tensor:
        """Return the vectors before any projection."""
        own = tf.concat([part(ids, training=training) for part in self.parts], axis=1)
        if not self.base:
            return own
        if base_ids is None:
            raise SkipThoughtError(
                "A model with a base has two tokenizers: give it strings, not ids."
            )
        return self.base(own, base_ids, training=training)

    def project(self, vectors: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        """Apply the projection, if there is one, to what `join` made of `ids`."""
        return _unit_length(self.projection(vectors), ids) if self.projected_dimension else vectors

    def centre(self, sample: Sequence[str] | None = None) -> None:
        """Set the centres to the means over a sample, by default that of its corpus."""
        texts = (self.origin.sample if sample is None else sample)[:_CENTRING_TEXTS]
        for part in self.parts:
            if texts and part.norm is not None and part.encoder.centred:
                total = tf.function(
                    lambda texts, part=part: tf.reduce_sum(part.encoder(self.tokenizer(texts)), 0),
                    input_signature=[tf.TensorSpec([None], tf.string)],
                    autograph=False,
                )
                starts = range(0, len(texts), _CENTRING_BATCH)
                sums = [total(as_tensor(texts[i : i + _CENTRING_BATCH])) for i in starts]
                part.centre.assign(np.sum(sums, axis=0) / len(texts))

    def with_base(self, base: Base | None) -> "Backbone":
        """Return a backbone with these very parts, and a base beside them."""
        return Backbone(self.tokenizer, self.parts, base=base)

    def with_parts(
        self, change: Callable[[Part], Part], vocabulary: Vocabulary | None = None
    ) -> "Backbone":
        """Return a backbone like this one, with each part replaced by `change(part)`."""
        tokenizer = self.tokenizer
        if vocabulary is not None:
            tokenizer = Tokenizer(vocabulary, hash_unknown=True, append_end=tokenizer.append_end)
        parts = [part.around(change(part.encoder)) for part in self.parts]
        backbone = Backbone(tokenizer, parts, self.projected_dimension, self.base)
        if self.projected_dimension:
            backbone.projection.set_weights(self.projection.get_weights())
        return backbone

    def grown(self, vocabulary: Vocabulary) -> "Backbone":
        """Return a copy for other words that gives the same vectors: new ones count as unknown."""
        return self.with_parts(
            lambda part: expansion.grown(part, self.vocabulary, vocabulary), vocabulary
        )

    def expanded(self, source: WordVectors, limit: int) -> tuple["Backbone", dict[str, Any]]:
        """Return a copy with the first `limit` new words of `source`, and its worst part's fit."""
        old = self.vocabulary
        added = [word for word in source.words if word not in old][:limit]
        if not added:
            return self, {}
        backbone = self.grown(new := old.with_words([*old.words, *added]))
        fits = [expansion.add_words(p.encoder, old, new, source, added) for p in backbone.parts]
        if not any(fits):
            raise SkipThoughtError("This model has no part that reads pretrained word vectors.")
        worst = min(filter(None, fits), key=lambda fit: fit.r_squared)
        return backbone, {
            "added_words": len(added),
            "shared_words": worst.shared_words,
            "held_out_r_squared": worst.r_squared,
        }

    def served(self) -> tuple["Backbone", dict[str, Any]]:
        """Centre the parts, and return a copy as an export runs it, with the fit of any expansion.

        Whatever trained it, the copy is float32 and packed, and is expanded by the rest of the
        word vectors that it was built with. A part with a user's own layers is not copied, since
        its config may be incomplete.
        """
        self.centre()
        backbone, origin = self.with_parts(self._as_served), self.origin
        if not (origin.vectors and expansion.can_map(self.vocabulary, origin.vectors)):
            return backbone, {}
        if own := self.own_layers():
            logger.warning(
                f"Warning: expansion would rebuild {' and '.join(own)}, so it adds no words."
            )
            return backbone, {}
        backbone, fit = backbone.expanded(origin.vectors, origin.expansion_size)
        if origin.word_weights and migrations.counts_added_words(self.vocabulary):
            words = backbone.vocabulary
            for part in backbone.parts:
                if isinstance(part.encoder, HashedBag):
                    part.encoder.set_words(words, origin.word_weights(words))
        return backbone, fit

    def export(
        self,
        filepath: Path | str,
        format: str = "tf_saved_model",
        verbose: bool | None = None,
        input_signature: Any = None,
        **kwargs: Any,
    ) -> None:
        """Write a SavedModel that maps strings to this backbone's vectors, with stock ops.

        It has Keras's endpoint `serve`, and a `serving_default` from "sentences" to "vectors". It
        is for TensorFlow alone: `load` and the commands read what `export_encoder` writes, which
        is also checked and has a card.

        Example:
            >>> st.build_model(config, vocabulary).backbone.export("plain", verbose=False)
            >>> loaded = tf.saved_model.load("plain")
            >>> loaded.serve(["It was late."]).shape
            TensorShape([1, 32])
        """
        if input_signature is not None:
            super().export(filepath, format, verbose, input_signature, **kwargs)
            return
        if format != "tf_saved_model":
            raise SkipThoughtError(
                f"format={format!r} cannot take strings. For ONNX or TFLite, use export_encoder, "
                "and then export_model(out, format=...)."
            )
        served = self.with_parts(self._as_served)
        sentences = [tf.TensorSpec([None], tf.string, name="sentences")]
        archive = keras.export.ExportArchive()
        archive.track(served)
        with without_cudnn(served):
            serve = archive.add_endpoint("serve", lambda texts: served(texts), sentences, **kwargs)
            archive.add_endpoint(
                "serving_default", lambda texts: {"vectors": serve(texts)}, sentences
            )
            archive.write_out(str(filepath), verbose=verbose is not False)

    def own_layers(self) -> list[str]:
        """Return the names of a user's classes in its parts."""
        return [name for part in self.parts for name in part.encoder.own_layers()]

    def _as_served(self, part: Part) -> Part:
        if not part.own_layers():
            return copied(part, packed=True, dtype="float32")
        own = part if isinstance(part, OwnEncoder) else OwnEncoder(part, len(self.vocabulary))
        own.check_servable(self.vocabulary.rules.max_tokens)
        return own

    def fingerprint(self) -> str:
        """Return a hash of everything that decides the vectors."""
        vocabulary, append_end = self.vocabulary, self.tokenizer.append_end
        parts = [[part.norm, *part.encoder.identity()] for part in self.parts]
        if self.is_transformer:
            facts = [vocabulary.words, vocabulary.spelling(), parts, self.dimension]
        else:
            facts = [
                vocabulary.words,
                vocabulary.rules.lowercase,
                append_end,
                parts,
                self.dimension,
            ]
            facts += migrations.fingerprinted_spelling(vocabulary)
        if self.base:
            facts += [self.base.share, self.base.fingerprint()]
        digest = hashlib.sha256(json.dumps(facts).encode())
        for value in weight_values(self).values():
            stored = value.astype(np.int32) if value.dtype == np.int64 else value
            digest.update(np.ascontiguousarray(stored).data)
        return digest.hexdigest()

    def summary(self, *args: Any, **kwargs: Any) -> None:
        """Print the layers, with their shapes."""
        texts = keras.Input((), dtype="string", name="texts")
        ids = self.tokenizer(texts)
        vectors = keras.layers.Concatenate(name="joined")([part(ids) for part in self.parts])
        if self.base:
            vectors = self.base(vectors, self.base.tokenizer(texts))
        if self.projected_dimension:
            vectors = self.projection(vectors)
        keras.Model(texts, vectors, name=self.name).summary(*args, **kwargs)

    def compute_output_spec(self, inputs: keras.KerasTensor, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor((inputs.shape[0], self.dimension), "float32")

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "tokenizer": keras.saving.serialize_keras_object(self.tokenizer),
            "parts": [keras.saving.serialize_keras_object(part) for part in self.parts],
            "projected_dimension": self.projected_dimension,
            **({"base": keras.saving.serialize_keras_object(self.base)} if self.base else {}),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "Backbone":
        backbone = cls(**keras.saving.deserialize_keras_object(config))
        if not backbone.trainable:
            # Only the setter reaches the layers inside, and only when the value changes.
            backbone.trainable = True
            backbone.trainable = False
        return backbone


def _unit_length(vectors: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
    has_words = tf.cast(ids[:, :1] != 0, vectors.dtype)
    return tf.math.l2_normalize(vectors, axis=1) * has_words
