"""What a search returns or raises."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeVar

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.printable import shortened

_SHOWN = 60  # Characters of a text in a hit's repr.

Band = Literal["likely", "possible", "nothing similar"]
# The least probabilities of a duplicate that count as likely and as possible.
LIKELY, POSSIBLE = 0.1, 0.01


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
        only_similar: Whether the document lacks one of a short query's words, so that `total`
            does not count it.
        band: Its `probability` in words: "likely", "possible" or "nothing similar".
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
    only_similar: bool = False
    band: Band | None = None

    def __repr__(self) -> str:
        """Show what tells hits apart, and not the whole passage."""
        facts = [f"document_id={self.document_id!r}", f"score={self.score:.3f}"]
        if self.probability is not None:
            facts.append(f"probability={self.probability:.3f}")
        if self.only_similar:
            facts.append("only_similar=True")
        if self.title:
            facts.append(f"title={shortened(self.title, _SHOWN)!r}")
        if self.excerpt and self.excerpt != self.title:
            facts.append(f"excerpt={shortened(self.excerpt, _SHOWN)!r}")
        return f"DocumentHit({', '.join(facts)}, ...)"


AnyHit = TypeVar("AnyHit", Hit, DocumentHit)


class Hits(list[AnyHit]):
    """A page of one query's hits, in their order.

    Attributes:
        total: How many documents hold all of the query's words and meet the filter. It is None
            for a report and in the mode "vectors", which find only what is similar.
        has_more: Whether a larger `offset` would give more hits.
        corrected: The query with its spelling corrected, if any word was.
        completed: The query with its last word completed, if it was.
        quotes_ignored: Whether its quotes counted as ordinary text, and not as a phrase.
        band: For a report, the best band in its whole list.
    """

    total: int | None = None
    has_more: bool = False
    corrected: str | None = None
    completed: str | None = None
    quotes_ignored: bool = False
    band: Band | None = None

    def __repr__(self) -> str:
        """Show one hit on each line, the total and any correction."""
        hits = ",\n      ".join(map(repr, self))
        facts = {name: getattr(self, name) for name in ("total", "corrected", "completed")}
        shown = "".join(f", {name}={value!r}" for name, value in facts.items() if value is not None)
        return f"Hits([{hits}]{shown})"


def band_of(probability: float | None) -> Band | None:
    """Return the words for the probability of a duplicate."""
    if probability is None:
        return None
    if probability >= LIKELY:
        return "likely"
    return "possible" if probability >= POSSIBLE else "nothing similar"


def answer_json(
    query_id: str | None, query: str, hits: Hits[Any], sections: Sequence[str] | None = None
) -> dict[str, Any]:
    """Return one query's answer, as `--json` prints it and the server sends it.

    Args:
        sections: Each hit's whole section, if those are wanted.
    """
    found = [hit._asdict() for hit in hits]
    if sections is not None:
        found = [hit | {"section_text": text} for hit, text in zip(found, sections, strict=True)]
    names = "corrected", "completed", "quotes_ignored", "total", "has_more", "band"
    facts = {name: getattr(hits, name) for name in names}
    return {"id": query_id, "query": query, **facts, "hits": found}
