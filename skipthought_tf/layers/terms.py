"""From word ids to weighted terms: stems, and pairs of adjacent stems."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from skipthought_tf.text.terms import (
    FAINT_GAIN,
    NO_TERM,
    OPENING_GAIN,
    OPENING_TOKENS,
    SATURATION,
    pair_slot,
)
from skipthought_tf.text.vocabulary import END, HASH_BUCKETS, PADDING


class Weighted(NamedTuple):
    """The entries of a sparse matrix `[texts, terms]`, each once."""

    rows: tf.Tensor
    terms: tf.Tensor
    weights: tf.Tensor

    def where(self, mask: tf.Tensor) -> "Weighted":
        """Return only the entries that `mask` marks."""
        kept = tf.where(mask)[:, 0]
        return Weighted(*(tf.gather(values, kept) for values in self))


class Terms(keras.layers.Layer):
    """Weighs each term of a text as BM25 does, with more weight for the opening:

        n = sum over the term's positions p of 1 + 4 exp(-p / 16)
        weight = IDF * n / (n + 2)

    An occurrence after an odd number of end marks may be boilerplate, and adds a quarter as much.
    A word outside the vocabulary is the term `terms + its hash bucket`, with the highest IDF.

    Args:
        vocabulary_size: How many words have a stem in the table.
        terms: How many stems and pairs there are, `NO_TERM` included.
        slots: The size of the hash table that finds a pair.
        integers: The type in which those tables are held.
    """

    def __init__(
        self, vocabulary_size: int, terms: int, slots: int, integers: str = "int32", **kwargs: Any
    ) -> None:
        super().__init__(**{"dtype": "float32", **kwargs})
        self.vocabulary_size, self.count, self.slots = vocabulary_size, terms, slots
        self.stems = self._table("stems", vocabulary_size, integers)
        self.pairs = self._table("pairs", slots, integers)
        self.pair_starts = self._table("pair_starts", slots, integers)
        self.rarity = self._table("rarity", terms + 1, "float32")  # IDF, under its stored name.
        self.emphasis = self._table("emphasis", terms + 1, "float32")
        self.built = True

    def weigh(self, ids: tf.Tensor) -> Weighted:
        """Return the weighted terms of `[batch, time]` ids. Padding costs no work."""
        # Each text keeps one entry of no weight, since ONNX cannot sum over none.
        places = tf.where((ids != PADDING) | (tf.range(tf.shape(ids)[1]) == 0))
        words = tf.gather_nd(ids, places)
        outside = words - self.vocabulary_size
        known = _look_up(self.stems, tf.minimum(words, self.vocabulary_size - 1))
        stems = tf.where(outside < 0, known, self.count + outside)
        rows, positions = places[:, 0], tf.cast(places[:, 1], tf.float32)

        before = tf.concat([[NO_TERM], stems], 0)[:-1]
        slots = pair_slot(before, stems, self.slots)
        is_pair = (_look_up(self.pair_starts, slots) == before) & (positions > 0)
        pairs = tf.where(is_pair, _look_up(self.pairs, slots), NO_TERM)

        gains = 1 + OPENING_GAIN * tf.exp(-positions / OPENING_TOKENS)
        marks = tf.gather_nd(tf.cumsum(tf.cast(ids == END, tf.int32), axis=1), places)
        gains *= tf.where(marks % 2 == 1, FAINT_GAIN, 1.0)
        terms = tf.concat([stems, pairs], 0)
        found = Weighted(tf.tile(rows, [2]), terms, tf.tile(gains, [2]))
        found = found.where(tf.concat([stems != NO_TERM, (pairs != NO_TERM) | (positions == 0)], 0))
        rows, terms, counts = _merged(found, self.count + HASH_BUCKETS)
        idf = tf.gather(self.rarity.value, tf.minimum(terms, self.count))
        return Weighted(rows, terms, idf * counts / (counts + SATURATION))

    def emphasised(self, found: Weighted) -> Weighted:
        """Return the weights for exact matching, which favour the more informative terms."""
        emphasis = tf.gather(self.emphasis.value, tf.minimum(found.terms, self.count))
        return found._replace(weights=found.weights * emphasis)

    def _table(self, name: str, size: int, dtype: str) -> keras.Variable:
        return self.add_weight((size,), "zeros", dtype, trainable=False, name=name)


def _look_up(table: keras.Variable, places: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.gather(table.value, places), tf.int32)


def _merged(found: Weighted, span: int) -> Weighted:
    """Return one entry for each row and term, with the sum of their weights."""
    keys, entries = tf.unique(found.rows * span + tf.cast(found.terms, tf.int64))
    sums = tf.math.unsorted_segment_sum(found.weights, entries, tf.size(keys))
    terms = keys % span
    # TFLite cannot divide 64-bit integers, and a row's number is far from the limits of a float.
    rows = tf.round(tf.cast(keys - terms, tf.float32) / span)
    return Weighted(tf.cast(rows, tf.int32), tf.cast(terms, tf.int32), sums)
