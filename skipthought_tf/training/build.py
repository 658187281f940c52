"""From settings to what `model.fit` needs."""

import dataclasses
import logging
import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.data.batches import SAMPLE_SIZE, SplitName, draw_sample, read_epochs, streamable
from skipthought_tf.data.corpus import Corpus, documents_of
from skipthought_tf.data.distillation_targets import DistillationBatches, DistillationTargets
from skipthought_tf.data.examples import Batches, Examples
from skipthought_tf.data.lexicon import WORD2VEC_TOKENS, Lexicon, count_words, learn_vectors
from skipthought_tf.data.word_counts import WordCounts
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.layers.weights import seeded
from skipthought_tf.models.adam import Adam
from skipthought_tf.models.assembly import batches_class, build_backbone, build_objective
from skipthought_tf.models.objective import Objective
from skipthought_tf.models.precision import dtype_policy
from skipthought_tf.models.presets import PRESETS
from skipthought_tf.models.search.build import corpus_statistics
from skipthought_tf.models.skip_thought.build import set_embeddings
from skipthought_tf.models.skip_thought.encoder import Encoder
from skipthought_tf.models.streaming import stream_batches
from skipthought_tf.models.transformer.batches import cloze_dataset, sentence_dataset
from skipthought_tf.teacher.distillation import Distillation
from skipthought_tf.text.vocabulary import Vocabulary
from skipthought_tf.text.word_vectors import WordVectors
from skipthought_tf.text.wordpiece import WordPieces

logger = logging.getLogger(__name__)

_USUAL_SCALE = 0.17  # The root mean square of GoogleNews word2vec, from which Tang et al. start.


def build_model(
    config: Config,
    vocabulary: Vocabulary,
    corpus: Corpus | tf.data.Dataset | None = None,
    vectors: WordVectors | None = None,
    lessons: DistillationTargets | None = None,
) -> Objective:
    """Return the untrained model that `config` describes, ready for `compile`.

    Given the corpus, it is the very model that `train` starts from, with `vectors` or else with
    word2vec trained here. A Dataset of sentences may stand for the corpus, and is read once to its
    end. Without either, word frequencies are guessed from the vocabulary's order.

    Given a teacher's word `vectors` and its distillation targets (`lessons`), both from
    `ask_teacher`, it learns from them too. The same arguments always give the same weights.

    Example:
        >>> model = st.build_model(config, vocabulary, corpus)
        >>> model.compile(st.build_optimizer(config))
        >>> history = model.fit(batches.take(2), shuffle=False, verbose=0)
    """
    check_settings(config, taught=bool(lessons))
    if corpus is None:
        guessed = dataclasses.replace(Lexicon.guessed(vocabulary, vectors), targets=lessons)
        return initial_model(config, guessed)
    if not isinstance(corpus, Corpus):
        text = _streamed(corpus, config, lessons)
        most_tokens = WORD2VEC_TOKENS if _learns_vectors(config, vectors) else 0
        counts = WordCounts.of(text, vocabulary.rules, SAMPLE_SIZE, most_tokens)
        lexicon = make_lexicon(config, vocabulary, counts, vectors)
        return initial_model(config, lexicon, counts.sample)
    lexicon = make_lexicon(config, vocabulary, corpus, vectors, lessons)
    model = initial_model(config, lexicon, draw_sample(corpus, config))
    model.backbone.origin.masked = corpus.is_masked
    return model


def initial_model(config: Config, lexicon: Lexicon, sample: Sequence[str] = ()) -> Objective:
    """Return the untrained model, whose weights depend only on the settings and the lexicon."""
    common: dict[str, Any] = {
        "clip_value": config.clip_value,
        "clip_norm": config.clip_norm,
        "dtype": dtype_policy(config),
    }
    with seeded(config.seed):
        backbone = build_backbone(config, lexicon, sample)
        model = build_objective(config, backbone, lexicon, **common)
        if not (targets := lexicon.targets):
            return model
        weight = config.teacher_weight * targets.weight
        return Distillation(model, targets.vectors.shape[1], weight, **common)


def build_optimizer(config: Config) -> keras.Optimizer:
    """Return the optimizer that `config` names.

    The default is Adam. It is exact with the full softmax, as in the papers. Otherwise it is lazy,
    and updates only the rows of a table that a batch has read.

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
    set_embeddings(encoder, vocabulary, vectors if scale else _at_usual_scale(vectors), scale)


def make_dataset(
    corpus: Corpus | tf.data.Dataset,
    vocabulary: Vocabulary | WordPieces,
    config: Config,
    split: SplitName = "train",
    lessons: DistillationTargets | None = None,
) -> tf.data.Dataset:
    """Return fixed-shape batches for `model.fit`. One pass over them is one epoch.

    Args:
        corpus: A prepared corpus, or a Dataset of strings: one sentence each, in reading order,
            with an empty string after each document. A Dataset is tokenized, paired and shuffled
            as it streams, in constant memory.
        vocabulary: The words, from `make_vocabulary`, or a pretrained backbone's `vocabulary`.
        config: The settings that the model was built with.
        split: A corpus's "train", which has a new order on each pass, or its "validation". A
            Dataset has no splits.
        lessons: The distillation targets, if the model was built with them.

    Example:
        >>> batches = st.make_dataset(corpus, vocabulary, config)
        >>> {name: spec.shape.as_list() for name, spec in batches.element_spec.items()}
        {'ids': [128, 30], 'targets': [128, 1, 30]}
        >>> text = tf.data.Dataset.from_tensor_slices(["The owl fed.", "The owl met a hen.", ""])
        >>> st.make_dataset(text, vocabulary, config).element_spec == batches.element_spec
        True
    """
    if not isinstance(corpus, Corpus):
        text = _streamed(corpus, config, lessons)
        if split != "train":
            raise SkipThoughtError(
                f"A Dataset has no split {split!r}, since none of it is held out. To validate, "
                "give make_dataset another Dataset, of other documents, and leave split out."
            )
        return stream_batches(text, vocabulary, config)
    if isinstance(vocabulary, WordPieces):
        names = config.learnt_splits if split == "train" else [split]
        documents = [d for name in names for d in documents_of(corpus.split(name, config.unit))]
        if config.objective == "cloze":
            return cloze_dataset(documents, vocabulary, config)
        return stream_batches(sentence_dataset(documents), vocabulary, config)
    batches = with_targets(make_examples(corpus, vocabulary, config, split), lessons, split)
    return read_epochs(batches, config.seed if split == "train" else None)


def with_targets(
    examples: Examples, targets: DistillationTargets | None, split: SplitName
) -> Batches:
    """Return the batches of a split, with its distillation targets if the model has a teacher."""
    splits = examples.config.learnt_splits if split == "train" else [split]
    return DistillationBatches(examples, targets.of_splits(splits)) if targets else examples


def make_examples(
    corpus: Corpus, vocabulary: Vocabulary, config: Config, split: SplitName
) -> Examples:
    """Return one split's examples for the objective, in a vocabulary's ids."""
    if split == "validation":  # One sample for every seed, so that their losses can be compared.
        config = config.updated({"seed": 0})
    return batches_class(config).of(corpus, split, vocabulary.training_ids(corpus.words), config)


def make_lexicon(
    config: Config,
    vocabulary: Vocabulary,
    corpus: Corpus | WordCounts,
    vectors: WordVectors | None,
    targets: DistillationTargets | None = None,
) -> Lexicon:
    """Return what the model needs to know of a corpus, training word vectors if need be."""
    if vectors and not (targets or config.reads("embeddings")):
        logger.warning(f"Warning: encoder={config.encoder} has no use for word vectors.")
        vectors = None
    if _learns_vectors(config, vectors):
        vectors = learn_vectors(corpus, config)
    elif vectors and not targets and config.embeddings == "pretrained":
        vectors = vectors if config.embedding_scale else _at_usual_scale(vectors)
    statistics = measure_corpus(config, vocabulary, corpus) if isinstance(corpus, Corpus) else {}
    return Lexicon(
        vocabulary, vectors, count_words(corpus, vocabulary, vectors), statistics, targets
    )


def measure_corpus(config: Config, vocabulary: Vocabulary, corpus: Corpus) -> dict[str, np.ndarray]:
    """Return the statistics of a corpus that the model needs. Only the search preset has any."""
    return corpus_statistics(config, vocabulary, corpus) if config.is_search else {}


def check_corpus(config: Config, corpus: Corpus) -> None:
    """Refuse a corpus from which the objective could not learn."""
    batches_class(config).check(corpus)


def check_settings(config: Config, taught: bool) -> None:
    """Warn of each setting that nothing reads, unless a preset of this kind has that value."""
    alike = [Config(), *(p for p in PRESETS.values() if p.objective == config.objective)]
    for name, value in vars(config).items():
        if config.reads(name, taught) or any(value == getattr(p, name) for p in alike):
            continue
        if config.reads(name, taught=True):
            logger.warning(f"Warning: {name}={value} has no effect without a teacher.")
        else:
            logger.warning(
                f"Warning: {name}={value} has no effect with the other settings "
                f"(objective={config.objective}, encoder={config.encoder})."
            )


def _streamed(text: object, config: Config, targets: DistillationTargets | None) -> tf.data.Dataset:
    if targets:
        raise SkipThoughtError(
            "lessons belong to a prepared corpus: pass the one that they are for."
        )
    return streamable(text, config)


def _learns_vectors(config: Config, vectors: WordVectors | None) -> bool:
    return vectors is None and config.embeddings == "pretrained" and config.reads("embeddings")


def _at_usual_scale(vectors: WordVectors) -> WordVectors:
    """Rescale rows of length 1, which are so small that Adam's fixed steps would erase them."""
    lengths = np.linalg.norm(vectors.vectors, axis=1)
    factor = _USUAL_SCALE * math.sqrt(vectors.vectors.shape[1])
    if factor <= 1 or not np.allclose(lengths[lengths > 0], 1, atol=0.01):
        return vectors
    logger.warning(
        f"The word vectors all have length 1, so they are multiplied by {factor:.2f}, to "
        "word2vec's usual size. The setting embedding_scale chooses another."
    )
    return WordVectors(vectors.words, factor * vectors.vectors)
