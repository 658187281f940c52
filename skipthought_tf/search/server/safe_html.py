"""Rendering an untrusted Markdown file as HTML that can only show text and links."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from html import unescape
from urllib.parse import quote, unquote, urlsplit

import nh3
from markupsafe import Markup
from selectolax.lexbor import LexborHTMLParser

from skipthought_tf.search.server.highlighting import Highlighter
from skipthought_tf.text.readers.markdown import render_markdown

_HEADINGS = "h1 h2 h3 h4 h5 h6"
# Any other element is replaced by its content. None of these can load, hide or cover anything.
_ELEMENTS = (
    f"{_HEADINGS} a b blockquote br caption code dd del div dl dt em hr i ins kbd li ol p pre s "
    "strong sub sup table tbody td tfoot th thead tr ul"
)
_ATTRIBUTES = {
    "a": {"href"},
    "ol": {"start"},
    **{cell: {"align", "colspan", "rowspan"} for cell in ("td", "th")},
    **{heading: {"id"} for heading in _HEADINGS.split()},
}
_SECTION = "section-"  # It keeps a heading's id apart from the ids of the page's own elements.
# The sanitiser puts every value in double quotes, and escapes every `<` in text.
_TAG = re.compile(r'(<(?:[^">]|"[^"]*")*>)')


class RenderedMarkdown:
    """A Markdown file as sanitised HTML, into which marks can be put.

    Args:
        source: The file's Markdown.
        title: The document's title. A heading that opens the file with it is left out.
        link_to: Gives the page's link to another file, from that file's relative path.
        is_mdx: Whether the file is MDX.

    Attributes:
        text: The text between the tags, with a line break in place of each tag.
    """

    def __init__(
        self, source: str, title: str, link_to: Callable[[str], str], is_mdx: bool = False
    ) -> None:
        def attribute(_element: str, name: str, value: str) -> str | None:
            return _target(value, link_to) if name == "href" else value

        html = nh3.clean(
            _prepared(render_markdown(source, is_mdx), title),
            tags=set(_ELEMENTS.split()),
            attributes=_ATTRIBUTES,
            attribute_filter=attribute,
            url_schemes={"http", "https", "mailto"},
        )
        pieces = _TAG.split(html)
        self._tags, self._texts = [*pieces[1::2], ""], list(map(unescape, pieces[::2]))
        self.text = "\n".join(self._texts)

    def html(self, highlighter: Highlighter) -> Markup:
        """Return the HTML, with the marks that a highlighter has for `text`."""
        pieces, start = [], 0
        for text, tag in zip(self._texts, self._tags, strict=True):
            pieces += [highlighter.html(start, start + len(text)), Markup(tag)]
            start += len(text) + 1
        return Markup().join(pieces)


def relative_to(path: str, other: str) -> str:
    """Return the path that a relative link in a file leads to."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), other)).lstrip("/")


def _prepared(html: str, title: str) -> str:
    """Name the headings as GitHub does, and put each image's description in its place."""
    page, seen = LexborHTMLParser(html), Counter[str]()
    for number, heading in enumerate(page.css(", ".join(_HEADINGS.split()))):
        text = " ".join(heading.text().split())
        name = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
        heading.attrs["id"] = _SECTION + (f"{name}-{seen[name]}" if seen[name] else name)
        seen[name] += 1
        if not number and text == title:
            heading.decompose()
    for image in page.css("img"):
        image.replace_with(f"[{image.attributes.get('alt') or 'image'}]")
    for cell in page.css("td[style], th[style]"):
        cell.attrs["align"] = str(cell.attributes["style"]).removeprefix("text-align:")
    return (page.body and page.body.html) or ""


def _target(url: str, link_to: Callable[[str], str]) -> str | None:
    """Return where a link leads on this page. The sanitiser checks an absolute one's scheme."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme or parts.netloc:
            return url if parts.scheme else f"https:{url}"
        section = f"#{_SECTION}{quote(unquote(parts.fragment).lower())}" if parts.fragment else ""
        return (link_to(unquote(parts.path)) if parts.path else "") + section or None
    return None
