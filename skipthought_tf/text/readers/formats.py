"""Finds a file's format from its name, and extracts the text of HTML and Markdown."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from skipthought_tf.text.readers.files import NotTextError

TEXT_FORMATS = ("text", "html", "markdown")
_READ = {
    "csv": "csv tsv tab",
    "jsonl": "jsonl ndjson json",
    "parquet": "parquet pq",
    "xlsx": "xlsx xlsm xls ods",
    "html": "html htm xhtml",
    "markdown": "md markdown",
}
_NOT_READ = {
    "an archive: unpack it": "tar tgz tbz2 txz zip 7z rar",
    "a formatted document: save it as text": "pdf ps doc docx odt rtf ppt pptx epub ipynb",
    "e-mail: export it as a table": "eml mbox msg mht mhtml",
    "subtitles: save them as text": "srt vtt ass ssa",
    "an image": "svg png jpg jpeg gif webp ico eps",
    "markup or code": "xml rss css js yaml yml toml ini ics vcf",
}
_HIDDEN = ["script", "style", "noscript", "template", "svg"]
_BLOCKS = (
    "address article aside blockquote caption center dd details dialog div dl dt fieldset "
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main menu nav ol p pre "
    "section summary table title tr ul"
)
# Only these may stand inside a word. Any other element parts the words on its two sides.
_INLINE = (
    "a abbr b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q rb ruby s samp "
    "small span strike strong sub sup time tt u var wbr"
)
_MARKS = (
    {"br": "\u2028"} | dict.fromkeys(_BLOCKS.split(), "\u2029") | dict.fromkeys(_INLINE.split())
)
# XHTML closes these with a slash. To an HTML parser, each would hold the rest of the page.
_SELF_CLOSED = re.compile(
    r"<(script|style|title|textarea|iframe|noscript|noframes|template|select)(?:\s[^<>]*)?/>", re.I
)
_NAVIGATION = (
    "nav, [role=navigation], [role=banner], [role=contentinfo], "
    "body:has(main) :is(header, footer, aside):not(main *)"
)
_HEADINGS = ("title", "h1", "h2", "h3", "h4", "h5", "h6")
_FRONT_MATTER = re.compile(r"---\n(?:\w+:.*\n)(?:.+\n)*?---\n")
_BLOCK_START = re.compile(rf"<(?:{_BLOCKS.replace(' ', '|')})(?=[\s>]|$)", re.I)
_LINE = "data-source-line"
_PLACE = re.compile(r"\x1e(\d+) (\w+)\x1e")
_TAG_OR_BRACKET = re.compile(
    r"""<!--(?:(?!<!--).)*?-->|<(/?)([a-z][\w:-]*)(\s(?:[^<>"']|"[^"]*"|'[^']*')*)?(/?)>|<""",
    re.I | re.S,
)
_EMBED = re.compile(r"<(iframe|script) [^<>\n]*></\1>", re.I)  # It has no text to show.
_CLOSING_TAG = re.compile(r"</([\w:-]+)")
# A browser would hide what follows these, so in Markdown they are text, as they are on GitHub.
_SHOWN_AS_TEXT = (
    *("script", "style", "title", "textarea", "iframe", "noembed", "noframes", "xmp", "plaintext"),
    "template",
)
_NEVER_CLOSED = ("br", "hr", "img", "wbr", "li", "td", "tr")
_MOST_NESTING = 100  # The parser drops what lies deeper, and a list takes two for each level.

# Each mark is a line of the text, counted from 0, with its line in the file and its heading.
# In a file that has pages, its page follows. It holds for all lines up to the next mark.
Outline: TypeAlias = Sequence[tuple[Any, ...]]


class Page(NamedTuple):
    """The text of an HTML or Markdown file."""

    text: str
    title: str
    outline: Outline
    markdown: str = ""


def detect_format(location: str) -> str:
    """Return the format that a location's extension stands for, or refuse one that is not read."""
    suffix, found = _kind(location)
    if found in _NOT_READ:
        raise NotTextError(f"{location} is not read, since it is {found}.", f".{suffix}, {found}")
    return found


def is_table(location: str) -> bool:
    """Return whether a location's extension is that of a table."""
    return _kind(location)[1] in _READ.keys() - TEXT_FORMATS


def strip_markup(source: str, file_format: str) -> str:
    """Return what a reader of the page would see, with a blank line after each block."""
    blocks = (block.split("\u2028") for _, _, block in _blocks(source, file_format))
    lines = (filter(None, (" ".join(line.split()) for line in block)) for block in blocks)
    return "\n\n".join(filter(None, map("\n".join, lines)))


def read_page(source: str, file_format: str) -> Page:
    """Return a page's text with the file's line breaks, opened by its title or first heading."""
    lines: list[tuple[str, int, str]] = []
    title = section = ""
    for number, tag, block in _blocks(source, file_format):
        if tag in _HEADINGS:
            heading = " ".join(block.split()).rstrip("¶ ")
            section, block = heading * (tag != "title"), heading
            if not title and (title := heading) and lines:
                lines[:0] = [(title, number, ""), ("", number + 1, "")]
        own = [
            (" ".join(piece.split()), number + offset, section)
            for offset, line in enumerate(block.split("\n"))
            for piece in line.split("\u2028")
            if piece.strip()
        ]
        lines += own and [*own, ("", own[-1][1] + 1, section)]
    outline: list[tuple[int, int, str]] = []
    for row, (_, number, section) in enumerate(lines):
        if not outline or (number - row, section) != (
            outline[-1][1] - outline[-1][0],
            outline[-1][2],
        ):
            outline.append((row, number, section))
    return Page(
        "\n".join(line for line, _, _ in lines[:-1]),
        title,
        outline,
        source if file_format == "markdown" else "",
    )


def _kind(location: str) -> tuple[str, str]:
    """Return a location's extension, and its format or else the reason why it is not read."""
    suffix = Path(re.sub(r"\.(gz|bz2|xz)$", "", location.lower())).suffix[1:]
    return suffix, next((k for k, v in (_READ | _NOT_READ).items() if suffix in v.split()), "text")


def _blocks(source: str, file_format: str) -> Iterator[tuple[int, str, str]]:
    """Yield each block's line in the source, its tag, and its text."""
    if file_format == "markdown":
        page = LexborHTMLParser(render_markdown(source))
    else:
        page = LexborHTMLParser(_SELF_CLOSED.sub("", _numbered(source)))
        page.strip_tags(_HIDDEN)
        for node in reversed(page.css(_NAVIGATION)):
            if not node.css_first("h1, main"):
                node.decompose()
    # Line feeds in the source are only spaces, so the breaks are marked with other characters.
    for node in page.css("html *"):
        line = node.attrs.get(_LINE) if node.tag in _MARKS else None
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


def _numbered(html: str, first_line: int = 1) -> str:
    """Give each block its line number as an attribute, since the parser keeps none."""
    lines = enumerate(html.split("\n"), first_line)
    return "\n".join(_BLOCK_START.sub(rf"\g<0> {_LINE}={n} ", line) for n, line in lines)


def render_markdown(markdown: str) -> str:
    """Return Markdown as HTML whose blocks carry their lines. It is not sanitised."""
    title = ""
    if matter := _FRONT_MATTER.match(markdown):
        markdown = "\n" * matter[0].count("\n") + markdown[matter.end() :]
        if named := re.search(r"""(?m)^title: *(["']?)([^|>\s].*?)\1 *$""", matter[0]):
            title = f"<title {_LINE}=1>{escape(named[2])}</title>"
    parser = MarkdownIt(options_update={"maxNesting": _MOST_NESTING})
    tokens = parser.enable(["table", "strikethrough"]).parse(markdown)
    if any(token.level >= _MOST_NESTING - 1 for token in tokens):
        return f"{title}<div {_LINE}=1>{escape(markdown)}</div>"
    closed = {*_BLOCKS.split(), *_closed_tags(markdown)}
    for token in tokens:
        if inline := [child for child in token.children or () if child.type == "html_inline"]:
            closed_here = _closed_tags("".join(child.content for child in inline))
            for child in inline:
                child.content = _escape_false_tags(child.content, closed_here)
        if token.map and token.type == "html_block":
            html = _escape_false_tags(_EMBED.sub("", token.content), closed)
            token.content = _numbered(html, token.map[0] + 1)
        elif token.map:
            token.attrSet(_LINE, token.map[0] + 1 + (token.type == "fence"))
    return title + parser.renderer.render(tokens, parser.options, {})


def _closed_tags(html: str) -> set[str]:
    return {name.lower() for name in _CLOSING_TAG.findall(html)}


def _escape_false_tags(html: str, closed: set[str]) -> str:
    """Turn into text each tag that is only talked about, such as `<script>` or `<username>`.

    A tag counts as markup if it is among those that are `closed`, or needs no closing.
    """

    def replacement(found: re.Match[str]) -> str:
        tag, name = found[0], (found[2] or "").lower()
        is_whole = tag.endswith("/>") or name in _NEVER_CLOSED or (name == "a" and found[3])
        is_markup = (name in closed or is_whole or found[1]) and name not in _SHOWN_AS_TEXT
        return tag if is_markup or tag.startswith("<!--") else escape(tag)

    return _TAG_OR_BRACKET.sub(replacement, html)
