"""Which reader a file's name calls for, and the text of HTML and Markdown."""

import re
from pathlib import Path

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
_BLOCKS = "p div li dt dd tr pre blockquote section article title caption h1 h2 h3 h4 h5 h6"


def detect_format(location: str) -> str:
    """The format that a location's extension stands for. One that is not read is refused."""
    suffix = Path(re.sub(r"\.(gz|bz2|xz)$", "", location.lower())).suffix[1:]
    found = next((k for k, v in (_READ | _NOT_READ).items() if suffix in v.split()), "text")
    if found in _NOT_READ:
        raise NotTextError(f"{location} is not read, since it is {found}.", f".{suffix}, {found}")
    return found


def strip_markup(source: str, file_format: str) -> str:
    """What a reader of the page would see, with a blank line after each block."""
    if file_format == "markdown":
        source = re.sub(r"\A---\n(?:\w+:.*\n)(?:.+\n)*?---\n", "", source)  # Front matter.
        source = MarkdownIt().enable(["table", "strikethrough"]).render(source)
    page = LexborHTMLParser(source)
    page.strip_tags(["script", "style", "noscript", "template", "svg"])
    # Line feeds in the source are only spaces, so the breaks are marked with other characters.
    for tags, mark in ((_BLOCKS, "\u2029"), ("br", "\u2028"), ("td th option button", " ")):
        for node in page.css(tags.replace(" ", ",")):
            node.insert_before(mark)
            node.insert_after(mark)
    blocks = (
        block.split("\u2028") for block in (page.root.text() if page.root else "").split("\u2029")
    )
    lines = (filter(None, (" ".join(line.split()) for line in block)) for block in blocks)
    return "\n\n".join(filter(None, map("\n".join, lines)))
