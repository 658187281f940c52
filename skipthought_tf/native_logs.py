"""Hiding what C++ libraries print, which no Python setting reaches."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

_STANDARD_ERROR = 2


def in_notebook() -> bool:
    """Tell whether this process is a Jupyter kernel, and has not merely imported its package."""
    application = getattr(sys.modules.get("ipykernel.kernelapp"), "IPKernelApp", None)
    return application is not None and application.initialized()


def quieten_tensorflow() -> None:
    """Keep TensorFlow's notices off standard error. This must precede its import."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if _QuietTensorFlowImport not in sys.meta_path:
        sys.meta_path.insert(0, _QuietTensorFlowImport)


@contextmanager
def silenced() -> Iterator[None]:
    """Discard the process's standard error, and its log records, for the length of a block."""
    disabled = logging.root.manager.disable
    with without_native_stderr():
        try:
            logging.disable(logging.ERROR)
            yield
        finally:
            logging.disable(disabled)


@contextmanager
def only_tensorflow_errors() -> Iterator[None]:
    """Drop TensorFlow's log records that are not errors, for the length of a block."""

    def is_error(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.ERROR

    # A filter, since TensorFlow sets its logger's level when it first logs.
    logging.getLogger("tensorflow").addFilter(is_error)
    try:
        yield
    finally:
        logging.getLogger("tensorflow").removeFilter(is_error)


@contextmanager
def without_native_stderr() -> Iterator[None]:
    """Discard what is written to file descriptor 2, for the length of a block."""
    sys.stderr.flush()
    original = os.dup(_STANDARD_ERROR)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), _STANDARD_ERROR)
        yield
    finally:
        sys.stderr.flush()
        os.dup2(original, _STANDARD_ERROR)
        os.close(original)


class _QuietTensorFlowImport:
    """An import hook for TensorFlow, which announces oneDNN before it has read its log level."""

    @staticmethod
    def find_spec(name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == "tensorflow" else None
        if spec is not None:
            spec.loader.exec_module = silenced()(spec.loader.exec_module)
        return spec
