"""What a question to an index returns, or raises."""

from typing import Any, NamedTuple, TypeVar

from skipthought_tf.errors import SkipThoughtError


class QueryError(SkipThoughtError):
    """A mistake in a question. Its message names no path, so a server may pass it on."""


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
        probability: That it is a duplicate of the report that was asked about.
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


AnyHit = TypeVar("AnyHit", Hit, DocumentHit)


class Hits(list[AnyHit]):
    """One query's hits, best first.

    Attributes:
        corrected: The query as it was searched, if its spelling was corrected.
    """

    corrected: str | None = None


def answer_json(query_id: str | None, query: str, hits: Hits[Any]) -> dict[str, Any]:
    """What `--json` prints for one query."""
    found = [hit._asdict() for hit in hits]
    return {"id": query_id, "query": query, "corrected": hits.corrected, "hits": found}
