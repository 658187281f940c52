"""Copies of an index, and the folders that one can live in."""

import shutil
from pathlib import Path

import pytest

from skipthought_tf import DocumentIndex, ReadingOptions, SkipThoughtError
from skipthought_tf.search.base_vectors import journal_path
from skipthought_tf.search.table import passage_table
from tests.search.letters import MODEL, TICKETS, ids, write


def test_a_copy_is_whole_though_updates_erase_files_under_it(index, tmp_path, monkeypatch):
    write_table, waiting = passage_table.write_table, [lambda: (index.remove("8"), index.reindex())]
    before = index.search("paper jam password")

    def slowly(*arguments):
        write_table(*arguments)
        if waiting:
            waiting.pop(0)()

    monkeypatch.setattr(passage_table, "write_table", slowly)
    index.path.chmod(0o700)
    index.copy_to(tmp_path / "copy")
    copy = DocumentIndex(MODEL, tmp_path / "copy")
    assert (waiting, copy.ids(), index.ids()) == ([], ["10", "7", "8", "9"], ["10", "7", "9"])
    assert copy.search("paper jam password") == before
    assert copy.path.stat().st_mode & 0o777 == 0o700


def test_a_copy_syncs_where_it_is_and_restores_the_original(tmp_path):
    write(tmp_path, {"docs/a.md": "# Alpha", "docs/b.md": "# Beta", "rows.csv": "id,text\n1,Go.\n"})
    inputs = [tmp_path / "docs", tmp_path / "rows.csv"]
    index = DocumentIndex.build(MODEL, inputs, tmp_path / "index", source="all")
    index.copy_to(tmp_path / "backups" / "monday")
    copy = DocumentIndex(MODEL, tmp_path / "backups" / "monday")
    assert copy.get(tmp_path / "docs/a.md").title == "Alpha"
    assert copy.sync(inputs, source="all").unchanged == 3
    index.remove("all:docs/a.md")
    copy.copy_to(index.path)
    assert ids(index.search("alpha", 1)[0]) == ["all:docs/a.md"]
    for folder, message in [(index.path / "inside", "outside"), (inputs[0], "left alone")]:
        with pytest.raises(SkipThoughtError, match=message):
            index.copy_to(folder)


def test_an_index_of_format_1_is_copied(tmp_path):
    old = shutil.copytree(
        Path(__file__).parents[1] / "fixtures/document-index-v1", tmp_path / "old"
    )
    DocumentIndex(MODEL, old).copy_to(tmp_path / "copy")
    assert DocumentIndex(MODEL, tmp_path / "copy").get("b").text == "Listen!"


def test_an_index_neither_replaces_its_folder_nor_writes_beside_it(tmp_path):
    """So it may be a mount point, and its parent may be read-only."""
    (volume := tmp_path / "volume" / "lost+found").mkdir(parents=True)
    volume = write(volume.parent, {".partial-index/manifest.json": "", "tables/killed": ""})

    def identity():
        return volume.stat().st_ino, tmp_path.stat().st_mtime_ns

    before = identity()
    with pytest.raises(SkipThoughtError, match="No text"):
        DocumentIndex.build(MODEL, [{"text": " "}], volume)
    assert [path.name for path in volume.iterdir()] == ["lost+found"]
    index = DocumentIndex.build(MODEL, TICKETS, volume)
    assert (index.remove("7"), len(index), identity()) == (1, 3, before)


def test_a_backup_does_not_unmask_the_index_that_it_restores(tmp_path):
    write(tmp_path, {"rows.csv": "id,text\n1,Write to ann@site.example.\n"})
    index = DocumentIndex.build(MODEL, tmp_path / "rows.csv", tmp_path / "index")
    index.copy_to(tmp_path / "backup")
    index.sync(tmp_path / "rows.csv", options=ReadingOptions(mask=True))
    with pytest.raises(SkipThoughtError, match="would bring back what was masked"):
        DocumentIndex(MODEL, tmp_path / "backup").copy_to(index.path)
    assert "site.example" not in index.get("1").text


def test_an_update_deletes_nothing_beside_the_index(index, monkeypatch):
    """On a read-only mount, even deleting a file that is not there fails."""
    unlink, tried = Path.unlink, []
    monkeypatch.setattr(Path, "unlink", lambda p, **k: tried.append(p) or unlink(p, **k))
    index.remove("8")
    assert tried and all(path.is_relative_to(index.path) for path in tried)
    assert journal_path(index.path).parent == index.path
