"""A user's Keras model as a part."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf import compat
from skipthought_tf.errors import SkipThoughtError, first_line
from skipthought_tf.layers.sequences import known_ids
from skipthought_tf.models.part import Part
from skipthought_tf.text.vocabulary import END, PADDING, UNKNOWN

logger = logging.getLogger(__name__)

_PROBE = np.array([[END, UNKNOWN, END], [UNKNOWN, END, PADDING]], np.int32)
_PADDING_ADVICE = (
    "Keras's recurrent layers can drop an implicit mask, so pass mask=(ids != 0) to each layer "
    "that reads a whole sequence."
)


class OwnEncoder(Part):
    """Calls any model from ids `[batch, time]` to vectors. It is never copied or rebuilt.

    Args:
        model: It is shown no empty sentence, whose vector is zeros.
        vocabulary_size: Ids from this one up reach the model as the unknown word. By default, it
            is the size of the model's word table, if it has one.
        length: If given, ids are padded or clipped to it. By default, what the model declares.
    """

    centred = True

    def __init__(
        self, model: Any, vocabulary_size: int | None = None, length: int | None = None
    ) -> None:
        if not isinstance(model, keras.Layer):
            raise SkipThoughtError(
                f"Expected a keras.Model from ids [batch, time] to vectors. Received: {model!r}."
            )
        super().__init__(dtype="float32")
        self._model = model  # Private, so that its weights are named by place, whatever it holds.
        self.vocabulary_size = vocabulary_size
        self.length = length or _declared_length(model)
        self.packed = not tf.config.list_logical_devices("GPU")
        self.built = True
        try:
            self.dimension = self.vector_size()
        except (ValueError, TypeError, tf.errors.OpError) as error:
            raise SkipThoughtError(
                f"{type(model).__name__} does not map int32 ids [batch, time] to vectors: "
                f"{_cause(error)}."
            ) from error
        if vocabulary_size is None and (table := self.word_table()) is not None:
            self.vocabulary_size = table.shape[0]

    def call(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        ids = tf.cast(ids, tf.int32)
        if self.vocabulary_size:
            ids = known_ids(ids, self.vocabulary_size)
        if self.length:
            ids = tf.pad(ids, [[0, 0], [0, self.length]])[:, : self.length]
            ids = tf.ensure_shape(ids, [None, self.length])
        first = ids[:, :1]
        shown = ids + tf.pad(
            tf.cast(first == PADDING, tf.int32) * UNKNOWN, [[0, 0], [0, tf.shape(ids)[1] - 1]]
        )
        vectors = self._model(tf.ensure_shape(shown, ids.shape), training=training)
        if not (tf.is_tensor(vectors) and vectors.shape.rank == 2):
            shapes = tf.nest.map_structure(lambda each: each.shape, vectors)
            raise SkipThoughtError(f"it returns {shapes}, not one tensor [batch, dimension]")
        return tf.where(first != PADDING, tf.cast(vectors, tf.float32), 0.0)

    def own_layers(self) -> list[str]:
        inner = self._model.own_layers() if isinstance(self._model, Part) else []
        return inner or [type(self._model).__name__]

    def identity(self) -> list[Any]:
        """Include some vectors, since the model's code leaves no trace in its weights."""
        return [self.own_layers(), self.length, np.round(self(_PROBE), 4).tolist()]

    def warn_if_it_reads_padding(self) -> None:
        """Warn if a sentence's vector depends on how much padding follows it."""
        if self._reads_padding():
            logger.warning(f"Warning: the encoder's vectors change with padding. {_PADDING_ADVICE}")

    def check_servable(self, longest: int) -> None:
        """Require that a text of up to `longest` tokens has a vector that ignores its batch."""
        name = " and ".join(self.own_layers())
        remedy = "pass the max_length that it was trained with to export_encoder"
        if self._differ(self(_PROBE), self(_PROBE)):
            raise SkipThoughtError(f"{name} gives other vectors each time, with training=False.")
        if self._reads_padding():
            raise SkipThoughtError(
                f"The vectors of {name} change with padding, so a text's would depend on the "
                f"others in its batch. {_PADDING_ADVICE} To serve it as it is, {remedy}."
            )
        try:
            self(tf.fill([1, longest], END))
        except (ValueError, tf.errors.OpError) as error:
            raise SkipThoughtError(
                f"{name} cannot read {longest:,} tokens, as an export must: {remedy}."
            ) from error

    def word_table(self) -> keras.Variable | None:
        """Return the weight in which the model looks up its words, if it has one."""
        return None if self._table_place is None else self._model.weights[self._table_place]

    def _reads_padding(self) -> bool:
        return self._differ(*(self(np.pad(_PROBE[:1], [(0, 0), (0, spare)])) for spare in (0, 5)))

    def _differ(self, first: tf.Tensor, second: tf.Tensor) -> bool:
        return tf.norm(first - second) > tolerance(self) * tf.norm(first)

    @cached_property
    def _table_place(self) -> int | None:
        # Only a word table's gradient names this one row: one of positions names them all.
        copies = tf.distribute.get_strategy().experimental_local_results
        weights = [copies(weight.value)[0] for weight in self._model.weights]
        with tf.GradientTape() as tape:
            tape.watch([weight for weight in weights if weight.dtype.is_floating])
            vectors = self(tf.fill([1, self.length or 2], END))
        for place, gradient in enumerate(tape.gradient(vectors, weights)):
            is_lookup = isinstance(gradient, tf.IndexedSlices) and weights[place].shape.rank == 2
            if is_lookup and set(gradient.indices.numpy()) == {END}:
                return place
        return None


def tolerance(model: keras.Layer) -> float:
    """Return how far rounding may move a vector of the model, as a share of its length."""
    has_16_bits = any("16" in layer.compute_dtype for layer in compat.all_layers(model))
    return 0.05 if has_16_bits else 2e-4


@contextmanager
def without_cudnn(model: keras.Layer) -> Iterator[None]:
    """Stop Keras's GRU and LSTM from using cuDNN, whose op would fail on a CPU."""
    choices = {
        each: each.use_cudnn for each in compat.all_layers(model) if hasattr(each, "use_cudnn")
    }
    try:
        for layer in choices:
            layer.use_cudnn = False
        yield
    finally:
        for layer, choice in choices.items():
            layer.use_cudnn = choice


def _declared_length(model: keras.Layer) -> int | None:
    shape = getattr(model, "input_shape", None)
    return shape[1] if isinstance(shape, tuple) and len(shape) == 2 else None


def _cause(error: Exception) -> str:
    """Return the cause of an error, which Keras puts in bold between its own lines."""
    return first_line(Exception(str(error).split("\x1b[1m")[-1].split("\x1b[0m")[0]))
