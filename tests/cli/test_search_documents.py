import csv
import io
import json
import os
import queue
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

import skipthought_tf
from skipthought_tf.cli.queries import query_batches
from tests.support import run

TICKETS = """id,title,body,status,created
007,Cat trouble,The cat saw a dog.,open,2024-01-05
008,=Owl \x1b[31m,An owl fed the old wolf.,closed,2024-02-01
009,=Owl \x1b[31m,An owl fed the old wolf.,open,2024-03-01
"""


@pytest.fixture
def search(trimmed_model, tmp_path, capsys, monkeypatch):
    """Runs the command on a new index of the tickets, and returns what it printed."""
    encoder = skipthought_tf.load(trimmed_model)
    monkeypatch.setattr("skipthought_tf.search.versions.load", lambda path: encoder)
    monkeypatch.chdir(tmp_path)

    def search(*flags, status=0):
        assert run("search", trimmed_model, "index", *flags) == status
        return capsys.readouterr()

    (tmp_path / "tickets.csv").write_text(TICKETS)
    assert search("--build", "tickets.csv", "--documents").out == "Indexed 3 documents in index\n"
    return search


def test_queries_likes_and_updates(search, tmp_path):
    printed = search("--query", "troubel saw", "--top", 1).out
    query, mended, total, heading, *rest = printed.splitlines()
    assert (query, total) == ("troubel saw", "  1 match")
    assert mended.startswith("  Searched for: trouble saw (--no-correct")
    assert heading.endswith("  [007]  Cat trouble")
    assert rest == [
        "          The cat saw a dog.",
        "          (line 3; matched trouble, saw)",
        "          status=open, created=2024-01-05",
    ]
    assert search("--query", "zebra", "--mode", "keywords").out == "zebra\n  No hits.\n"
    answer = json.loads(search("--like", "008", "--where", "created>=2024-02-01", "--json").out)
    assert answer["id"] == "008"
    assert [(hit["document_id"], hit["columns"]["status"]) for hit in answer["hits"]] == [
        ("009", "open")
    ]
    (tmp_path / "new.csv").write_text(
        "id,title,body\n007,Fox,A fox met a hen.\n010,Bee,A bee fed.\n"
    )
    assert search("--add", "new.csv").out == "Added 1 and replaced 1: index holds 4 documents\n"
    assert (
        search("--remove", "008", "--remove", "009").out == "Removed 2: index holds 2 documents\n"
    )
    assert (
        json.loads(search("--query", "cat owl", "--mode", "keywords", "--json").out)["hits"] == []
    )
    (tmp_path / "empty.csv").write_text("id,title,body\n")
    assert "Add --documents" in search("--build", "tickets.csv", status=1).err
    assert "--force" in search("--sync", "empty.csv", status=1).err
    assert search("--sync", "tickets.csv").out == (
        "Added 2, changed 1, renamed 0, deleted 1, kept 0: index holds 3 documents\n"
    )
    assert "holds only 3 documents" in search("--query", "cat", "--top", 10**10).err


def test_pages_sorting_and_sections(search):
    def answer(*flags):
        return json.loads(search(*flags, "--json").out)

    latest = answer("--sort", "-created", "--top", 1, "--offset", 1, "--sections")
    assert (latest["total"], latest["has_more"], len(latest["hits"])) == (3, True, 1)
    assert latest["hits"][0]["document_id"] == "008"
    assert latest["hits"][0]["section_text"].endswith("An owl fed the old wolf.")
    assert answer("--query", "troubel", "--no-correct")["total"] == 0
    assert answer("--query", "old wolf", "--report")["band"]
    assert "(only similar; " in search("--query", "cat").out


def test_an_update_and_an_index_are_described_in_json(search, capsys):
    Path("tickets.csv").write_text(TICKETS.replace("a dog", "a fox"))
    counts = {"new": 0, "changed": 1, "renamed": 0, "deleted": 0, "unchanged": 2}
    done = json.loads(search("--sync", "tickets.csv", "--json").out)
    assert done == {"index": "index", "documents": 3, **counts}
    assert json.loads(search("--remove", "007", "--json").out)["removed"] == 1
    assert run("info", "index") == 0
    assert "Documents  2\n" in capsys.readouterr().out
    assert run("info", "index", "--json") == 0
    assert json.loads(capsys.readouterr().out)["columns"] == {"status": "text", "created": "date"}


def test_a_terminal_gets_marks_and_none_of_the_texts_own_codes(search, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.delenv("NO_COLOR", raising=False)
    shown = search("--query", "wolf", "--top", 1).out
    assert "old \x1b[1;33mwolf\x1b[0m." in shown
    assert shown.count("\x1b") == 2


def test_the_advice_on_an_unclear_date_works(search, tmp_path):
    (tmp_path / "due.csv").write_text("id,due\n007,01/02/2024\n008,03/01/2024\n")
    search("--add", "due.csv")
    question = ("--query", "owl", "--where", "due>=2024-02", "--json")
    assert "--column-type 'due=day-first'" in search(*question, status=1).err
    answer = json.loads(search(*question, "--column-type", "due=day-first").out)
    assert [hit["document_id"] for hit in answer["hits"]] == ["007"]


def test_duplicates_in_each_form(search):
    table = search("--duplicates").out
    assert [line.split()[:4] for line in table.splitlines()[1:]] == [
        ["1", "1.000", "008", "100.0%"],
        ["1", "1.000", "009", "100.0%"],
    ]
    assert "\x1b" not in table
    written = search("--duplicates", "--csv").out
    assert "\x1b" not in written
    rows = list(csv.DictReader(io.StringIO(written)))
    assert [(row["document_id"], row["title"][:3], row["status"]) for row in rows] == [
        ("008", "'=O", "closed"),
        ("009", "'=O", "open"),
    ]
    Path("more.csv").write_text("id,status\n008,a;=1+1\n")
    search("--add", "more.csv")
    assert '"a;\'=1+1"' in search("--duplicates", "--csv").out
    group = json.loads(search("--duplicates", "--json").out)
    assert [hit["document_id"] for hit in group["hits"]] == ["008", "009"]
    assert "008" in search("--duplicates", "--where", "status=open").out
    assert "No duplicates" in search("--duplicates", "--where", "id=007").err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--add a --where b=c", "--where needs --query"),
        ("--query a --csv", "--csv needs --duplicates"),
        ("--build a --documents --approximate", "--approximate does not go with --documents"),
        ("--add a --force", "--force needs --sync"),
        ("--sync a --remove b", "--sync does not go with --remove"),
    ],
)
def test_a_flag_that_cannot_apply_is_refused(flags, message, tmp_path, capsys):
    assert run("search", "model", tmp_path / "index", *flags.split()) == 1
    assert message in capsys.readouterr().err


def test_standard_input_is_answered_before_it_ends(search, monkeypatch):
    reading, writing = os.pipe()
    answers = queue.Queue()
    monkeypatch.setattr(
        "skipthought_tf.cli.search_output.print_answer",
        lambda query_id, query, hits, **_: answers.put(hits[0].document_id),
    )
    with os.fdopen(reading) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        thread = threading.Thread(target=search, args=("--queries", "-"))
        thread.start()
        with os.fdopen(writing, "wb", buffering=0) as keyboard:
            for line, expected in ((b"cat\n", "007"), (b"old wolf\r\n", "008")):
                keyboard.write(line)
                assert answers.get(timeout=60) == expected
        thread.join()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_piped_queries_keep_their_lines(encoding, monkeypatch):
    reading, writing = os.pipe()
    os.write(writing, "café\r\n\nlast".encode(encoding))
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=pipe))
        batches = list(query_batches(None, "-", skipthought_tf.ReadingOptions()))
    assert [text for batch in batches for _, text in batch] == ["café", "", "last"]


def test_a_reading_flag_that_has_nothing_to_read_is_named(search):
    assert "no effect" not in search("--query", "cat").err
    said = search("--query", "cat", "--language", "de", "--mask").err
    assert "has no effect: --mask, --language. Give it with --sync" in said
