"""Searches that are answered together, and by the command's worker processes."""

import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import pytest

import skipthought_tf as st
from skipthought_tf.search.server import app
from skipthought_tf.search.server.answers import Call, answers
from tests.support import run

ASKED = [
    "q=printer",
    "q=tonner+fails",
    "q=printer&top=2",
    "like=T-1",
    "like=T-1&q=both",
    "like=absent",
    "q=printer&sort=created",
    "q=a+report%0Aof+two+lines&sort=created",
    "q=camera&where=status=hunter2",
    "q=printer&where=status=hunter2",
    "top=none",
    "",
]


def deleted_but_mapped(processes):
    maps = (each for process in processes if psutil.LINUX for each in process.memory_maps())
    return [each.path for each in maps if ".arrow" in each.path and not Path(each.path).exists()]


def test_calls_get_the_same_answers_together_as_alone(index, monkeypatch):
    calls = [Call("search", "GET", each.encode(), b"") for each in ASKED]
    calls += [Call("filters", "POST", b"", b'{"q": "%s"}' % q) for q in (b"camera", b"printer")]
    alone = [answers(index, [call])[0] for call in calls]
    assert [each.status for each in alone] == [200] * 4 + [
        400,
        404,
        200,
        400,
        200,
        200,
        400,
        400,
        200,
        200,
    ]
    assert "No document meets" in alone[8].headers["Skipthought-Warnings"]
    searches, search = [], index.search
    monkeypatch.setattr(index, "search", lambda q, **k: searches.append(q) or search(q, **k))
    assert answers(index, calls[:3]) == alone[:3]
    assert searches == [["printer", "tonner fails"], ["printer"]]
    assert answers(index, calls) == alone


def test_workers_answer_follow_updates_are_replaced_and_end_with_the_server(own_site, client):
    model, index = own_site / "tickets", own_site / "index"
    command = [sys.executable, "-m", "skipthought_tf", "serve", model, index, "--port=0"]
    with subprocess.Popen([*command, "--workers=2"], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[2]
            children = psutil.Process(server.pid).children()
            workers = [each for each in children if "spawn_main" in " ".join(each.cmdline())]
            assert len(workers) == 2

            def asked(of):
                def get(query):
                    answer = of.get(f"/search?{query}")
                    return (
                        answer.status_code,
                        answer.headers.get("Skipthought-Warnings"),
                        answer.text,
                    )

                with ThreadPoolExecutor(8) as pool:
                    return list(pool.map(get, ASKED * 3))

            with httpx.Client(base_url=url, trust_env=False, timeout=60) as own:
                assert asked(own) == asked(client)
                workers[0].suspend()  # So that it dies in the middle of a search.
                threading.Timer(1, workers[0].kill).start()
                assert asked(own) == asked(client)
                st.DocumentIndex(model, index).add([{"id": "new", "body": "A quokka came."}])
                assert json.loads(own.get("/search?q=quokka").text)["total"] == 1
            children = psutil.Process(server.pid).children()
            deadline = time.monotonic() + 30
            while held := deleted_but_mapped([psutil.Process(server.pid), *children]):
                assert time.monotonic() < deadline, held
                time.sleep(0.1)
        finally:
            server.kill()
    psutil.wait_procs(children, timeout=30)
    assert [c for c in children if c.is_running() and c.status() != psutil.STATUS_ZOMBIE] == []


def test_a_negative_number_of_workers_is_refused(site, capsys):
    assert run("serve", site / "tickets", site / "index", "--workers=-1") == 1
    assert "--workers must not be negative" in capsys.readouterr().err


@pytest.mark.skipif(not psutil.LINUX, reason="needs Linux to limit a process's cores")
def test_no_worker_is_started_for_a_core_that_the_server_may_not_use(site):
    encoder, cores = st.load(site / "tickets"), os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert app._usual_workers(encoder, site / "index") == 0
    finally:
        os.sched_setaffinity(0, cores)
