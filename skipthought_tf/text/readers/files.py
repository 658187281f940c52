"""Bytes into text, for every reader: compression, encodings and line ends."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.limits import MAX_RECORD_CHARACTERS, MAX_WHOLE_FILE_CHARACTERS
from skipthought_tf.text.readers.inputs import STANDARD_INPUT

_HEAD_BYTES = 65_536
_BLOCK_CHARACTERS = 262_144
_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
# UTF-32 comes first, because its little-endian mark starts with UTF-16's.
_BYTE_ORDER_MARKS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}
_BINARY_SIGNATURES = (b"%PDF-", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"\x93NUMPY")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_AS_CP1252 = "skipthought_tf.cp1252"


class NotTextError(SkipThoughtError):
    """The file is binary. In a folder, such a file is skipped."""


def read_text(path: Path | str, encoding: str | None = None) -> str:
    """A whole small file, unpacked and decoded, with every line ended by a line feed."""
    blocks, size = [], 0
    for block in read_blocks(path, encoding):
        blocks.append(block)
        size += len(block)
        if size > MAX_WHOLE_FILE_CHARACTERS:
            raise SkipThoughtError(
                f"{display_name(path)} is over the limit of {MAX_WHOLE_FILE_CHARACTERS:,} "
                "characters for a file that is read whole."
            )
    return "".join(blocks)


def read_lines(path: Path | str, encoding: str | None = None) -> Iterator[str]:
    """A file's lines without their ends. Only LF, CRLF and CR end a line."""
    for block in read_blocks(path, encoding):
        yield from block.removesuffix("\n").split("\n")


def read_blocks(path: Path | str, encoding: str | None = None) -> Iterator[str]:
    """A file's text in pieces of bounded size, each made of whole lines."""
    name = display_name(path)
    with open_bytes(path) as (head, stream):
        codec = _checked_encoding(encoding) if encoding else _detect_encoding(head, name)
        # Undecodable bytes are let through and then looked for, so that their line is known.
        errors = _AS_CP1252 if codec == "utf-8" and not encoding else "surrogateescape"
        text = io.TextIOWrapper(stream, codec, errors)
        line = 1
        try:
            while block := text.read(_BLOCK_CHARACTERS):
                last_line = block.rfind("\n") + 1
                block += text.readline(MAX_RECORD_CHARACTERS + 1)
                last_line_number = line + block.count("\n", 0, last_line)
                if len(block) - block.endswith("\n") - last_line > MAX_RECORD_CHARACTERS:
                    raise SkipThoughtError(
                        f"{name}, line {last_line_number}: the line is over the limit of "
                        f"{MAX_RECORD_CHARACTERS:,} characters. Break it into shorter lines."
                    )
                if encoding and (bad := re.search("[\udc80-\udcff]", block)):
                    line += block.count("\n", 0, bad.start())
                    raise _wrong_encoding(f"{name}, line {line}", codec)
                yield block.removeprefix("\ufeff") if line == 1 else block
                line += block.count("\n")
        except UnicodeError as error:
            raise _wrong_encoding(f"{name}, line {line} or later", codec) from error


@contextmanager
def open_bytes(path: Path | str) -> Iterator[tuple[bytes, IO[bytes]]]:
    """Yield a file's first bytes and a stream of all of them, unpacked if it is compressed."""
    name = display_name(path)
    with ExitStack() as stack:
        if str(path) == STANDARD_INPUT:
            stream: IO[bytes] = sys.stdin.buffer
        elif Path(path).is_dir():
            raise SkipThoughtError(f"{name} is a folder; name a file.")
        elif not Path(path).exists():
            raise SkipThoughtError(f"{name} does not exist.")
        else:
            stream = stack.enter_context(Path(path).open("rb"))
        source = _Replayed(stream, name)
        for signature, decompress in _DECOMPRESSORS.items():
            if re.match(signature, source.head):
                source = _Replayed(stack.enter_context(decompress(io.BufferedReader(source))), name)
                break
        yield source.head, io.BufferedReader(source)


@contextmanager
def open_seekable(path: Path | str) -> Iterator[IO[bytes]]:
    """A real file with the same bytes as `open_bytes`, for libraries that cannot read a stream."""
    with open_bytes(path) as (head, stream):
        if str(path) != STANDARD_INPUT and Path(path).is_file():
            with Path(path).open("rb", buffering=0) as file:
                if file.read(len(head)) == head:  # It is not compressed.
                    file.seek(0)
                    yield file
                    return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
            yield copy


def display_name(path: Path | str) -> str:
    """What messages call a file."""
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


class _Replayed(io.RawIOBase):
    """A stream whose head can be looked at first, even if it is a pipe, which cannot seek."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._stream, self._name = stream, name
        self.head = self._read(_HEAD_BYTES)
        self._unread_head = io.BytesIO(self.head)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._unread_head.read(len(buffer)) or self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _read(self, size: int) -> bytes:
        try:
            return self._stream.read(size)
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            raise SkipThoughtError(f"{self._name} is damaged or cut short: {error}") from error


def _detect_encoding(head: bytes, name: str) -> str:
    for marks, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(marks):
            return encoding
    # With no mark, UTF-16 shows in Latin text as a zero in every other byte.
    for encoding, high, low in (("utf-16-le", 1, 0), ("utf-16-be", 0, 1)):
        if head[high::2].count(0) > max(2, len(head) / 4) and 0 not in head[low:200:2]:
            return encoding
    controls = len(_CONTROL_BYTE.findall(head))
    if head.startswith(_BINARY_SIGNATURES) or controls > max(2, len(head) / 50):
        raise NotTextError(
            f"{name} is not a text file. Unpack it or save it as text; "
            "if it is text, name its encoding with --encoding."
        )
    # Western text has a stray byte here and there. Whole words of them are another code page.
    escaped = head.decode("utf-8", "surrogateescape")
    runs = list(re.finditer("[\udc80-\udcff]{3,}", escaped))
    if len(runs) >= 3 and sum(len(run[0]) for run in runs) > len(head) / 20:
        line = escaped.count("\n", 0, runs[0].start()) + 1
        raise _wrong_encoding(f"{name}, line {line}", "UTF-8, UTF-16 or cp1252")
    return "utf-8"


def _checked_encoding(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except LookupError as error:
        raise SkipThoughtError(f"--encoding {encoding!r} is not a known text encoding.") from error
    return encoding


def _wrong_encoding(where: str, encoding: str) -> SkipThoughtError:
    return SkipThoughtError(
        f"{where}: the text is not {encoding}. Save it as UTF-8, or name its encoding with "
        "--encoding, such as cp1251."
    )


def _decode_as_cp1252(error: UnicodeError) -> tuple[str, int]:
    # Decided byte by byte, because a file's first accent can come gigabytes after its head.
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_AS_CP1252, _decode_as_cp1252)
