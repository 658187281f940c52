"""The state of the page, all of which its URL gives."""

from typing import Any, Literal

from pydantic import Field

from skipthought_tf.search.server.links import Pairs
from skipthought_tf.search.server.parameters import Search, ShortText

# In the order in which a link has them.
_SEARCH = ("view", "q", "like", "where", "sort", "correct", "top", "offset")
_DOCUMENT = ("doc", "beside", "sentence", "part")


class PageState(Search, frozen=True, extra="ignore"):
    """A search, the tab that it is on, and the document that is open."""

    view: Literal["search", "duplicates", "report"] = Field(
        default="search", description="One of search, duplicates and report."
    )
    doc: ShortText = Field(default="", description="The id of the document to open.")
    beside: ShortText = Field(
        default="", description="The id of a document to show beside that one."
    )
    sentence: ShortText = Field(
        default="", description="The start of a sentence to open the document at."
    )
    part: int | None = Field(
        default=None, ge=1, description="Which part of a long document, from 1."
    )

    def parameters(self, *names: str) -> Pairs:
        """Return the named parameters, or else all, leaving out those at their defaults."""
        values = {name: getattr(self, name) for name in names or (*_SEARCH, *_DOCUMENT)}
        return tuple(
            (name, "false" if each is False else str(each))
            for name, value in values.items()
            if value != PageState.model_fields[name].default
            for each in (value if name == "where" else [value])
        )

    def changed(self, **changes: Any) -> "PageState":
        """Return a copy with some changes."""
        return self.model_copy(update=changes)

    def listed(self, **changes: Any) -> "PageState":
        """Return the same list with no document open, and with some changes."""
        return PageState().changed(**{name: getattr(self, name) for name in _SEARCH} | changes)

    def fresh(self, **changes: Any) -> "PageState":
        """Return a new search under the same filters."""
        return PageState().changed(where=self.where, **changes)
