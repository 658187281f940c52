"""Which reader a file's name calls for, and the text of HTML and Markdown."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple, TypeAlias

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

# From a line of a text, counted from 0, on: the file's line, and the heading above it.
Outline: TypeAlias = Sequence[tuple[int, int, str]]


class Page(NamedTuple):
    """The text of an HTML or Markdown file."""

    text: str
    title: str
    outline: Outline


def detect_format(location: str) -> str:
    """The format that a location's extension stands for. One that is not read is refused."""
    suffix = Path(re.sub(r"\.(gz|bz2|xz)$", "", location.lower())).suffix[1:]
    found = next((k for k, v in (_READ | _NOT_READ).items() if suffix in v.split()), "text")
    if found in _NOT_READ:
        raise NotTextError(f"{location} is not read, since it is {found}.", f".{suffix}, {found}")
    return found


def strip_markup(source: str, file_format: str) -> str:
    """What a reader of the page would see, with a blank line after each block."""
    blocks = (block.split("\u2028") for _, _, block in _blocks(source, file_format))
    lines = (filter(None, (" ".join(line.split()) for line in block)) for block in blocks)
    return "\n\n".join(filter(None, map("\n".join, lines)))


def read_page(source: str, file_format: str) -> Page:
    """As `strip_markup`, but lines break as in the file. The title, or first heading, opens it."""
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
    return Page("\n".join(line for line, _, _ in lines[:-1]), title, outline)


def _blocks(source: str, file_format: str) -> Iterator[tuple[int, str, str]]:
    """Each block's line in the source, its tag, and its text."""
    html = _rendered(source) if file_format == "markdown" else _numbered(source)
    page = LexborHTMLParser(_SELF_CLOSED.sub("", html))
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
    """The parser keeps no lines, so each block is told its own."""
    lines = enumerate(html.split("\n"), first_line)
    return "\n".join(_BLOCK_START.sub(rf"\g<0> {_LINE}={n} ", line) for n, line in lines)


def _rendered(markdown: str) -> str:
    title = ""
    if matter := _FRONT_MATTER.match(markdown):
        markdown = "\n" * matter[0].count("\n") + markdown[matter.end() :]
        if named := re.search(r"""(?m)^title: *(["']?)([^|>\s].*?)\1 *$""", matter[0]):
            title = f"<title {_LINE}=1>{escape(named[2])}</title>"
    parser = MarkdownIt().enable(["table", "strikethrough"])
    tokens = parser.parse(markdown)
    for token in tokens:
        if token.map and token.type == "html_block":
            token.content = _numbered(token.content, token.map[0] + 1)
        elif token.map:
            token.attrSet(_LINE, token.map[0] + 1 + (token.type == "fence"))
    return title + parser.renderer.render(tokens, parser.options, {})
