"""Tells Keras where the saved classes live, without importing them or TensorFlow."""

import importlib
from types import ModuleType
from typing import Any

import wrapt

_PACKAGE = "skipthought_tf"

_SAVED_CLASSES = (
    "layers.average_max_pooling.AverageMaxPooling",
    "layers.cells.ConditionalGRUCell",
    "layers.cells.GRUCell",
    "layers.tokenizer.Tokenizer",
    "models.adam.Adam",
    "models.backbone.Backbone",
    "models.backbone.Scaled",
    "models.quick_thought.hashed_bag.HashedBag",
    "models.quick_thought.model.QuickThought",
    "models.quick_thought.word_vector_bag.WordVectorBag",
    "models.search.cloze.Cloze",
    "models.search.stem_bag.StemBag",
    "models.skip_thought.encoder.Encoder",
    "models.skip_thought.model.SkipThought",
    "models.transformer.base.Base",
    "models.transformer.encoder.TransformerEncoder",
    "models.transformer.tokenizer.WordPieceTokenizer",
    "teacher.distillation.Distillation",
)


def register_with_keras() -> None:
    """Make `import skipthought_tf` enough for `keras.saving.load_model`, before or after Keras."""
    wrapt.register_post_import_hook(_register, "keras")


class _StandIn:
    """Holds a class's place in Keras's registry until importing the class replaces it."""

    path: str

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        module, _, name = cls.path.rpartition(".")
        return getattr(importlib.import_module(f"{_PACKAGE}.{module}"), name).from_config(config)


def _register(keras: ModuleType) -> None:
    for path in _SAVED_CLASSES:
        name = path.rpartition(".")[2]
        stand_in = type(name, (_StandIn,), {"path": path})
        keras.saving.get_custom_objects().setdefault(f"{_PACKAGE}>{name}", stand_in)
