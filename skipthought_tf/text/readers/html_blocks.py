"""Extracts the visible text of HTML, block by block, with each block's line in the source."""

import re
from collections.abc import Iterator
from typing import TypeAlias

from selectolax.lexbor import LexborHTMLParser

# A block's first line in the source, its HTML tag, and its text. In the text, a line feed is a
# line break of the source, and LINE_BREAK is one that a browser shows.
Block: TypeAlias = tuple[int, str, str]

LINE_BREAK = "\u2028"
LINE_ATTRIBUTE = "data-source-line"
BLOCK_TAGS = (
    "address article aside blockquote caption center dd details dialog div dl dt fieldset "
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main menu nav ol p pre "
    "section summary table title tr ul"
)

_HIDDEN = ["script", "style", "noscript", "template", "svg"]
_READINGS = ["rt", "rp"]  # Printed above a Japanese or Chinese word, they would split it.
# Only these may stand inside a word. Any other element parts the words on its two sides.
_INLINE = (
    "a abbr b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q rb ruby s samp "
    "small span strike strong sub sup time tt u var wbr"
)
_MARKS = (
    {"br": LINE_BREAK}
    | dict.fromkeys(BLOCK_TAGS.split(), "\u2029")
    | dict.fromkeys(_INLINE.split())
)
# XHTML closes these with a slash. To an HTML parser, each would hold the rest of the page.
_SELF_CLOSED = re.compile(
    r"<(script|style|title|textarea|iframe|noscript|noframes|template|select)(?:\s[^<>]*)?/>", re.I
)
_NAVIGATION = (
    "nav, [role=navigation], [role=banner], [role=contentinfo], "
    "body:has(main) :is(header, footer, aside):not(main *)"
)
_BLOCK_START = re.compile(rf"<(?:{BLOCK_TAGS.replace(' ', '|')})(?=[\s>]|$)", re.I)
_PLACE = re.compile(r"\x1e(\d+) (\w+)\x1e")


def page_blocks(html: str) -> Iterator[Block]:
    """Yield the blocks of a web page, without its scripts and its navigation."""
    page = LexborHTMLParser(_SELF_CLOSED.sub("", numbered(html)))
    page.strip_tags(_HIDDEN)
    for node in reversed(page.css(_NAVIGATION)):
        if not node.css_first("h1, main"):
            node.decompose()
    return _blocks(page)


def rendered_blocks(html: str) -> Iterator[Block]:
    """Yield all the blocks of HTML that was made from another format, and carries its lines."""
    return _blocks(LexborHTMLParser(html))


def numbered(html: str, first_line: int = 1) -> str:
    """Give each block its line number as an attribute, since the parser keeps none."""
    lines = enumerate(html.split("\n"), first_line)
    return "\n".join(_BLOCK_START.sub(rf"\g<0> {LINE_ATTRIBUTE}={n} ", line) for n, line in lines)


def _blocks(page: LexborHTMLParser) -> Iterator[Block]:
    page.strip_tags(_READINGS)
    # Line feeds in the source are only spaces, so the breaks are marked with other characters.
    for node in page.css("html *"):
        line = node.attrs.get(LINE_ATTRIBUTE) if node.tag in _MARKS else None
        if mark := f"\u2029\x1e{line} {node.tag}\x1e" if line else _MARKS.get(node.tag or "", " "):
            node.insert_before(mark)
            node.insert_after(mark[0])
    number = 1
    for block in (page.root.text() if page.root else "").split("\u2029"):
        tag = ""
        if place := _PLACE.match(block):
            number, tag, block = int(place[1]), place[2], block[place.end() :]
        yield number, tag, block
        number += block.count("\n")
