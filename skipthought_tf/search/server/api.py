"""The routes that give programs, as JSON, what the page shows."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.datastructures import QueryParams

from skipthought_tf.search.hits import QueryError, answer_json
from skipthought_tf.search.index import DocumentIndex, Index
from skipthought_tf.search.server import openapi
from skipthought_tf.search.server.json_bodies import Json, json_body, json_response, parse_json
from skipthought_tf.search.server.limits import MAX_COUNTED_COLUMNS, WorkQueue
from skipthought_tf.search.server.parameters import (
    DuplicateParameters,
    Filtered,
    FilterParameters,
    SearchParameters,
)
from skipthought_tf.search.server.search_warnings import collected_warnings
from skipthought_tf.search.server.workers import Workers


def api_routes(
    index: Index[Any], searching: WorkQueue, comparing: WorkQueue, workers: Workers | None
) -> APIRouter:
    """Return the routes. Finding duplicates takes long, so it waits in a queue of its own."""
    routes = APIRouter()

    def add(name: str, work: Any, parameters: type[Filtered], shape: Any, queue: WorkQueue) -> None:
        async def endpoint(request: Request) -> Response:
            asked = work, parameters, request.method, request.scope["query_string"]
            if workers and queue is searching:
                body, headers = await workers.queue.in_turn(
                    request, partial(workers.call, _respond, *asked)
                )
            else:
                body, headers = await queue.run(request, partial(_respond, index, *asked))
            return Response(body, headers=headers, media_type="application/json")

        for method in ("GET", "POST"):
            options = openapi.described(method, name, shape, parameters)
            routes.add_api_route(f"/{name}", endpoint, description=work.__doc__, **options)

    add("search", _search, SearchParameters, openapi.Answer, searching)
    add("filters", _filters, FilterParameters, openapi.Filters, searching)
    add("duplicates", _duplicates, DuplicateParameters, openapi.Duplicates, comparing)

    @routes.api_route(
        "/documents/{document_id:path}", **openapi.described("GET", "document", openapi.Document)
    )
    async def document(request: Request, document_id: str) -> Response:
        """Return a whole document."""
        return await searching.run(request, lambda _: json_response(_document(index, document_id)))

    return routes


def _respond(
    index: Index[Any],
    work: Callable[[Index[Any], Any], Json],
    parameters: type[Filtered],
    method: str,
    query_string: bytes,
    body: bytes,
) -> tuple[bytes, dict[str, str]]:
    """Return the body and the headers of a request's answer."""
    if method == "GET":
        asked = parameters.from_pairs(QueryParams(query_string).multi_items())
    elif QueryParams(query_string):
        raise QueryError("With POST, give all parameters in the JSON body and none in the URL.")
    else:
        asked = parameters.from_json(parse_json(body))
    with collected_warnings() as warnings:
        answer = work(index, asked)
    # A search's body is exactly what the command prints, so warnings go in a header.
    return json_body(answer), {"Skipthought-Warnings": json.dumps(warnings)} if warnings else {}


def _search(index: Index[Any], asked: SearchParameters) -> Json:
    """Search by a few words, by a whole report or by a stored document."""
    if not asked.model_fields_set & {"q", "like", "sort"}:
        raise QueryError(
            "Give q=TEXT to search, like=ID for a document's neighbours, or sort=COLUMN to list."
        )
    if asked.sections and not isinstance(index, DocumentIndex):
        raise QueryError("This index holds sentences, which have no sections.")
    text = index.get(asked.like).text if asked.like else asked.q
    hits = asked.hits(index, asked.report)
    sections = list(map(index.section, hits)) if asked.sections else None
    return answer_json(asked.like or None, text, hits, sections)


def _filters(index: Index[Any], asked: FilterParameters) -> Json:
    """Count the values of columns among a query's matches, or among all documents."""
    columns = index.columns(counted=())
    listable = [column.name for column in columns if column.kind not in ("date", "number")]
    counted = asked.columns or listable[:MAX_COUNTED_COLUMNS]
    counts = index.filter_counts(asked.q, where=asked.where, columns=counted, correct=asked.correct)
    return {"columns": {column.name: column.kind for column in columns}, "counts": counts}


def _duplicates(index: Index[Any], asked: DuplicateParameters) -> Json:
    """List the groups of duplicates, the likeliest first."""
    groups, has_more = asked.groups(index)
    return {"groups": [[hit._asdict() for hit in group] for group in groups], "has_more": has_more}


def _document(index: Index[Any], document_id: str) -> Json:
    found, stored = index.get(document_id), index.document(document_id)
    return {
        "document_id": found.document_id,
        "title": found.title,
        "text": stored.text,
        "markdown": stored.markdown or None,
        "columns": found.columns,
        "url": found.url,
    }
