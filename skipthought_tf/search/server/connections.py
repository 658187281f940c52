"""Closing the connections of clients that say nothing, so that they cannot keep others out."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

from skipthought_tf.search.server import limits


class Connection(H11Protocol):
    """Uvicorn's HTTP/1.1 connection, with a deadline for each request's head.

    Uvicorn's own timeout starts only after a first answer, and any byte cancels it.
    """

    _timer: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        """Start the deadline. At the limit, close the connection that has stalled for longest."""
        if len(self.connections) >= limits.MAX_CONNECTIONS:
            stalled = [c for c in self.connections if isinstance(c, Connection) and c._is_stalled]
            if oldest := min(stalled, key=lambda each: each._timer.when(), default=None):
                self.connections.discard(oldest)
                oldest.transport.abort()
        super().connection_made(transport)
        self._start_timer()

    def on_response_complete(self) -> None:
        """Start the deadline for the next request."""
        self._timer.cancel()
        self._start_timer()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        """Cancel the deadline."""
        self._timer.cancel()
        super().connection_lost(exc)

    @property
    def _is_idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    @property
    def _is_stalled(self) -> bool:
        """Whether the server is waiting for the client, to send a request or to read an answer."""
        return self._is_idle or self.cycle.more_body or self.flow.write_paused

    def _start_timer(self) -> None:
        self._timer = self.loop.call_later(limits.MAX_HEAD_SECONDS, self._close_if_idle)

    def _close_if_idle(self) -> None:
        if self._is_idle:
            self.transport.close()
