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
    page = LexborHTMLParser(_SELF_CLOSED.sub("", source))
    page.strip_tags(_HIDDEN)
    # Line feeds in the source are only spaces, so the breaks are marked with other characters.
    for node in page.css("html *"):
        if mark := _MARKS.get(node.tag or "", " "):
            node.insert_before(mark)
            node.insert_after(mark)
    blocks = (
        block.split("\u2028") for block in (page.root.text() if page.root else "").split("\u2029")
    )
    lines = (filter(None, (" ".join(line.split()) for line in block)) for block in blocks)
    return "\n\n".join(filter(None, map("\n".join, lines)))
