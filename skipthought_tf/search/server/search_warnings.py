"""Collecting the warnings about a search, for the client that sent it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from skipthought_tf.search.filters import logger as filters_logger
from skipthought_tf.search.index import logger as index_logger

_WARNINGS: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Collect a block's warnings, such as how many documents a filter left out.

    They quote the search, so they go to whoever sent it and stay out of the server's log.
    """
    warnings: list[str] = []
    outside = _WARNINGS.set(warnings)
    try:
        yield warnings
    finally:
        _WARNINGS.reset(outside)


def _collect(record: logging.LogRecord) -> bool:
    warnings = _WARNINGS.get()
    if warnings is not None and record.getMessage() not in warnings:
        warnings.append(record.getMessage())
    return warnings is None


filters_logger.addFilter(_collect)
index_logger.addFilter(_collect)
