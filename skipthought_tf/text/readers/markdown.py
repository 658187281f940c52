"""Renders Markdown, MDX and notebooks as HTML whose blocks carry their lines in the source."""

import functools
import json
import re
from html import escape

import regex
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from skipthought_tf.text.readers.front_matter import read_front_matter
from skipthought_tf.text.readers.html_blocks import BLOCK_TAGS, LINE_ATTRIBUTE, numbered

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
_HEADING_ID = re.compile(r" \{#[\w-]+\}$")
_MODULE_CODE = re.compile(
    r"""import\s+(?:["']|[^.]*?\sfrom\s*["'])|export\s+(?:const|default|function|let|\{)"""
)
# A comment, a component's tag, or an HTML tag that has an expression as an attribute's value.
_JSX = regex.compile(
    r"""\{/\*.*?\*/\}|</?(?=[A-Z]|[a-z][^<>]*=\{)[\w.]++"""
    r"""(?:[^<>{"']++|"[^"]*+"|'[^']*+'|(\{(?:[^{}]++|(?1))*+\}))*+>""",
    regex.S,
)
_SHOWN_ATTRIBUTE = re.compile(r'\s(?:title|label|caption|description|header)="([^"\n]*)"')


def render_markdown(markdown: str, is_mdx: bool = False) -> str:
    """Return Markdown as HTML whose blocks carry their lines. It is not sanitised.

    The title and the other searched values of any front matter come first. MDX loses its imports,
    its comments and the tags of its components, but keeps the text in them.
    """
    matter = read_front_matter(markdown)
    head = "".join(
        f"<{t} {LINE_ATTRIBUTE}={n}>{escape(text)}</{t}>" for n, t, text in matter.blocks
    )
    markdown = "\n" * markdown.count("\n", 0, matter.length) + markdown[matter.length :]
    parser = _parser(is_mdx)
    tokens = parser.parse(markdown)
    if any(token.level >= _MOST_NESTING - 1 for token in tokens):
        return f"{head}<div {LINE_ATTRIBUTE}=1>{escape(markdown)}</div>"
    closed = {*BLOCK_TAGS.split(), *_closed_tags(markdown)}
    for before, token in zip([None, *tokens], tokens, strict=False):
        if before and token.children:
            _clean_inline(token, before, closed if is_mdx else None)
        # The renderer's own line feeds between a row's cells would count as lines of the source.
        token.block &= token.tag not in ("td", "th") and token.type != "tr_open"
        if token.map and token.type == "html_block":
            html = _escape_false_tags(_EMBED.sub("", token.content), closed)
            token.content = numbered(html, token.map[0] + 1)
        elif token.map:
            token.attrSet(LINE_ATTRIBUTE, token.map[0] + 1 + (token.type == "fence"))
        token.hidden = False  # A list's paragraphs need their lines too.
    return head + parser.renderer.render(tokens, parser.options, {})


def notebook_markdown(notebook: str) -> str:
    """Return the cells of a Jupyter notebook as Markdown, without their outputs.

    Raises:
        ValueError: If it is not a notebook of format 4.
    """
    try:
        cells = [
            (cell["cell_type"], "".join(cell["source"])) for cell in json.loads(notebook)["cells"]
        ]
    except (KeyError, TypeError) as error:
        raise ValueError("it has no cells of format 4") from error

    def fenced(code: str) -> str:
        fence = "``" + max(re.findall("`+", code), default="`")
        return f"{fence}\n{code}\n{fence}"

    filled = (text if kind == "markdown" else fenced(text) for kind, text in cells if text.strip())
    return "\n\n".join(filled).encode(errors="replace").decode()


@functools.cache
def _parser(is_mdx: bool) -> MarkdownIt:
    parser = MarkdownIt(options_update={"maxNesting": _MOST_NESTING})
    if is_mdx:  # There, what is indented or stands between tags is Markdown too.
        parser.disable(["code", "html_block"]).inline.ruler.before("autolink", "jsx", _jsx)
        parser.block.ruler.before("lheading", "jsx", _jsx_line)
    return parser.enable(["table", "strikethrough"])


def _jsx(state: StateInline, silent: bool) -> bool:
    """Replace a component's tag by the attributes that it shows, and by its line feeds."""
    if not (found := _JSX.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        shown = _SHOWN_ATTRIBUTE.findall(found[0]) if found[0][0] == "<" else []
        state.pending += " ".join(["", *shown, "\n" * found[0].count("\n")])
    state.pos = found.end()
    return True


def _jsx_line(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Make a tag that stands alone a paragraph, so that an indented heading or list can follow."""
    found = _JSX.match(state.src, state.bMarks[line] + state.tShift[line])
    last = line + found[0].count("\n") if found else end_line
    if not found or last >= end_line or state.src[found.end() : state.eMarks[last]].strip():
        return False
    if not silent:
        state.line = last + 1
        state.push("paragraph_open", "p", 1).map = [line, state.line]
        inline = state.push("inline", "", 0)
        inline.content, inline.children = found[0], []
        state.push("paragraph_close", "p", -1)
    return True


def _clean_inline(token: Token, opening: Token, closed_in_mdx: set[str] | None) -> None:
    """Remove what a page does not show of a paragraph or heading, and escape its false tags."""
    children = token.children or []
    if closed_in_mdx and opening.level == 0 and _MODULE_CODE.match(token.content):
        children.clear()
    elif opening.type == "heading_open":
        children[-1].content = _HEADING_ID.sub("", children[-1].content)
    tags = [child for child in children if child.type == "html_inline"]
    closed = closed_in_mdx or _closed_tags("".join(tag.content for tag in tags))
    for tag in tags:
        tag.content = _escape_false_tags(tag.content, closed)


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
