import pytest

from skipthought_tf import SkipThoughtError, storage


def write(target, text):
    with storage.staged_folder(target, "thing") as folder:
        (folder / "data").write_text(text)
        storage.write_manifest(folder, "thing", 1, {})
        if text == "broken":
            raise RuntimeError


def test_a_failed_write_leaves_the_old_folder_and_nothing_else(tmp_path):
    write(tmp_path / "out", "old")
    with pytest.raises(RuntimeError):
        write(tmp_path / "out", "broken")
    assert (tmp_path / "out" / "data").read_text() == "old"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_folder_set_aside_by_a_killed_run_comes_back(tmp_path):
    write(tmp_path / "out", "old")
    (tmp_path / "out").rename(tmp_path / ".replaced-out")
    with pytest.raises(RuntimeError):
        write(tmp_path / "out", "broken")
    assert (tmp_path / "out" / "data").read_text() == "old"


def test_a_file_that_the_user_added_stops_a_replacement(tmp_path):
    write(tmp_path / "out", "old")
    (tmp_path / "out" / "notes.txt").write_text("mine")
    with pytest.raises(SkipThoughtError, match=r"notes\.txt is not part of the thing"):
        write(tmp_path / "out", "new")
