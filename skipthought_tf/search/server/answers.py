"""Answering calls of the JSON API, in the server's own process or in a worker."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from starlette.datastructures import QueryParams

from skipthought_tf.search.hits import QueryError, answer_json
from skipthought_tf.search.index import DocumentIndex, Index
from skipthought_tf.search.server.guard import as_http_error
from skipthought_tf.search.server.json_bodies import Json, json_body, parse_json
from skipthought_tf.search.server.limits import MAX_COUNTED_COLUMNS
from skipthought_tf.search.server.parameters import (
    DuplicateParameters,
    Filtered,
    FilterParameters,
    SearchParameters,
)
from skipthought_tf.search.server.search_warnings import collected_warnings


class Call(NamedTuple):
    """A request for one of `ROUTES`, as it came."""

    route: str
    method: str
    query_string: bytes
    body: bytes


class Answer(NamedTuple):
    """A JSON body and its headers or, with another status than 200, an error's message."""

    content: bytes | str
    headers: dict[str, str]
    status: int = 200


def answers(index: Index[Any], calls: Sequence[Call]) -> list[Answer]:
    """Answer some calls. Those that differ only in their queries are answered together."""
    found: dict[int, Answer] = {}
    groups: dict[tuple[str, Any], dict[int, Filtered]] = defaultdict(dict)
    for number, call in enumerate(calls):
        try:
            asked = _parameters(call)
        except Exception as error:
            found[number] = failure(error)
        else:
            rest = [value for name, value in vars(asked).items() if name != "q"]
            groups[call.route, tuple(rest)][number] = asked
    for (route, _), group in groups.items():
        found.update(zip(group, _together(index, route, [*group.values()]), strict=True))
    return [found[number] for number in range(len(calls))]


def failure(error: Exception) -> Answer:
    """Return what a client is told of an error."""
    told = as_http_error(error)
    return Answer(told.detail, {}, told.status_code)


def _parameters(call: Call) -> Filtered:
    parameters, in_url = ROUTES[call.route][1], QueryParams(call.query_string).multi_items()
    if call.method == "GET":
        return parameters.from_pairs(in_url)
    if in_url:
        raise QueryError("With POST, give all parameters in the JSON body and none in the URL.")
    return parameters.from_json(parse_json(call.body))


def _together(index: Index[Any], route: str, group: list[Filtered]) -> list[Answer]:
    try:
        with collected_warnings() as warnings:
            bodies = list(map(json_body, ROUTES[route][0](index, group)))
    except Exception as error:
        if len(group) == 1:
            return [failure(error)]
    else:
        if not warnings:
            return [Answer(body, {}) for body in bodies]
        if len(group) == 1:  # The body is exactly what the command prints, so they go in a header.
            return [Answer(bodies[0], {"Skipthought-Warnings": json.dumps(warnings)})]
    # An error or a warning may quote one client's query, and must reach no other.
    return [answer for asked in group for answer in _together(index, route, [asked])]


def _search(index: Index[Any], group: list[SearchParameters]) -> list[Json]:
    """Search by a few words, by a whole report or by a stored document."""
    first = group[0]
    if not all(asked.model_fields_set & {"q", "like", "sort"} for asked in group):
        raise QueryError(
            "Give q=TEXT to search, like=ID for a document's neighbours, or sort=COLUMN to list."
        )
    if first.sections and not isinstance(index, DocumentIndex):
        raise QueryError("This index holds sentences, which have no sections.")
    texts = [index.get(asked.like).text if asked.like else asked.q for asked in group]
    found = first.hits_for([asked.q for asked in group], index, first.report)
    return [
        answer_json(
            first.like or None, text, hits, [*map(index.section, hits)] if first.sections else None
        )
        for text, hits in zip(texts, found, strict=True)
    ]


def _filters(index: Index[Any], group: list[FilterParameters]) -> list[Json]:
    """Count the values of columns among a query's matches, or among all documents."""
    columns, first = index.columns(counted=()), group[0]
    listable = [column.name for column in columns if column.kind not in ("date", "number")]
    counted = first.columns or listable[:MAX_COUNTED_COLUMNS]
    shared: Json = {"where": first.where, "columns": counted, "correct": first.correct}
    kinds = {column.name: column.kind for column in columns}
    return [{"columns": kinds, "counts": index.filter_counts(each.q, **shared)} for each in group]


def _duplicates(index: Index[Any], group: list[DuplicateParameters]) -> list[Json]:
    """List the groups of duplicates, the likeliest first."""
    found, has_more = group[0].groups(index)
    listed = [[hit._asdict() for hit in hits] for hits in found]
    return [{"groups": listed, "has_more": has_more}] * len(group)


# What answers a group of each route's calls, and their parameters.
ROUTES: dict[str, tuple[Callable[[Index[Any], Any], list[Json]], type[Filtered]]] = {
    "search": (_search, SearchParameters),
    "filters": (_filters, FilterParameters),
    "duplicates": (_duplicates, DuplicateParameters),
}
