"""From a corpus to a vocabulary, a sample and the tf.data pipeline."""

import itertools
from typing import Literal

import numpy as np
import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.data.datasets import require_sentences, untuned
from skipthought_tf.data.examples import Batches
from skipthought_tf.data.word_counts import WordCounts
from skipthought_tf.errors import SkipThoughtError, setting
from skipthought_tf.text.rules import TOKENIZERS
from skipthought_tf.text.vocabulary import Vocabulary

SplitName = Literal["train", "validation"]
SAMPLE_SIZE = 10_000
_SAMPLED_UNITS = 20  # Of a document.


def make_vocabulary(corpus: Corpus | tf.data.Dataset, config: Config) -> Vocabulary:
    """Return the most frequent words of the text that is trained on.

    An export lists its words, so one that occurs in fewer than `config.min_documents` documents
    is left out, and so is one that looks like a key or a password.

    Args:
        corpus: A prepared corpus, or a Dataset of sentences as for `make_dataset`, which is read
            once to its end.
        config: The settings.

    Example:
        >>> vocabulary = st.make_vocabulary(corpus, config)
        >>> "owl" in vocabulary.words
        True
    """
    rules = TOKENIZERS[config.tokenizer]
    if not isinstance(corpus, Corpus):
        corpus = WordCounts.of(streamable(corpus, config), rules)
    rules = rules.with_words_of(corpus.rules)
    usable = corpus.listable(config.min_documents)
    if config.hold_out:
        usable &= corpus.counts > 0
    if not usable.any():
        raise SkipThoughtError(
            f"There is too little text: no word is in {config.min_documents} documents. With "
            f"{setting('min_documents', 1)} the model takes every word, and anyone can read them "
            "in its exports."
        )
    words = itertools.islice(itertools.compress(corpus.words, usable), config.vocabulary_size)
    vocabulary = Vocabulary(words, rules, corpus.language)
    return vocabulary.with_endings() if rules.reads_documents else vocabulary


def streamable(text: object, config: Config) -> tf.data.Dataset:
    """Return a Dataset of sentences, if that is what `text` is and the objective can stream it."""
    dataset = require_sentences(text)
    if config.objective == "cloze":
        raise SkipThoughtError(
            "objective=cloze, which the search preset has, cannot stream a Dataset. Pass the "
            "corpus that prepare_corpus(text, out) makes of it, or call train(text, out)."
        )
    return dataset


def draw_sample(corpus: Corpus, config: Config) -> list[str]:
    """Return training text in random order, on which centres and projections are fitted."""
    split = corpus.split("train", config.unit)
    bounds = split.document_offsets if config.is_search else np.arange(len(split) + 1)
    count = len(bounds) - 1
    rows = np.random.default_rng(0).choice(count, min(count, SAMPLE_SIZE), replace=False)
    units = (range(bounds[row], bounds[row + 1])[:_SAMPLED_UNITS] for row in rows)
    return [" ".join(map(split.text, each)) for each in units]


def read_epochs(examples: Batches, seed: int | None) -> tf.data.Dataset:
    """Return a dataset of one epoch: always the first or, given a seed, another on each pass."""
    steps = examples.steps_per_epoch
    if seed is None:
        return read_steps(examples, tf.data.Dataset.range(steps))
    epochs = tf.data.Dataset.random(seed, rerandomize_each_iteration=True).take(1)
    order = epochs.flat_map(lambda e: tf.data.Dataset.range(e * steps, (e + 1) * steps))
    return read_steps(examples, order.apply(tf.data.experimental.assert_cardinality(steps)))


def read_steps(
    examples: Batches, steps: tf.data.Dataset, rows: slice = slice(None)
) -> tf.data.Dataset:
    """Return the given rows of the batch for each of the given steps."""
    template = examples.batch(0, rows)
    types = [tf.as_dtype(array.dtype) for array in template.values()]

    def read(step: tf.Tensor) -> dict[str, tf.Tensor]:
        tensors = tf.numpy_function(
            lambda step: list(examples.batch(step, rows).values()), [step], types, stateful=False
        )
        return {
            name: tf.ensure_shape(tensor, array.shape)
            for (name, array), tensor in zip(template.items(), tensors, strict=True)
        }

    return untuned(steps.map(read).prefetch(2))
