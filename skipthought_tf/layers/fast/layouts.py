"""Two ways to lay out a batch's words. The models are written once, for both.

`Packed` drops the padding, so that no arithmetic is spent on it: the fast choice on a CPU.
`Padded` keeps `[batch, time]`, whose static shapes suit a GPU, XLA and other runtimes.

Neither calls our own cells and pooling, but computes the same function faster. Any other layer,
a subclass too, is called.
"""

import re
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from skipthought_tf.layers.average_max_pooling import AverageMaxPooling
from skipthought_tf.layers.cells import ConditionalGRUCell, GRUCell
from skipthought_tf.layers.fast.packed_recurrence import Projected, pool_packed, run_packed
from skipthought_tf.layers.fast.padded_recurrence import run_cell, run_padded, run_stock_gru
from skipthought_tf.layers.own_layers import is_plain
from skipthought_tf.layers.spare_rows import with_spare_rows

_map = tf.nest.map_structure


class Words(NamedTuple):
    """A vector for each word. If `rows` is given, word i's is `values[rows[i]]`."""

    values: tf.Tensor
    rows: tf.Tensor | None = None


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
        """The arranged ids that need a vector, and the `rows` of the resulting `Words`."""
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
        """The cell's output after each word, given each sentence's `condition` if it takes one."""
        values = with_spare_rows(words.values) if training else words.values
        inputs = [Projected(cell.project(values), self._rows(words))]
        if condition is not None:
            inputs.append(Projected(cell.project_condition(condition), self._sentences))
        return run_packed(inputs, self._step_sizes, cell.recurrent(), cell.variant, training)

    def recur_pooled(self, cell: Any, words: Words) -> tuple[tf.Tensor, tf.Tensor]:
        """The sum and the maximum over each sentence of what `recur` gives outside training."""
        inputs = [Projected(cell.project(words.values), self._rows(words))]
        ranked = pool_packed(inputs, self._step_sizes, cell.recurrent(), cell.variant)
        ranked = tf.pad(ranked, [[0, tf.size(self._order) - tf.shape(ranked)[0]], [0, 0]])
        pooled = tf.gather(ranked, tf.math.invert_permutation(self._order))
        return pooled[:, : cell.units], pooled[:, cell.units :]

    def last(self, states: tf.Tensor) -> tf.Tensor:
        """Each sentence's final state, or zeros if it is empty."""
        # A negative segment is dropped.
        segments = tf.where(self._steps_left == 0, self._sentences, -1)
        return tf.math.unsorted_segment_sum(states, segments, tf.size(self.lengths))

    def total(self, words: Words, decay: float = 1.0) -> tf.Tensor:
        """The sum of each sentence's word vectors, with word t's times `decay ** t`."""
        # A sparse product, so that memory holds a vector for each distinct word, not each token.
        weights = tf.SparseTensor(
            tf.cast(tf.stack([self._sentences, self._rows(words)], axis=1), tf.int64),
            decay ** tf.cast(self._steps, words.values.dtype),
            tf.cast([tf.size(self.lengths), tf.shape(words.values)[0]], tf.int64),
        )
        return tf.sparse.sparse_dense_matmul(weights, words.values)

    def pool(self, pooling: Any, states: tf.Tensor, training: bool) -> tf.Tensor:
        """Pool each sentence's states."""
        if is_plain(pooling, AverageMaxPooling):
            return pooling.pool_segments(states, self._sentences, self.lengths)
        places = tf.stack([self._sentences, self._steps], axis=1)
        padded = tf.scatter_nd(
            places, states, [tf.size(self.lengths), self._width, states.shape[1]]
        )
        return Padded(self.lengths, self._width).pool(pooling, padded, training)

    def unpadded(self, values: tf.Tensor) -> tf.Tensor:
        """One row for each real word."""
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
        return Words(tf.reverse_sequence(words.values, self.lengths, seq_axis=1, batch_axis=0))

    def recur(
        self, cell: Any, words: Words, training: bool, condition: tf.Tensor | None = None
    ) -> tf.Tensor:
        if not has_fast_path(cell):
            return run_cell(cell, words.values, self.mask, training, condition)
        # Only while training: a cuDNN op in an export would fail on a CPU.
        if training and condition is None and cell.variant == "kiros" and not cell.layer_norm:
            return run_stock_gru(cell, words.values)
        x = cell.project(words.values)
        if condition is not None:
            x = _map(lambda x, z: x + z[:, tf.newaxis], x, cell.project_condition(condition))
        return run_padded(cell, x)

    def last(self, states: tf.Tensor) -> tf.Tensor:
        is_last = tf.range(tf.shape(states)[1]) + 1 == self.lengths[:, tf.newaxis]
        return tf.reduce_sum(states * tf.cast(is_last, states.dtype)[:, :, tf.newaxis], axis=1)

    def total(self, words: Words, decay: float = 1.0) -> tf.Tensor:
        weights = tf.cast(self.mask, words.values.dtype)
        if decay != 1:
            weights *= decay ** tf.cast(tf.range(tf.shape(weights)[1]), weights.dtype)
        return tf.reduce_sum(words.values * weights[:, :, tf.newaxis], axis=1)

    def pool(self, pooling: Any, states: tf.Tensor, training: bool) -> tf.Tensor:
        if is_plain(pooling, AverageMaxPooling):
            return pooling(states, mask=self.mask)
        states = tf.where(self.mask[:, :, tf.newaxis], states, tf.zeros((), states.dtype))
        # An empty sentence shows one step, so that no layer divides by zero.
        shown = self.mask | (tf.range(tf.shape(states)[1]) == 0)
        with warnings.catch_warnings():  # It ends the time axis, so it is right to end the mask.
            warnings.filterwarnings("ignore", f"Layer '{re.escape(pooling.name)}' .* mask")
            pooled = pooling(states, mask=shown, training=training)
        return tf.where(self.mask[:, :1], pooled, tf.zeros((), pooled.dtype))

    def unpadded(self, values: tf.Tensor) -> tf.Tensor:
        return tf.boolean_mask(values, self.mask)


Layout = Packed | Padded


def has_fast_path(cell: keras.Layer) -> bool:
    """Whether `gru_equations` is all that the cell computes."""
    return is_plain(cell, GRUCell, ConditionalGRUCell)


def lay_out(ids: tf.Tensor, packed: bool, cells: Iterable[keras.Layer] = ()) -> Layout:
    """The layout of `[batch, time]` ids, whose padding is the zeros at the end of each row.

    It is packed only if all the `cells` that will run over it have the fast path.
    """
    lengths = tf.reduce_sum(tf.cast(ids != 0, tf.int32), axis=1)
    layout = Packed if packed and all(map(has_fast_path, cells)) else Padded
    return layout(lengths, ids.shape[1] or tf.shape(ids)[1])
