"""Loading a SavedModel, around two traps: wildcards in its path, and a forked process."""

import functools
import glob
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from skipthought_tf.errors import SkipThoughtError, first_line, naming_missing_modules


class SavedModel:
    """Calls an export's signatures. Only making one imports TensorFlow."""

    def __init__(self, folder: Path) -> None:
        refuse_after_fork()
        with naming_missing_modules():
            import tensorflow as tf

        try:
            with without_wildcards(folder) as path:
                self._loaded = tf.saved_model.load(str(path))
        except (OSError, tf.errors.OpError) as error:
            cause = first_line(error)
            raise SkipThoughtError(f"The export {folder} is damaged: {cause}") from error

    def function(
        self, signature: str, output: str, device: str | None = None
    ) -> Callable[..., Any]:
        """Return a function from a signature's named arrays of texts to one of its outputs."""
        refuse_after_fork()
        import tensorflow as tf

        placement = None
        if device is not None:
            kind, _, number = str(device).upper().replace("CUDA", "GPU").partition(":")
            placement = f"/device:{kind}:{number or 0}"
            if placement not in (found := [each.name for each in tf.config.list_logical_devices()]):
                raise SkipThoughtError(
                    f"TensorFlow has no device {device!r}. It has {', '.join(found)}."
                )

        def call(**inputs: Any) -> Any:
            with tf.device(placement):
                tensors = {name: tf.constant(texts, tf.string) for name, texts in inputs.items()}
                return self._loaded.signatures[signature](**tensors)[output]

        return call


@contextmanager
def without_wildcards(folder: Path) -> Iterator[Path]:
    """Yield a path to `folder` with no wildcard, since TensorFlow reads it as a pattern."""
    if glob.escape(str(folder)) == str(folder):
        yield folder
        return
    with tempfile.TemporaryDirectory() as scratch:
        link = Path(scratch) / "export"
        try:
            link.symlink_to(folder.resolve(), target_is_directory=True)
        except OSError:  # Windows allows links only with privileges.
            shutil.copytree(folder, link)
        yield link


def refuse_after_fork() -> None:
    """Raise in a forked child, which would wait for ever for TensorFlow's lost threads."""
    if first_process() != os.getpid():
        raise SkipThoughtError(
            "This process was forked after a model was used, and TensorFlow cannot run in it. "
            "Load the model in each worker and not before (in gunicorn, drop --preload), or "
            "start workers with multiprocessing.get_context('spawn')."
        )


@functools.cache
def first_process() -> int:
    """Return the id of the process in which TensorFlow may have started its threads."""
    return os.getpid()
