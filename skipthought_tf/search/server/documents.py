"""Preparing an opened document for the page: rendered or plain, marked, and of bounded size."""

from collections.abc import Callable
from typing import Any, NamedTuple

from markupsafe import Markup

from skipthought_tf.search.hits import DocumentHit
from skipthought_tf.search.index import Index
from skipthought_tf.search.server import limits
from skipthought_tf.search.server.highlighting import Highlighter, Match, Span
from skipthought_tf.search.server.safe_html import RenderedMarkdown, relative_to
from skipthought_tf.search.server.state import PageState

# These formats store prose. Any other plain text may hold a log, so it gets a fixed-width font.
_PROSE_FILES = (".htm", ".html", ".xhtml", ".pdf", ".docx", ".pptx", ".odt", ".epub")


class ShownDocument(NamedTuple):
    """A document, or one part of a long one.

    Attributes:
        stored: Its id, title, columns and URL.
        style: "markdown", "prose" or "fixed".
    """

    stored: DocumentHit
    html: Markup
    style: str
    part: int = 1
    parts: int = 1


def match_in(index: Index[Any], state: PageState) -> Match:
    """Return what the state's search finds in its open document."""
    if state.sentence:
        return Match(excerpt=state.sentence, is_sentence=True)
    if state.like or state.q.strip():
        only = state.changed(where=(f"id=={state.doc}",), sort="", offset=0, top=1)
        for hit in only.hits_for([only.q], index, state.view == "report")[0]:
            if isinstance(hit, DocumentHit):
                return Match(hit.matched, hit.excerpt, hit.text)
    return Match()


def shown_document(
    index: Index[Any], document_id: str, match: Match, part: int | None, link: Callable[..., str]
) -> ShownDocument:
    """Return a document with its marks. Of a long one, return `part`, or else the match's part."""
    stored, content = index.get(document_id), index.document(document_id)
    whole, markdown = content.text, content.markdown

    def highlighter(text: str, excerpt: Span | None) -> Highlighter:
        if match.is_sentence and excerpt:
            return Highlighter(text, [excerpt], excerpt)
        marks = index.marks(text, match.words) if match.words else []
        return Highlighter(text, marks, excerpt or next(iter(marks), None))

    def link_to(path: str) -> str:
        source = f"{stored.columns.get('source')}:"
        prefix = source if stored.document_id.startswith(source) else ""
        other = relative_to(stored.document_id.removeprefix(prefix), path)
        return link(PageState().changed(doc=prefix + other))

    if markdown and len(markdown) <= limits.MAX_RENDERED_CHARACTERS:
        page = RenderedMarkdown(
            markdown, stored.title, link_to, stored.document_id.lower().endswith(".mdx")
        )
        html = page.html(highlighter(page.text, match.span_in(page.text, whole)))
        return ShownDocument(stored, html, "markdown")

    text = whole.removeprefix(stored.title).strip("\n")
    starts, excerpt = _part_starts(text), match.span_in(text, whole)
    own_part = sum(start <= excerpt[0] for start in starts) if excerpt else 1
    part = min(part or own_part, len(starts))
    start, end = [*starts, len(text)][part - 1 : part + 1]
    excerpt = (excerpt[0] - start, excerpt[1] - start) if excerpt and part == own_part else None
    style = "prose" if stored.document_id.lower().endswith(_PROSE_FILES) else "fixed"
    html = highlighter(text[start:end], excerpt).html()
    return ShownDocument(stored, html, style, part, len(starts))


def _part_starts(text: str) -> list[int]:
    """Return where each part of a text starts: after a line if possible, or else after a word."""
    starts, size = [0], limits.MAX_PART_CHARACTERS
    while (end := starts[-1] + size) < len(text):
        cuts = (text.rfind(space, end - size // 2, end) + 1 for space in "\n ")
        starts.append(next(filter(None, cuts), end))
    return starts
