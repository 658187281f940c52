"""The encoder and the decoder in either layout, without `keras.layers.RNN`."""

from collections.abc import Callable, Iterable, Sequence

import keras
import tensorflow as tf

from skipthought_tf import compat
from skipthought_tf.layers.average_max_pooling import AverageMaxPooling, average_and_max
from skipthought_tf.layers.cells import GRUCell
from skipthought_tf.layers.fast.layouts import Layout, Packed, Words, is_built_in, lay_out
from skipthought_tf.layers.fast.packed_cell import can_pack
from skipthought_tf.layers.own_layers import is_unmodified

Embed = Callable[[tf.Tensor], tf.Tensor]


def supports(cells: Iterable[keras.Layer], packed: bool) -> bool:
    """Return whether `encode` and `decode` can run these layers.

    They run the built-in cells in either layout. For any other cell, all that they gain is to skip
    the padding, with shapes that XLA cannot compile.
    """
    packs = packed and not compat.is_tracing_for_xla()
    return all(is_built_in(cell) or (packs and can_pack(cell)) for cell in cells)


def encode(
    ids: tf.Tensor,
    embed: Embed,
    stack: Sequence[Sequence[keras.Layer]],
    pooling: keras.Layer | None,
    dropout: keras.Layer | None,
    packed: bool,
    training: bool,
) -> tf.Tensor:
    """Return the sentence vectors that `Encoder` defines.

    Args:
        ids: The sentences, `[batch, time]`.
        embed: Looks up the vectors of ids.
        stack: Each layer's forward cell and, if it has one, backward cell.
        pooling: The connection, or None to take each direction's last state.
        dropout: If given, it is applied to each layer's inputs in training.
        packed: Whether to skip the padding.
        training: Whether a gradient will be taken.
    """
    layout = lay_out(ids, packed)
    words = _embedded(layout, ids, embed)
    is_average_max = pooling is not None and is_unmodified(pooling, AverageMaxPooling)
    for level, cells in enumerate(stack, start=1):
        is_top = level == len(stack)
        if dropout is not None and training:
            words = Words(dropout(words.for_each_word(), training=True))
        may_pool = is_top and is_average_max and not training and all(map(is_built_in, cells))
        if may_pool and isinstance(layout, Packed):
            return _pooled_in_the_loop(layout, cells, words)
        states = [layout.recur(cells[0], words, training)]
        if len(cells) == 2:
            backward = Words(layout.recur(cells[1], layout.reverse(words), training))
            # The top layer may stay reversed: average+max ignores order, and the plain
            # connection wants its last state.
            stays = is_top and (is_average_max or pooling is None)
            states.append((backward if stays else layout.reverse(backward)).values)
        words = Words(tf.concat(states, axis=-1))
    if pooling is None:
        return layout.last(words.values)
    return layout.pool(pooling, words.values, training)


def decode(
    previous: tf.Tensor,
    targets: tf.Tensor,
    vectors: tf.Tensor,
    embed: Embed,
    cells: Sequence[keras.Layer],
    packed: bool,
    training: bool,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Return what `Decoder.teacher_force` defines, though with the words in another order."""
    layout = lay_out(targets, packed)
    words = _embedded(layout, previous, embed)
    for cell in cells:
        words = Words(layout.recur(cell, words, training, vectors))
    return layout.unpadded(words.values), layout.unpadded(layout.arrange(targets))


def _embedded(layout: Layout, ids: tf.Tensor, embed: Embed) -> Words:
    distinct, rows = layout.distinct(layout.arrange(ids))
    return Words(embed(distinct), rows)


def _pooled_in_the_loop(layout: Packed, cells: Sequence[GRUCell], words: Words) -> tf.Tensor:
    """Take average+max inside the top layer's loops, which then keep no word's state."""
    pooled = [layout.recur_pooled(cells[0], words)]
    if len(cells) == 2:
        pooled.append(layout.recur_pooled(cells[1], layout.reverse(words)))
    total, maximum = (tf.concat(each, axis=1) for each in zip(*pooled, strict=True))
    return average_and_max(total, maximum, layout.lengths)
