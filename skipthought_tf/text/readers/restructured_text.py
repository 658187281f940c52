"""Extracts the text of reStructuredText with docutils, which may read no other file or URL."""

import copy
import functools
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser

from skipthought_tf.text.limits import MAX_RECORD_CHARACTERS
from skipthought_tf.text.readers.html_blocks import Block

_SETTINGS = {
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "syntax_highlight": "none",
    "line_length_limit": MAX_RECORD_CHARACTERS,
    "report_level": 5,
    "halt_level": 5,
}
_ERROR = 3
_LOOKAHEAD_LINES = 300
# docutils knows none of Sphinx's roles and directives, and hands each back as it was written.
_ROLE = re.compile(r":[\w:.+-]+:`(.*?)(?:\s*<[^<>]*>)?`", re.S)
_DIRECTIVE = re.compile(r"\.\. +([\w:.+-]+?) ?::(.*)\n?((?: +:[\w-]+:.*\n?)*)")
_CODE = ("code", "code-block", "sourcecode", "doctest", "testcode", "testoutput", "ipython", "math")
_UNSHOWN = ("toctree", "currentmodule", "module", "highlight", "index", "literalinclude", "image")


def rst_blocks(source: str) -> Iterator[Block]:
    """Yield a document's headings, paragraphs and code, each with its line in the source."""
    return _Walker(source).parsed(source)


class _Walker:
    """Finds each block's line by its text, since docutils' own lines are missing or a few off."""

    def __init__(self, source: str) -> None:
        self._lines = [" ".join(line.split()) for line in source.split("\n")]
        self._next = 0

    def parsed(self, source: str) -> Iterator[Block]:
        document = utils.new_document("", copy.copy(_settings()))
        # To docutils, `class` gives a style. In Sphinx, its argument is the name of a class.
        Parser().parse(source.replace(".. class::", ".. py:class::"), document)
        return self._blocks(document)

    def _blocks(self, node: Any) -> Iterator[Block]:
        if isinstance(node, nodes.system_message):
            if node["level"] >= _ERROR:
                for quoted in node.findall(nodes.literal_block):
                    yield from self._unparsed(quoted.astext())
        elif isinstance(node, nodes.Invisible):
            self._line_of(node.astext())
        elif isinstance(node, nodes.row):
            start = end = self._next
            for cell in node.children:  # They stand side by side, so each starts at the top.
                self._next = start
                yield from self._blocks(cell)
                end = max(end, self._next)
            self._next = end
        elif isinstance(node, nodes.TextElement):
            is_heading = isinstance(node, nodes.title) and isinstance(node.parent, nodes.section)
            is_code, text = isinstance(node, nodes.literal_block), _shown(node)
            written = text if is_code else node.rawsource or text
            yield self._line_of(written, is_heading or is_code), "h2" if is_heading else "p", text
        else:
            for child in node.children:
                yield from self._blocks(child)

    def _unparsed(self, text: str) -> Iterator[Block]:
        """Yield the content of a directive that docutils does not know, or else the text itself."""
        if not (found := _DIRECTIVE.match(text)):
            yield self._line_of(text), "p", text
            return
        name, content = found[1].lower(), textwrap.dedent(text[found.end() :]).strip("\n")
        if name in _UNSHOWN:
            self._line_of(text)
        elif name in _CODE:
            yield self._line_of(content, is_whole_line=True), "pre", content
        else:
            yield from self.parsed(found[2].strip())
            yield from self.parsed(content)

    def _line_of(self, written: str, is_whole_line: bool = False) -> int:
        """Return the line, from 1, where some source text next occurs, and move on past it."""
        first = " ".join(written.partition("\n")[0].split())
        for number in range(self._next, min(self._next + _LOOKAHEAD_LINES, len(self._lines))):
            line = self._lines[number]
            if first and (line == first if is_whole_line else first in line):
                self._next = number + written.count("\n") + (is_whole_line or line == first)
                return number + 1
        return self._next + 1


def _shown(node: Any) -> str:
    if isinstance(node, nodes.Text):
        return node.astext()
    if isinstance(node, nodes.problematic) and (role := _ROLE.fullmatch(node.astext())):
        return role[1].rpartition(".")[2] if role[1].startswith("~") else role[1].lstrip(".!")
    if isinstance(node, nodes.classifier):
        return f" {node.astext()}"
    return "".join(map(_shown, node.children))


@functools.cache
def _settings() -> Any:
    """Return the parser's settings. Unlike its publisher, this reads no `docutils.conf`."""
    settings = frontend.get_default_settings(Parser)
    vars(settings).update(_SETTINGS)
    return settings
