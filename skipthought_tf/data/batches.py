"""The tf.data pipeline."""

from typing import Literal

import numpy as np
import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.data.examples import Examples
from skipthought_tf.text.vocabulary import Vocabulary

SplitName = Literal["train", "validation"]


def make_vocabulary(corpus: Corpus, config: Config) -> Vocabulary:
    """The most frequent words of the corpus's training split."""
    seen = int(np.count_nonzero(corpus.counts))
    return Vocabulary(corpus.words[: min(seen, config.vocabulary_size)])


def make_dataset(
    corpus: Corpus, vocabulary: Vocabulary, config: Config, split: SplitName = "train"
) -> tf.data.Dataset:
    """Fixed-shape batches for `model.fit`, shuffled over the whole of "train" or "validation".

    One pass is one epoch. Each pass over "train" has a new order.
    """
    examples = make_examples(corpus, vocabulary, config, split)
    steps = examples.steps_per_epoch
    if split != "train":
        return read_steps(examples, tf.data.Dataset.range(steps))
    epochs = tf.data.Dataset.random(config.seed, rerandomize_each_iteration=True).take(1)
    order = epochs.flat_map(lambda e: tf.data.Dataset.range(e * steps, (e + 1) * steps))
    return read_steps(examples, order.apply(tf.data.experimental.assert_cardinality(steps)))


def make_examples(
    corpus: Corpus, vocabulary: Vocabulary, config: Config, split: SplitName
) -> Examples:
    """One split's examples, in a vocabulary's ids."""
    return Examples(corpus.split(split, config.unit), vocabulary.lookup(corpus.words), config)


def read_steps(
    examples: Examples, steps: tf.data.Dataset, rows: slice = slice(None)
) -> tf.data.Dataset:
    """The given rows of the batch for each of the given steps."""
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

    return steps.map(read).prefetch(2)
