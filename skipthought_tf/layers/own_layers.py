"""Layers that users bring: telling them from ours, and copying them."""

from collections.abc import Iterator
from typing import Any

import keras

from skipthought_tf.errors import SkipThoughtError


def is_unmodified(layer: keras.Layer, *kinds: type) -> bool:
    """Return whether `layer` computes just what one of `kinds` does, with nothing overridden."""
    return type(layer) in kinds and "call" not in vars(layer) and not layer.activity_regularizer


def cells_like(cell: keras.Layer) -> Iterator[keras.Layer]:
    """Yield the cell itself, then as many freshly initialised copies as are drawn."""
    yield cell
    advice = "Each further direction or layer is made from its get_config()"
    while True:
        try:
            config = {key: value for key, value in cell.get_config().items() if key != "name"}
            copy = type(cell).from_config(config)
        except (NotImplementedError, TypeError) as error:
            raise SkipThoughtError(
                f"Could not copy {type(cell).__name__}. {advice}, which must return the "
                "constructor's arguments."
            ) from error
        if lost := [name for name, value in _settings(copy) if value != getattr(cell, name, value)]:
            raise SkipThoughtError(
                f"A copy of {type(cell).__name__} has another {' and '.join(lost)}. {advice}: "
                "return it there."
            )
        yield copy


def output_size(cell: keras.Layer) -> int:
    """Return the number of features that a cell gives for each word."""
    if not (isinstance(cell, keras.Layer) and getattr(cell, "state_size", None)) or isinstance(
        cell, keras.layers.RNN
    ):
        raise SkipThoughtError(
            "Expected an RNN cell, a layer with a state_size such as keras.layers.LSTMCell(300). "
            f"Received: {cell!r}."
        )
    return keras.layers.RNN(cell).compute_output_shape((None, None, None))[-1]


def _settings(layer: keras.Layer) -> Iterator[tuple[str, Any]]:
    for name, value in vars(layer).items():
        is_state = name.startswith("_") or name in ("name", "built")
        if isinstance(value, int | float | str) and not is_state:
            yield name, value
