"""The index's warnings about a question, which are for whoever asked it and not for the log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from skipthought_tf.search import filters, index

_NOTES: ContextVar[list[str] | None] = ContextVar("notes", default=None)


@contextmanager
def noted() -> Iterator[list[str]]:
    """Collect those of a block, such as how many documents a filter had to leave out."""
    notes: list[str] = []
    outside = _NOTES.set(notes)
    try:
        yield notes
    finally:
        _NOTES.reset(outside)


def _divert(record: logging.LogRecord) -> bool:
    notes = _NOTES.get()
    if notes is not None and record.getMessage() not in notes:
        notes.append(record.getMessage())
    return notes is None


filters.logger.addFilter(_divert)
index.logger.addFilter(_divert)
