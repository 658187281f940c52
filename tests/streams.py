"""Datasets of sentences for tests."""

import tensorflow as tf

from skipthought_tf.data.corpus import SPLITS, documents_of


def documents_in(corpus, splits=SPLITS):
    return [list(each) for split in splits for each in documents_of(corpus.split(split))]


def as_dataset(documents):
    strings = [string for sentences in documents for string in (*sentences, "")]
    return tf.data.Dataset.from_tensor_slices(tf.constant(strings, tf.string))
