"""Turning ranked rows into the hits that a caller gets."""

import re

from skipthought_tf.search import excerpts, links
from skipthought_tf.search.document import StoredDocument
from skipthought_tf.search.folder import Snapshot
from skipthought_tf.search.hits import DocumentHit, Hit, band_of
from skipthought_tf.search.passages import located, page_at
from skipthought_tf.search.queries import ParsedQuery
from skipthought_tf.search.ranking import ScoredRow

_TAG = re.compile(r"<[!/]?[-\w][^<>]*>|<!--")


def sentence_hits(index: Snapshot, found: list[ScoredRow]) -> list[Hit]:
    """Return a hit for each row of an index of sentences."""
    rows = index.table.take([each.row for each in found], ["text", "id"]).to_pylist()
    return [Hit(row["text"], row["id"], each.score) for row, each in zip(rows, found, strict=True)]


def document_hits(
    index: Snapshot, found: list[ScoredRow], query: ParsedQuery | None = None
) -> list[DocumentHit]:
    """Return a hit for each row, with the excerpt that suits the query."""
    query, hits = query or ParsedQuery(""), []
    of_text, of_html = (excerpts.Excerpts(a, query) for a in (index.analyser, index.html_analyser))
    rows = index.table.shown([each.row for each in found])
    tagged = [row["id"] for row in rows if _TAG.search(row["text"])]
    documents = {each.id: each for each in index.table.documents(tagged)}
    for each, row in zip(found, rows, strict=True):
        stored, cells = documents.get(row["id"]), row["columns"]
        excerpt_of = of_html if stored and stored.html_start(row["text"]) is not None else of_text
        excerpt = excerpt_of(row["text"], row["title"], row["keywords"])
        line, section = located(row["outline"], excerpt.line)
        hit = DocumentHit(
            row["text"],
            row["id"],
            each.score,
            row["title"],
            {c.name: c.shown(cells[c.name]) for c in index.settings.columns if c.name in cells},
            excerpt.text,
            excerpt.matched,
            section,
            line,
            each.probability,
            page=page_at(row["outline"], excerpt.line),
            only_similar=each.only_similar,
            band=band_of(each.probability),
        )
        hits.append(hit._replace(url=links.url_of(hit, index.settings)))
    return hits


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
