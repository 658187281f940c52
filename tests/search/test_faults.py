import errno
import itertools
import json
import os
import resource
import shutil
import subprocess
import sys
import threading

import pytest

from skipthought_tf import DocumentIndex, SkipThoughtError, storage
from skipthought_tf.search import folder
from skipthought_tf.search.table import row_files, table_update
from tests.search.letters import MODEL, TICKETS, LetterCounts, ids, on_disk, random_texts

LATER = TICKETS[1:].assign(body="A zebra came.", team="ops")


class Backwards(LetterCounts):
    fingerprint = "backwards"

    def encode(self, sentences):
        return super().encode(sentences)[:, ::-1]


ACTIONS = {
    "add": lambda index: index.add(LATER),
    "sync": lambda index: index.sync(LATER),
    "remove": lambda index: index.remove("7"),
    "reindex": lambda index: index.reindex(Backwards()),
    "build": lambda index: DocumentIndex.build(MODEL, LATER, index.path),
}
STEPS = [
    (row_files, "write_table"),
    (table_update, "write_arrays"),
    (storage, "write_manifest"),
]


def state(path):
    index = DocumentIndex(None, path)
    fingerprint = json.loads((path / "manifest.json").read_text())["model_fingerprint"]
    hits = index.search("printer zebra", mode="keywords")
    return fingerprint, [index.get(name) for name in index.ids()], set(ids(hits[0]))


def unlisted(path):
    listed = {"manifest.json", *json.loads((path / "manifest.json").read_text())["files"]}
    return {p.relative_to(path).as_posix() for p in path.rglob("*") if p.is_file()} - listed


@pytest.mark.parametrize("action", ACTIONS)
def test_a_kill_after_any_step_leaves_the_old_state_or_the_new(
    action, index, tmp_path, monkeypatch
):
    """A copy of the folder is what a kill at that moment would leave."""
    before, copies = state(index.path), []

    def copying(step):
        def run(*arguments):
            step(*arguments)
            copies.append(shutil.copytree(index.path, tmp_path / str(len(copies))))

        return run

    with monkeypatch.context() as patch:
        for owner, name in STEPS:
            patch.setattr(owner, name, copying(getattr(owner, name)))
        ACTIONS[action](index)
    after = state(index.path)
    assert before != after
    assert list(map(state, copies)) == [before] * (len(copies) - 1) + [after]
    for copy in copies[:-1]:
        ACTIONS[action](DocumentIndex(MODEL, copy))
        assert (state(copy), unlisted(copy)) == (after, set())
    DocumentIndex(None, copies[-1]).remove([])
    assert not unlisted(copies[-1])


def test_a_writer_that_is_really_killed_frees_the_index(index):
    program = (
        "import os, sys, skipthought_tf as st; from skipthought_tf.search.writing import *;"
        "TableUpdate.finish = lambda *_: os.kill(os.getpid(), 9);"
        "st.DocumentIndex(None, sys.argv[1]).remove('7')"
    )
    assert subprocess.run([sys.executable, "-c", program, index.path]).returncode == -9
    assert (index.remove("8"), index.ids()) == (1, ["10", "7", "9"])


@pytest.mark.parametrize("action", ACTIONS)
def test_a_full_disk_leaves_the_old_state(action, index, monkeypatch):
    monkeypatch.setattr(table_update, "_FEW_ROWS", 256)  # So that it has short codes too.
    index.add([{"id": f"n{n}", "body": text} for n, text in enumerate(random_texts(300))])
    index.sync = lambda rows, sync=index.sync: sync(rows, force=True)
    before = index.ids(), index.search("printer")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(SkipThoughtError, match="too large"):
            ACTIONS[action](index)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert ((index.ids(), index.search("printer")), unlisted(index.path)) == (before, set())
    ACTIONS[action](index)


@pytest.mark.parametrize(("owner", "name"), STEPS[1:])
def test_an_update_that_fails_late_leaves_no_column_and_no_text(owner, name, index, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(owner, name, full)
    with pytest.raises(SkipThoughtError, match="No space left"):
        index.add(LATER)
    with pytest.raises(SkipThoughtError, match="no column 'team'"):
        index.search("zebra", where="team=ops")
    assert "zebra" not in on_disk(index.path)


def test_a_second_writer_is_refused(index):
    with folder.IndexFolder(index.path).updating():
        with pytest.raises(SkipThoughtError, match="Another run is writing"):
            index.remove("7")
        assert len(index) == 4


def test_readers_see_whole_states_through_every_kind_of_update(index):
    writer, answers, done = DocumentIndex(MODEL, index.path), [], threading.Event()

    def read():
        while not done.is_set():
            try:
                answers.append([hit.columns["turn"] for hit in index.search("zebra", 2)[0]])
            except Exception as error:
                answers.append(error)

    def rows(turn):
        text = "Zebra crossing. " * (70 if turn % 2 else 1)
        return [{"id": name, "body": text, "turn": turn} for name in "ab"]

    DocumentIndex.build(MODEL, rows(0), index.path)
    updates = [writer.add, writer.sync, lambda new: DocumentIndex.build(MODEL, new, index.path)]
    threads = [threading.Thread(target=read) for _ in range(3)]
    for thread in threads:
        thread.start()
    try:
        for turn, update in zip(range(1, 7), itertools.cycle(updates)):
            update(rows(turn))
        writer.reindex()
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert [each for each in answers if each not in [[str(n)] * 2 for n in range(7)]] == []
    assert len({each[0] for each in answers}) > 1


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_no_link_is_needed(index):
    """As on exFAT."""
    program = "import sys, skipthought_tf as st; st.DocumentIndex(None, sys.argv[1]).remove('7')"
    calls = "?link,linkat,?symlink,symlinkat"
    strace = (
        f"strace -f --seccomp-bpf -o {os.devnull} -e trace={calls} -e inject={calls}:error=EPERM"
    )
    if subprocess.run([*strace.split(), "true"]).returncode:
        pytest.skip("strace may not trace here")
    subprocess.run([*strace.split(), sys.executable, "-c", program, index.path], check=True)
    assert len(index) == 3


def test_a_damaged_newer_or_foreign_index_is_refused(index):
    with pytest.raises(SkipThoughtError, match="another model"):
        DocumentIndex(Backwards(), index.path)
    manifest = json.loads((index.path / "manifest.json").read_text())
    files = list(index.path.glob("tables/*/*.arrow"))
    assert len(files) == 2
    for file in files:
        whole = file.read_bytes()
        file.write_bytes(bytes(len(whole)))
        with pytest.raises(SkipThoughtError, match="could not be used"):
            DocumentIndex(MODEL, index.path).search("printer")
        file.write_bytes(whole)
    files[0].write_bytes(b"")
    with pytest.raises(SkipThoughtError, match="is damaged"):
        DocumentIndex(MODEL, index.path)
    assert len(DocumentIndex.build(MODEL, TICKETS, index.path)) == 4
    (index.path / "manifest.json").write_text(json.dumps({**manifest, "format_version": 99}))
    for action in (len, ACTIONS["remove"], ACTIONS["build"]):
        with pytest.raises(SkipThoughtError, match="newer than this release"):
            action(index)
