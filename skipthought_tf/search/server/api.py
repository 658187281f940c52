"""The routes that give programs, as JSON, what the page shows."""

from functools import partial
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response

from skipthought_tf.search.index import Index
from skipthought_tf.search.server import openapi
from skipthought_tf.search.server.answers import ROUTES, Call, answers
from skipthought_tf.search.server.json_bodies import Json, json_response
from skipthought_tf.search.server.limits import WorkQueue
from skipthought_tf.search.server.workers import Workers


def api_routes(
    index: Index[Any], searching: WorkQueue, comparing: WorkQueue, workers: Workers | None
) -> APIRouter:
    """Return the routes. Finding duplicates takes long, so it waits in a queue of its own."""
    routes = APIRouter()

    def add(name: str, shape: Any, queue: WorkQueue) -> None:
        async def endpoint(request: Request) -> Response:
            call = partial(Call, name, request.method, request.scope["query_string"])
            if workers and queue is searching:
                answer = await workers.queue.in_turn(request, lambda b: workers.answer(call(b)))
            else:
                (answer,) = await queue.run(request, lambda body: answers(index, [call(body)]))
            if answer.status != 200:
                raise HTTPException(answer.status, answer.content)
            return Response(answer.content, headers=answer.headers, media_type="application/json")

        work, parameters = ROUTES[name]
        for method in ("GET", "POST"):
            options = openapi.described(method, name, shape, parameters)
            routes.add_api_route(f"/{name}", endpoint, description=work.__doc__, **options)

    add("search", openapi.Answer, searching)
    add("filters", openapi.Filters, searching)
    add("duplicates", openapi.Duplicates, comparing)

    @routes.api_route(
        "/documents/{document_id:path}", **openapi.described("GET", "document", openapi.Document)
    )
    async def document(request: Request, document_id: str) -> Response:
        """Return a whole document."""
        return await searching.run(request, lambda _: json_response(_document(index, document_id)))

    return routes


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
