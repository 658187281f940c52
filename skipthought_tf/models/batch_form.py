"""Checks the batches that `fit` is given, and turns pairs of strings into batches of ids."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from skipthought_tf.data.datasets import describe
from skipthought_tf.data.examples import NO_ROW
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.layers.tokenizer import Tokenizer, with_end_mark, with_length
from skipthought_tf.text.vocabulary import PADDING

_ROWS_PER_REPLICA = 2**32  # More than any batch has, so that replicas number their rows apart.


@dataclass(frozen=True)
class BatchForm:
    """What an objective's batches hold beside "ids".

    Attributes:
        offsets: The positions of the neighbours in "targets". Without any, it has no such key.
        has_places: Whether it has each row's "document" and "position".
        takes_pairs: Whether pairs of sentences can supply all that it has.
    """

    offsets: tuple[int, ...] = ()
    has_places: bool = False
    takes_pairs: bool = True

    def check(self, batch: Any, model: str) -> Any:
        """Return a batch, or a Dataset's spec of one, if it has this form or is string pairs."""
        if isinstance(batch, tuple) and len(batch) == 1:  # Keras wraps data that has no labels.
            (batch,) = batch
        shapes = self._shapes()
        if isinstance(batch, Mapping):
            if all(_is_ids(batch.get(name), shape) for name, shape in shapes.items()):
                return batch
        elif self.takes_pairs and _is_pairs(batch):
            return batch
        keys = (f"{name!r}: int[{', '.join(map(str, shape))}]" for name, shape in shapes.items())
        more = "" if self.takes_pairs else ", ..."
        pairs = ", or on pairs of strings, (string[batch], string[batch])" * self.takes_pairs
        raise SkipThoughtError(
            f"{model} trains on the batches of make_dataset, {{{', '.join(keys)}{more}}}{pairs}. "
            f"Received: {describe(batch)}. {self._advice(batch)}"
        )

    def from_pairs(
        self, pairs: Any, tokenizer: Tokenizer, length: int | None
    ) -> dict[str, tf.Tensor]:
        """Return the batch in which each pair is a document of two sentences.

        A pair with a blank side is left out. Without a `length`, no sentence is clipped.
        """
        sides = pairs if isinstance(pairs, tuple | list) else tf.unstack(pairs, 2, axis=1)
        ids = tokenizer.call(tf.concat([tf.reshape(side, [-1]) for side in sides], 0))
        first, second = tf.split(with_length(ids, length) if length else ids, 2)
        is_real = (first[:, :1] != PADDING) & (second[:, :1] != PADDING)
        first, second = (tf.where(is_real, each, PADDING) for each in (first, second))
        # The second sentence is encoded too only if something is predicted from its vector.
        rows = [(first, {1: second}), (second, {-1: first})]
        rows = rows if self.has_places or -1 in self.offsets else rows[:1]
        batch = {"ids": tf.concat([own for own, _ in rows], 0)}
        if self.offsets:
            nothing = tf.zeros_like(first)
            targets = [
                tf.stack([with_end_mark(near.get(offset, nothing)) for offset in self.offsets], 1)
                for _, near in rows
            ]
            batch["targets"] = tf.concat(targets, 0)
        if self.has_places:
            replica = tf.distribute.get_replica_context().replica_id_in_sync_group
            number = tf.range(tf.shape(first, tf.int64)[0])
            number += tf.cast(replica, tf.int64) * _ROWS_PER_REPLICA
            batch["document"] = tf.tile(tf.where(is_real[:, 0], number, NO_ROW), [2])
            batch["position"] = tf.concat([2 * number, 2 * number + 1], 0)
        return batch

    def _shapes(self) -> dict[str, tuple[str | int, ...]]:
        shapes: dict[str, tuple[str | int, ...]] = {"ids": ("batch", "time")}
        if self.offsets:
            shapes["targets"] = ("batch", len(self.offsets), "time")
        if self.has_places:
            shapes |= dict.fromkeys(("document", "position"), ("batch",))
        return shapes

    def _advice(self, batch: Any) -> str:
        if not self.takes_pairs:
            return "Give make_dataset a prepared corpus, and what this model was built with."
        if isinstance(batch, Mapping) and "ids" in batch:
            return "Give make_dataset the settings that this model was built with."
        if isinstance(batch, Mapping):
            return "To make pairs of two fields, use rows.map(lambda row: (row[A], row[B]))."
        if _is_one_pair(batch):
            return "If each element is one pair, use pairs.batch(128)."
        return "For a Dataset of single sentences, use make_dataset(text, vocabulary, config)."


def strings_as_tensors(data: Any) -> Any:
    """Turn lists and arrays of strings into tensors, since Keras refuses them as they are."""
    if isinstance(data, tuple) and not any(isinstance(each, str | bytes) for each in data):
        return tuple(map(strings_as_tensors, data))
    first = data
    while isinstance(first, list | tuple | np.ndarray) and len(first):
        first = first[0]
    if not isinstance(first, str | bytes):
        return data
    try:
        return tf.constant(np.asarray(data, object), tf.string)
    except (TypeError, ValueError) as error:
        raise SkipThoughtError(
            "Expected pairs of strings: a list of (sentence, next sentence), or two lists of "
            f"sentences. Received rows of several lengths, or not only strings: {data!r:.80}."
        ) from error


def _is_pairs(batch: Any) -> bool:
    """Return whether these are two tensors of strings, or one with two columns."""
    if isinstance(batch, tuple | list):
        return len(batch) == 2 and all(_is_strings(side, [None]) for side in batch)
    return _is_strings(batch, [None, 2])


def _is_one_pair(element: Any) -> bool:
    if isinstance(element, tuple | list):
        return len(element) == 2 and all(_is_strings(side, []) for side in element)
    return _is_strings(element, [2]) and element.shape[0] == 2


def _is_strings(value: Any, shape: list[Any]) -> bool:
    return _fits(value, shape) and value.dtype == tf.string


def _is_ids(value: Any, shape: tuple[str | int, ...]) -> bool:
    sizes = [size if isinstance(size, int) else None for size in shape]
    return _fits(value, sizes) and tf.as_dtype(value.dtype).is_integer


def _fits(value: Any, shape: list[Any]) -> bool:
    is_dense = isinstance(value, tf.Tensor | tf.TensorSpec | np.ndarray)
    return is_dense and tf.TensorShape(value.shape).is_compatible_with(shape)
