"""Finds a file's format from its name, and turns any kind of page into text with an outline."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from skipthought_tf.text.readers.conversion import PAGE_BREAK
from skipthought_tf.text.readers.files import NotTextError
from skipthought_tf.text.readers.html_blocks import LINE_BREAK, Block, page_blocks, rendered_blocks
from skipthought_tf.text.readers.markdown import render_markdown

MARKDOWN_FORMATS = ("markdown", "mdx", "notebook")
CONVERTED_FORMATS = ("pdf", "docx")
MAIL_FORMATS = ("email", "mbox")
# Every format that is not a table.
TEXT_FORMATS = ("text", "html", "rst", *MARKDOWN_FORMATS, *CONVERTED_FORMATS, *MAIL_FORMATS)
_READ = {
    "csv": "csv tsv tab",
    "jsonl": "jsonl ndjson json",
    "parquet": "parquet pq",
    "xlsx": "xlsx xlsm xls ods",
    "html": "html htm xhtml",
    "markdown": "md markdown",
    "mdx": "mdx",
    "rst": "rst",
    "notebook": "ipynb",
    "email": "eml",
    "mbox": "mbox",
    "pdf": "pdf",
    "docx": "docx",
}
_NOT_READ = {
    "an archive: unpack it": "tar tgz tbz2 txz zip 7z rar",
    "a formatted document: save it as PDF": "ps doc odt rtf ppt pptx epub mht mhtml",
    "an Outlook message: save it as .eml": "msg",
    "subtitles: save them as text": "srt vtt ass ssa",
    "an image": "svg png jpg jpeg gif webp ico eps",
    "markup or code": "xml rss css js yaml yml toml ini ics vcf",
}
_KINDS = {suffix: kind for kind, each in (_READ | _NOT_READ).items() for suffix in each.split()}
_HEADINGS = ("title", "h1", "h2", "h3", "h4", "h5", "h6")

# Each mark is a line of the text, counted from 0, with its line in the file and its heading.
# In a file that has pages, its page follows. It holds for all lines up to the next mark.
Outline: TypeAlias = Sequence[tuple[Any, ...]]


class Page(NamedTuple):
    """The text of a file that has markup."""

    text: str
    title: str
    outline: Outline


class _Line(NamedTuple):
    text: str
    number: int
    section: str
    page: int


def detect_format(location: str) -> str:
    """Return the format that a location's extension stands for, or refuse one that is not read."""
    suffix = unpacked_name(location).suffix[1:].lower()
    if (found := _KINDS.get(suffix, "text")) in _NOT_READ:
        raise NotTextError(f"{location} is not read, since it is {found}.", f".{suffix}, {found}")
    return found


def is_table(location: str) -> bool:
    """Return whether a location's extension is that of a table."""
    return _KINDS.get(unpacked_name(location).suffix[1:].lower()) in _READ.keys() - TEXT_FORMATS


def unpacked_name(location: str) -> Path:
    """Return a file's path without the extension of its compression."""
    return Path(re.sub(r"(?i)\.(gz|bz2|xz)$", "", location))


def strip_markup(source: str, file_format: str) -> str:
    """Return what a reader of the page would see, with a blank line after each block."""
    blocks = (block.split(LINE_BREAK) for _, _, block in _blocks(source, file_format))
    lines = (filter(None, (" ".join(line.split()) for line in block)) for block in blocks)
    return "\n\n".join(filter(None, map("\n".join, lines)))


def read_page(source: str, file_format: str) -> Page:
    """Return a page's text with the file's line breaks, opened by its title or first heading.

    A notebook's source is its cells as Markdown, and that of a converted file is its HTML.
    """
    has_pages = file_format in CONVERTED_FORMATS
    lines, title = _lines(_blocks(source, file_format), has_pages)
    outline: list[tuple[Any, ...]] = []
    place = None
    for row, line in enumerate(lines):
        number = row + 1 if has_pages else line.number  # A converted file has no lines of its own.
        if place != (place := (number - row, line.section, line.page)):
            outline.append((row, number, line.section, *([line.page] if has_pages else [])))
    return Page("\n".join(line.text for line in lines[:-1]), title, outline)


def under_title(outline: Outline) -> Outline:
    """Return a text's outline for when a title that is not in the file is put above the text."""
    first, *rest = outline or [(0, 1, "")]
    return [(0, first[1], "", *first[3:]), *((row + 2, *more) for row, *more in (first, *rest))]


def _lines(blocks: Iterable[Block], has_pages: bool) -> tuple[list[_Line], str]:
    """Return the lines of the text, with a blank one after each block, and the title."""
    lines: list[_Line] = []
    title, section, page = "", "", 1
    for number, tag, block in blocks:
        if tag in _HEADINGS:
            page += has_pages * block.count(PAGE_BREAK)
            heading = " ".join(block.split()).rstrip("¶ ")
            section, block = heading * (tag != "title"), heading
            if not title and (title := heading) and lines:
                lines[:0] = [_Line(title, number, "", page), _Line("", number + 1, "", page)]
        own = []
        for turned, part in enumerate(block.split(PAGE_BREAK) if has_pages else [block]):
            page += bool(turned)
            own += [
                _Line(" ".join(piece.split()), number + offset, section, page)
                for offset, line in enumerate(part.split("\n"))
                for piece in line.split(LINE_BREAK)
                if piece.strip()
            ]
        lines += own and [*own, own[-1]._replace(text="", number=own[-1].number + 1)]
    return lines, title


def _blocks(source: str, file_format: str) -> Iterator[Block]:
    if file_format in MARKDOWN_FORMATS:
        return rendered_blocks(render_markdown(source, is_mdx=file_format == "mdx"))
    if file_format == "rst":
        from skipthought_tf.text.readers.restructured_text import rst_blocks

        return rst_blocks(source)
    return page_blocks(source)
