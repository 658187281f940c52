"""Every use of another library's private API.

Such a hook may move in any release, so each has a test in `tests/test_compat.py`, and `setup.cfg`
caps the versions of these libraries. Add one only where there is no public way, and say why.

Each function imports its own library, so that this module can be imported without any of them.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import keras


# TensorFlow


def is_op_determinism_enabled() -> bool:
    """Return whether TensorFlow's ops are deterministic. The public API can only turn that on."""
    from tensorflow.python.framework import config

    return config.is_op_determinism_enabled()


def disable_op_determinism() -> None:
    """Undo `tf.config.experimental.enable_op_determinism`."""
    from tensorflow.python.framework import config

    config.disable_op_determinism()


def is_tracing_for_xla() -> bool:
    """Return whether the function being traced has `jit_compile=True`. A layer is not told."""
    import tensorflow as tf

    return tf.__internal__.get_enclosing_xla_context() is not None


# Keras


class PreparesWithoutBatch:
    """A mixin for a `keras.Model` that can create all its variables without seeing a batch.

    Under a distribution strategy, Keras builds a model from the mean of the replicas' first
    batches, which fails for a dict across workers. No public method replaces that step.
    """

    def prepare(self) -> None:
        """Create the variables. `fit` and `evaluate` call this before their first step."""
        raise NotImplementedError

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        self.prepare()


class TakesSummedGradients:
    """A mixin for a `keras.Optimizer` whose gradients are already summed over the replicas.

    Keras would sum them again, which doubles the traffic between devices, and has no switch.
    """

    def _all_reduce_sum_gradients(self, grads_and_vars: Iterable[Any]) -> list[Any]:
        return list(grads_and_vars)


def variable_index(optimizer: "keras.Optimizer", variable: Any) -> int:
    """Return the position of a variable, or of one replica's copy, among those being optimised."""
    return optimizer._get_variable_index(variable)


def all_layers(layer: "keras.Layer") -> list["keras.Layer"]:
    """Return a layer and every layer inside it. The public `layers` is only for whole models."""
    return layer._flatten_layers()


def untrack(owner: "keras.Layer", layer: "keras.Layer") -> None:
    """Stop `owner` from training and saving a layer. Replacing its attribute does not."""
    owner._tracker.untrack(layer)
