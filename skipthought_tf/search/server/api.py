"""The routes that give programs, as JSON, what the page shows."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from skipthought_tf.search.hits import QueryError, answer_json
from skipthought_tf.search.index import DocumentIndex, Index
from skipthought_tf.search.server import openapi
from skipthought_tf.search.server.json_bodies import Json, json_response, parse_json
from skipthought_tf.search.server.limits import MAX_COUNTED_COLUMNS, WorkQueue
from skipthought_tf.search.server.parameters import (
    DuplicateParameters,
    Filtered,
    FilterParameters,
    SearchParameters,
)
from skipthought_tf.search.server.search_warnings import collected_warnings


def api_routes(index: Index[Any], searching: WorkQueue, comparing: WorkQueue) -> APIRouter:
    """Return the routes. Finding duplicates takes long, so it waits in a queue of its own."""
    routes = APIRouter()

    def add(name: str, work: Any, parameters: type[Filtered], shape: Any, queue: WorkQueue) -> None:
        async def endpoint(request: Request) -> Response:
            answer = partial(_respond, partial(work, index), parameters, request)
            return await queue.run(request, answer)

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
    work: Callable[[Any], Json], parameters: type[Filtered], request: Request, body: bytes
) -> Response:
    if request.method == "GET":
        asked = parameters.from_pairs(request.query_params.multi_items())
    elif request.query_params:
        raise QueryError("With POST, give all parameters in the JSON body and none in the URL.")
    else:
        asked = parameters.from_json(parse_json(body))
    with collected_warnings() as warnings:
        answer = work(asked)
    # A search's body is exactly what the command prints, so warnings go in a header.
    return json_response(answer, {"Skipthought-Warnings": json.dumps(warnings)} if warnings else {})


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
