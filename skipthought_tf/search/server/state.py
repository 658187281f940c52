"""The state of the page, all of which is in its URL, and the links to other states."""

import dataclasses
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, urlencode

from skipthought_tf.search.hits import DocumentHit, Hit
from skipthought_tf.search.server.search_request import SearchRequest

_LONGEST_CARRIED = 300  # Characters of a query that every link on the page repeats.
_LINES_ON_SCREEN = 25
_WORDS_TO_FIND = 6


@dataclasses.dataclass(frozen=True)
class PageState(SearchRequest):
    """A search, the tab that it is on, and the document that is open."""

    view: str = "search"
    doc: str = ""

    def parameters(self, *left_out: str) -> list[tuple[str, str]]:
        """Return the URL's parameters, but for those at their defaults and those named."""
        names = ("view", "q", "like", "where", "top", "doc")
        values = {name: getattr(self, name) for name in names if name not in left_out}
        return [
            (name, str(each))
            for name, value in values.items()
            if value != getattr(PageState, name)
            for each in (value if name == "where" else [value])
        ]

    def url(self, **changes: Any) -> str:
        """Return a link to this state, with some changes."""
        return link(dataclasses.replace(self, **changes).parameters())

    def start(self, **changes: Any) -> str:
        """Return a link to a new search under the same filters."""
        return PageState(where=self.where).url(**changes)

    def opening(self, hit: Hit | DocumentHit) -> str:
        """Return a link to a hit's document. In a long one, the browser scrolls to the match."""
        carried = self if len(self.q) <= _LONGEST_CARRIED else PageState()
        url = carried.url(doc=hit.document_id)
        if isinstance(hit, DocumentHit) and hit.line <= _LINES_ON_SCREEN:
            return url
        shown = hit.excerpt if isinstance(hit, DocumentHit) else hit.text
        words = shown.strip("… \n").partition("\n")[0].split()[:_WORDS_TO_FIND]
        return f"{url}#:~:text={quote(' '.join(words), safe='').replace('-', '%2D')}"


def link(parameters: Iterable[tuple[str, str]]) -> str:
    """Return a link to the page. It is relative, so that it works under a proxy's path too."""
    return f"./?{urlencode(list(parameters))}".removesuffix("?")
