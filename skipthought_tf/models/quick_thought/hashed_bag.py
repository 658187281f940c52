"""The part that matches words by spelling, and so needs no training."""

from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.data.lexicon import Lexicon
from skipthought_tf.models.quick_thought.word_bag import ADDED_WORD_WEIGHT, WordBag
from skipthought_tf.text.vocabulary import HASH_FACTORS, UNKNOWN, Vocabulary, hash_bucket
from skipthought_tf.text.word_vectors import WordVectors

_UNKNOWN_WEIGHT = 1.5
_AMPLE_TOKENS = 2_000_000


@keras.saving.register_keras_serializable("skipthought_tf")
class HashedBag(WordBag):
    """Directions are random signs chosen by a word's hash, so that any word matches itself.

    Known words are hashed by their stems. Names, codes and numbers that the vocabulary lacks are
    hashed whole, and weigh the most. A bucket's signs are the product of one row from each of two
    small tables, so that buckets are nearly orthogonal and no row is stored for each.
    """

    arguments = ("width",)
    word_tables = ("buckets", "word_weights")
    learns = False

    def __init__(self, vocabulary_size: int, width: int, **kwargs: Any) -> None:
        super().__init__(vocabulary_size, width, **kwargs)
        self.buckets = self.add_table("buckets", vocabulary_size, dtype="int32")
        self.signs = self.add_table("signs", sum(HASH_FACTORS), width)

    @classmethod
    def from_settings(cls, config: Config, lexicon: Lexicon, packed: bool) -> Self:
        return cls(len(lexicon.vocabulary), config.hashed_width, packed=packed)

    @classmethod
    def claim(cls, share: float, lexicon: Lexicon) -> float:
        """Little text teaches the other parts little, so this one then takes more."""
        trust = min(1.0, lexicon.counts.total() / _AMPLE_TOKENS) ** 0.25
        return 1 / trust - (1 - share)

    def set_up(self, config: Config, lexicon: Lexicon) -> None:
        weights = lexicon.rarity()
        weights[UNKNOWN] = _UNKNOWN_WEIGHT
        self.word_weights.assign(weights)
        self.buckets.assign(hash_bucket(lexicon.vocabulary.stems))
        self.signs.assign(np.random.default_rng(0).choice([-1.0, 1.0], self.signs.shape))

    def directions(self, ids: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
        outside = ids - self.vocabulary_size
        buckets = tf.where(outside < 0, tf.gather(self.buckets.value, known), outside)
        first, second = HASH_FACTORS
        signs = self.signs.value
        return tf.gather(signs, buckets % first) * tf.gather(signs, first + buckets % second)

    def grown(self, old: Vocabulary, new: Vocabulary) -> Self:
        copy = super().grown(old, new)
        added = old.lookup(new.words) == UNKNOWN
        copy.buckets.assign(np.where(added, hash_bucket(new.words), copy.buckets.numpy()))
        return copy

    def add_words(
        self, old: Vocabulary, new: Vocabulary, source: WordVectors, words: list[str]
    ) -> None:
        ids = new.lookup(words)
        weights, buckets = self.word_weights.numpy(), self.buckets.numpy()
        weights[ids], buckets[ids] = ADDED_WORD_WEIGHT, hash_bucket([new.stems[i] for i in ids])
        self.word_weights.assign(weights)
        self.buckets.assign(buckets)

    def identity(self) -> list[Any]:
        return [None, None]
