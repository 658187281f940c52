import errno
import fcntl
import os
import stat
from pathlib import Path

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


@pytest.mark.parametrize("stopped_at", [1, 2])
def test_an_interrupt_at_either_rename_leaves_the_old_folder(stopped_at, tmp_path, monkeypatch):
    write(tmp_path / "out", "old")
    renames, replace = [], Path.replace

    def interrupted(source, target):
        renames.extend([source] if source.is_dir() else [])
        if len(renames) == stopped_at:
            raise KeyboardInterrupt
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "out", "new")
    assert (tmp_path / "out" / "data").read_text() == "old"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_replacement_keeps_the_mode_and_is_private_meanwhile(tmp_path):
    def mode(path):
        return stat.S_IMODE(path.stat().st_mode)

    (tmp_path / "out").mkdir(mode=0o700)
    with storage.staged_folder(tmp_path / "out", "thing") as folder:
        assert mode(folder) == 0o700
    (tmp_path / "file").touch(mode=0o640)
    with storage.staged_file(tmp_path / "file") as file:
        file.write_text("private")
        assert mode(file) == 0o600
    assert (mode(tmp_path / "out"), mode(tmp_path / "file")) == (0o700, 0o640)


def test_a_file_that_a_reader_holds_open_on_windows_is_waited_for(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(errno.EACCES, "Access is denied")] * 3, os.replace

    def while_open(source, target):
        if refusals:
            raise refusals.pop()
        replace(source, target)

    monkeypatch.setattr(os, "replace", while_open)
    storage.write_json(tmp_path / "manifest.json", 7)
    assert ((tmp_path / "manifest.json").read_text(), refusals) == ("7\n", [])


@pytest.mark.filterwarnings("ignore:flock not supported")
def test_the_lock_of_a_killed_writer_on_a_mount_without_locks_is_named(tmp_path, monkeypatch):
    def unsupported(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    def write_again():
        with storage.exclusive(tmp_path / "out"):
            return True

    monkeypatch.setattr(fcntl, "flock", unsupported)
    lock = tmp_path / ".lock-out"
    with storage.exclusive(tmp_path / "out"), pytest.raises(SkipThoughtError, match=str(lock)):
        write_again()
    assert write_again()
