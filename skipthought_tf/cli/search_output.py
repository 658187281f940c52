"""What `skipthought search` prints."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from skipthought_tf.search.hits import DocumentHit, Hit, Hits, answer_json
from skipthought_tf.text.printable import (
    printable,
    printable_lines,
    shortened,
    spreadsheet_safe,
    write_csv_rows,
)

if TYPE_CHECKING:
    from skipthought_tf.text.analyser import Analyser

_LINE, _LABEL = 240, 80
_WORDS = 8
_INDENT = " " * 10
_BOLD, _PLAIN = "\x1b[1;33m", "\x1b[0m"


def print_answer(
    query_id: str | None,
    query: str,
    hits: Hits[Any],
    as_json: bool,
    analyser: "Analyser",
    sections: Sequence[str] | None = None,
) -> None:
    """Print one query's hits, and flush them, since the caller may be waiting on a pipe."""
    if as_json:
        print(json.dumps(answer_json(query_id, query, hits, sections)), flush=True)
        return
    asked = f"{query_id}: {query}" if query_id else query
    lines = [printable(asked if hits and isinstance(hits[0], Hit) else shortened(asked, _LINE))]
    lines = [line for line in lines if line] + [printable(f"  {note}") for note in _notes(hits)]
    for hit in hits:
        if isinstance(hit, DocumentHit):
            lines += _document_lines(hit, analyser)
        else:
            lines.append(printable(f"  {hit.score:6.3f}  {hit.text}  [{hit.document_id}]"))
    print("\n".join(lines if hits else [*lines, "  No hits."]), flush=True)


def print_groups(groups: Sequence[Sequence[DocumentHit]], form: str) -> None:
    """Print groups of duplicates, as a "table", "csv" or "json"."""
    if form == "csv":
        write_csv_rows(sys.stdout, _csv_rows(groups))
    elif form == "json":
        for number, group in enumerate(groups, start=1):
            best = {"score": max(hit.score for hit in group), "probability": group[0].probability}
            print(json.dumps({"group": number, **best, "hits": [hit._asdict() for hit in group]}))
    elif groups:
        width = max(len(hit.document_id) for group in groups for hit in group)
        print(f"group  score  {'id':{width}}  probability  title")
        for number, group in enumerate(groups, start=1):
            for hit in group:
                label = f"{hit.probability:11.1%}  {shortened(hit.title or hit.text, _LABEL)}"
                print(printable(f"{number:5}  {hit.score:.3f}  {hit.document_id:{width}}  {label}"))
    if not groups:
        print(
            "No duplicates were found. A low --probability, such as 0.02, finds more.",
            file=sys.stderr,
        )


def _notes(hits: Hits[Any]) -> Iterator[str]:
    """Yield the lines that say how a query was read, and what its list holds."""
    if searched := hits.completed or hits.corrected:
        yield f"Searched for: {searched} (--no-correct searches it as typed)"
    if hits.quotes_ignored:
        yield "The quotes were ignored."
    if hits and hits.total is not None:
        yield f"{hits.total:,} {'match' if hits.total == 1 else 'matches'}"
    if hits and hits.band:
        yield "Nothing similar" if hits.band == "nothing similar" else f"A {hits.band} duplicate"


def _csv_rows(groups: Sequence[Sequence[DocumentHit]]) -> Iterator[list[str]]:
    def safe(cell: str | list[str]) -> str:
        return spreadsheet_safe(printable_lines(_joined(cell)))

    names = list(dict.fromkeys(name for group in groups for hit in group for name in hit.columns))
    yield ["group", "score", "document_id", "title", "text", *map(safe, names), "probability"]
    for number, group in enumerate(groups, start=1):
        for hit in group:
            cells = [hit.document_id, hit.title, hit.text, *(hit.columns.get(n, "") for n in names)]
            yield [str(number), f"{hit.score:.4f}", *map(safe, cells), f"{hit.probability:.4f}"]


def _document_lines(hit: DocumentHit, analyser: "Analyser") -> list[str]:
    from skipthought_tf.search.excerpts import marks

    def marked(text: str) -> str:
        text = printable(shortened(text, _LINE))
        if sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
            for start, end in reversed(marks(analyser, text, hit.matched)):
                text = f"{text[:start]}{_BOLD}{text[start:end]}{_PLAIN}{text[end:]}"
        return text

    standing = "only similar" if hit.only_similar else ""
    if hit.probability is not None:
        band = "" if hit.band == "nothing similar" else f"{hit.band}, "
        standing = f"{band}probability {hit.probability:.1%}"
    section = hit.section if hit.section != hit.title else ""
    words = [*hit.matched[:_WORDS], "…"] if hit.matched[_WORDS:] else hit.matched
    matched = f"matched {', '.join(words)}" if words else ""
    place = f"page {hit.page}" if hit.page else f"line {hit.line}"
    about = "; ".join(filter(None, [standing, section, place, matched]))
    columns = ", ".join(f"{name}={_joined(cell)}" for name, cell in hit.columns.items() if cell)
    heading = printable(f"  {hit.score:6.3f}  [{hit.document_id}]  ") + marked(hit.title)
    excerpt = map(marked, hit.excerpt.split("\n") if hit.excerpt != hit.title else [])
    details = [*excerpt, *(printable(shortened(each, _LINE)) for each in (f"({about})", columns))]
    details.append(hit.url or "")
    return [heading.rstrip(), *(_INDENT + line for line in details if line)]


def _joined(cell: str | list[str]) -> str:
    return cell if isinstance(cell, str) else "; ".join(cell)
