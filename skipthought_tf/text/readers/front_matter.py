"""Reads the YAML or TOML that opens a Markdown file."""

import re
import tomllib
from typing import Any, NamedTuple

import yaml

from skipthought_tf.text.readers.html_blocks import Block

_FENCED = re.compile(r"(---|\+\+\+)[ \t]*\n(.*?)^(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.S | re.M)
_OPENS_WITH_KEY = re.compile(r"\s*[\w-]+ *[:=]")
_PROSE = ("title", "subtitle", "description", "summary", "abstract", "excerpt")
_LABELS = ("aliases", "alias", "tags", "keywords", "categories")
_FILTERS_OWN = ("id", "path")  # A column of either name would hide the document's own.


class FrontMatter(NamedTuple):
    """What a file's front matter says.

    Attributes:
        length: How many characters of the file it takes, which is 0 if there is none.
        blocks: The values that are searched as text, with the title first.
        properties: The values that become columns.
    """

    length: int
    blocks: list[Block]
    properties: dict[str, Any]


class _Loader(yaml.BaseLoader):
    """Keeps each value as written, so that `no` is not false and version 1.10 is not 1.1."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # A few nested ones expand to gigabytes.
            raise yaml.YAMLError("Aliases are not expanded.")
        return super().compose_node(parent, index)


def read_front_matter(markdown: str) -> FrontMatter:
    """Return a file's front matter. If that cannot be parsed, all of it is searched as text."""
    if not (found := _FENCED.match(markdown)):
        return FrontMatter(0, [], {})
    text = found[2]
    try:
        values = yaml.load(text, _Loader) if found[1] == "---" else tomllib.loads(text)
    except (yaml.YAMLError, ValueError, RecursionError):
        if _OPENS_WITH_KEY.match(text):
            return FrontMatter(found.end(), [(2, "pre", text)], {})
        values = None
    if not isinstance(values, dict):  # It is Markdown between two horizontal rules.
        return FrontMatter(0, [], {})
    values = {str(key).strip().lower(): value for key, value in values.items()}
    blocks = []
    for key in (*_PROSE, *_LABELS):
        items = value if isinstance(value := values.get(key, ""), list) else [value]
        if any(isinstance(item, dict | list) for item in items):
            continue
        if words := " ".join(", ".join(map(str, items)).split()):
            blocks.append((_line_of(key, text), "title" if key == "title" else "p", words))
        if key in _PROSE:
            values.pop(key, None)
    properties = {f"front_matter.{k}" if k in _FILTERS_OWN else k: v for k, v in values.items()}
    return FrontMatter(found.end(), blocks, properties)


def _line_of(key: str, text: str) -> int:
    found = re.search(rf"""(?im)^["']?{key}\b""", text)
    return 2 + (text.count("\n", 0, found.start()) if found else 0)
