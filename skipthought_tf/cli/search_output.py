"""What `skipthought search` prints."""

import csv
import json
import re
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from skipthought_tf.search.hits import DocumentHit, Hits, answer_json
from skipthought_tf.text.printable import printable, printable_lines

if TYPE_CHECKING:
    from skipthought_tf.text.analyser import Analyser

_EXCERPT = 200
_LABEL = 80
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n\s*\n")


def print_answer(
    query_id: str | None,
    query: str,
    hits: Hits[Any],
    as_json: bool,
    analyser: "Analyser",
) -> None:
    """One query's hits. They are flushed, since whoever asked may be waiting on a pipe."""
    if as_json:
        print(json.dumps(answer_json(query_id, query, hits)), flush=True)
        return
    lines = [f"{query_id}: {query}" if query_id else query]
    for hit in hits:
        if hasattr(hit, "columns"):
            lines[0] = _shortened(lines[0], _EXCERPT)  # It may be a whole document.
            lines += _document_lines(hit, query, analyser)
        else:
            lines.append(f"  {hit.score:6.3f}  {hit.text}  [{hit.document_id}]")
    print("\n".join(map(printable, lines)), flush=True)


def print_groups(groups: Sequence[Sequence["DocumentHit"]], form: str) -> None:
    """Groups of duplicates, as a "table", "csv" or "json"."""
    if form == "csv":
        csv.writer(sys.stdout, lineterminator="\n").writerows(_csv_rows(groups))
    elif form == "json":
        for number, group in enumerate(groups, start=1):
            hits = [hit._asdict() for hit in group]
            print(json.dumps({"group": number, "score": group[0].score, "hits": hits}))
    elif groups:
        width = max(len(hit.document_id) for group in groups for hit in group)
        print(f"group  score  {'id':{width}}  title")
        for number, group in enumerate(groups, start=1):
            for hit in group:
                label = _shortened(hit.title or hit.text, _LABEL)
                print(printable(f"{number:5}  {hit.score:.3f}  {hit.document_id:{width}}  {label}"))
    if not groups:
        print("No duplicates were found. A lower --threshold finds looser ones.", file=sys.stderr)


def _csv_rows(groups: Sequence[Sequence["DocumentHit"]]) -> Iterator[list[str]]:
    from skipthought_tf.text.readers.tables import spreadsheet_safe

    def safe(cell: str | list[str]) -> str:
        return spreadsheet_safe(printable_lines(_joined(cell)))

    names = list(dict.fromkeys(name for group in groups for hit in group for name in hit.columns))
    yield ["group", "score", "document_id", "title", "text", *map(safe, names)]
    for number, group in enumerate(groups, start=1):
        for hit in group:
            cells = [hit.document_id, hit.title, hit.text, *(hit.columns.get(n, "") for n in names)]
            yield [str(number), f"{hit.score:.4f}", *map(safe, cells)]


def _document_lines(hit: "DocumentHit", query: str, analyser: "Analyser") -> list[str]:
    columns = ", ".join(f"{name}={_joined(cell)}" for name, cell in hit.columns.items() if cell)
    details = [_excerpt(hit.text.removeprefix(hit.title), query, analyser), columns]
    heading = f"  {hit.score:6.3f}  [{hit.document_id}]  {_shortened(hit.title, _EXCERPT)}"
    return [heading.rstrip(), *(f"{'':10}{_shortened(d, _EXCERPT)}" for d in details if d.strip())]


def _excerpt(passage: str, query: str, analyser: "Analyser") -> str:
    """The passage from its sentence that shares most with the query. Long terms count more."""
    if len(passage := analyser.visible(passage)) <= _EXCERPT:
        return passage
    wanted, sentences = set(analyser.terms(query)), _SENTENCE_END.split(passage)
    shared = [sum(map(len, wanted.intersection(terms))) for terms in analyser.terms_of(sentences)]
    return " ".join(sentences[shared.index(max(shared)) :])


def _joined(cell: str | list[str]) -> str:
    return cell if isinstance(cell, str) else "; ".join(cell)


def _shortened(text: str, width: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 1] + "…"
