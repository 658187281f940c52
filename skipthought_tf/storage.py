"""Stored folders: described by a manifest, written beside their target and then renamed."""

import json
import os
import shutil
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from skipthought_tf.errors import SkipThoughtError

MANIFEST = "manifest.json"
GIT_ATTRIBUTES = ".gitattributes"

_SECONDS_FOR_READERS = 5
_LARGEST_TEXT_FILE = 1 << 28


def write_manifest(
    folder: Path,
    kind: str,
    format_version: int,
    fields: Mapping[str, Any],
    files: Iterable[Path] | None = None,
) -> None:
    """Describe a folder, with the size of `files` (by default all), so that a cut is noticed."""
    sizes = {
        path.relative_to(folder).as_posix(): path.stat().st_size
        for path in sorted(folder.rglob("*") if files is None else files)
        if path.is_file() and path != folder / MANIFEST
    }
    manifest = {"kind": kind, "format_version": format_version, **fields, "files": sizes}
    write_json(folder / MANIFEST, manifest)


def read_manifest(folder: Path, kind: str, newest_version: int) -> dict[str, Any]:
    """Read a folder's manifest, after checking its kind, its version and its files."""
    path = folder / MANIFEST
    if not folder.exists():
        raise SkipThoughtError(f"The {kind} {folder} does not exist.")
    if not path.is_file():
        raise SkipThoughtError(f"{folder} is not a skipthought {kind}: it has no {MANIFEST}.")
    try:
        manifest = json.loads(path.read_bytes())
        found, version = manifest["kind"], int(manifest["format_version"])
        sizes, sums = dict(manifest.get("files", {})), dict(manifest.get("checksums", {}))
    except (ValueError, KeyError, TypeError) as error:
        raise SkipThoughtError(f"{path} is damaged, or is not a {kind}'s manifest.") from error
    if found != kind:
        raise SkipThoughtError(f"{folder} holds a skipthought {found}, not the {kind} needed here.")
    if version > newest_version:
        raise SkipThoughtError(
            f"{folder} has {kind} format version {version}, which is newer than this release "
            f"reads ({newest_version}). Upgrade skipthought-tf."
        )
    for name, size in sizes.items():
        if not _is_for_people(name) and (fault := _fault(folder / name, size, sums.get(name))):
            raise SkipThoughtError(f"The {kind} {folder} is damaged: {name} {fault}")
    return manifest


def checksums(folder: Path, files: Iterable[Path]) -> dict[str, int]:
    """Return the manifest's field `checksums`, which `read_manifest` verifies."""
    names = (path.relative_to(folder).as_posix() for path in sorted(files))
    return {name: _crc32(folder / name) for name in names if not _is_for_people(name)}


def _crc32(file: Path) -> int:
    return zlib.crc32(file.read_bytes())


def _is_for_people(name: str) -> bool:
    """Tell the files that no program here reads, so that a user may edit or lose them."""
    return name.endswith(".md") or name == GIT_ATTRIBUTES


def _fault(file: Path, size: int, checksum: int | None) -> str | None:
    if not file.is_file():
        return "is missing."
    if (found := file.stat().st_size) == size:
        return None if checksum is None or checksum == _crc32(file) else "has changed."
    if size < found < _LARGEST_TEXT_FILE and found - file.read_bytes().count(b"\r\n") == size:
        return (
            "has had its line ends changed from LF to CRLF, as Git does with core.autocrlf=true. "
            "Clone it again with `git -c core.autocrlf=false clone`."
        )
    return f"has {found:,} bytes instead of {size:,}."


def peek(folder: Path) -> dict[str, Any]:
    """Return a folder's manifest unchecked, or nothing if this package did not write the folder."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        return manifest if {"kind", "format_version"} <= manifest.keys() else {}
    except (OSError, ValueError, AttributeError):
        return {}


def stored_kind(folder: Path) -> str | None:
    """Return the kind that a folder's manifest declares, or None if the folder is not ours."""
    return peek(folder).get("kind")


def write_json(target: Path, value: Any) -> None:
    """Replace a JSON file in one step."""
    with staged_file(target) as staging:
        staging.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n", encoding="utf-8")


@contextmanager
def staged_file(target: Path) -> Iterator[Path]:
    """Yield a path to write, which replaces `target` only if the block succeeds."""
    if target.is_dir():
        raise SkipThoughtError(f"{target} is a folder; name a file to write.")
    target.parent.mkdir(parents=True, exist_ok=True)
    # The name keeps its suffix, which some writers insist on.
    staging = target.with_name(f".partial-{target.name}")
    with exclusive(target):
        try:
            staging.unlink(missing_ok=True)
            if target.exists():  # Private from the start, so that nobody reads it meanwhile.
                staging.touch(mode=0o600)
            yield staging
            flush(staging)
            _copy_permissions(target, staging)
            _rename(staging, target)
        finally:
            staging.unlink(missing_ok=True)


@contextmanager
def staged_folder(target: Path, kind: str) -> Iterator[Path]:
    """Yield an empty folder to fill, which replaces `target` only if the block succeeds.

    The only things ever replaced are an empty folder and a `kind` that this package wrote.
    """
    check_replaceable(target, kind)
    target = target.resolve()
    staging = target.with_name(f".partial-{target.name}")
    with exclusive(target):
        recover(target)
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            _copy_permissions(target, staging)
            yield staging
            for path in staging.rglob("*"):
                if path.is_file():
                    flush(path)
            swap_in(staging, target)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def swap_in(folder: Path, target: Path) -> None:
    """Put `folder` in the place of `target`, so that one of them survives whatever happens.

    That takes two renames. After a kill between them, `recover` brings the old folder back.
    """
    try:
        if target.exists():
            _copy_permissions(target, folder)
            _rename(target, _set_aside(target))
        _rename(folder, target)
    finally:
        recover(target)


def recover(target: Path) -> None:
    """Undo a `swap_in` that stopped between its renames, or clear up after one that did not."""
    old = _set_aside(target)
    if old.exists() and not target.exists():
        _rename(old, target)
    shutil.rmtree(old, ignore_errors=True)


def _set_aside(target: Path) -> Path:
    return target.with_name(f".replaced-{target.name}")


def _rename(source: Path, target: Path) -> None:
    """Rename, waiting for readers: on Windows, a file that is open cannot be replaced."""
    deadline = time.monotonic() + _SECONDS_FOR_READERS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(0.02)
    source.replace(target)


def _copy_permissions(old: Path, new: Path) -> None:
    """Give a replacement the mode and the group of what it replaces, where the system allows."""
    with suppress(OSError):
        shutil.copymode(old, new)
        if hasattr(os, "chown"):
            os.chown(new, -1, old.stat().st_gid)


def check_replaceable(target: Path, kind: str) -> None:
    """Refuse a target that holds anything other than a `kind` written by this package."""
    if not target.exists() or (target.is_dir() and all(map(_is_desktop_file, target.iterdir()))):
        return
    if stored_kind(target) != kind:
        raise SkipThoughtError(
            f"{target} exists and is not a skipthought {kind}, so it is left alone. "
            "Name a new or empty folder."
        )
    listed = {MANIFEST, *peek(target).get("files", {})}
    for path in target.rglob("*"):
        name = path.relative_to(target)
        is_listed = name.as_posix() in listed
        is_cache = "__pycache__" in name.parts  # Left by importing the ONNX client.
        if path.is_file() and not (is_listed or is_cache or _is_desktop_file(path)):
            raise SkipThoughtError(
                f"{path} is not part of the {kind}, and replacing {target} would delete it. "
                "Move it, or name another folder."
            )


@contextmanager
def exclusive(target: Path, shown_as: Path | None = None) -> Iterator[None]:
    """Hold the right to write `target`. The system frees it however the process ends."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    path = target.with_name(f".lock-{target.name}")
    lock = filelock.FileLock(path)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout as error:
        raise SkipThoughtError(
            f"Another run is writing to {shown_as or target}. Wait, or write elsewhere. If that "
            f"run was killed on a file system without locks, delete its lock file {path}."
        ) from error
    try:
        yield
    finally:
        # Removed while still held: filelock rejects a lock taken on a removed file.
        with suppress(OSError):
            path.unlink()
        lock.release()


def is_scratch(path: Path) -> bool:
    """Tell whether a path is what a killed run or a file manager leaves behind."""
    left_by_run = path.name.startswith((".lock-", ".partial-", ".replaced-"))
    return left_by_run or _is_desktop_file(path)


def _is_desktop_file(path: Path) -> bool:
    return path.name in (".DS_Store", "Thumbs.db", "desktop.ini") or path.name.startswith("._")


def remove_empty_folders(folder: Path) -> None:
    """Remove a folder that holds nothing but empty folders. Anything else stays."""
    for path in [*sorted(folder.glob("**/"), reverse=True), folder]:
        with suppress(OSError):
            path.rmdir()


def flush(path: Path) -> None:
    """Wait until a file is on the disk."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
