"""What the page and /search share: the parameters of a search, and the warnings about it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self

from fastapi.datastructures import QueryParams

from skipthought_tf.search.filters import logger as filters_logger
from skipthought_tf.search.hits import Hits, QueryError
from skipthought_tf.search.index import Index
from skipthought_tf.search.index import logger as index_logger
from skipthought_tf.search.server import limits

TOP = 10

_WARNINGS: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


@dataclass(frozen=True)
class SearchRequest:
    """A text or a stored document to search by. A blank parameter counts as absent."""

    q: str = ""
    like: str = ""
    where: tuple[str, ...] = ()
    top: int = TOP

    @classmethod
    def from_parameters(cls, given: QueryParams) -> Self:
        """Read a URL's parameters, and refuse any that are past the limits."""
        q, like, top = (_single(given, name) for name in ("q", "like", "top"))
        where = tuple(dict.fromkeys(filter(str.strip, given.getlist("where"))))
        if like and q.strip():
            raise QueryError("Give q or like, and not both.")
        if len(q) > limits.MAX_QUERY_CHARACTERS:
            raise QueryError(
                f"A query may have {limits.MAX_QUERY_CHARACTERS:,} characters, and this one has "
                f"{len(q):,}. Shorten it."
            )
        if len(where) > limits.MAX_FILTERS:
            raise QueryError(f"A query may have {limits.MAX_FILTERS} filters.")
        if max(map(len, (like, *where))) > limits.MAX_FILTER_CHARACTERS:
            raise QueryError(
                f"A filter or an id may have {limits.MAX_FILTER_CHARACTERS:,} characters."
            )
        if top and top not in map(str, range(1, limits.MAX_TOP + 1)):
            raise QueryError(f"top is a whole number from 1 to {limits.MAX_TOP}.")
        # A browser sends a pasted report's lines with CRLF.
        return cls(q.replace("\r\n", "\n"), like, where, int(top or TOP))

    def hits(self, index: Index[Any]) -> Hits[Any]:
        """Run the search, and return its hits."""
        if self.like:
            return index.like(self.like, self.top, where=self.where)
        return index.search(self.q, self.top, where=self.where)[0]


def _single(given: QueryParams, name: str) -> str:
    values = list(filter(None, given.getlist(name)))
    if len(values) > 1:
        raise QueryError(f"Give {name} only once.")
    return "".join(values)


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
