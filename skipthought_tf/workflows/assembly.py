"""From a training run's encoder to the bundle that is exported."""

import math
from collections.abc import Sequence

import numpy as np

from skipthought_tf.config import Config
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.expansion import expand
from skipthought_tf.export.hashed_bag import fit_hashed_bag
from skipthought_tf.models.joined_encoder import JoinedEncoder, Part
from skipthought_tf.models.objective import Objective
from skipthought_tf.models.quick_thought import QuickThought
from skipthought_tf.models.weights import copied
from skipthought_tf.models.word_rows import can_map
from skipthought_tf.training.lexicon import Lexicon

_CENTRING_SENTENCES = 2_000
_AMPLE_TOKENS = 2_000_000
# Small, since the opening is there for classifiers, which rescale it, and not for cosines.
_OPENING_SHARE = 0.05


def assemble(model: Objective, config: Config, lexicon: Lexicon, sample: Sequence[str]) -> Bundle:
    """Join the trained encoders, expand their vocabulary, and add the hashed bag of words.

    A paper's encoder is exported as it is. Otherwise each part's length is the root of its
    share, so that a cosine is the weighted mean of the parts' cosines.
    """
    bundle = Bundle(JoinedEncoder([Part(model.encoder)]), lexicon.vocabulary)
    encoder_share, bag_share, hashed_share = shares(config, lexicon)
    if hashed_share or not config.decodes:
        parts = [Part(model.encoder, math.sqrt(encoder_share))]
        parts[0].centre.assign(mean_vector(bundle, sample))
        if isinstance(model, QuickThought) and model.bag:
            vector_bag = copied(model.bag, opening_share=_OPENING_SHARE)
            parts.append(Part(vector_bag, math.sqrt(bag_share)))
        bundle = bundle.changed(JoinedEncoder(parts))

    source = lexicon.vectors
    if source and can_map(lexicon.vocabulary, source):
        bundle = expand(bundle, source, config.expansion_size)
    if hashed_share:
        bag = fit_hashed_bag(bundle.vocabulary, lexicon.rarity(bundle.vocabulary))
        parts = [*bundle.model.parts, Part(bag, math.sqrt(hashed_share))]
        bundle = bundle.changed(JoinedEncoder(parts))
    return bundle


def shares(config: Config, lexicon: Lexicon) -> tuple[float, float, float]:
    """The shares in a cosine of the encoder, the bag of word vectors and the hashed bag.

    Little text teaches little, so the hashed bag, which needs none, then takes a larger share.
    """
    trust = 1.0
    if config.hashed_share:
        trust = min(1.0, lexicon.counts.total() / _AMPLE_TOKENS) ** 0.25
    encoder = trust * (1 - config.word_vector_share - config.hashed_share)
    bag = trust * config.word_vector_share
    return encoder, bag, 1 - encoder - bag if config.hashed_share else 0.0


def mean_vector(bundle: Bundle, sample: Sequence[str]) -> np.ndarray:
    """The centre of a bundle's vectors."""
    return bundle.encode(sample[:_CENTRING_SENTENCES]).mean(axis=0)
