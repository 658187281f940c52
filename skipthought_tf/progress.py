"""Progress bars that follow the package's logger, so that a library call is quiet by default."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from skipthought_tf.native_logs import in_notebook, only_tensorflow_errors, without_native_stderr

_SECONDS_BETWEEN_LOGGED_UPDATES = 30


def progress_bar(
    iterable: Iterable[Any] | None = None, quiet: bool = False, **options: Any
) -> tqdm:
    """Return a tqdm bar on stderr, shown when the `skipthought_tf` logger is at INFO or below."""
    shown = logging.getLogger("skipthought_tf").isEnabledFor(logging.INFO)
    if not is_watched():
        options.setdefault("mininterval", _SECONDS_BETWEEN_LOGGED_UPDATES)
        options.setdefault("maxinterval", _SECONDS_BETWEEN_LOGGED_UPDATES)
    options.setdefault("disable", quiet or not shown)
    return tqdm(iterable, dynamic_ncols=True, **options)


def is_watched() -> bool:
    """Tell whether standard error is a terminal or a notebook's cell, rather than a log."""
    return sys.stderr.isatty() or in_notebook()


@contextmanager
def shown_in_notebook() -> Iterator[bool]:
    """Show a job's progress in a notebook's cell, without TensorFlow's logs, and yield True.

    Elsewhere, or where the user has set the level of the package's logger, it only yields False.
    """
    logger = logging.getLogger("skipthought_tf")
    if not in_notebook() or logger.level != logging.NOTSET:
        yield False
        return
    handler, propagates = logging.StreamHandler(sys.stdout), logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        # A cell's sys.stderr does not go through the native descriptor.
        with only_tensorflow_errors(), without_native_stderr():
            yield True
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)
        logger.propagate = propagates
