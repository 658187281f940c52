"""From settings to what `model.fit` needs."""

import dataclasses
import logging
import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf import registry
from skipthought_tf.config import Config
from skipthought_tf.data.batches import SplitName, draw_sample, read_epochs
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.data.examples import Batches, Examples
from skipthought_tf.data.lessons import Lessons, WithLessons
from skipthought_tf.data.lexicon import Lexicon, count_words, learn_vectors
from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.layers.weights import seeded
from skipthought_tf.models.adam import Adam
from skipthought_tf.models.backbone import Backbone, part_shares
from skipthought_tf.models.objective import Objective
from skipthought_tf.models.part import Cost
from skipthought_tf.models.precision import dtype_policy
from skipthought_tf.models.presets import PRESETS
from skipthought_tf.models.skip_thought.encoder import Encoder
from skipthought_tf.teacher.distillation import Distillation
from skipthought_tf.text.vocabulary import Vocabulary
from skipthought_tf.text.word_vectors import WordVectors

logger = logging.getLogger(__name__)

_USUAL_SCALE = 0.17  # The root mean square of GoogleNews word2vec, from which Tang et al. start.


def build_model(
    config: Config,
    vocabulary: Vocabulary,
    corpus: Corpus | None = None,
    vectors: WordVectors | None = None,
    lessons: Lessons | None = None,
) -> Objective:
    """The untrained model that `config` describes, ready for `compile`.

    Given the corpus, it is the very model that `train` starts from, with `vectors` or else with
    word2vec trained here. Without it, word frequencies are guessed from the vocabulary's order.
    With a teacher's `vectors` and `lessons`, it learns from them too.

    Example:
        >>> model = st.build_model(config, vocabulary, corpus)
        >>> model.compile(st.build_optimizer(config))
        >>> history = model.fit(batches.take(2), shuffle=False, verbose=0)
    """
    check_settings(config, taught=bool(lessons))
    if corpus is None:
        guessed = dataclasses.replace(Lexicon.guessed(vocabulary, vectors), lessons=lessons)
        return _model(config, guessed, ())
    lexicon = make_lexicon(config, vocabulary, corpus, vectors, lessons)
    return initial_model(config, lexicon, draw_sample(corpus, config))


def initial_model(config: Config, lexicon: Lexicon, sample: Sequence[str] = ()) -> Objective:
    """The same untrained model whenever the settings and the lexicon are the same."""
    with seeded(config.seed):
        return _model(config, lexicon, sample)


def build_optimizer(config: Config) -> keras.Optimizer:
    """By default Adam: exact with the full softmax, as in the papers, and otherwise lazy.

    Example:
        >>> st.build_optimizer(st.preset("bi-T-skip", softmax="sampled")).lazy
        True
    """
    if config.optimizer == "adam":
        exact = config.decodes and config.softmax == "full"
        return Adam(
            config.learning_rate, config.decay_steps, lazy=not exact, end_step=config.end_step
        )
    try:
        optimizer = keras.optimizers.get(config.optimizer)
    except (ValueError, TypeError) as error:
        raise SkipThoughtError(
            "optimizer must name a Keras optimizer, such as adamw, rmsprop or sgd. "
            f"Received: {config.optimizer!r}."
        ) from error
    optimizer.learning_rate = config.learning_rate
    return optimizer


def set_word_vectors(
    encoder: Encoder, vocabulary: Vocabulary, vectors: WordVectors, scale: float = 0.0
) -> None:
    """Start the embeddings from pretrained vectors. Words that have none keep their random rows.

    If `scale` is not 0, both kinds of row are rescaled so that it is their root mean square.
    Otherwise only vectors that all have length 1 are rescaled, to word2vec's usual size.

    Example:
        >>> encoder = st.Encoder(len(vocabulary), embedding_dimension=8)
        >>> st.set_word_vectors(encoder, vocabulary, st.read_word_vectors("vectors.txt"))
    """
    encoder.load_vectors(vocabulary, vectors if scale else _at_usual_scale(vectors), scale)


def make_dataset(
    corpus: Corpus,
    vocabulary: Vocabulary,
    config: Config,
    split: SplitName = "train",
    lessons: Lessons | None = None,
) -> tf.data.Dataset:
    """Fixed-shape batches for `model.fit`, shuffled over the whole of "train" or "validation".

    One pass is one epoch. Each pass over "train" has a new order. A model that was built with
    `lessons` needs them here too.

    Example:
        >>> batches = st.make_dataset(corpus, vocabulary, config)
        >>> {name: spec.shape.as_list() for name, spec in batches.element_spec.items()}
        {'ids': [128, 30], 'targets': [128, 1, 30]}
    """
    batches = with_lessons(make_examples(corpus, vocabulary, config, split), lessons, split)
    return read_epochs(batches, config.seed if split == "train" else None)


def with_lessons(examples: Examples, lessons: Lessons | None, split: SplitName) -> Batches:
    """The batches of a split, with that split's lessons if the model has a teacher."""
    splits = examples.config.learnt_splits if split == "train" else [split]
    return WithLessons(examples, lessons.of_splits(splits)) if lessons else examples


def make_examples(
    corpus: Corpus, vocabulary: Vocabulary, config: Config, split: SplitName
) -> Examples:
    """One split's examples for the objective, in a vocabulary's ids."""
    if split == "validation":  # One sample for every seed, so that their losses can be compared.
        config = config.updated({"seed": 0})
    return _objective(config).examples.of(
        corpus, split, vocabulary.training_ids(corpus.words), config
    )


def make_lexicon(
    config: Config,
    vocabulary: Vocabulary,
    corpus: Corpus,
    vectors: WordVectors | None,
    lessons: Lessons | None = None,
) -> Lexicon:
    """Everything that the parts want to know of a corpus, word vectors included."""
    if vectors and not (lessons or reads_word_vectors(config)):
        logger.warning(f"Warning: encoder={config.encoder} has no use for word vectors.")
        vectors = None
    if vectors is None and config.embeddings == "pretrained" and reads_word_vectors(config):
        vectors = learn_vectors(corpus, config)
    elif vectors and not lessons and config.embeddings == "pretrained":
        vectors = vectors if config.embedding_scale else _at_usual_scale(vectors)
    surveys = survey_corpus(config, vocabulary, corpus)
    return Lexicon(vocabulary, vectors, count_words(corpus, vocabulary, vectors), surveys, lessons)


def survey_corpus(config: Config, vocabulary: Vocabulary, corpus: Corpus) -> dict[str, np.ndarray]:
    """What the parts measure for themselves."""
    surveys = (part.survey(config, vocabulary, corpus) for part in part_shares(config))
    return {name: array for survey in surveys for name, array in survey.items()}


def check_corpus(config: Config, corpus: Corpus) -> None:
    """Refuse a corpus from which the objective could not learn."""
    _objective(config).examples.check(corpus)


def model_cost(config: Config, words: int) -> Cost:
    """What the parts and the objective cost together, without making them."""
    first, *others = (part.cost(config, words) for part in part_shares(config))
    return sum(others, first + _objective(config).cost(config, words, first.dimension))


def reads_word_vectors(config: Config) -> bool:
    """Whether any part has a use for pretrained word vectors."""
    return config.reads("embeddings")


def check_settings(config: Config, taught: bool) -> None:
    """Warn of each setting that nothing reads, unless a preset of this kind has that value."""
    alike = [Config(), *(p for p in PRESETS.values() if p.objective == config.objective)]
    for name, value in vars(config).items():
        if config.reads(name, taught) or any(value == getattr(p, name) for p in alike):
            continue
        if config.reads(name, taught=True):
            logger.warning(f"Warning: {name}={value} has no effect without {option('teacher')}.")
        else:
            logger.warning(
                f"Warning: {name}={value} has no effect with the other settings "
                f"(objective={config.objective}, encoder={config.encoder})."
            )


def _at_usual_scale(vectors: WordVectors) -> WordVectors:
    """Rows of length 1 are so small that Adam, whose steps have a fixed size, overwrites them."""
    lengths = np.linalg.norm(vectors.vectors, axis=1)
    factor = _USUAL_SCALE * math.sqrt(vectors.vectors.shape[1])
    if factor <= 1 or not np.allclose(lengths[lengths > 0], 1, atol=0.01):
        return vectors
    logger.warning(
        f"The word vectors all have length 1, so they are multiplied by {factor:.2f}, to "
        "word2vec's usual size. The setting embedding_scale chooses another."
    )
    return WordVectors(vectors.words, factor * vectors.vectors)


def _objective(config: Config) -> type[Objective]:
    return registry.find(registry.OBJECTIVES[config.objective])


def _model(config: Config, lexicon: Lexicon, sample: Sequence[str]) -> Objective:
    common: dict[str, Any] = {"clip_value": config.clip_value, "clip_norm": config.clip_norm}
    backbone = Backbone.adapted(config, lexicon, sample)
    common |= {"dtype": dtype_policy(config)}
    model = _objective(config).from_settings(config, backbone, lexicon, **common)
    if not (lessons := lexicon.lessons):
        return model
    weight = config.teacher_weight * lessons.trust
    return Distillation(model, lessons.targets.shape[1], weight, **common)
