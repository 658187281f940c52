"""Running a caller's Keras callbacks inside the training loop."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras

from skipthought_tf.errors import SkipThoughtError


class EpochsForCallbacks:
    """Presents the span between two validations to Keras callbacks as an epoch.

    The loop itself is one endless epoch of `model.fit`, in which `EarlyStopping`,
    `ReduceLROnPlateau` or `CSVLogger` would never act. Epochs are numbered from the run's first
    step, so a resumed run goes on with their count.
    """

    def __init__(
        self, callbacks: Sequence[keras.callbacks.Callback], model: keras.Model, interval: int
    ) -> None:
        self._callbacks = keras.callbacks.CallbackList(
            list(callbacks), model=model, verbose=0, epochs=None, steps=interval
        )
        self._interval, self._epoch = interval, 0
        self._losses: list[float] = []
        self._logs: dict[str, float] = {}

    def begin_training(self) -> None:
        """Tell the callbacks that training starts or resumes."""
        self._callbacks.on_train_begin()

    def begin_step(self, step: int) -> None:
        """Tell the callbacks of a step, counted from 0, and first of its epoch if that is new."""
        if not self._losses:
            self._epoch = step // self._interval
            self._callbacks.on_epoch_begin(self._epoch)
        self._callbacks.on_train_batch_begin(step % self._interval)

    def end_step(self, step: int, logs: Mapping[str, Any]) -> None:
        """Give the callbacks a step's logs."""
        self._losses.append(float(logs["loss"]))
        self._callbacks.on_train_batch_end(step % self._interval, logs)

    def end_epoch(self, validation: Mapping[str, float]) -> None:
        """Give the callbacks the mean loss, and what validation measured under Keras's names."""
        self._logs = {"loss": sum(self._losses) / len(self._losses)}
        self._logs |= {key.replace("validation_", "val_"): each for key, each in validation.items()}
        self._losses = []
        self._callbacks.on_epoch_end(self._epoch, self._logs)

    def end_training(self) -> None:
        """Tell the callbacks that training is over."""
        self._callbacks.on_train_end(self._logs)


def check_callbacks(callbacks: object) -> None:
    """Refuse anything but a list of Keras callbacks, before any long work."""
    if not isinstance(callbacks, Sequence) or not all(
        isinstance(each, keras.callbacks.Callback) for each in callbacks
    ):
        raise SkipThoughtError(
            f"callbacks must be a list of Keras callbacks. Received: {callbacks!r:.200}."
        )
