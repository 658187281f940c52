"""The whole Keras model, decoder included, which an export can carry beside its SavedModel."""

from pathlib import Path

import keras

from skipthought_tf.errors import SkipThoughtError, first_line
from skipthought_tf.layers.weights import seeded
from skipthought_tf.models.skip_thought.model import SkipThought
from skipthought_tf.runtime.export import DECODER_FILE, Export


def require_decoder(model: object, name: object = "This model") -> SkipThought:
    """Return the model if it has a decoder, or raise an error that says which models do."""
    if not isinstance(model, SkipThought):
        raise SkipThoughtError(
            f"{name} has no decoder. Only a `SkipThought` has one, which is the model of the "
            "papers' presets, such as bi-T-skip."
        )
    return model


def write_whole_model(model: SkipThought, folder: Path) -> None:
    """Save a copy in an export's folder, without the optimizer, whose state is twice its size."""
    try:
        with seeded(0):
            copy = type(model).from_config(model.get_config())
        copy.set_weights(model.get_weights())
    except (TypeError, ValueError, NotImplementedError) as error:
        raise SkipThoughtError(
            f"The decoder cannot be exported, since Keras cannot rebuild the model from its "
            f"config: {first_line(error)}. Give each class of your own a get_config, and register "
            "it with keras.saving.register_keras_serializable."
        ) from error
    copy.save(folder / DECODER_FILE)


def read_whole_model(export: Export) -> SkipThought:
    """Load what `write_whole_model` saved."""
    try:
        with seeded(0):
            return keras.saving.load_model(export.path / DECODER_FILE, compile=False)
    except (TypeError, ValueError) as error:
        raise SkipThoughtError(
            f"The decoder of {export.path} does not load: {first_line(error)}. If the model has "
            "classes of your own, import the module that registers them first."
        ) from error
