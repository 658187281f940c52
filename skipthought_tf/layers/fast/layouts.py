"""Two ways to lay out a batch's words, with the same methods.

`Packed` drops the padding, so that no arithmetic is spent on it: the fast choice on a CPU.
`Padded` keeps `[batch, time]`, whose static shapes suit a GPU, XLA and other runtimes.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from skipthought_tf.layers import sequences
from skipthought_tf.layers.average_max_pooling import AverageMaxPooling, average_and_max
from skipthought_tf.layers.cells import ConditionalGRUCell, GRUCell
from skipthought_tf.layers.fast.packed_cell import run_packed_cell
from skipthought_tf.layers.fast.packed_recurrence import Projected, pool_packed, run_packed
from skipthought_tf.layers.fast.padded_recurrence import run_padded, run_stock_gru
from skipthought_tf.layers.fast.spare_rows import with_spare_rows
from skipthought_tf.layers.own_layers import is_unmodified


class Words(NamedTuple):
    """A vector for each word. If `rows` is given, word i's is `values[rows[i]]`."""

    values: tf.Tensor
    rows: tf.Tensor | None = None

    def for_each_word(self) -> tf.Tensor:
        """Return the vectors with a row of its own for each word."""
        return self.values if self.rows is None else tf.gather(self.values, self.rows)


class Packed:
    """Words in the order that a recurrence meets them: step by step, longest sentence first."""

    def __init__(self, lengths: tf.Tensor, width: tf.Tensor | int) -> None:
        self.lengths, self._width = lengths, width
        self._order = tf.argsort(lengths, direction="DESCENDING", stable=True)
        # One step at least, even if empty, so that the loop's results have a shape.
        time = tf.maximum(tf.reduce_max(lengths), 1)
        alive = tf.range(time)[:, tf.newaxis] < tf.gather(lengths, self._order)
        self._steps, self._ranks = tf.unstack(tf.cast(tf.where(alive), tf.int32), 2, axis=1)
        self._step_sizes = tf.reduce_sum(tf.cast(alive, tf.int32), axis=1)
        self._sentences = tf.gather(self._order, self._ranks)
        self._steps_left = tf.gather(lengths, self._sentences) - 1 - self._steps

    def arrange(self, ids: tf.Tensor) -> tf.Tensor:
        """Lay out `[batch, time]` ids."""
        return tf.gather_nd(ids, tf.stack([self._sentences, self._steps], axis=1))

    def distinct(self, ids: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor | None]:
        """Return the unique ids, and each token's index into them, which is `Words.rows`."""
        return tuple(tf.unique(ids))

    def reverse(self, words: Words) -> Words:
        """Turn each sentence back to front."""
        mirror = tf.gather(tf.cumsum(self._step_sizes, exclusive=True), self._steps_left)
        mirror += self._ranks
        if words.rows is None:
            return Words(tf.gather(words.values, mirror))
        return Words(words.values, tf.gather(words.rows, mirror))

    def recur(
        self, cell: Any, words: Words, training: bool, condition: tf.Tensor | None = None
    ) -> tf.Tensor:
        """Return the cell's state after each word, given any `condition` for each sentence."""
        if not is_built_in(cell):
            ranked = None if condition is None else tf.gather(condition, self._order)
            return run_packed_cell(cell, words.for_each_word(), self._step_sizes, training, ranked)
        values = with_spare_rows(words.values) if training else words.values
        inputs = [Projected(cell.project(values), self._rows(words))]
        if condition is not None:
            inputs.append(Projected(cell.project_condition(condition), self._sentences))
        return run_packed(inputs, self._step_sizes, cell.recurrent(), cell.variant, training)

    def recur_pooled(self, cell: Any, words: Words) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the sum and the maximum of each sentence's states, outside training."""
        inputs = [Projected(cell.project(words.values), self._rows(words))]
        ranked = pool_packed(inputs, self._step_sizes, cell.recurrent(), cell.variant)
        ranked = tf.pad(ranked, [[0, tf.size(self._order) - tf.shape(ranked)[0]], [0, 0]])
        pooled = tf.gather(ranked, tf.math.invert_permutation(self._order))
        return pooled[:, : cell.units], pooled[:, cell.units :]

    def last(self, states: tf.Tensor) -> tf.Tensor:
        """Return each sentence's final state, or zeros if it is empty."""
        # A negative segment is dropped.
        segments = tf.where(self._steps_left == 0, self._sentences, -1)
        return tf.math.unsorted_segment_sum(states, segments, tf.size(self.lengths))

    def total(self, words: Words, decay: float = 1.0) -> tf.Tensor:
        """Return the sum of each sentence's word vectors, with word t's times `decay ** t`."""
        # A sparse product, so that memory holds a vector for each distinct word, not each token.
        weights = tf.SparseTensor(
            tf.cast(tf.stack([self._sentences, self._rows(words)], axis=1), tf.int64),
            decay ** tf.cast(self._steps, words.values.dtype),
            tf.cast([tf.size(self.lengths), tf.shape(words.values)[0]], tf.int64),
        )
        return tf.sparse.sparse_dense_matmul(weights, words.values)

    def pool(self, pooling: Any, states: tf.Tensor, training: bool) -> tf.Tensor:
        """Pool each sentence's states."""
        if is_unmodified(pooling, AverageMaxPooling):
            total = tf.math.unsorted_segment_sum(states, self._sentences, tf.size(self.lengths))
            maximum = tf.math.unsorted_segment_max(states, self._sentences, tf.size(self.lengths))
            return average_and_max(total, maximum, self.lengths)
        places = tf.stack([self._sentences, self._steps], axis=1)
        padded = tf.scatter_nd(
            places, states, [tf.size(self.lengths), self._width, states.shape[1]]
        )
        return Padded(self.lengths, self._width).pool(pooling, padded, training)

    def unpadded(self, values: tf.Tensor) -> tf.Tensor:
        """Return one row for each real word."""
        return values

    def _rows(self, words: Words) -> tf.Tensor:
        return tf.range(tf.size(self._steps)) if words.rows is None else words.rows


class Padded:
    """Words as `[batch, time]`. The methods mean what `Packed`'s do."""

    def __init__(self, lengths: tf.Tensor, time: tf.Tensor | int) -> None:
        self.lengths = lengths
        self.mask = tf.range(time) < lengths[:, tf.newaxis]

    def arrange(self, ids: tf.Tensor) -> tf.Tensor:
        return ids

    def distinct(self, ids: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor | None]:
        return ids, None

    def reverse(self, words: Words) -> Words:
        return Words(sequences.reverse(words.values, self.mask))

    def recur(
        self, cell: Any, words: Words, training: bool, condition: tf.Tensor | None = None
    ) -> tf.Tensor:
        # Only while training: a cuDNN op in an export would fail on a CPU.
        if training and condition is None and cell.variant == "kiros" and not cell.layer_norm:
            return run_stock_gru(cell, words.values)
        return run_padded(cell, words.values, condition, training)

    def last(self, states: tf.Tensor) -> tf.Tensor:
        return sequences.last_state(states, self.mask)

    def total(self, words: Words, decay: float = 1.0) -> tf.Tensor:
        weights = tf.cast(self.mask, words.values.dtype)
        if decay != 1:
            weights *= decay ** tf.cast(tf.range(tf.shape(weights)[1]), weights.dtype)
        return tf.reduce_sum(words.values * weights[:, :, tf.newaxis], axis=1)

    def pool(self, pooling: Any, states: tf.Tensor, training: bool) -> tf.Tensor:
        return sequences.pool(pooling, states, self.mask, training)

    def unpadded(self, values: tf.Tensor) -> tf.Tensor:
        return tf.boolean_mask(values, self.mask)


Layout = Packed | Padded


def is_built_in(cell: Any) -> bool:
    """Return whether `gru_step` is all that a cell computes. A subclass may do more."""
    return is_unmodified(cell, GRUCell, ConditionalGRUCell)


def lay_out(ids: tf.Tensor, packed: bool) -> Layout:
    """Return the layout of `[batch, time]` ids, whose padding is the zeros that end each row."""
    lengths = tf.reduce_sum(tf.cast(ids != 0, tf.int32), axis=1)
    return (Packed if packed else Padded)(lengths, ids.shape[1] or tf.shape(ids)[1])


def weighted_sums(
    ids: tf.Tensor,
    embed: Callable[[tf.Tensor], tf.Tensor],
    decays: Sequence[float],
    packed: bool,
) -> list[tf.Tensor]:
    """Return `sum_t decay ** t * embed(ids[:, t])` over the real words, for each of `decays`."""
    layout = lay_out(ids, packed)
    distinct, rows = layout.distinct(layout.arrange(ids))
    words = Words(embed(distinct), rows)
    return [layout.total(words, decay) for decay in decays]
