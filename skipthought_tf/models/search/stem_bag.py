"""The search preset's encoder: a document is the weighted sum of its stems and their pairs."""

from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.layers.terms import Terms, Weighted
from skipthought_tf.layers.weights import copied
from skipthought_tf.models.part import Part
from skipthought_tf.text.terms import HASH_BASE
from skipthought_tf.text.vocabulary import HASH_BUCKETS, PADDING

# A run does not store these, so changing one is a change of format.
_LEARNT_SHARE = 0.3
_HASHED_WIDTH = 1615  # With 384 learnt dimensions and the length, pgvector's limit of 2,000.
_PLACES = 8


@keras.saving.register_keras_serializable("skipthought_tf")
class StemBag(Part):
    """Encodes a text of `n` tokens from the weight `w` that `Terms` gives each of its terms `t`.

        learnt = unit(sum_t w_t embeddings[t])        for the terms that have a row
        hashed = unit(sum_t w_t emphasis_t signs(t))  +1 or -1 in eight places, 0 elsewhere
        z = [sqrt(share) learnt, sqrt(1 - share) hashed, 1/2 + n / (n + typical length) / 2]

    The first half finds related words, and the second the very same ones. The last entry softens
    the cosine's preference for short documents.

    Args:
        vocabulary_size: The number of words that `Terms` has a stem for.
        term_count: The number of its stems and pairs.
        slots: The size of its hash table of pairs.
        rows: How many of the most common terms have a learnt vector.
        width: The size of a learnt vector.
        hashed_width: The size of the second half.
        share: The first half's weight in the cosine.
        integers: The type of the tables that a training step reads. A GPU holds only int64, and
            every copy, such as an export's, has the smaller int32.
    """

    arguments = ("term_count", "slots", "rows", "width", "hashed_width", "share")
    word_tables = ("terms.stems",)
    rate_factor = 60.0

    def __init__(
        self,
        vocabulary_size: int,
        term_count: int,
        slots: int,
        rows: int,
        width: int,
        hashed_width: int = _HASHED_WIDTH,
        share: float = _LEARNT_SHARE,
        packed: bool = True,
        integers: str = "int32",
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"dtype": "float32", **kwargs})
        self.vocabulary_size, self.term_count, self.slots = vocabulary_size, term_count, slots
        self.rows, self.width, self.hashed_width, self.share = rows, width, hashed_width, share
        self.packed, self.dimension = packed, width + hashed_width + 1
        self.terms = Terms(vocabulary_size, term_count, slots, integers)
        self.embeddings = self.add_weight((rows, width), "zeros", name="embeddings")
        # A term's places are the sum of a row for each of its two digits, so none is stored.
        digits = HASH_BASE + (term_count + HASH_BUCKETS) // HASH_BASE + 1
        self.places = self.add_weight(
            (digits, _PLACES), "zeros", "int32", trainable=False, name="places"
        )
        self.typical_length = self.add_weight((), "ones", trainable=False, name="typical_length")
        self.supports_jit = False
        self.built = True

    def call(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        found, size = self.terms.weigh(tf.cast(ids, tf.int32)), tf.shape(ids)[0]
        learnt = tf.math.l2_normalize(self._learnt(found, size, training), 1)
        hashed = tf.math.l2_normalize(self._hashed(self.terms.emphasised(found), size), 1)
        tokens = tf.reduce_sum(tf.cast(ids != PADDING, tf.float32), 1, keepdims=True)
        length = tf.minimum(tokens, 1) / 2 + tokens / (tokens + self.typical_length) / 2
        return tf.concat([self.share**0.5 * learnt, (1 - self.share) ** 0.5 * hashed, length], 1)

    def training_vectors(self, ids: tf.Tensor, training: bool) -> tf.Tensor:
        return self._learnt(self.terms.weigh(ids), tf.shape(ids)[0], training)

    def _learnt(self, found: Weighted, size: tf.Tensor, training: bool) -> tf.Tensor:
        rows, terms, weights = found.where(found.terms < self.rows)
        table = self.embeddings.value
        if not self.packed:
            summands = weights[:, tf.newaxis] * tf.gather(table, terms)
            return tf.math.unsorted_segment_sum(summands, rows, size)
        # The gradient then has only the rows that were read, and an int8 table decodes only them.
        if training or not tf.is_tensor(table):
            distinct, terms = tf.unique(terms)
            table = tf.gather(table, distinct)
        places = tf.cast(tf.stack([rows, terms], 1), tf.int64)
        shape = tf.cast([size, tf.shape(table)[0]], tf.int64)
        product = tf.sparse.sparse_dense_matmul(tf.SparseTensor(places, weights, shape), table)
        return tf.ensure_shape(product, [None, self.width])

    def _hashed(self, found: Weighted, size: tf.Tensor) -> tf.Tensor:
        high, width = found.terms // HASH_BASE, self.hashed_width
        places = tf.gather(self.places.value, found.terms - high * HASH_BASE)
        places += tf.gather(self.places.value, HASH_BASE + high)
        # Four stretches of `width` take the place of a remainder and a sign: +, -, +, -.
        places += 4 * width * found.rows[:, tf.newaxis]
        weights = tf.tile(found.weights[:, tf.newaxis], [1, _PLACES])
        sums = tf.math.unsorted_segment_sum(
            tf.reshape(weights, [-1]), tf.reshape(places, [-1]), 4 * width * size
        )
        first, second, third, fourth = tf.split(tf.reshape(sums, [-1, 4 * width]), 4, axis=1)
        return first - second + third - fourth

    def word_vectors(self) -> np.ndarray:
        table = np.pad(self.embeddings.numpy(), [(0, 1), (0, 0)])
        return table[np.minimum(self.terms.stems.numpy(), self.rows)]

    def untrained(self) -> Self:
        copy = copied(self)
        copy.embeddings.assign(np.zeros(self.embeddings.shape))
        return copy
