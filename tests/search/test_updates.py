import shutil

import numpy as np
import pandas as pd
import pytest

from skipthought_tf import DocumentIndex, ReadingOptions, SearchIndex, SkipThoughtError
from skipthought_tf.search.table import row_files, table_update
from tests.search.letters import (
    MODEL,
    TICKETS,
    LetterCounts,
    ids,
    on_disk,
    random_texts,
    stored_arrays,
    write,
)

PAGES = {"README.md": "Start here.", "hr/README.md": "Leave and pay.", "hr/pay.md": "On Fridays."}


@pytest.fixture
def pages(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return DocumentIndex.build(MODEL, write(tmp_path / "docs", PAGES), "pages")


def texts(index):
    """Each page's text, below the title that is its file's name."""
    return {name: index.get(name).text.partition("\n\n")[2] for name in index.ids()}


def test_what_a_row_does_not_mention_is_kept(index, tmp_path):
    write(tmp_path, {"a.csv": "id,title,status\n7,Smoke,done\n", "b.csv": "id,created\n8,\n"})
    assert index.add(tmp_path / "a.csv") == index.add(tmp_path / "b.csv") == (0, 1)
    index.add([{"id": 9, "team": "ops"}, {"id": np.int64(10), "body": "Too bright."}])
    assert index.get(7).text == "Smoke\n\nThe printer jams on thick paper."
    assert index.get(7).columns == {"status": "done", "created": "2024-01-05", "priority": "3"}
    assert index.get(8).columns == {"status": "closed", "created": "", "priority": "10"}
    assert index.get(9.0).text.endswith(TICKETS.body[2])
    assert index.get(10).text == "Dark mode\n\nToo bright."
    assert ids(index.search("paper", where="team=ops")[0]) == ["9"]
    assert len(index.search("paper", where="team!=ops")[0]) == 3


def test_one_of_several_text_columns_can_be_replaced(tmp_path):
    options = ReadingOptions(text_column=("a", "b", "c"), id_column="key", mask=True)
    row = {"key": "k", "a": "Write", "b": "to bob@example.com", "c": "today"}
    index = DocumentIndex.build(MODEL, [row], tmp_path / "index", options=options)
    index.add([{"key": "k", "c": "or ann@example.com"}])
    assert index.get("k").text == "Write\n\nto EMAIL_ADDRESS\n\nor EMAIL_ADDRESS"


def test_a_new_column_of_prose_never_replaces_the_text(index, said):
    index.add([{"id": 7, "comment": "We are looking into it."}])
    assert index.get(7).text.endswith(TICKETS.body[0])
    assert "is not searched" in said.text
    with pytest.raises(SkipThoughtError, match="No row has text or the id of a stored"):
        index.add([{"id": 70, "status": "open"}])


def test_only_new_text_is_encoded(tmp_path):
    model = LetterCounts()
    index = DocumentIndex.build(model, TICKETS, tmp_path / "index")
    later = TICKETS.assign(status="done", id=["7", "8", "90", "10"])
    later.loc[3, "body"] = "Too bright."
    model.encoded.clear()
    assert index.sync(later) == (0, 3, 1, 0, 0)
    assert model.encoded == ["Dark mode\n\nToo bright."]
    assert ids(index.like("7", 1, mode="vectors")) == ["90"]
    files = set(index.path.rglob("*"))
    assert index.sync(later) == (0, 0, 0, 0, 4)
    assert set(index.path.rglob("*")) == files


def test_a_file_has_one_id_however_it_is_named(pages, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to("docs")
    monkeypatch.chdir("docs/hr")
    for turn, path in enumerate(
        ["README.md", ".", "../..//link/hr", tmp_path / "docs/hr/README.md"]
    ):
        write(tmp_path, {"docs/hr/README.md": f"Turn {turn}."})
        assert pages.add(path).new == 0
        assert texts(pages) == PAGES | {"hr/README.md": f"Turn {turn}."}
    assert set(ids(pages.search("turn", where="path=hr/")[0])) == {"hr/README.md", "hr/pay.md"}
    assert ids(pages.search("turn", where="path!=hr")[0]) == ["README.md"]
    assert pages.remove("pay.md") == 1


def test_another_folders_file_of_the_same_name_is_another_document(pages, tmp_path):
    other = write(tmp_path / "other", dict.fromkeys(PAGES, "Something else."))
    with pytest.raises(SkipThoughtError, match="would delete 3 of the 3"):
        pages.sync(other)
    assert pages.add(other) == (3, 0)
    assert texts(pages) == PAGES | {f"../other/{name}": "Something else." for name in PAGES}
    assert pages.sync([other, tmp_path / "docs"]).unchanged == 6


def test_a_folder_that_has_moved_is_recognised(pages, tmp_path):
    moved = write((tmp_path / "docs").rename(tmp_path / "wiki"), {"hr/pay.md": "Monthly."})
    assert pages.add(moved / "hr/pay.md") == (0, 1)
    assert pages.sync(shutil.copytree(moved, tmp_path / "clone")) == (0, 0, 0, 0, 3)


def test_sync_follows_a_folder(pages, tmp_path):
    docs = write(tmp_path / "docs", {"README.md": "", "new.txt": "News."})
    (docs / "hr/pay.md").rename(docs / "wages.md")
    assert pages.sync(docs) == (1, 0, 1, 1, 1)
    assert pages.ids() == ["hr/README.md", "new.txt", "wages.md"]


def test_sync_refuses_what_looks_like_a_mistake(index, tmp_path):
    (tmp_path / "empty").mkdir()
    for source, message in [
        (tmp_path / "empty", "No text was found"),
        (tmp_path / "absent", "does not exist"),
        (TICKETS[:1], "would delete 3 of the 4"),
        (TICKETS.drop(columns="body"), "no column 'body'"),
        (TICKETS.rename(columns={"id": "key"}), "no column 'id'"),
    ]:
        with pytest.raises(SkipThoughtError, match=message):
            index.sync(source)
    assert index.sync(TICKETS[:1], force=True).deleted == 3
    assert index.sync(tmp_path / "empty", force=True).deleted == 1
    assert index.search("printer") == [[]]
    assert index.sync(TICKETS).new == 4


def test_positions_do_not_replace_documents(tmp_path):
    frame = pd.DataFrame({"text": ["The cat sat.", "A dog ran.", "A hen fed."]})
    index = DocumentIndex.build(MODEL, frame, tmp_path / "index")
    other = pd.DataFrame({"text": ["An owl flew.", "A bee hummed."]})
    for unnamed in (["An owl flew."], other[other.text.str.contains("bee")]):
        with pytest.raises(SkipThoughtError, match="no ids"):
            index.add(unnamed)
    assert index.add(pd.Series({"owl": "An owl flew."})) == (1, 0)
    assert index.add(other[1:].rename_axis("id")) == (0, 1)


def test_rows_without_ids_keep_theirs_when_lines_shift(tmp_path, said):
    export = tmp_path / "export.csv"
    export.write_text("team,text\na,The cat sat down.\nb,A dog ran off.\n")
    index = DocumentIndex.build(MODEL, export, tmp_path / "index")
    assert "known by file and line, as 'export.csv:2' is" in said.text
    export.write_text("team,text\nc,An owl flew off.\na,The cat sat down.\nb,A dog ran off.\n")
    with pytest.raises(SkipThoughtError, match="id_column="):
        index.add(export)
    assert index.sync(export) == (1, 0, 0, 0, 2)
    assert index.get("export.csv:2").text == "The cat sat down."
    assert index.sync(export) == (0, 0, 0, 0, 3)


def test_of_one_id_twice_the_last_row_holds(index):
    row = {"id": "11", "body": "Fire!", "status": "open"}
    assert index.add([row, row | {"status": "closed"}]) == (1, 0)
    assert (index.get(11).text, index.get(11).columns) == ("Fire!", {"status": "closed"})
    with pytest.raises(SkipThoughtError, match="2 rows have the id '11' and different texts"):
        index.add([row, row | {"body": "Smoke!"}])


def test_a_threads_rows_are_one_document(tmp_path):
    rows = pd.DataFrame(
        [
            ["a", "Help!", "open", "2024-01-01"],
            ["b", "Hello.", "open", ""],
            ["a", "Done.", "shut", "2024-02-02"],
        ],
        columns=["ticket_id", "text", "status", "created"],
    )
    index = DocumentIndex.build(MODEL, rows, tmp_path / "index")
    assert index.get("a").text == "Help!\n\nDone."
    assert index.get("a").columns == {"status": "shut", "created": "2024-01-01"}
    assert index.sync(rows).unchanged == 2


def test_the_id_column_is_settled_once(tmp_path):
    rows = [{"case_id": "c", "id": n, "text": text} for n, text in enumerate(random_texts(3))]
    index = DocumentIndex.build(MODEL, rows, tmp_path / "index")
    assert index.add([{"thread_id": "t", "ticket_id": "u", "id": 1, "text": "Fire!"}]) == (0, 1)
    assert index.ids() == ["0", "1", "2"]


def test_a_build_reads_as_the_model_and_then_as_the_old_index(tmp_path):
    export = write(tmp_path, {"a.csv": "Nr,Summary,Notes,Log\n7,Jam,It sticks.,a b c d e f g\n"})
    reading = {"id_column": "Nr", "text_column": ["Summary", "Notes"]}
    model = LetterCounts(card={"data": {"reading": reading}})
    for encoder in (model, MODEL):
        index = DocumentIndex.build(encoder, export / "a.csv", tmp_path / "index")
        assert (index.ids(), index.get("7").text) == (["7"], "Jam\n\nIt sticks.")
    assert ids(index.search("jam", where="Nr=7")[0]) == ["7"]
    assert len(DocumentIndex.build(model, TICKETS, tmp_path / "other")) == 4


def test_building_again_keeps_the_kind_and_a_users_files(index):
    (index.path / "notes.txt").write_text("mine")
    DocumentIndex.build(MODEL, ["The owl slept."] * 2, index.path)
    assert (len(index), (index.path / "notes.txt").read_text()) == (2, "mine")
    with pytest.raises(SkipThoughtError, match="Add --documents"):
        SearchIndex.build(MODEL, ["The owl slept."], index.path)


def test_remove_deletes_all_or_none(index):
    with pytest.raises(SkipThoughtError, match="no document with the id '70'"):
        index.remove(["7", "70"])
    assert index.remove(np.array([7, 8, 7])) == 2
    assert set(ids(index.search("printer")[0])) == {"9", "10"}


@pytest.mark.parametrize("is_alone_in_its_file", [False, True])
@pytest.mark.parametrize("action", ["remove", "add", "sync", "build"])
def test_removed_text_is_gone_from_the_disk(action, is_alone_in_its_file, tmp_path, monkeypatch):
    monkeypatch.setattr(table_update, "_FEW_ROWS", 256)
    monkeypatch.setattr(row_files, "_ROWS_PER_FILE", 100)
    rows = [{"id": n, "text": text, "note": ""} for n, text in enumerate(random_texts(300))]
    secret = {"id": "x", "text": "cat hunterqz", "note": "swordfishqz"}
    first = rows if is_alone_in_its_file else [secret, *rows]
    index = DocumentIndex.build(MODEL, first, tmp_path / "index")
    index.add([secret])
    assert ids(index.search("hunterqz", 1)[0]) == ["x"]
    assert "hunterqz" in on_disk(index.path)
    before = len(stored_arrays(index.path)["terms"])
    {
        "remove": lambda: index.remove("x"),
        "add": lambda: index.add([{"id": "x", "text": "cat", "note": ""}]),
        "sync": lambda: index.sync(rows),
        "build": lambda: DocumentIndex.build(MODEL, rows, index.path),
    }[action]()
    left = on_disk(tmp_path)
    assert ("hunterqz" in left, "swordfishqz" in left) == (False, False)
    assert (
        len(stored_arrays(index.path)["terms"])
        == len({w for row in rows for w in row["text"].split()})
        < before
    )
    assert len(index.search("cat", 400, mode="vectors")[0]) == len(index)
    assert len(stored_arrays(index.path)["codes"]) == len(index) * MODEL.dimension // 2


@pytest.mark.parametrize("removed", [0, 2, 3, 6])
def test_no_file_keeps_any_of_a_neighbouring_file_s_removed_row(tmp_path, monkeypatch, removed):
    monkeypatch.setattr(row_files, "_ROWS_PER_FILE", 3)
    rows = [{"id": f"id{n}x", "text": f"text{n}x", "owner": f"owner{n}x"} for n in range(7)]
    index = DocumentIndex.build(MODEL, rows, tmp_path / "index")
    index.remove(rows[removed]["id"])
    stored = on_disk(index.path)
    assert [value for value in rows[removed].values() if value in stored] == []
