"""The web application and its routes."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import joblib
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.datastructures import QueryParams
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from skipthought_tf import __version__, storage
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.runtime.batching import CORES
from skipthought_tf.runtime.model_folder import intact_exports
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder, load
from skipthought_tf.search.index import Index, open_index
from skipthought_tf.search.migrations import needs_copying
from skipthought_tf.search.server.api import api_routes
from skipthought_tf.search.server.embeddings import ServedModel, embedding_routes
from skipthought_tf.search.server.guard import Guard, error_response
from skipthought_tf.search.server.limits import WorkQueue
from skipthought_tf.search.server.page import SearchPage
from skipthought_tf.search.server.rendering import render
from skipthought_tf.search.server.workers import Workers, for_serving

logger = logging.getLogger(__name__)

_MOST_WORKERS = 8  # The one process that speaks HTTP cannot keep more of them busy.


def create_app(
    model: Path,
    index: Path | None,
    token: str | None,
    origins: Sequence[str] = (),
    workers: int | None = 0,
) -> FastAPI:
    """Return the application, with its model and index loaded so that a fault shows at once.

    Args:
        model: The model's folder, or one version's.
        index: The index's folder. Without one, only embeddings are served.
        token: What a client must send, if anything.
        origins: The other sites whose pages may call the server.
        workers: How many processes answer the API's searches. With 0, threads do. None chooses.
    """
    encoder = _newest_whole_version(model) if index else load(model)
    opened = open_index(encoder, index) if index else None
    served = ServedModel(encoder)
    if workers is None:
        workers = _usual_workers(encoder, index) if index else 0
    folder = model if model.exists() else encoder.path  # A model from the Hub has a cached one.
    pool = Workers(workers, folder, index) if index and workers else None
    app = FastAPI(
        title=f"skipthought: {served.name}",
        version=__version__,
        servers=[{"url": "."}],  # Relative, so that it holds under a proxy's path too.
        docs_url=None,  # These two pages would load scripts from elsewhere.
        redoc_url=None,
        # This only describes the token. The guard checks it.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [],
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
    if opened is None:
        app.include_router(_routes_without_index(served))
    else:
        app.include_router(_index_routes(for_serving(opened), served.name, pool))
    app.include_router(embedding_routes(served))
    if pool:
        pool.wait_until_ready()

    @app.api_route("/healthz", methods=["GET", "HEAD"], include_in_schema=False)
    def health() -> dict[str, str]:
        if opened is not None:
            _ = opened.state  # Raises if it can no longer be read.
        return {"status": "ok"}

    return app


def _usual_workers(encoder: SentenceEncoder, index: Path) -> int:
    """Return one for each core, unless each would load TensorFlow or copy an earlier format."""
    is_light = encoder.reads_documents and not needs_copying(storage.peek(index))
    cores = joblib.cpu_count()  # It heeds a container's limit, which `os.cpu_count` does not.
    return min(cores, _MOST_WORKERS) if is_light and cores > 1 else 0


def _newest_whole_version(model: Path) -> SentenceEncoder:
    """Load a model. A half-copied newer version must not keep its index from being served."""
    try:
        return load(model)
    except SkipThoughtError as error:
        if (whole := next(intact_exports(model), None)) is None:
            raise
        logger.warning(f"{error} Serving {whole.path} instead.")
        return load(whole.path)


def _index_routes(index: Index[Any], name: str, workers: Workers | None) -> APIRouter:
    routes, page = APIRouter(), SearchPage(index, name)
    searching, comparing = WorkQueue(CORES), WorkQueue(1)

    @routes.api_route("/", methods=["GET", "HEAD", "POST"], include_in_schema=False)
    async def show(request: Request) -> Response:
        given = request.query_params

        def work(body: bytes) -> Response:
            posted = QueryParams(body.decode(errors="replace")).multi_items()
            return page.show([*given.multi_items(), *posted], request.method == "POST")

        is_slow = given.get("view") == "duplicates" and not given.get("doc")
        return await (comparing if is_slow else searching).run(request, work)

    routes.include_router(api_routes(index, searching, comparing, workers))
    return routes


def _routes_without_index(model: ServedModel) -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    @routes.api_route("/", methods=["GET", "HEAD"])
    async def show() -> Response:
        return render("no_index", name=model.name, label=model.label)

    @routes.api_route("/search", methods=["GET", "POST"])
    @routes.api_route("/filters", methods=["GET", "POST"])
    @routes.api_route("/duplicates", methods=["GET", "POST"])
    @routes.get("/documents/{document_id:path}")
    async def refuse() -> None:
        raise HTTPException(404, "This server was started without an index.")

    return routes
