"""A real server on a free port of loopback, and the tickets that it serves."""

import threading
from contextlib import contextmanager

import httpx
import pandas as pd

from skipthought_tf.search.server.app import create_app
from skipthought_tf.search.server.listening import listen, server_for, url_of
from tests.tickets import write_tickets

# It would close any element, attribute or template that took it for markup.
MARKUP = "\"'></title></textarea><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}&amp;"
ODD_ID = "odd/1 ?&#%+<i>"


def all_tickets(folder):
    usual = write_tickets(folder, 60)
    odd = {
        "id": ODD_ID,
        "title": f"Zebra {MARKUP}",
        "body": f"The zebra says {MARKUP} {'x' * 200}",
        "status": MARKUP[:70],
        "created": "some day",
        f"<b>{MARKUP[:20]}": "=1+1",
    }
    long = {
        "id": "long",
        "title": "Minutes",
        "body": "\n\n".join([*(f"Item {n} was put off." for n in range(99)), "A walrus came in."]),
        "status": "open",
        "created": "2024-06-01",
    }
    copy = {**usual.iloc[4], "id": "copy"}
    return pd.concat([usual, pd.DataFrame([odd, long, copy])], ignore_index=True)


@contextmanager
def serving(model, index=None, token=None, origins=()):
    """Yields a client."""
    with listen("127.0.0.1", 0, token) as listener:
        url, server = url_of(listener), server_for(create_app(model, index, token, origins))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()
