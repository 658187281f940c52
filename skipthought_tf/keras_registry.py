"""Lets `import skipthought_tf` be enough for `keras.saving.load_model`, while it stays light."""

import importlib
from types import ModuleType
from typing import Any

import wrapt

_PACKAGE = "skipthought_tf"
_CLASSES = (
    *("GRUCell", "ConditionalGRUCell", "AverageMaxPooling"),
    *("Encoder", "SkipThought", "QuickThought"),
)


class _StandIn:
    """Holds a class's place in Keras's registry until importing the class replaces it."""

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        importlib.import_module(f"{_PACKAGE}.models")
        return getattr(importlib.import_module(_PACKAGE), cls.__name__).from_config(config)


def register_with_keras() -> None:
    """Enter the public layers and models, now or whenever Keras is imported."""
    wrapt.register_post_import_hook(_register, "keras")


def _register(keras: ModuleType) -> None:
    registry = keras.saving.get_custom_objects()
    for name in _CLASSES:
        registry.setdefault(f"{_PACKAGE}>{name}", type(name, (_StandIn,), {}))
