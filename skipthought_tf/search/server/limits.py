"""The limits on one request, and the queues that limit how many may wait."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

MAX_HEAD_BYTES = 1_000_000  # A URL may hold a whole report.
MAX_HEAD_SECONDS = 10
MAX_QUERY_CHARACTERS = 50_000
MAX_FILTERS = 100
MAX_FILTER_CHARACTERS = 1000
MAX_TOP = 100
MAX_OFFSET = 1_000_000
MAX_COUNTED_COLUMNS = 20
MAX_PART_CHARACTERS = 100_000  # Of a document that the page shows as plain text.
MAX_RENDERED_CHARACTERS = 300_000  # Of one that it renders as Markdown.
MAX_HELD_CHARACTERS = 20_000_000  # Of all the searches that are too long for their links.
MAX_BODY_BYTES = 4_000_000
MAX_BODY_SECONDS = 30
MAX_ARRIVING_BYTES = 256_000_000  # Of all the bodies that one queue is reading.
MAX_TEXTS = 2048  # As at OpenAI, to which clients fit their batches.
MAX_WAITING = 64
MAX_CONNECTIONS = 512

_SECONDS_OF_PATIENCE = 0.05  # No client gives up sooner, and asking whether it has takes time.

_Answer = TypeVar("_Answer")


class WorkQueue:
    """A bounded queue for one kind of work, so that a flood holds up no other kind.

    Args:
        turns: How many requests are worked on at once.
    """

    def __init__(self, turns: int) -> None:
        self._threads = ThreadPoolExecutor(turns)
        self._turns = asyncio.Semaphore(turns)
        self._places = turns + MAX_WAITING
        self._arriving_bytes = 0

    async def run(self, request: Request, work: Callable[[bytes], _Answer]) -> _Answer:
        """Call `work` in a thread, with the request's body, when its turn comes."""
        return await self.in_turn(
            request, lambda body: asyncio.wrap_future(self._threads.submit(work, body))
        )

    async def in_turn(
        self, request: Request, work: Callable[[bytes], Awaitable[_Answer]]
    ) -> _Answer:
        """Await `work` with the request's body when its turn comes, unless the client has left."""
        body = await self._body(request)  # It may arrive slowly, so it holds no place yet.
        with self._place():
            queued = time.monotonic()
            async with self._turns:
                has_waited = time.monotonic() - queued > _SECONDS_OF_PATIENCE
                if has_waited and await request.is_disconnected():
                    raise ClientDisconnect
                return await work(body)

    @contextmanager
    def _place(self) -> Iterator[None]:
        if not self._places:
            raise _busy(f"{MAX_WAITING} requests are waiting")
        self._places -= 1
        try:
            yield
        finally:
            self._places += 1

    async def _body(self, request: Request) -> bytes:
        if not has_body(request):
            return b""
        too_large = HTTPException(413, f"A request's body may hold {MAX_BODY_BYTES:,} bytes.")
        if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
            raise too_large
        body = bytearray()
        try:
            async with asyncio.timeout(MAX_BODY_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    self._arriving_bytes += len(chunk)
                    if len(body) > MAX_BODY_BYTES:
                        raise too_large
                    if chunk and self._arriving_bytes > MAX_ARRIVING_BYTES:
                        raise _busy("too many large requests are arriving")
        except TimeoutError:
            message = f"The body did not arrive within {MAX_BODY_SECONDS} s."
            raise HTTPException(408, message) from None
        finally:
            self._arriving_bytes -= len(body)
        return bytes(body)


def has_body(request: Request) -> bool:
    """Return whether a request's head announces a body."""
    return any(
        name in (b"content-length", b"transfer-encoding") for name, _ in request.scope["headers"]
    )


def _busy(reason: str) -> HTTPException:
    message = f"The server is busy: {reason}. Try again shortly."
    return HTTPException(503, message, {"Retry-After": "1"})
