"""The part of an export that matches words by spelling, and so needs no training."""

import numpy as np

from skipthought_tf.models.word_bags import HashedBag
from skipthought_tf.text.vocabulary import UNKNOWN, Vocabulary, hash_bucket

_HASHED_DIMENSION = 600
_UNKNOWN_WEIGHT = 1.5  # A rare word of the vocabulary has about 1.
_STEM_LETTERS = 4


def fit_hashed_bag(vocabulary: Vocabulary, weights: np.ndarray) -> HashedBag:
    """Known words are hashed by their first letters, a crude stem that suits many languages.

    Names, codes and numbers that the vocabulary lacks are hashed whole, and weigh the most.
    """
    stems = [word[:_STEM_LETTERS] if word.isalpha() else word for word in vocabulary.words]
    bag = HashedBag(len(vocabulary), _HASHED_DIMENSION)
    bag.buckets.assign(hash_bucket(stems))
    bag.signs.assign(np.random.default_rng(0).choice([-1.0, 1.0], bag.signs.shape))
    bag.word_weights.assign(np.where(np.arange(len(weights)) == UNKNOWN, _UNKNOWN_WEIGHT, weights))
    return bag
