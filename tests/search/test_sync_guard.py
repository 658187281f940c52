"""A sync never takes absence for deletion."""

import json
from pathlib import Path

import pytest

from skipthought_tf import DocumentIndex, SkipThoughtError
from skipthought_tf.text.readers import reader
from tests.search.letters import MODEL, write


def export(numbers, prefix="T"):
    return "id,text,team\n" + "".join(f"{prefix}{n},Ticket {n} is late,ops\n" for n in numbers)


def forget_origins(index):
    """Make the manifest what an upgrade from format 2 leaves."""
    manifest = json.loads((index.path / "manifest.json").read_text())
    forgotten = {"origins": [], "origins_file": None, "stemmer": None}
    (index.path / "manifest.json").write_text(json.dumps(manifest | forgotten))


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build(files, *inputs):
    write(Path(), files)
    return DocumentIndex.build(MODEL, inputs, "index")


def test_each_input_is_guarded_on_its_own():
    files = {"big.csv": export(range(400), "B"), "monday.csv": export(range(30))}
    index = build(files, "big.csv", "monday.csv")
    for content, lost in [(export([]), 30), (export(range(19)), 11)]:
        write(Path(), {"tuesday.csv": content})
        with pytest.raises(SkipThoughtError, match=rf"{lost} of the 30 documents from monday\.csv"):
            index.sync(["big.csv", "tuesday.csv"])
    write(Path(), {"tuesday.csv": export(range(20)), "big.csv": export(range(368), "B")})
    assert index.sync(["big.csv", "tuesday.csv"]).deleted == 42
    with pytest.raises(SkipThoughtError, match=r"20 of the 20 documents from tuesday\.csv"):
        index.sync("big.csv")
    assert index.sync("big.csv", force=True).deleted == 20
    write(Path(), {"big.csv": export(range(331), "B")})
    with pytest.raises(SkipThoughtError, match="37 of the 368"):
        index.sync("big.csv")


@pytest.mark.parametrize("format_version", [2, 3])
def test_even_a_small_input_is_not_emptied(format_version):
    pages = {f"docs/{n}.md": f"Page {n}." for n in range(9)}
    files = {"a.csv": export([1, 2]), "b.csv": export([3]), **pages}
    index = build(files, "a.csv", "b.csv", "docs")
    if format_version == 2:
        forget_origins(index)
    write(Path(), {"a.csv": export([])})
    with pytest.raises(SkipThoughtError, match=r"a\.csv.*nothing was changed"):
        index.sync(["a.csv", "b.csv", "docs"])
    write(Path(), {"a.csv": export([2])})
    assert index.sync(["a.csv", "b.csv", "docs"]).deleted == 1


def test_deleting_a_file_or_what_was_added_is_ordinary():
    names = [f"{n}.md" for n in range(6)]
    index = build({name: f"Page {name}." for name in names}, *names)
    index.add([{"id": "note", "text": "A note."}])
    assert index.sync(names[1:]).deleted == 2
    Path(names[1]).write_text("")
    with pytest.raises(SkipThoughtError, match=r"1 of the 1 documents from 1\.md"):
        index.sync(names[1:])


@pytest.mark.parametrize("cut", [2, 4, 8, 29])
def test_an_export_that_is_cut_anywhere_in_a_row_is_refused(cut):
    index = build({"a.csv": export(range(9))}, "a.csv")
    Path("a.csv").write_text(export(range(8))[:-cut])
    with pytest.raises(SkipThoughtError, match="cut short"):
        index.sync("a.csv")
    Path("a.csv").write_text(export(range(8))[:-1])
    assert index.sync("a.csv") == (0, 0, 0, 1, 8)


@pytest.mark.parametrize("change", ["grows", "moves"])
def test_an_input_that_changes_while_it_is_read_is_refused(change, monkeypatch):
    index = build({f"docs/{name}/page.txt": f"Page {name}." for name in "abc"}, "docs")
    read_blocks = reader.read_blocks

    def interrupted(location, encoding):
        yield from read_blocks(location, encoding)
        if Path(location).parent.name == "b" and change == "grows":
            Path(location).write_text("Page b, and more.")
        elif Path(location).parent.name == "b":
            Path("docs/c/page.txt").rename("docs/a/moved.txt")

    monkeypatch.setattr(reader, "read_blocks", interrupted)
    with pytest.raises(SkipThoughtError, match=r"\.txt changed while the input was being read"):
        index.sync("docs")


def test_what_cannot_be_read_keeps_its_documents_and_is_named(said):
    files = {"docs/a.md": "Alpha.", "docs/b.txt": "Beta.", "docs/c.md": "Gamma.", "docs/d.md": "D."}
    write(Path(), {"away/rule.md": "A rule.", "docs/rows.csv": export([1, 2])})
    Path("docs/rules").symlink_to("../away")
    index = build(files, "docs")
    Path("away").rename("gone")
    for name in ("a.md", "rows.csv"):
        Path("docs", name).write_bytes(bytes(range(256)))
    Path("docs/b.txt").write_bytes("It’s “Beta”".encode()[:-1])
    Path("docs/c.md").unlink()
    for deleted in (1, 0):
        assert index.sync("docs", force=bool(deleted)) == (0, 0, 0, deleted, 6)
    assert index.ids() == ["T1", "T2", "a.md", "b.txt", "d.md", "rules/rule.md"]
    for named in ("a.md could", "b.txt could", "(a broken link)", "keeps its 2 documents"):
        assert named in said.text


def test_an_earlier_index_cannot_tell_an_unreadable_tables_rows_so_it_refuses():
    pages = {f"docs/{n}.md": f"Page {n}." for n in range(5)}
    forget_origins(index := build({"docs/rows.csv": export([1]), **pages}, "docs"))
    Path("docs/rows.csv").write_bytes(bytes(range(256)))
    with pytest.raises(SkipThoughtError, match=r"rows\.csv gave no documents"):
        index.sync("docs")


@pytest.mark.parametrize("damaged", [export([]), export(range(30))[:-9]], ids=["empty", "cut"])
def test_a_table_in_a_folder_is_not_lost_to_a_damaged_successor(damaged):
    pages = {f"kb/{n}.md": f"Page {n}." for n in range(400)}
    index = build({**pages, "kb/monday.csv": export(range(30))}, "kb")
    Path("kb/monday.csv").unlink()
    write(Path(), {"kb/tuesday.csv": damaged})
    with pytest.raises(SkipThoughtError, match=r"30 of the 30 documents from monday\.csv"):
        index.sync("kb")
    write(Path(), {"kb/tuesday.csv": export(range(29))})
    assert index.sync("kb").deleted == 1


def test_a_table_without_ids_that_is_cut_in_its_last_cell_is_refused():
    rows = "title,body\n" + "".join(f"Printer {n},It jams on page {n} daily\n" for n in range(200))
    index = build({"rows.csv": rows}, "rows.csv")
    write(Path(), {"rows.csv": rows[: rows.index("page 195")]})
    with pytest.raises(SkipThoughtError, match="seems to be cut short"):
        index.sync("rows.csv")
