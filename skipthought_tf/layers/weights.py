"""Weights by name, and copies of models."""

import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import keras
import numpy as np

LayerT = TypeVar("LayerT", bound=keras.Layer)


def named_weights(layer: keras.Layer) -> dict[str, keras.Variable]:
    """Return the weights by attribute path, such as "encoder.stack.0.1.gate_kernel".

    Checkpoints and exports store these names. Unlike Keras's own paths and order, they do not
    depend on its version, on what is trainable or on what else the process has built.
    """
    found: dict[int, tuple[str, keras.Variable]] = {}
    # A weight with no public path, as inside a stock layer, is named by its place.
    rest = ((f"weights.{index}", weight) for index, weight in enumerate(layer.weights))
    for name, weight in [*_walk(layer, ""), *rest]:
        found.setdefault(id(weight), (name, weight))
    return dict(sorted(found.values()))


def weight_values(layer: keras.Layer) -> dict[str, np.ndarray]:
    """Return the current values of `named_weights`."""
    return {name: weight.numpy() for name, weight in named_weights(layer).items()}


def assign_weights(layer: keras.Layer, values: Mapping[str, np.ndarray]) -> None:
    """Set every one of `named_weights`."""
    for name, weight in named_weights(layer).items():
        weight.assign(values[name])


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Fix the initial weights of the layers made inside, and restore the caller's generator.

    Keras's initialisers draw their seeds from Python's generator.
    """
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)


def rebuilt(layer: LayerT, **changes: Any) -> LayerT:
    """Return a freshly initialised layer like this one, with some arguments changed."""
    with seeded(0):
        return type(layer).from_config({**layer.get_config(), **changes})


def copied(layer: LayerT, **changes: Any) -> LayerT:
    """Return a layer with this one's weights, and with some arguments changed."""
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
