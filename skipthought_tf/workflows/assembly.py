"""From a training run's encoder to the bundle that is exported."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from skipthought_tf import storage
from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.expansion import expand
from skipthought_tf.export.word_bags import fit_hashed_bag, fit_word_vector_bag, rarity
from skipthought_tf.inference.model_folder import TRAINING
from skipthought_tf.models.encoder import Encoder
from skipthought_tf.models.joined_encoder import JoinedEncoder, Part
from skipthought_tf.models.word_rows import FEWEST_SHARED_WORDS
from skipthought_tf.training.lexicon import Lexicon

logger = logging.getLogger(__name__)

SAMPLE_SIZE = 10_000
_CENTRING_SENTENCES = 2_000


def assemble(encoder: Encoder, config: Config, lexicon: Lexicon, sample: Sequence[str]) -> Bundle:
    """Expand the vocabulary and, where the settings ask for them, add the bags of words.

    A paper's model is exported as it is. Otherwise each part has unit length times the root of
    its share, so that a cosine is the weighted mean of the parts' cosines.
    """
    bundle = Bundle(JoinedEncoder([Part(encoder)]), lexicon.vocabulary)
    source = lexicon.vectors
    shared = sum(word in lexicon.vocabulary for word in source.words) if source else 0
    if source and shared >= FEWEST_SHARED_WORDS:
        bundle = expand(bundle, source, config.expansion_size)

    weights = rarity(lexicon.frequencies(bundle.vocabulary))
    bags = []
    if config.word_vector_share and source and shared > 1:
        bag = fit_word_vector_bag(bundle.vocabulary, weights, source)
        bags.append(Part(bag, math.sqrt(config.word_vector_share)))
    if config.hashed_share:
        bags.append(
            Part(fit_hashed_bag(bundle.vocabulary, weights), math.sqrt(config.hashed_share))
        )
    if config.decodes and not bags:
        return bundle
    share = 1 - sum((bag.norm or 0) ** 2 for bag in bags)
    centred = Part(bundle.model.parts[0].encoder, math.sqrt(share))
    centred.centre.assign(mean_vector(bundle, sample))
    return bundle.changed(JoinedEncoder([centred, *bags]))


def mean_vector(bundle: Bundle, sample: Sequence[str]) -> np.ndarray:
    """The centre of a bundle's vectors."""
    return bundle.encode(sample[:_CENTRING_SENTENCES]).mean(axis=0)


def draw_sample(corpus: Corpus, config: Config) -> list[str]:
    """Training text in random order, on which centres and projections are fitted."""
    split = corpus.split("train", config.unit)
    rows = np.random.default_rng(0).choice(len(split), min(len(split), SAMPLE_SIZE), replace=False)
    return [split.text(row) for row in rows]


def write_sample(model: Path, sample: Sequence[str]) -> None:
    """Keep a sample with a model's training state. It is no part of any export."""
    lines = (" ".join(text.split()) for text in sample[:SAMPLE_SIZE])
    with storage.staged_file(model / TRAINING / "sample.txt") as staging:
        staging.write_bytes("".join(f"{line}\n" for line in lines).encode(errors="replace"))


def read_sample(model: Path) -> list[str]:
    """The sample of a model folder, or of the one that holds a version. It may be empty."""
    for folder in (model, model.parent):
        if (path := folder / TRAINING / "sample.txt").is_file():
            return path.read_bytes().decode(errors="replace").split("\n")[:-1]
    return []
