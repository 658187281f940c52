"""A model's encoder and decoding step as compiled functions, since eager ops cost far more."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import tensorflow as tf

from skipthought_tf import compat
from skipthought_tf.layers import fast
from skipthought_tf.models.skip_thought.decoder import States
from skipthought_tf.models.skip_thought.decoding import Step

if TYPE_CHECKING:
    from skipthought_tf.models.skip_thought.model import SkipThought

_IDS = tf.TensorSpec([None, None], tf.int32)


class CompiledDecoding:
    """Traces each function on its first call, unless the model was compiled to run eagerly.

    The functions read the weights as they are at each call.

    Attributes:
        encode: Returns the vectors `z` for int32 ids `[batch, time]`.
    """

    def __init__(self, model: "SkipThought") -> None:
        self._model = model
        self._traced_with = self._layers_and_mode()
        self.encode = self._compiled(lambda ids: model({"ids": ids}), [_IDS])
        self._advance = self._compiled(self._logits_and_states)

    def is_current(self) -> bool:
        """Return whether the model still has the layers that the functions call."""
        return self._traced_with == self._layers_and_mode()

    def step(self, offset: int, rows: int) -> Step:
        """Return a `decode_step` for batches of about `rows`, which gives logits."""
        columns = fast.columns_for(self._model.softmax.kernel.value, rows)
        return lambda previous, states: self._advance(
            tf.constant(previous, tf.int32), states, offset, columns
        )

    def _logits_and_states(
        self, previous: tf.Tensor, states: States, offset: int, columns: tf.Tensor | None
    ) -> tuple[tf.Tensor, States]:
        softmax = self._model.softmax
        output, states = self._model.read_word(previous, states, offset)
        output = tf.cast(output, softmax.compute_dtype)
        return fast.step_logits(output, softmax.kernel.value, softmax.bias.value, columns), states

    def _compiled(self, function: Callable[..., Any], signature: Any = None) -> Callable[..., Any]:
        if self._model.run_eagerly:
            return function
        return tf.function(function, signature, autograph=False, reduce_retracing=True)

    def _layers_and_mode(self) -> list[Any]:
        return [*compat.all_layers(self._model), self._model.run_eagerly]
