"""A model's weights before its first step."""

import keras
import numpy as np
from sklearn.preprocessing import normalize

from skipthought_tf.config import Config
from skipthought_tf.models.build import build_model
from skipthought_tf.models.encoder import Encoder
from skipthought_tf.models.objective import Objective
from skipthought_tf.models.quick_thought import QuickThought
from skipthought_tf.models.skip_thought import SkipThought
from skipthought_tf.models.weights import named_weights, weight_values
from skipthought_tf.models.word_bags import WordVectorBag
from skipthought_tf.models.word_rows import can_map, map_words
from skipthought_tf.text.vocabulary import Vocabulary
from skipthought_tf.text.word_vectors import WordVectors
from skipthought_tf.training.lexicon import Lexicon

_WORD_TABLES = {
    *("encoder.embeddings", "softmax.kernel", "softmax.bias"),
    *("bag.embeddings", "bag.word_weights"),
}
# Only directions count, so the length sets how slowly Adam moves them from where they start.
_BAG_VECTOR_LENGTH = 3


def initial_model(config: Config, lexicon: Lexicon) -> Objective:
    """The same untrained model whenever the settings and the lexicon are the same."""
    keras.utils.set_random_seed(config.seed)
    model = build_model(config, lexicon.vocabulary)
    pretrained = config.embeddings == "pretrained"
    if pretrained and lexicon.vectors:
        set_word_vectors(model.encoder, lexicon.vocabulary, lexicon.vectors, config.embedding_scale)
    if isinstance(model, SkipThought):
        # Otherwise the decoder spends its first few hundred steps on learning word frequencies.
        model.softmax.bias.assign(lexicon.log_unigram())
    if isinstance(model, QuickThought) and model.bag:
        _initialise_bag(model.bag, lexicon, lexicon.vectors if pretrained else None)
    return model


def set_word_vectors(
    encoder: Encoder, vocabulary: Vocabulary, vectors: WordVectors, scale: float = 0.0
) -> None:
    """Start the embeddings from pretrained vectors. Words that have none keep their random rows.

    If `scale` is not 0, both kinds of row are rescaled so that it is their root mean square.
    """
    table = encoder.embeddings.numpy()
    known = [row for row, word in enumerate(vectors.words) if word in vocabulary]
    rows = vectors.vectors[known]
    if scale:
        table, rows = (scale * each / np.sqrt(np.mean(each**2)) for each in (table, rows))
    table[vocabulary.lookup([vectors.words[row] for row in known])] = rows
    encoder.embeddings.assign(table)


def inherit(model: Objective, lexicon: Lexicon, parent: Objective, old: Vocabulary) -> None:
    """Take over a trained model whose vocabulary is the start of this one's.

    A new word that has a pretrained vector starts where vocabulary expansion would put it.
    """
    inherited = weight_values(parent)
    for name, weight in named_weights(model).items():
        value = inherited[name]
        if name in _WORD_TABLES:
            value = np.concatenate([value, weight.numpy()[len(old) :]])
        weight.assign(value)
    source, vocabulary = lexicon.vectors, lexicon.vocabulary
    if source and can_map(old, source):
        added = [word for word in source.words if word in vocabulary and word not in old]
        for name, weight in named_weights(model).items():
            if name.endswith(".embeddings"):
                table = weight.numpy()
                table[vocabulary.lookup(added)] = map_words(table, old, source, added).rows
                weight.assign(table)


def _initialise_bag(bag: WordVectorBag, lexicon: Lexicon, source: WordVectors | None) -> None:
    """Start from the pretrained vectors, centred and half whitened, and from zero without one."""
    vocabulary = lexicon.vocabulary
    table = np.zeros(bag.embeddings.shape, np.float32)
    if source is None:
        table = normalize(keras.random.normal(table.shape).numpy())
    else:
        known = [row for row, word in enumerate(source.words) if word in vocabulary]
        vectors = normalize(source.vectors[known])
        vectors -= vectors.mean(axis=0)
        variances, axes = np.linalg.eigh(vectors.T @ vectors)
        spread = np.maximum(variances, 1e-4 * variances.max() + 1e-12) ** 0.25
        rows = vocabulary.lookup([source.words[row] for row in known])
        table[rows] = normalize(vectors @ axes / spread)
    bag.embeddings.assign(_BAG_VECTOR_LENGTH * table)
    bag.word_weights.assign(lexicon.rarity(vocabulary))
