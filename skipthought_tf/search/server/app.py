"""The web application and its routes."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import orjson
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.datastructures import QueryParams
from fastapi.middleware.cors import CORSMiddleware
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.runtime.batching import CORES
from skipthought_tf.runtime.model_folder import intact_exports
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder, load
from skipthought_tf.search.hits import QueryError, answer_json
from skipthought_tf.search.index import Index, open_index
from skipthought_tf.search.server.embeddings import ServedModel, embedding_routes
from skipthought_tf.search.server.guard import Guard, error_response
from skipthought_tf.search.server.limits import WorkQueue
from skipthought_tf.search.server.page import SearchPage, render
from skipthought_tf.search.server.search_request import SearchRequest, collected_warnings

logger = logging.getLogger(__name__)

_PARAMETERS = ("q", "like", "where", "top")


def create_app(
    model: Path, index: Path | None, token: str | None, origins: Sequence[str] = ()
) -> FastAPI:
    """Return the application, with its model and index loaded so that a fault shows at once.

    Args:
        model: The model's folder, or one version's.
        index: The index's folder. Without one, only embeddings are served.
        token: What a client must send, if anything.
        origins: The other sites whose pages may call the server.
    """
    encoder = _newest_whole_version(model) if index else load(model)
    opened = open_index(encoder, index) if index else None
    served = ServedModel(encoder)
    app = FastAPI(
        openapi_url=None,  # Its pages load scripts from elsewhere.
        telemetry={"tracing": False, "logs": False},  # They would hold the queries.
        exception_handlers={HTTPException: error_response},
        redirect_slashes=False,
    )
    app.add_middleware(Guard, token=token, origins=origins)
    if origins:  # Outside the guard, since a browser's preflight request has no token.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=["Retry-After", "Skipthought-Warnings"],
        )
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.include_router(embedding_routes(served))
    if opened is None:
        app.include_router(_routes_without_index(served))
    else:
        app.include_router(_index_routes(opened, served.name))

    @app.api_route("/healthz", methods=["GET", "HEAD"])
    def health() -> dict[str, str]:
        if opened is not None:
            _ = opened.state  # Raises if it can no longer be read.
        return {"status": "ok"}

    return app


def _newest_whole_version(model: Path) -> SentenceEncoder:
    """Load a model. A half-copied newer version must not keep its index from being served."""
    try:
        return load(model)
    except SkipThoughtError as error:
        if (whole := next(intact_exports(model), None)) is None:
            raise
        logger.warning(f"{error} Serving {whole.path} instead.")
        return load(whole.path)


def _index_routes(index: Index[Any], name: str) -> APIRouter:
    routes, page = APIRouter(), SearchPage(index, name)
    searching, comparing = WorkQueue(CORES), WorkQueue(1)
    index.search("Read the weights now.", 1)

    @routes.api_route("/", methods=["GET", "HEAD"])
    async def show(request: Request) -> Response:
        given = request.query_params
        is_slow = given.get("view") == "duplicates" and not given.get("doc")
        return await (comparing if is_slow else searching).run(request, lambda _: page.show(given))

    @routes.get("/search")
    async def search(request: Request) -> Response:
        return await searching.run(request, lambda _: _answer(index, request.query_params))

    return routes


def _answer(index: Index[Any], given: QueryParams) -> Response:
    if unknown := [name for name in given if name not in _PARAMETERS]:
        raise QueryError(f"The parameters are {', '.join(_PARAMETERS)}. Received: {unknown[0]!r}.")
    if "q" not in given and not given.get("like"):
        raise QueryError("Give q=TEXT to search, or like=ID for a document's neighbours.")
    search = SearchRequest.from_parameters(given)
    text = index.get(search.like).text if search.like else search.q
    with collected_warnings() as warnings:
        answer = answer_json(search.like or None, text, search.hits(index))
    # The body is exactly what the command prints, so warnings go in a header.
    headers = {"Skipthought-Warnings": json.dumps(warnings)} if warnings else None
    body = orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, headers=headers, media_type="application/json")


def _routes_without_index(model: ServedModel) -> APIRouter:
    routes = APIRouter()

    @routes.api_route("/", methods=["GET", "HEAD"])
    async def show() -> Response:
        return render("no_index", name=model.name, label=model.label)

    @routes.get("/search")
    async def search() -> None:
        raise HTTPException(404, "This server was started without an index.")

    return routes
