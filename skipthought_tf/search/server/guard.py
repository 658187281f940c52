"""The middleware that checks every request, and adds the security headers to every answer."""

import asyncio
import logging
import traceback
from collections.abc import Collection
from contextlib import suppress

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.search.hits import QueryError, UnknownIdError
from skipthought_tf.search.server.access import check_host, check_origin, check_token, is_navigation
from skipthought_tf.search.server.limits import has_body
from skipthought_tf.search.server.rendering import render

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
_RAW_HEADERS = dict(Headers(_HEADERS).raw)
_WITHOUT_TOKEN = ("/healthz", "/static/")
_SECONDS_TO_DISCARD = 5


class Guard:
    """Middleware that checks who is calling, and turns failures into answers.

    With a token any host name is accepted, since another site does not know the token.
    """

    def __init__(self, app: ASGIApp, token: str | None, origins: Collection[str]) -> None:
        self._app, self._token, self._origins = app, token, origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        exchange = _Exchange(receive, send, has_body(request))
        try:
            check_origin(request, self._origins)
            if self._token is None:
                check_host(request)
            elif not scope["path"].startswith(_WITHOUT_TOKEN):
                check_token(request, self._token)
            await self._app(scope, exchange.receive, exchange.send)
        except ClientDisconnect:
            return
        except Exception as error:
            response = await error_response(request, as_http_error(error))
            await response(scope, exchange.receive, exchange.send)
        await exchange.finish()


class _Exchange:
    """Adds the headers to an answer, and keeps it open until the request has all arrived."""

    def __init__(self, receive: Receive, send: Send, is_arriving: bool) -> None:
        self._receive, self._send, self._is_arriving = receive, send, is_arriving
        self._is_held_open = is_arriving

    async def receive(self) -> Message:
        message = await self._receive()
        self._is_arriving = message.get("more_body", False)
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            own = [pair for pair in message["headers"] if pair[0] not in _RAW_HEADERS]
            message["headers"] = [*own, *_RAW_HEADERS.items()]
        await self._send({**message, "more_body": True} if self._is_held_open else message)

    async def finish(self) -> None:
        """Read the rest of the request and close. Closing first would break the client's pipe."""
        if not self._is_held_open:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_DISCARD):
                while self._is_arriving:
                    await self.receive()
        await self._send({"type": "http.response.body"})


async def error_response(request: Request, error: HTTPException) -> Response:
    """Return an error response in the form that this route's clients read."""
    path, status, message = request.scope["path"], error.status_code, error.detail
    response: Response
    if path == "/v1/embeddings":
        kind = "invalid_request_error" if status < 500 else "server_error"
        details = {"message": message, "type": kind, "param": None, "code": None}
        response = JSONResponse({"error": details}, status)
    elif path == "/" or (status == 403 and is_navigation(request)):
        response = render("failure", status, name="skipthought", message=message, code=status)
    else:
        response = JSONResponse({"error": message}, status)
    response.headers.update(error.headers or {})
    return response


def as_http_error(error: Exception) -> HTTPException:
    """Return what the client may be told: its own mistakes, but no message that names a path."""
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
