"""Fitting the bags of words that the default preset sets beside its encoder."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from skipthought_tf.models.word_bags import HashedBag, WordVectorBag
from skipthought_tf.text.vocabulary import UNKNOWN, Vocabulary, hash_bucket
from skipthought_tf.text.word_vectors import WordVectors

_HASHED_DIMENSION = 896
_WORD_VECTOR_DIMENSION = 300
_RARE = 3e-5
_STEM_LETTERS = 4
_FITTED_WORDS = 20_000


def rarity(frequencies: np.ndarray) -> np.ndarray:
    """Weights from near 0 for "the" to 1 for a word that is rare, unseen or unknown."""
    weights = (np.log(frequencies + _RARE) / np.log(_RARE)) ** 2
    weights[UNKNOWN] = 1
    return weights


def fit_word_vector_bag(
    vocabulary: Vocabulary, weights: np.ndarray, source: WordVectors
) -> WordVectorBag:
    """Directions are pretrained vectors, centred and half whitened. Other words add nothing."""
    rows = {word: row for row, word in enumerate(source.words)}
    words = [word for word in vocabulary.words if word in rows]
    vectors = normalize(source.vectors[[rows[word] for word in words]])
    fitted = vectors[:_FITTED_WORDS]
    pca = PCA(min(_WORD_VECTOR_DIMENSION, *fitted.shape), svd_solver="covariance_eigh").fit(fitted)
    spread = np.maximum(np.nan_to_num(pca.explained_variance_), 1e-6) ** 0.25

    table = np.zeros((len(vocabulary), pca.n_components_), np.float32)
    table[vocabulary.lookup(words)] = normalize(pca.transform(vectors) / spread)
    bag = WordVectorBag(*table.shape)
    bag.embeddings.assign(table)
    bag.word_weights.assign(weights)
    return bag


def fit_hashed_bag(vocabulary: Vocabulary, weights: np.ndarray) -> HashedBag:
    """Known words are hashed by their first letters, a crude stem that suits many languages.

    Names, codes and numbers that the vocabulary lacks are hashed whole.
    """
    stems = [word[:_STEM_LETTERS] if word.isalpha() else word for word in vocabulary.words]
    bag = HashedBag(len(vocabulary), _HASHED_DIMENSION)
    bag.buckets.assign(hash_bucket(stems))
    bag.signs.assign(np.random.default_rng(0).choice([-1.0, 1.0], bag.signs.shape))
    bag.word_weights.assign(weights)
    return bag
