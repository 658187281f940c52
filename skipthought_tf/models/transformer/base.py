"""A pretrained transformer beside a model's own parts, where it is called the model's base."""

import hashlib
import json
import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.layers.weights import named_weights
from skipthought_tf.models.transformer.encoder import TransformerEncoder
from skipthought_tf.models.transformer.tokenizer import WordPieceTokenizer


@keras.saving.register_keras_serializable("skipthought_tf")
class Base(keras.layers.Layer):
    """Appends a transformer's vector `b` to a model's own vector `z`, which has length 1:

        [sqrt(1 - share) * z, sqrt(share) * b / |b|]

    So a cosine is `1 - share` times that of the own vectors, plus `share` times the base's. An
    empty text's vector stays zero. The transformer is frozen unless you set `trainable`.
    """

    def __init__(
        self,
        tokenizer: WordPieceTokenizer,
        encoder: TransformerEncoder,
        share: float,
        trainable: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"dtype": "float32", **kwargs})
        self.tokenizer, self.encoder, self.share = tokenizer, encoder, share
        self.dimension = encoder.dimension
        self.trainable = trainable  # Only the setter reaches the layers inside.
        self.built = True

    def call(self, own: tf.Tensor, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        vectors = self.encoder(ids, training=bool(training) and self.trainable)
        has_words = tf.cast(tf.reduce_any(own != 0, axis=1, keepdims=True), tf.float32)
        unit = tf.math.l2_normalize(vectors, axis=1) * has_words
        return tf.concat([math.sqrt(1 - self.share) * own, math.sqrt(self.share) * unit], axis=1)

    def compute_output_spec(self, own: keras.KerasTensor, *args: Any, **kwargs: Any) -> Any:
        return keras.KerasTensor((own.shape[0], own.shape[1] + self.dimension), "float32")

    def fingerprint(self) -> str:
        """Return a hash of everything that decides `b`. The share is no part of it."""
        vocabulary = self.tokenizer.vocabulary
        facts = [vocabulary.words, vocabulary.spelling(), self.encoder.identity()]
        digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
        for weight in named_weights(self.encoder).values():
            digest.update(np.ascontiguousarray(weight.numpy()).data)
        return digest.hexdigest()

    def get_config(self) -> dict[str, Any]:
        layers = {"tokenizer": self.tokenizer, "encoder": self.encoder}
        stored = keras.saving.serialize_keras_object(layers)
        return {**super().get_config(), **stored, "share": self.share}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Base":
        return cls(**keras.saving.deserialize_keras_object(config))
