"""Syncing a folder: what need not be read again, and what its hits show."""

import os
import time
from pathlib import Path

import pytest

from skipthought_tf import DocumentIndex, ReadingOptions
from skipthought_tf.search import file_states
from skipthought_tf.text.readers import files
from tests.search.letters import MODEL, ids, write
from tests.text.office_files import pdf

PAGES = {
    "docs/a.md": "---\ntags: [gas, heat]\nfloor: 3\n---\n# Boiler\n",
    "docs/Fire drill.txt": "Leave the café.",
}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, PAGES))


@pytest.fixture
def opened(monkeypatch):
    """The names of the files that are read."""
    names, open_bytes = [], files.open_bytes
    monkeypatch.setattr(files, "open_bytes", lambda p: names.append(Path(p).name) or open_bytes(p))
    return names


@pytest.fixture
def index():
    time.sleep(0.11)  # The files are then older than a tick of the clock.
    return DocumentIndex.build(MODEL, "docs", "index")


def test_only_what_changed_is_read_again(index, opened):
    assert (index.sync("docs"), opened) == ((0, 0, 0, 0, 2), [])
    before = Path("docs/a.md").stat()
    Path("docs/a.md").write_text(PAGES["docs/a.md"].replace("Boiler", "Burner"))
    os.utime("docs/a.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (index.sync("docs"), opened) == ((0, 1, 0, 0, 1), ["a.md"])


def test_other_options_or_an_update_in_between_have_a_file_read_again(index):
    index.add([{"id": "a.md", "floor": 9}])
    index.remove("Fire drill.txt")
    assert index.sync("docs") == (1, 1, 0, 0, 0)
    assert index.sync("docs", options=ReadingOptions(encoding="cp1252")).changed == 1


def test_a_file_written_in_the_tick_in_which_it_was_read_is_not_trusted(opened, monkeypatch):
    written = min(Path(name).stat().st_ctime_ns for name in PAGES)
    with monkeypatch.context() as patch:
        patch.setattr(file_states.time, "time_ns", lambda: written + 1_000_000)
        index = DocumentIndex.build(MODEL, "docs", "index")
    opened.clear()
    index.sync("docs")
    assert opened == ["Fire drill.txt", "a.md"]


def test_a_name_and_properties_are_searched_and_a_renamed_file_is_followed(index):
    assert ids(index.search("drill", mode="keywords")[0]) == ["Fire drill.txt"]
    assert ids(index.search("gas", mode="keywords", where=["tags=heat", "floor>2"])[0]) == ["a.md"]
    Path("docs/Fire drill.txt").rename("docs/Alarm.txt")
    assert index.sync("docs") == (0, 0, 1, 0, 1)
    assert index.get("Alarm.txt").title == "Alarm"


def test_exclude_is_remembered():
    write(Path(), {"docs/old/b.md": "Old."})
    index = DocumentIndex.build(MODEL, "docs", "index", options=ReadingOptions(exclude=["old/"]))
    assert index.sync("docs").new == 0
    assert index.sync("docs", options=ReadingOptions(exclude=[])).new == 1


def test_a_hit_has_its_page_and_a_file_that_breaks_keeps_its_documents():
    Path("docs/lease.pdf").write_bytes(pdf(*["Rent is due."] * 8, "Return the keys."))
    rows = "From a\nSubject: Lift\n\nIt is stuck.\n"
    write(Path(), {"docs/list.mbox": rows, "docs/t.jsonl": '{"id": 1, "text": "Go."}\n'})
    index = DocumentIndex.build(MODEL, "docs", "index", link="https://a.example/{path}#page={page}")
    (hit,) = index.search("keys", mode="keywords")[0]
    assert (hit.page, hit.url) == (9, "https://a.example/lease.pdf#page=9")
    assert index.section(hit).endswith("Return the keys.")
    write(Path(), dict.fromkeys(("docs/lease.pdf", "docs/list.mbox", "docs/t.jsonl"), "{broken"))
    assert index.sync("docs") == (0, 0, 0, 0, 5)
