"""`skipthought serve`."""

import argparse
from pathlib import Path

from skipthought_tf.errors import SkipThoughtError, import_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="the model's folder, or one version's")
    add("index", type=Path, nargs="?", metavar="INDEX", help="without one, only embeddings")
    add(
        "--host",
        default="127.0.0.1",
        metavar="H",
        help="default: %(default)s; beyond loopback, set a token in SKIPTHOUGHT_TOKEN",
    )
    add("--port", type=int, default=8000, metavar="N", help="default: %(default)s; 0 picks one")
    add(
        "--allow-origin",
        action="append",
        default=[],
        metavar="URL",
        help="a site whose pages may call the server, such as https://wiki.example.org; may repeat",
    )
    add(
        "--workers",
        type=int,
        metavar="N",
        help="processes for the API's searches; default for a search model: one a core, up to 8",
    )


def run(arguments: argparse.Namespace) -> None:
    for module in ("fastapi", "nh3", "orjson", "uvicorn"):
        import_extra(module, "serve")
    from skipthought_tf.search.server.access import parse_origin, token_from_environment
    from skipthought_tf.search.server.app import create_app
    from skipthought_tf.search.server.listening import listen, server_for, url_of

    if (arguments.workers or 0) < 0:
        raise SkipThoughtError(f"--workers must not be negative. Received: {arguments.workers}.")
    token = token_from_environment()
    origins = list(map(parse_origin, arguments.allow_origin))
    with listen(arguments.host, arguments.port, token) as listener:
        app = create_app(arguments.model, arguments.index, token, origins, arguments.workers)
        access = "a token is needed" if token else "no token is needed"
        print(f"Serving at {url_of(listener)} ({access})", flush=True)
        server_for(app).run([listener])
