"""What a search returns or raises."""

from typing import Any, NamedTuple, TypeVar

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.printable import shortened

_SHOWN = 60  # Characters of a text in a hit's repr.


class QueryError(SkipThoughtError):
    """A mistake in a query or a filter. Its message names no path, so a server may pass it on."""


class UnknownIdError(QueryError):
    """No stored document has that id."""


class Hit(NamedTuple):
    """An indexed sentence, the id of its document, and its score."""

    text: str
    document_id: str
    score: float


class DocumentHit(NamedTuple):
    """A document that was found.

    Attributes:
        text: Its best passage.
        columns: Its other columns, as written.
        excerpt: A few lines around the best match.
        matched: The words that matched, as the passage spells them.
        section: In Markdown or HTML, the heading above the excerpt.
        line: The excerpt's line in the file or, for a table's row, in the document's text.
        probability: If the query is a report, the probability that this is its duplicate.
        url: The http or https address of its ticket or page, if the index knows one.
        page: In a PDF or Word file, the page of the excerpt, counted from 1.
    """

    text: str
    document_id: str
    score: float
    title: str
    columns: dict[str, str | list[str]]
    excerpt: str = ""
    matched: tuple[str, ...] = ()
    section: str = ""
    line: int = 1
    probability: float | None = None
    url: str | None = None
    page: int | None = None

    def __repr__(self) -> str:
        """Show what tells hits apart, and not the whole passage."""
        facts = [f"document_id={self.document_id!r}", f"score={self.score:.3f}"]
        if self.probability is not None:
            facts.append(f"probability={self.probability:.3f}")
        if self.title:
            facts.append(f"title={shortened(self.title, _SHOWN)!r}")
        if self.excerpt and self.excerpt != self.title:
            facts.append(f"excerpt={shortened(self.excerpt, _SHOWN)!r}")
        return f"DocumentHit({', '.join(facts)}, ...)"


AnyHit = TypeVar("AnyHit", Hit, DocumentHit)


class Hits(list[AnyHit]):
    """One query's hits, best first.

    Attributes:
        corrected: The query as it was searched, if its spelling was corrected.
    """

    corrected: str | None = None

    def __repr__(self) -> str:
        """Show one hit on each line, and any correction."""
        hits = ",\n      ".join(map(repr, self))
        corrected = f", corrected={self.corrected!r}" if self.corrected else ""
        return f"Hits([{hits}]{corrected})"


def answer_json(query_id: str | None, query: str, hits: Hits[Any]) -> dict[str, Any]:
    """Return one query's answer, as `--json` prints it and the server sends it."""
    found = [hit._asdict() for hit in hits]
    return {"id": query_id, "query": query, "corrected": hits.corrected, "hits": found}
