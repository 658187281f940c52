"""The download path, against a loopback server."""

import functools
import hashlib
import shutil
import socket
import threading
from dataclasses import replace
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.scoring.datasets import download
from skipthought_tf.scoring.datasets.benchmarks import BENCHMARKS, CHECKSUMS
from skipthought_tf.scoring.evaluation import check_data
from skipthought_tf.scoring.suite import PAPER_TASKS
from tests.scoring.toy_data import ROWS


@pytest.fixture
def requested(benchmarks, tmp_path, monkeypatch):
    """Point every benchmark at a server of the toy files, and list what it is asked for."""
    paths = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

        def log_request(self, *arguments):
            paths.append(self.path)

    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=benchmarks))
    home = f"http://127.0.0.1:{server.server_port}"
    shutil.make_archive(benchmarks / "mr", "zip", benchmarks, "MR")
    shutil.make_archive(benchmarks / "stsb", "gztar", benchmarks, "STS")
    archives = {"mr": "mr.zip", "stsb": "stsb.tar.gz"}
    for task, files in BENCHMARKS.items():
        served = [
            replace(file, rows=ROWS, url=f"{home}/{archives[task]}", member=file.path)
            if task in archives
            else replace(file, rows=ROWS, url=f"{home}/{file.path}", member=None)
            for file in files
        ]
        monkeypatch.setitem(BENCHMARKS, task, served)

    resolve = socket.getaddrinfo

    def resolve_loopback_only(host, *arguments, **options):
        assert host == "127.0.0.1"
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback_only)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "cache"))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield paths
    server.shutdown()
    server.server_close()


def test_files_and_archives_are_fetched_once(requested, benchmarks, tmp_path):
    for _ in range(2):
        assert check_data(tasks=["trec", "mr", "stsb"]) == []
    assert requested == ["/TREC/train_5500.label", "/TREC/TREC_10.label", "/mr.zip", "/stsb.tar.gz"]
    cached = tmp_path / "cache/skipthought/MR/rt-polarity.neg"
    assert cached.read_bytes() == (benchmarks / "MR/rt-polarity.neg").read_bytes()


def test_a_cut_download_is_refused_and_not_kept(requested, benchmarks):
    path = benchmarks / "TREC/TREC_10.label"
    whole = path.read_text()
    path.write_text("".join(whole.splitlines(keepends=True)[:30]))
    with pytest.raises(SkipThoughtError, match=r"TREC_10\.label: 30 examples instead of 40"):
        check_data(tasks=["trec"])
    path.write_text(whole)
    assert check_data(tasks=["trec"]) == []


def test_a_changed_file_of_the_right_length_is_refused(requested, benchmarks, monkeypatch):
    path = benchmarks / "TREC/TREC_10.label"
    whole = path.read_bytes()
    monkeypatch.setitem(CHECKSUMS, BENCHMARKS["trec"][1].url, hashlib.sha256(whole).hexdigest())
    path.write_bytes(whole.upper())
    with pytest.raises(SkipThoughtError, match="does not match the known hash"):
        check_data(tasks=["trec"])
    path.write_bytes(whole)
    assert check_data(tasks=["trec"]) == []


def test_the_checksums_are_those_of_the_real_files(shared_data):
    files = [file for files in BENCHMARKS.values() for file in files if file.sha256]
    found = [hashlib.sha256((shared_data / "eval" / f.path).read_bytes()) for f in files]
    assert sorted(each.hexdigest() for each in found) == sorted(CHECKSUMS.values())


def test_a_silent_server_costs_only_its_own_task_unless_that_is_named(requested, monkeypatch):
    assert check_data(tasks=PAPER_TASKS) == []
    monkeypatch.setattr(download, "_SILENT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/stsb.tar.gz"
        monkeypatch.setitem(BENCHMARKS, "stsb", [replace(f, url=url) for f in BENCHMARKS["stsb"]])
        (note,) = check_data()
        assert note.startswith("stsb is not scored") and "timed out" in note
        with pytest.raises(SkipThoughtError, match="timed out"):
            check_data(tasks=["trec", "stsb"])


@pytest.mark.parametrize("content", [None, b"not an archive"])
def test_a_failed_download_names_the_address_and_the_remedy(requested, benchmarks, content):
    path = benchmarks / "mr.zip"
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(SkipThoughtError, match=r"(?s)mr\.zip.*data="):
        check_data(tasks=["mr"])
