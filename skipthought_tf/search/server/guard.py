"""What every request passes on its way in, and every answer and failure on its way out."""

import logging
import traceback

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.search.hits import QueryError, UnknownIdError
from skipthought_tf.search.server.access import check_host, check_origin, check_token
from skipthought_tf.search.server.page import render

logger = logging.getLogger(__name__)

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # Erased text must not live on in a cache.
}
_WITHOUT_TOKEN = ("/healthz", "/static/")


class Guard:
    """Middleware. With a token any host name will do, since another site cannot send the token."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            if self._token is None:
                check_host(request)
            elif not scope["path"].startswith(_WITHOUT_TOKEN):
                check_token(request, self._token)
            check_origin(request)
            await self._app(scope, receive, send_with_headers)
        except ClientDisconnect:
            pass
        except Exception as error:
            response = await refusal(request, _explained(error))
            await response(scope, receive, send_with_headers)


async def refusal(request: Request, error: HTTPException) -> Response:
    """An error in the form that this route's clients read."""
    path, status, message = request.scope["path"], error.status_code, error.detail
    response: Response
    if path == "/v1/embeddings":
        kind = "invalid_request_error" if status < 500 else "server_error"
        details = {"message": message, "type": kind, "param": None, "code": None}
        response = JSONResponse({"error": details}, status)
    elif path == "/":
        response = render("failure", status, name="skipthought", message=message, code=status)
    else:
        response = JSONResponse({"error": message}, status)
    response.headers.update(error.headers or {})
    return response


def _explained(error: Exception) -> HTTPException:
    """Only a mistake of the client's is told to it. Other messages may name paths."""
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, QueryError):
        return HTTPException(404 if isinstance(error, UnknownIdError) else 400, str(error))
    if isinstance(error, SkipThoughtError):
        logger.error("%s", error)
        return HTTPException(503, "The index cannot be read at present. The server's log says why.")
    # The message is left out, since it may quote the query.
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("A request failed with %s:\n%s", type(error).__name__, frames)
    return HTTPException(500, "The server failed to answer. Its log has more.")
