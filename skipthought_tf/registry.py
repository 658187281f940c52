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
    "trimmed": "models.skip_thought.model.SkipThought",
    "neighbourhood": "models.skip_thought.model.SkipThought",
    "skip-thought": "models.skip_thought.model.SkipThought",
    "quick-thought": "models.quick_thought.model.QuickThought",
    "cloze": "models.search.cloze.Cloze",
}
# A backbone's first part, by the value of the setting `encoder`.
ENCODERS = {
    "gru": "models.skip_thought.encoder.Encoder",
    "conv": "models.skip_thought.encoder.Encoder",
    "stems": "models.search.stem_bag.StemBag",
}
# The parts beside it, by the setting that gives their share.
SIDE_PARTS = {
    "word_vector_share": "models.quick_thought.word_vector_bag.WordVectorBag",
    "hashed_share": "models.quick_thought.hashed_bag.HashedBag",
}
_OTHER_SAVED_CLASSES = (
    "models.backbone.Backbone",
    "models.backbone.Scaled",
    "layers.average_max_pooling.AverageMaxPooling",
    "layers.cells.ConditionalGRUCell",
    "layers.cells.GRUCell",
    "layers.tokenizer.Tokenizer",
    "models.adam.Adam",
    "teacher.distillation.Distillation",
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
