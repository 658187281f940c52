"""Who may call the server: this machine's programs and pages, or whoever has the token."""

import base64
import functools
import ipaddress
import os
import secrets
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import HTTPException, Request

from skipthought_tf.errors import SkipThoughtError

TOKEN_VARIABLE = "SKIPTHOUGHT_TOKEN"

_DEFAULT_PORTS = {"http": 80, "https": 443}


def token_from_environment() -> str | None:
    """Return the server's token, or None if the variable is not set.

    A blank one is refused: whoever set it wanted a token, and would get an open server.
    """
    if (token := os.environ.get(TOKEN_VARIABLE)) is None:
        return None
    if not token.strip():
        raise SkipThoughtError(
            f"{TOKEN_VARIABLE} is set but blank. Set it to a long random text, or unset it to "
            "serve this machine without a token."
        )
    return token.strip()


def is_loopback(host: str) -> bool:
    """Return whether only this machine can reach a host. No name is looked up, as DNS may lie."""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


def check_host(request: Request) -> None:
    """Refuse a host name that is not this machine's own, which stops DNS rebinding."""
    if not _names_loopback(request.headers.get("host", "")):
        raise HTTPException(
            400,
            "The Host header must be localhost or a loopback address. To be reached by another "
            f"name, start the server with {TOKEN_VARIABLE} set.",
        )


def parse_origin(text: str) -> str:
    """Return a site's origin as a browser writes it, or refuse a text that is not one."""
    with suppress(ValueError):
        parts = urlsplit(origin := text.strip().lower().removesuffix("/"))
        is_bare = origin == f"{parts.scheme}://{parts.netloc}" and not {"*", "@"} & set(origin)
        if is_bare and parts.hostname and parts.scheme in _DEFAULT_PORTS and origin.isascii():
            is_default = parts.port == _DEFAULT_PORTS[parts.scheme]
            return origin.rpartition(":")[0] if is_default else origin
    raise SkipThoughtError(
        "--allow-origin takes one site's scheme, host and any port, with no path or wildcard, "
        f"such as https://wiki.example.org. Received: {text!r}."
    )


def check_origin(request: Request, allowed: Collection[str]) -> None:
    """Refuse a request that another site's page may have caused, unless it is plainly a link.

    That site cannot read the answer, but the time that a search takes tells it something.
    """
    headers = request.headers
    if headers.get("origin") in allowed:
        is_allowed = True
    elif site := headers.get("sec-fetch-site"):
        is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        is_allowed = site in ("same-origin", "none") or is_link
    # Over plain HTTP to another machine, browsers leave that header out. A link then looks like a
    # hidden frame, so it is refused too, with a page that asks again from this origin.
    elif source := headers.get("origin") or headers.get("referer"):
        is_allowed = source.partition("://")[2].partition("/")[0] == headers.get("host")
    else:  # A page can hide its address, and the browser still adds the password by itself.
        has_password = headers.get("authorization", "").lower().startswith("basic ")
        is_browser = headers.get("user-agent", "").startswith("Mozilla/")
        is_allowed = not (has_password and is_browser) or _opens_start_page(request)
    if not is_allowed:
        raise HTTPException(
            403, "Pages of other sites may not call this server, unless --allow-origin names them."
        )


def check_token(request: Request, token: str) -> None:
    """Refuse a request without the token, as a bearer token or as a browser's password."""
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    given = b""
    if scheme.lower() == "bearer":
        given = credentials.strip().encode("latin-1")
    elif scheme.lower() == "basic":
        with suppress(ValueError):
            given = base64.b64decode(credentials).partition(b":")[2]
    if not secrets.compare_digest(given, token.encode(errors="surrogateescape")):
        raise HTTPException(
            401,
            "This server needs its token. In a browser, give it as the password, with any user "
            "name. In a program, send the header 'Authorization: Bearer TOKEN'.",
            {"WWW-Authenticate": 'Basic realm="skipthought", charset="UTF-8"'},
        )


def is_navigation(request: Request) -> bool:
    """Return whether a browser will show the answer as a page, in a tab or in a frame."""
    return request.method == "GET" and "upgrade-insecure-requests" in request.headers


def _opens_start_page(request: Request) -> bool:
    """Return whether the request is for the page with no query, as when its address is typed."""
    scope = request.scope
    return is_navigation(request) and scope["path"] == "/" and not scope["query_string"]


@functools.lru_cache(8)
def _names_loopback(header: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(f"//{header}")
        if parts.netloc == header and parts.username is None:
            return is_loopback(parts.hostname or "")
    return False
