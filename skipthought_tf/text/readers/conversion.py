"""Converts PDF and Word files to HTML. A worker process runs this, so it imports little."""

import io
import re
import zipfile
from html import escape

PAGE_BREAK = "\f"

_STAND_IN = "\uf8f0"  # XML cannot hold a form feed.
_WORD_BODY = re.compile(r"word/document\d*\.xml")
# Word notes where each page ended when it saved the file. Other programs store only forced breaks.
_RENDERED_BREAK = re.compile(rb"<w:lastRenderedPageBreak\s*/>")
_FORCED_BREAK = re.compile(rb"""<w:br\s[^<>]*w:type=["']page["'][^<>]*/>""")
_NOT_A_TITLE = re.compile(r"(?i)\W*(untitled|unknown|unspecified|anonymous)\W*|.*\.[a-z]{3,4}")
_HYPHEN_AT_LINE_END = re.compile("[\x02\ufffe]")


class ConversionError(Exception):
    """A file that gives no text. The message says why in a few words."""


def to_html(data: bytes, file_format: str) -> str:
    """Return the text of a "pdf" or "docx" file as HTML, with `PAGE_BREAK` between its pages."""
    try:
        return _pdf(data) if file_format == "pdf" else _word(data)
    except ConversionError:
        raise
    except Exception as error:  # A damaged file can fail anywhere in a parser.
        raise ConversionError("damaged") from error


def _pdf(data: bytes) -> str:
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code in (
            pypdfium2.raw.FPDF_ERR_PASSWORD,
            pypdfium2.raw.FPDF_ERR_SECURITY,
        )
        raise ConversionError("encrypted" if is_locked else "damaged") from error
    with document:
        title, pages = document.get_metadata_value("Title").strip(), []
        for page in document:
            pages.append(page.get_textpage().get_text_range())
            page.close()
    if not any(map(str.strip, pages)):
        raise ConversionError("scanned, or without text")
    texts = (_HYPHEN_AT_LINE_END.sub("", "\n".join(page.splitlines())) for page in pages)
    head = "" if _NOT_A_TITLE.fullmatch(title) else f"<title>{escape(title)}</title>"
    return head + "".join(f"<p>{escape(text)}{PAGE_BREAK}</p>" for text in texts)


def _word(data: bytes) -> str:
    import mammoth

    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ConversionError("encrypted, or in Word's old format")
    marked = io.BytesIO()  # mammoth passes over page breaks, so they are turned into text first.
    with zipfile.ZipFile(io.BytesIO(data)) as original, zipfile.ZipFile(marked, "w") as copy:
        for name in original.namelist():
            if name.endswith((".xml", ".rels")):
                xml = original.read(name)
                copy.writestr(name, _with_page_breaks(xml) if _WORD_BODY.fullmatch(name) else xml)
    converted = mammoth.convert_to_html(
        marked,
        style_map="p[style-name='Title'] => h1:fresh",
        include_embedded_style_map=False,
        external_file_access=False,
        convert_image=lambda _image: [],
    )
    return converted.value.replace(_STAND_IN, PAGE_BREAK)


def _with_page_breaks(xml: bytes) -> bytes:
    breaks = _RENDERED_BREAK if _RENDERED_BREAK.search(xml) else _FORCED_BREAK
    return breaks.sub(f"<w:t>{_STAND_IN}</w:t>".encode(), xml)
