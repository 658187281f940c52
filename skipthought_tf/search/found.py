"""Turning ranked rows into the hits that a caller gets."""

import json
import re
from typing import Any

from skipthought_tf.search import links
from skipthought_tf.search.document import StoredDocument
from skipthought_tf.search.excerpts import Excerpts
from skipthought_tf.search.folder import Snapshot
from skipthought_tf.search.hits import DocumentHit, Hit, band_of
from skipthought_tf.search.passages import located
from skipthought_tf.search.queries import ParsedQuery
from skipthought_tf.search.ranking import ScoredRow
from skipthought_tf.search.table.passage_table import PassageTable

_TAG = re.compile(r"<[!/]?[-\w][^<>]*>|<!--")


def sentence_hits(index: Snapshot, found: list[ScoredRow]) -> list[Hit]:
    """Return a hit for each row of an index of sentences."""
    texts, ids = (index.table.values(name, (each.row for each in found)) for name in ("text", "id"))
    return list(map(Hit, texts, ids, (each.score for each in found)))


def document_hits(
    index: Snapshot, found: list[ScoredRow], query: ParsedQuery | None = None
) -> list[DocumentHit]:
    """Return a hit for each row, with the excerpt that suits the query."""
    table, settings, rows = index.table, index.settings, [each.row for each in found]
    excerpts, hits = Excerpts(query or ParsedQuery("")), []
    held = table.inverted.terms_among(excerpts.terms, rows)
    texts = (table.values(name, rows) for name in ("id", "title", "text"))
    parsed = (_parsed(table.values(name, rows)) for name in ("columns", "outline"))
    for each, terms, name, title, text, cells, outline in zip(
        found, held, *texts, *parsed, strict=True
    ):
        is_html = "<" in text and _is_in_html(table, each.row, text)
        excerpt, matched, line = excerpts(index.analyser_of(is_html), text, title, terms)
        line, section, page = located(outline, line)
        columns = {c.name: c.shown(cells[c.name]) for c in settings.columns if c.name in cells}
        hit = DocumentHit(
            text,
            name,
            each.score,
            title,
            columns,
            excerpt,
            matched,
            section,
            line,
            each.probability,
            page=page,
            only_similar=each.only_similar,
            band=band_of(each.probability),
        )
        url = links.url_of(hit, settings)
        hits.append(hit._replace(url=url) if url else hit)
    return hits


def _parsed(texts: list[str | None]) -> list[Any]:
    """Return some JSON texts' values, in one call of the parser. A blank is an empty list."""
    return json.loads(f"[{','.join([text or '[]' for text in texts])}]")


def _is_in_html(table: PassageTable, row: int, text: str) -> bool:
    if not _TAG.search(text):
        return False
    return table.document(table.document_numbers[row]).html_start(text) is not None


def section_text(document: StoredDocument, hit: DocumentHit) -> str:
    """Return the text from a hit's heading to the next one, or else the hit's page or document."""
    outline = document.outline
    # Each mark's heading and, where there is none, its page.
    parts = [(mark[2], *(() if mark[2] else mark[3:])) for mark in outline]
    own = (hit.section,) if hit.section or hit.page is None else ("", hit.page)
    before = [n for n, mark in enumerate(outline) if parts[n] == own and mark[1] <= hit.line]
    if not before:
        return document.text
    first = last = max(before, key=lambda n: (outline[n][1], n))
    while first and parts[first - 1] == own:
        first -= 1
    while last < len(parts) and parts[last] == own:
        last += 1
    end = outline[last][0] if last < len(parts) else None
    return "\n".join(document.text.split("\n")[outline[first][0] : end]).strip()
