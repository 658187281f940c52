import json
import shutil
import tempfile
from pathlib import Path

import pytest

from skipthought_tf import DocumentIndex, SearchIndex, SkipThoughtError
from tests.search.letters import MODEL, ids, on_disk, write

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def copy(tmp_path):
    def copy(name):
        if not (FIXTURES / name).exists():
            shutil.unpack_archive(FIXTURES / f"{name}.tar.xz", tmp_path, filter="data")
            return tmp_path / name
        return shutil.copytree(FIXTURES / name, tmp_path / name)

    return copy


def test_documents_of_format_1_open_unchanged_and_take_updates(copy):
    index = DocumentIndex(MODEL, copy("document-index-v1"))
    before = on_disk(index.path)
    (hit,) = index.search("Silent.", 1, mode="vectors", where="created>=2024-02-01")[0]
    assert hit[:5] == ("Listen!", "b", pytest.approx(1, abs=1e-3), "", {"created": "2024-02-03"})
    assert on_disk(index.path) == before
    assert index.add([{"id": "b", "status": "open until next week"}]) == (0, 1)
    assert index.get("b").text == "Listen!"
    assert index.add([{"id": "a", "text": "It was early_bird."}]) == (0, 1)
    assert index.add([{"id": "b", "status": "open"}]) == (0, 1)
    assert index.get("b")[:5:4] == ("Listen!", {"created": "2024-02-03", "status": "open"})
    assert ("late" in before, " late" in on_disk(index.path)) == (True, False)
    # It keeps its own rules for words until it is encoded anew.
    assert ids(index.search("early_bird", mode="keywords")[0]) == ["a"]
    assert index.analyser.terms("early_bird") == ["early_bird"]
    index.reindex()
    assert "bird" in index.analyser.terms("early_bird")
    assert ids(index.search("bird", mode="keywords")[0]) == ["a"]


def test_sentences_of_format_1_open_and_take_updates(copy):
    index = SearchIndex(MODEL, copy("index-v1"))
    for _ in range(2):
        (hits,) = index.search("Silent.", 2)
        assert [hit[:2] for hit in hits] == [("Listen!", "a.txt"), ("It is late.", "a.txt")]
        assert [hit.score for hit in hits] == pytest.approx([1, 7 / 72**0.5])
        index.add([{"id": "new", "text": "Buzz."}])
    assert len(index) == 4
    assert {path.name for path in index.path.glob("[!.]*")} == {"manifest.json", "tables"}


def test_a_failed_update_leaves_format_1_as_it_was(copy):
    index = SearchIndex(MODEL, copy("index-v1"))
    before = set(index.path.rglob("*"))
    with pytest.raises(SkipThoughtError, match="no document"):
        index.remove("absent")
    assert set(index.path.rglob("*")) == before
    (index.path / "vectors.f32").write_bytes(b"")
    with pytest.raises(SkipThoughtError, match=r"damaged: vectors\.f32"):
        SearchIndex(MODEL, index.path)


def test_format_3_remembers_its_masking_and_its_inputs(copy, tmp_path):
    index = DocumentIndex(MODEL, copy("document-index-v3"))
    (hit,) = index.search("bird", mode="keywords")[0]
    assert hit[:2] == ("Hark\n\nA bird for EMAIL_ADDRESS.", "a")
    files = {"rows.csv": "id,title,body\na,Hark,A bird for b@c.example.\n", "docs/b.md": "Listen!"}
    write(tmp_path, files)
    with pytest.raises(SkipThoughtError, match="1 of the 1 documents from docs"):
        index.sync(tmp_path / "rows.csv")
    # The page gains its file's name as a title.
    assert index.sync([tmp_path / "rows.csv", tmp_path / "docs"]) == (0, 1, 0, 0, 1)


def test_format_2_opens_and_takes_updates(copy):
    index = DocumentIndex(MODEL, copy("document-index-v2"))
    where = ["created>=2024-02", "price>1000", "labels=y"]
    (hit,) = index.search("Hark silent.", mode="vectors", where=where)[0]
    columns = {"created": "13/02/2024", "price": "1.200,5", "labels": ["x", "y"]}
    assert hit[:5] == ("Hark\n\nListen!", "b", pytest.approx(1, abs=1e-3), "Hark", columns)
    assert ids(index.search("bird", mode="keywords")[0]) == ["a"]
    same = {"id": "b", "title": "Hark", "body": "Listen!", **columns}
    assert index.sync([same, same | {"id": "c", "created": "01/03/2024"}]) == (1, 0, 0, 1, 1)
    assert ids(index.search("listen", where="created=2024-03-01")[0]) == ["c"]


@pytest.mark.parametrize("version", [3, 4])
def test_sentences_of_later_formats_open_and_take_updates(version, copy, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(write(tmp_path / "scratch", {"mine": ""})))
    index = SearchIndex(MODEL, copy(f"index-v{version}"))
    for length in (4, 5):
        (hits,) = index.search("Silent.", 9)
        assert (len(index), hits[0]) == (length, ("Listen!", "a", pytest.approx(1)))
        assert index.search("34", mode="keywords")[0][0].text == "12 34."
        assert ids(index.search("owl", where=["shelf>2", "team=ops"])[0]) == ["c"]
        assert [path.name for path in (tmp_path / "scratch").iterdir()] == ["mine"]
        index.add([{"id": "new", "text": "Buzz."}])
    assert json.loads((index.path / "manifest.json").read_text())["format_version"] == 4
    assert not list(index.path.rglob("*.lance"))


@pytest.mark.parametrize("name", ["document-index-v2", "document-index-v3"])
def test_a_copy_of_an_earlier_index_is_a_whole_one_of_the_current_format(name, copy, tmp_path):
    old = DocumentIndex(MODEL, copy(name))
    old.copy_to(tmp_path / "new")
    new = DocumentIndex(MODEL, tmp_path / "new")
    assert (new.ids(), new.columns()) == (old.ids(), old.columns())
    assert new.search("a bird") == old.search("a bird") != [[]]
    assert not list(new.path.rglob("*.lance"))


def test_documents_of_format_4_are_found_by_their_stored_codes(copy):
    index = DocumentIndex(MODEL, copy("document-index-v4"))
    for total in (1024, 1023):
        assert ids(index.search("Tinsel inlets", 1, mode="vectors")[0]) == ["b"]
        assert index.search("Ziuq ym xif", mode="vectors")[0][0].text == "Fix my quiz."
        assert index.search("cats")[0].total == total
        (hit,) = index.search('"bird sang"', where="created>2024-01")[0]
        assert (hit.document_id, hit.matched) == ("a", ("bird", "sang"))
        assert index.get("b").columns["labels"] == ["x", "y"]
        index.remove(1 if total == 1024 else 5)
