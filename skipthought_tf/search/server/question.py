"""The parameters that the page and /search share."""

from dataclasses import dataclass
from typing import Any, Self

from fastapi.datastructures import QueryParams

from skipthought_tf.search.hits import Hits, QueryError
from skipthought_tf.search.index import Index
from skipthought_tf.search.server import limits

TOP = 10


@dataclass(frozen=True)
class Question:
    """A text or a stored document to search by. A blank parameter counts as absent."""

    q: str = ""
    like: str = ""
    where: tuple[str, ...] = ()
    top: int = TOP

    @classmethod
    def of(cls, given: QueryParams) -> Self:
        """The question in a URL, if it is within the limits."""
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
        """The index's answer."""
        if self.like:
            return index.like(self.like, self.top, where=self.where)
        return index.search(self.q, self.top, where=self.where)[0]


def _single(given: QueryParams, name: str) -> str:
    values = list(filter(None, given.getlist(name)))
    if len(values) > 1:
        raise QueryError(f"Give {name} only once.")
    return "".join(values)
