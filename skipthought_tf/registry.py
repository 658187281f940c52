"""Where each part and objective lives. One line here enters a new one.

The classes are named and not imported, so that settings are checked without loading TensorFlow.
"""

import importlib
from types import ModuleType
from typing import Any

import wrapt

_PACKAGE = "skipthought_tf"

# By the value of the setting `objective`.
OBJECTIVES = {
    "trimmed": "training.objectives.skip_thought.SkipThought",
    "neighbourhood": "training.objectives.skip_thought.SkipThought",
    "skip-thought": "training.objectives.skip_thought.SkipThought",
    "quick-thought": "training.objectives.quick_thought.QuickThought",
    "cloze": "training.objectives.cloze.Cloze",
}
# A backbone's first part, by the value of the setting `encoder`.
ENCODERS = {
    "gru": "models.parts.encoder.Encoder",
    "conv": "models.parts.encoder.Encoder",
    "stems": "models.parts.stem_bag.StemBag",
}
# The parts beside it, by the setting that gives their share.
SIDE_PARTS = {
    "word_vector_share": "models.parts.word_vector_bag.WordVectorBag",
    "hashed_share": "models.parts.hashed_bag.HashedBag",
}
_OTHER_SAVED_CLASSES = (
    "models.backbone.Backbone",
    "models.backbone.Scaled",
    "models.layers.average_max_pooling.AverageMaxPooling",
    "models.layers.cells.ConditionalGRUCell",
    "models.layers.cells.GRUCell",
    "models.tokenizer.Tokenizer",
    "training.objectives.adam.Adam",
    "training.objectives.distillation.Distillation",
)


def find(path: str) -> Any:
    """The class that an entry names."""
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(f"{_PACKAGE}.{module}"), name)


def register_with_keras() -> None:
    """Make `import skipthought_tf` enough for `keras.saving.load_model`, before or after Keras."""
    wrapt.register_post_import_hook(_register, "keras")


class _StandIn:
    """Holds a class's place in Keras's registry until importing the class replaces it."""

    path: str

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return find(cls.path).from_config(config)


def _register(keras: ModuleType) -> None:
    entered = [*OBJECTIVES.values(), *ENCODERS.values(), *SIDE_PARTS.values()]
    for path in [*entered, *_OTHER_SAVED_CLASSES]:
        name = path.rpartition(".")[2]
        stand_in = type(name, (_StandIn,), {"path": path})
        keras.saving.get_custom_objects().setdefault(f"{_PACKAGE}>{name}", stand_in)
