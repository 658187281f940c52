"""Who may ask: this machine's own programs and pages, or else whoever has the token."""

import base64
import ipaddress
import secrets
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import HTTPException, Request

TOKEN_VARIABLE = "SKIPTHOUGHT_TOKEN"


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach it. No name is looked up, since DNS may lie."""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


def check_host(request: Request) -> None:
    """Another site can point a name of its own at this machine, and then read as its owner."""
    if not is_loopback(_host_name(request.headers.get("host", ""))):
        raise HTTPException(
            400,
            "The Host header must be localhost or a loopback address. To be reached by another "
            f"name, start the server with {TOKEN_VARIABLE} set.",
        )


def check_origin(request: Request) -> None:
    """Another site may link here, and do nothing else: even an answer's timing tells something."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        is_allowed = site in ("same-origin", "none") or is_link
    else:  # Browsers leave that header out over plain HTTP to another machine.
        origin = headers.get("origin")
        is_allowed = origin is None or origin.partition("://")[2] == headers.get("host")
    if not is_allowed:
        raise HTTPException(403, "Pages of other sites may not call this server.")


def check_token(request: Request, token: str) -> None:
    """A program sends it as a bearer token, and a browser as the password that it asks for."""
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


def _host_name(header: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(f"//{header}")
        if parts.netloc == header and parts.username is None:
            return parts.hostname or ""
    return ""
