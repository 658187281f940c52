"""Hides what C++ libraries print, which no Python setting reaches."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_STANDARD_ERROR = 2


@contextmanager
def silenced() -> Iterator[None]:
    """Discard the process's standard error, and its log records, for the length of a block."""
    sys.stderr.flush()
    original, disabled = os.dup(_STANDARD_ERROR), logging.root.manager.disable
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), _STANDARD_ERROR)
        logging.disable(logging.ERROR)
        yield
    finally:
        logging.disable(disabled)
        sys.stderr.flush()
        os.dup2(original, _STANDARD_ERROR)
        os.close(original)
