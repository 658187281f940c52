"""Loading a SavedModel, around two traps: wildcards in its path, and a forked process."""

import functools
import glob
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tensorflow as tf

from skipthought_tf.errors import SkipThoughtError, first_line


def load_saved_model(folder: Path) -> Any:
    """`tf.saved_model.load`, with failures in a user's words."""
    refuse_after_fork()
    try:
        with without_wildcards(folder) as path:
            return tf.saved_model.load(str(path))
    except (OSError, tf.errors.OpError) as error:
        raise SkipThoughtError(f"The export {folder} is damaged: {first_line(error)}") from error


@contextmanager
def without_wildcards(folder: Path) -> Iterator[Path]:
    """A path to `folder` for TensorFlow, which reads the path of the variables as a pattern."""
    if glob.escape(str(folder)) == str(folder):
        yield folder
        return
    with tempfile.TemporaryDirectory() as scratch:
        link = Path(scratch) / "export"
        link.symlink_to(folder.resolve(), target_is_directory=True)
        yield link


def refuse_after_fork() -> None:
    """TensorFlow's threads do not survive a fork, so a child would wait for them for ever."""
    if _first_process() != os.getpid():
        raise SkipThoughtError(
            "This process was forked after a model was loaded, and TensorFlow cannot run in it. "
            "Load the model in each worker and not before (in gunicorn, drop --preload), or "
            "start workers with multiprocessing.get_context('spawn')."
        )


@functools.cache
def _first_process() -> int:
    return os.getpid()
