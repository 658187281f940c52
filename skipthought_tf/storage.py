"""Stored folders: described by a manifest, written beside their target and then renamed."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from skipthought_tf.errors import SkipThoughtError

MANIFEST = "manifest.json"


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
    """Read a folder's manifest, after checking its kind, its version and its files' sizes."""
    path = folder / MANIFEST
    if not folder.exists():
        raise SkipThoughtError(f"The {kind} {folder} does not exist.")
    if not path.is_file():
        raise SkipThoughtError(f"{folder} is not a skipthought {kind}: it has no {MANIFEST}.")
    try:
        manifest = json.loads(path.read_bytes())
        found, version = manifest["kind"], int(manifest["format_version"])
        sizes = dict(manifest.get("files", {}))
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
        file = folder / name
        if not file.is_file():
            raise SkipThoughtError(f"The {kind} {folder} is damaged: {name} is missing.")
        if file.stat().st_size != size:
            raise SkipThoughtError(
                f"The {kind} {folder} is damaged: {name} has {file.stat().st_size:,} bytes "
                f"instead of {size:,}."
            )
    return manifest


def stored_kind(folder: Path) -> str | None:
    """The kind that a folder's manifest declares, or None if this package did not write it."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        return manifest["kind"] if "format_version" in manifest else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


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
            yield staging
            flush(staging)
            staging.replace(target)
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
    replaced = target.with_name(f".replaced-{target.name}")
    with exclusive(target):
        if replaced.exists() and not target.exists():  # Killed between the two renames below.
            replaced.rename(target)
        for leftover in (staging, replaced):
            shutil.rmtree(leftover, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
            for path in staging.rglob("*"):
                if path.is_file():
                    flush(path)
            if target.exists():
                target.rename(replaced)
            staging.rename(target)
            shutil.rmtree(replaced, ignore_errors=True)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def check_replaceable(target: Path, kind: str) -> None:
    """Refuse a target that holds anything other than a `kind` written by this package."""
    if not target.exists() or (target.is_dir() and all(map(_is_desktop_file, target.iterdir()))):
        return
    if stored_kind(target) != kind:
        raise SkipThoughtError(
            f"{target} exists and is not a skipthought {kind}, so it is left alone. "
            "Name a new or empty folder."
        )
    manifest = json.loads((target / MANIFEST).read_bytes())
    listed = {MANIFEST, *manifest.get("files", {})}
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
            f"Another run is writing to {shown_as or target}. Wait, or write elsewhere."
        ) from error
    try:
        yield
    finally:
        # Removed while still held: filelock rejects a lock taken on a removed file.
        with suppress(OSError):
            path.unlink()
        lock.release()


def is_scratch(path: Path) -> bool:
    """Whether this is what a killed run or a file manager leaves behind."""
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
