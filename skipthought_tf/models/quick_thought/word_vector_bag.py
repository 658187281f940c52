"""A weighted sum of word vectors."""

import math
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf
from sklearn.preprocessing import normalize

from skipthought_tf.config import Config
from skipthought_tf.data.lexicon import Lexicon
from skipthought_tf.models.part import Cost, vectors_in
from skipthought_tf.models.quick_thought.word_bag import ADDED_WORD_WEIGHT, WordBag
from skipthought_tf.models.word_mapping import Mapped
from skipthought_tf.text.vocabulary import Vocabulary
from skipthought_tf.text.word_vectors import WordVectors

# Small, since the opening is there for classifiers, which rescale it, and not for cosines.
_OPENING_SHARE = 0.05
_OPENING_DECAY = 0.6
# Only directions count, so the length sets how slowly Adam moves them from where they start.
_START_LENGTH = 3


@keras.saving.register_keras_serializable("skipthought_tf")
class WordVectorBag(WordBag):
    """Directions are trainable word vectors, so that related words match.

    Given an `opening_share`, the output is twice as wide and has unit length. Its second half,
    with that share of the squared length, is the same sum with word t's term times `0.6 ** t`.
    It keeps a sentence's first words, which tend to be its subject, apart from the rest.
    """

    arguments = ("width", "opening_share")
    word_tables = ("embeddings", "word_weights")

    def __init__(
        self, vocabulary_size: int, width: int, opening_share: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(vocabulary_size, width, **kwargs)
        self.opening_share = opening_share
        self.dimension = 2 * width if opening_share else width
        self.embeddings = self.add_weight((vocabulary_size, width), "zeros", name="embeddings")

    @classmethod
    def from_settings(cls, config: Config, lexicon: Lexicon, packed: bool) -> Self:
        return cls(
            len(lexicon.vocabulary), config.embedding_dimension, _OPENING_SHARE, packed=packed
        )

    @classmethod
    def settings(cls, config: Config) -> set[str]:
        return {"embeddings", "embedding_dimension", "expansion_size"}

    @classmethod
    def cost(cls, config: Config, words: int) -> Cost:
        return Cost(embedding=words * config.embedding_dimension)

    def set_up(self, config: Config, lexicon: Lexicon) -> None:
        """Start from the pretrained vectors; without one, from zero."""
        shape = self.embeddings.shape
        if config.embeddings == "pretrained" and lexicon.vectors:
            ids, vectors = vectors_in(lexicon.vocabulary, lexicon.vectors)
            table = np.zeros(shape, np.float32)
            # A teacher's must stay in the space of its targets.
            table[ids] = vectors if lexicon.lessons else _half_whitened(vectors)
        else:
            table = np.random.default_rng(config.seed).normal(size=shape)
        self.embeddings.assign(_START_LENGTH * normalize(table))
        self.word_weights.assign(lexicon.rarity())

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        if not self.opening_share:
            return super().call(ids)
        layout, words = self.weighted_words(ids)
        halves = ((1 - self.opening_share, 1.0), (self.opening_share, _OPENING_DECAY))
        return tf.concat(
            [
                math.sqrt(share) * tf.math.l2_normalize(layout.total(words, decay), axis=1)
                for share, decay in halves
            ],
            axis=1,
        )

    def training_vectors(self, ids: tf.Tensor, training: bool) -> tf.Tensor:
        return super().call(ids)

    def directions(self, ids: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
        return tf.gather(self.embeddings.value, known)

    def add_words(
        self, old: Vocabulary, new: Vocabulary, source: WordVectors, words: list[str]
    ) -> Mapped | None:
        weights = self.word_weights.numpy()
        ids = new.lookup(words)
        # A word that was counted, as in continued training, has a weight already.
        weights[ids] = np.where(weights[ids] == 0, ADDED_WORD_WEIGHT, weights[ids])
        self.word_weights.assign(weights)
        return super().add_words(old, new, source, words)

    def identity(self) -> list[Any]:
        return [None, self.opening_share]


def _half_whitened(vectors: np.ndarray) -> np.ndarray:
    vectors = normalize(vectors)
    vectors -= vectors.mean(axis=0)
    variances, axes = np.linalg.eigh(vectors.T @ vectors)
    return vectors @ axes / np.maximum(variances, 1e-4 * variances.max() + 1e-12) ** 0.25
