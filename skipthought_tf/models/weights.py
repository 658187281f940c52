"""Weights by name, and copies of models."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import keras
import numpy as np

LayerT = TypeVar("LayerT", bound=keras.Layer)


def named_weights(layer: keras.Layer) -> dict[str, keras.Variable]:
    """Weights by attribute path, such as "encoder.stack.0.1.gate_kernel".

    Checkpoints and exports store these names. Unlike Keras's own paths and order, they do not
    depend on its version, on what is trainable or on what else the process has built.
    """
    return dict(sorted(_walk(layer, "")))


def weight_values(layer: keras.Layer) -> dict[str, np.ndarray]:
    """The current values of `named_weights`."""
    return {name: weight.numpy() for name, weight in named_weights(layer).items()}


def assign_weights(layer: keras.Layer, values: Mapping[str, np.ndarray]) -> None:
    """Set every one of `named_weights`."""
    for name, weight in named_weights(layer).items():
        weight.assign(values[name])


def rebuilt(layer: LayerT, **changes: Any) -> LayerT:
    """A freshly initialised layer like this one, with some constructor arguments changed."""
    return type(layer).from_config({**layer.get_config(), **changes})


def copied(layer: LayerT, **changes: Any) -> LayerT:
    """`rebuilt`, with this layer's weights."""
    copy = rebuilt(layer, **changes)
    assign_weights(copy, weight_values(layer))
    return copy


def _walk(value: Any, path: str) -> Iterator[tuple[str, keras.Variable]]:
    if isinstance(value, keras.Variable):
        yield path[1:], value
    elif isinstance(value, keras.layers.Dense | keras.layers.Conv1D):
        yield from ((f"{path[1:]}.{weight.name}".lstrip("."), weight) for weight in value.weights)
    elif isinstance(value, keras.Layer):
        for name, child in vars(value).items():
            if not name.startswith("_"):
                yield from _walk(child, f"{path}.{name}")
    elif isinstance(value, list):
        for index, child in enumerate(value):
            yield from _walk(child, f"{path}.{index}")
