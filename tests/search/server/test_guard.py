"""Who may ask, how much, and what an error or the log gives away."""

import http.client
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack

import httpx
import pytest

from skipthought_tf.search.index import Index
from skipthought_tf.search.server import embeddings, limits
from skipthought_tf.search.server.access import parse_origin
from skipthought_tf.search.server.listening import listen
from tests.search.server.serving import serving
from tests.support import run

ROUTES = [
    ("GET", "/?q=printer"),
    ("GET", "/search?q=printer"),
    ("GET", "/documents/T-1"),
    ("GET", "/filters"),
    ("GET", "/openapi.json"),
    ("POST", "/v1/embeddings"),
    ("POST", "/v1/models/tickets:predict"),
]


def statuses(client, **options):
    body = {"input": "a", "instances": ["a"]}
    return {client.request(*route, json=body, **options).status_code for route in ROUTES}


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((own, 200) for own in ("localhost:9", "LOCALHOST", "127.0.0.2", "[::1]:9")),
        *((other, 400) for other in ("a.test", "localhost.a.test", "a.test@localhost", "[", "")),
    ],
)
def test_only_this_machines_names_are_answered(host, status, client):
    assert statuses(client, headers={"Host": host}) == {status}


def test_another_site_may_only_link(client):
    assert statuses(client, headers={"Origin": str(client.base_url).rstrip("/")}) == {200}
    for headers in (
        {"Origin": "http://a.test"},
        {"Origin": "null"},
        {"Referer": "http://a.test/page"},
        {"Referer": f"http://a.test/{client.base_url}"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert statuses(client, headers=headers) == {403}
    link = client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert link.status_code == 200
    assert not [name for name in link.headers if name.startswith("access-control")]


def test_a_named_origin_may_call_with_the_token(site):
    wiki = {"Origin": "https://wiki.test", "Sec-Fetch-Site": "cross-site"}
    other, token = wiki | {"Origin": "https://wiki.test:8443"}, {"Authorization": "Bearer sesame"}
    asks = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "x-any"}
    with serving(site / "tickets", site / "index", "sesame", [wiki["Origin"]]) as client:
        assert statuses(client, headers=wiki | token) == {200}
        assert statuses(client, headers=other | token) == {403}
        for answer, status in [
            (client.options("/search", headers=wiki | asks), 200),
            (client.get("/search?q=a", headers=wiki), 401),
        ]:
            assert answer.status_code == status
            assert answer.headers["Access-Control-Allow-Origin"] == wiki["Origin"]
            assert "Access-Control-Allow-Credentials" not in answer.headers
        refused = client.options("/search", headers=other | asks)
        assert "Access-Control-Allow-Origin" not in refused.headers


def test_an_origin_is_read_as_a_browser_writes_it(site, capsys):
    assert parse_origin("HTTPS://Wiki.test:443/") == "https://wiki.test"
    assert parse_origin("http://[::1]:3000") == "http://[::1]:3000"
    for wrong in ("*", "null", "wiki.test", "https://*.test", "https://a.test/b", "http://a:b"):
        assert run("serve", site / "tickets", "--allow-origin", wrong) == 1
        assert "no path or wildcard" in capsys.readouterr().err


def test_a_browsers_saved_password_counts_only_from_the_servers_own_page(site):
    browser = {"User-Agent": "Mozilla/5.0"}
    with serving(site / "tickets", site / "index", "sesame") as client:
        assert statuses(client, headers=browser | {"Authorization": "Bearer sesame"}) == {200}
        client.auth = "me", "sesame"
        assert statuses(client, headers=browser) == {403}
        assert statuses(client, headers=browser | {"Referer": f"{client.base_url}?q=a"}) == {200}
        typed = browser | {"Upgrade-Insecure-Requests": "1"}
        assert client.get("/", headers=typed).status_code == 200
        assert client.get("/?q=printer", headers=typed).status_code == 403


def test_a_token_guards_all_that_tells_something(site):
    with serving(site / "tickets", site / "index", "sésame:1") as client:
        for given in ("", "Bearer", "Bearer sesame:1", "Basic %%%", "Basic é"):
            assert statuses(client, headers={"Authorization": given.encode()}) == {401}
        assert statuses(client, auth=("sésame:1", "")) == {401}
        assert statuses(client, auth=("anyone", "sésame:1"), headers={"Host": "a.test"}) == {200}
        assert statuses(client, headers={"Authorization": "Bearer sésame:1".encode()}) == {200}
        assert client.get("/").headers["WWW-Authenticate"].startswith("Basic")
        assert client.get("/healthz").json() == {"status": "ok"}
        assert client.head("/static/page.css").status_code == 200
        assert client.get("/static/%2E%2E/app.py").status_code == 404


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "a.test"])
def test_an_address_beyond_loopback_needs_a_token(host, site, monkeypatch, capsys):
    asked, real = [], socket.create_server
    monkeypatch.setattr(
        socket, "create_server", lambda at, **_: asked.append(at) or real(("127.0.0.1", 0))
    )
    monkeypatch.delenv("SKIPTHOUGHT_TOKEN", raising=False)
    assert run("serve", site / "tickets", "--host", host) == 1
    assert "SKIPTHOUGHT_TOKEN" in capsys.readouterr().err
    assert asked == []
    listen(host, 8000, "a token").close()
    assert asked == [(host, 8000)]


@pytest.mark.parametrize("token", ["", " ", "\n"])
def test_a_blank_token_is_refused(token, site, monkeypatch, capsys):
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    monkeypatch.setenv("SKIPTHOUGHT_TOKEN", token)
    assert run("serve", site / "tickets", "--port", 0) == 1
    assert "SKIPTHOUGHT_TOKEN is set but blank" in capsys.readouterr().err
    monkeypatch.delenv("SKIPTHOUGHT_TOKEN")
    assert run("serve", site / "tickets", "--port", 0) == 0
    assert capsys.readouterr().out.endswith("/ (no token is needed)\n")


def test_the_command_names_what_keeps_it_from_starting(client, site, monkeypatch, capsys):
    for arguments, cause in [
        (["--port", client.base_url.port], "in use. Choose another --port"),
        (["--port", 70_000], "0 to 65535"),
        ([site / "missing", "--port", 0], "missing"),
    ]:
        assert run("serve", site / "tickets", *arguments) == 1
        assert cause in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert run("serve", site / "tickets", "--port", 0) == 1
    assert "'.[serve]'" in capsys.readouterr().err


def test_a_body_that_is_too_large_or_too_slow_is_refused(client, monkeypatch):
    chunks = (b" " * 1_000_000 for _ in range(5))
    assert client.post("/v1/embeddings", content=chunks).status_code == 413
    # This client reads nothing until it has sent everything.
    with pytest.raises(urllib.error.HTTPError, match="413"):
        urllib.request.urlopen(f"{client.base_url}v1/embeddings", b" " * 20_000_000)
    monkeypatch.setattr(limits, "MAX_BODY_SECONDS", 0.05)
    for promised, status in [(10**12, 413), (10, 408)]:
        connection = http.client.HTTPConnection(client.base_url.netloc.decode(), timeout=60)
        connection.request("POST", "/v1/embeddings", headers={"Content-Length": promised})
        assert connection.getresponse().status == status
        connection.close()


def connect(client, sent=b""):
    connection = socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60)
    connection.sendall(sent)
    return connection


def test_a_connection_that_completes_no_request_is_closed(client, monkeypatch):
    monkeypatch.setattr(limits, "MAX_HEAD_SECONDS", 0.2)
    for sent in (b"", b"GET / HT", b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\nGET / HT"):
        with connect(client, sent) as connection, connection.makefile("rb") as answers:
            assert answers.read().count(b"200 OK") == sent.count(b"healthz")


@pytest.mark.parametrize(
    "sent",
    [b"", b"POST /v1/embeddings HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{"],
    ids=["idle", "slow body"],
)
def test_stalled_clients_keep_nobody_out(sent, site, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CONNECTIONS", 8)
    monkeypatch.setattr(limits, "MAX_WAITING", 1)
    with serving(site / "tickets", site / "index") as client, ExitStack() as stalled:
        for _ in range(12):
            stalled.enter_context(connect(client, sent))
        # The requests of the connections that were just closed take a moment to end.
        assert any(client.get("/healthz").status_code == 200 for _ in range(20))
        assert statuses(client) == {200}


def test_the_bodies_that_are_arriving_have_a_limit_together(client, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARRIVING_BYTES", 100)
    for length, status in [(200, 503), (50, 200), (50, 200)]:
        assert client.post("/v1/embeddings", json={"input": "a" * length}).status_code == status


def test_a_full_queue_refuses_at_once_and_holds_up_no_other(site, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(limits, "MAX_WAITING", 3)
    monkeypatch.setattr(embeddings.ServedModel, "embeddings", lambda *_: released.wait(60))
    with serving(site / "tickets", site / "index") as client, ThreadPoolExecutor(7) as pool:
        sent = [pool.submit(client.post, "/v1/embeddings", json={}) for _ in range(7)]
        arriving = (each.result() for each in as_completed(sent))
        for refused in (next(arriving), next(arriving)):
            assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert client.get("/search?q=printer").status_code == 200
        released.set()
        assert [answer.status_code for answer in arriving] == [200] * 5
        assert statuses(client) == {200}


def test_a_failure_shows_no_path_and_logs_no_query(own_site, monkeypatch, said):
    def fail(index, query, *_, **__):
        raise KeyError(query)

    with serving(own_site / "tickets", own_site / "index") as client:
        with monkeypatch.context() as patch:
            patch.setattr(Index, "search", fail)
            failed = [client.get(path) for path in ("/?q=hunter2", "/search?q=hunter2")]
        (own_site / "index").rename(own_site / "away")
        failed += [client.get(path) for path in ("/?q=hunter2", "/search?q=hunter2", "/healthz")]
        shutil.move(own_site / "away", own_site / "index")
        assert client.get("/healthz").status_code == 200
    assert [answer.status_code for answer in failed] == [500, 500, 503, 503, 503]
    for secret in (own_site.parent.name, "Traceback", ".py", "KeyError"):
        assert not [answer for answer in failed if secret in answer.text]
    assert "KeyError" in said.text
    assert str(own_site / "index") in said.text
    assert "hunter2" not in said.text


def test_the_command_needs_no_tensorflow_and_logs_no_query(site):
    script = (
        "import signal, sys; sys.modules['tensorflow'] = None\n"
        # A shell's background job, as CI may be, inherits SIGINT as ignored.
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from skipthought_tf.cli.main import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", script, "serve", site / "tickets", site / "index", "--port=0"]
    environment = {**os.environ, "SKIPTHOUGHT_TOKEN": "sesame"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=environment, **pipes) as server:
        try:
            url, access = server.stdout.readline().removeprefix("Serving at ").split(" ", 1)
            assert access == "(a token is needed)\n"
            assert url.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                assert statuses(client) == {401}
                client.auth = "", "sesame"
                assert statuses(client) == {200}
                client.get("/search?q=pasword&where=status=hunter2")
                client.get("/?q=hunter2&where=hunter2")
            server.send_signal(signal.SIGINT)
            assert server.communicate(timeout=60)[0] == "skipthought: interrupted\n"
        finally:
            server.kill()
