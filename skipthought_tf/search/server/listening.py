"""Opening the port, and running uvicorn on it."""

import socket

import uvicorn
from starlette.types import ASGIApp

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.search.server import limits
from skipthought_tf.search.server.access import TOKEN_VARIABLE, is_loopback
from skipthought_tf.search.server.connections import Connection

_BACKLOG = 512
_SECONDS_TO_FINISH = 10


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """Return a listening socket. One that other machines can reach needs a token."""
    if not (token or is_loopback(host)):
        raise SkipThoughtError(
            f"Other machines could reach --host {host!r}, so it needs a token. Set "
            f"{TOKEN_VARIABLE} to a long random text, and give that to those who may search."
        )
    if not 0 <= port < 2**16:
        raise SkipThoughtError(f"--port is from 0 to 65535. Received: {port}.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise SkipThoughtError(
            f"Cannot listen on port {port} of {host}: {cause}. Choose another --port or --host."
        ) from error
    # Connections inherit it. Without it, each answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    """Return the address at which a browser finds the server."""
    host, port = listener.getsockname()[:2]
    host = socket.gethostname() if host in ("0.0.0.0", "::") else host
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def server_for(app: ASGIApp) -> uvicorn.Server:
    """Return a server that keeps no log of requests, since their URLs hold queries."""
    config = uvicorn.Config(
        app,
        http=Connection,
        h11_max_incomplete_event_size=limits.MAX_HEAD_BYTES,
        ws="none",
        lifespan="off",
        workers=1,
        limit_concurrency=limits.MAX_CONNECTIONS + 1,  # Uvicorn refuses the one that reaches it.
        backlog=_BACKLOG,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        access_log=False,
        log_config=None,
        proxy_headers=False,
        server_header=False,
    )
    return uvicorn.Server(config)
