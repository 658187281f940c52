"""The bags of words that a `Config` describes, with their initial weights."""

import numpy as np
from keras.utils import normalize

from skipthought_tf.config import Config
from skipthought_tf.data.lexicon import Lexicon
from skipthought_tf.models.expansion import vectors_in
from skipthought_tf.models.quick_thought.hashed_bag import HashedBag
from skipthought_tf.models.quick_thought.word_vector_bag import WordVectorBag

# It is small because the opening is there for classifiers, which rescale it, and not for cosines.
_OPENING_SHARE = 0.05
# Only directions count, so the length sets how slowly Adam moves them from where they start.
_START_LENGTH = 3
_AMPLE_TOKENS = 2_000_000


def build_word_vector_bag(config: Config, lexicon: Lexicon, packed: bool) -> WordVectorBag:
    """Return a bag that starts from the pretrained vectors. A word without one starts at zero."""
    shape = len(lexicon.vocabulary), config.embedding_dimension
    bag = WordVectorBag(*shape, _OPENING_SHARE, packed=packed)
    if config.embeddings == "pretrained" and lexicon.vectors:
        ids, vectors = vectors_in(lexicon.vocabulary, lexicon.vectors)
        table: np.ndarray = np.zeros(shape, np.float32)
        # A teacher's word vectors must stay in the space of its targets.
        table[ids] = vectors if lexicon.targets else _half_whitened(vectors)
    else:
        table = np.random.default_rng(config.seed).normal(size=shape)
    bag.embeddings.assign(_START_LENGTH * normalize(table))
    bag.word_weights.assign(lexicon.word_weights())
    return bag


def build_hashed_bag(config: Config, lexicon: Lexicon, packed: bool) -> HashedBag:
    """Return the hashed bag, which is ready for use since it is never trained."""
    bag = HashedBag(len(lexicon.vocabulary), config.hashed_width, packed=packed)
    bag.set_words(lexicon.vocabulary, lexicon.word_weights())
    bag.signs.assign(np.random.default_rng(0).choice([-1.0, 1.0], bag.signs.shape))
    return bag


def hashed_bag_share(config: Config, lexicon: Lexicon) -> float:
    """Return the hashed bag's weight in the cosine, before all are scaled to sum to 1.

    The other parts learn little from a small corpus, so this one then gets more than its share.
    """
    reliability = min(1.0, lexicon.counts.total() / _AMPLE_TOKENS) ** 0.25
    return 1 / reliability - (1 - config.hashed_share)


def _half_whitened(vectors: np.ndarray) -> np.ndarray:
    vectors = normalize(vectors)
    vectors -= vectors.mean(axis=0)
    variances, axes = np.linalg.eigh(vectors.T @ vectors)
    return vectors @ axes / np.maximum(variances, 1e-4 * variances.max() + 1e-12) ** 0.25
