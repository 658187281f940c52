"""Turns bytes into text for every reader: compression, encodings and line ends."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import chardet

from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.text.limits import MAX_RECORD_CHARACTERS, MAX_WHOLE_FILE_CHARACTERS
from skipthought_tf.text.readers.inputs import STANDARD_INPUT, display_name

logger = logging.getLogger(__name__)

_BLOCK_CHARACTERS = 262_144
_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
# With more Latin code pages than cp1252 to choose from, chardet misreads short Western text.
_ENCODINGS = (
    *("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1251", "koi8-r"),
    *("cp1253", "cp1255", "cp1256", "cp874", "cp932", "euc-jp", "gb18030", "big5", "cp949"),
)
_SAMPLE_BYTES = 65_536
_HEAD_BYTES = 4096
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_LONG_ASCII_RUN = re.compile(rb"([\0-\x7f]{30})[\0-\x7f]+([\0-\x7f]{30})")
# The second byte of a Japanese or Chinese character may be in the ASCII range.
_RUN_BEYOND_ASCII = re.compile(rb"(?:[\x80-\xff][@-~]?){3,}")
# As cp1252 it would read like "cafÃ©", so the file is UTF-8 with damage or mixes two encodings.
_ACCENT_IN_UTF8 = re.compile(rb"[a-z]\xc3[\x80-\xbf]|\xc3[\x80-\xbf][a-z]|\xe2\x80[\x90-\xa6]")
_CONTROL = re.compile(rb"[\0-\x1f\x7f]")
_TOO_LONG = f"the line is over the limit of {MAX_RECORD_CHARACTERS:,} characters. Break it up."
_UNDECODED = re.compile("[\udc80-\udcff]")


class UnreadableError(SkipThoughtError):
    """A file that cannot be opened, unpacked or decoded. `reason` says why in a few words."""

    def __init__(self, message: str, reason: str = "unreadable") -> None:
        super().__init__(message)
        self.reason = reason


class NotTextError(UnreadableError):
    """A file that has no text to read. In a folder, it is always skipped."""


def read_text(path: Path | str, encoding: str | None = None) -> str:
    """Return a whole file, unpacked and decoded, with every line ended by a line feed."""
    return join_within(read_blocks(path, encoding), MAX_WHOLE_FILE_CHARACTERS, path)


def join_within(pieces: Iterable[str], limit: int, path: Path | str, remedy: str = "") -> str:
    """Join the pieces of a file, refusing it as soon as they pass `limit` characters."""
    whole = io.StringIO()
    if any(whole.tell() + whole.write(piece) > limit for piece in pieces):
        raise SkipThoughtError(f"{path} is read whole, and is over {limit:,} characters. {remedy}")
    return whole.getvalue()


def read_lines(
    path: Path | str, encoding: str | None = None, *, is_strict: bool = True
) -> Iterator[str]:
    """Yield a file's lines without their ends. Only LF, CRLF and CR end a line."""
    for block in read_blocks(path, encoding, is_strict=is_strict):
        yield from block.removesuffix("\n").split("\n")


def read_blocks(
    path: Path | str, encoding: str | None = None, *, is_strict: bool = True
) -> Iterator[str]:
    """Yield a file's text in pieces of bounded size, each made of whole lines.

    An invalid byte is refused or, unless `is_strict`, becomes U+FFFD.
    """
    name, line = display_name(path), 1
    with open_bytes(path) as (head, stream):
        # Only UTF-16, UTF-32 and binary files have a NUL, and their first bytes tell them apart.
        sample = head[:_HEAD_BYTES]
        if b"\0" not in sample:
            sample = b"" if encoding else _sample_beyond_ascii(stream)
        if not (detected := detect_encoding(sample)):
            raise NotTextError(
                f"{name} is not a text file. Unpack it, or save it as UTF-8 text.", "binary"
            )
        if not detected.startswith("utf"):
            logger.info(f"{name}: reading it as {detected}; {option('encoding')} names another.")
        # Invalid bytes are let through only so that the message can name their line.
        errors = "surrogateescape" if is_strict else "replace"
        text = io.TextIOWrapper(stream, encoding or detected, errors, newline="")
        try:
            while block := text.read(_BLOCK_CHARACTERS):
                block += (rest := text.readline(MAX_RECORD_CHARACTERS))
                if len(rest) == MAX_RECORD_CHARACTERS:
                    line += block.count("\n")
                    raise SkipThoughtError(f"{name}, line {line}: {_TOO_LONG}")
                if "\r" in block:  # Python's csv module on Windows can end a line with CR CR LF.
                    block += text.readline(MAX_RECORD_CHARACTERS) if block[-1] == "\r" else ""
                    block = re.sub(r"\r\r?\n|\r", "\n", block)
                if not block.isascii() and (bad := _UNDECODED.search(block)):
                    line += block.count("\n", 0, bad.start())
                    raise UnicodeError
                if block := block.removeprefix("\ufeff") if line == 1 else block:
                    yield block
                line += block.count("\n")
        except UnicodeError as error:
            raise UnreadableError(
                f"{name}, line {line} or later: the text is not {text.encoding}. The file may be "
                "cut short, or mix two encodings. Save it as UTF-8, or name its encoding, as in "
                f"{option('encoding', 'cp1251')}.",
                f"not valid {text.encoding}",
            ) from error


def detect_encoding(sample: bytes) -> str | None:
    """Return the encoding of some bytes, or None if they are not text."""
    if b"\0" not in sample and not sample.startswith(_BYTE_ORDER_MARKS):
        ascii_size = len(sample.decode("ascii", "ignore"))
        valid = len(sample.decode(errors="ignore"))
        # A few bad bytes in UTF-8 are damage to report, and no sign of a code page.
        if valid - ascii_size > len(sample.decode(errors="replace")) - valid or sample.isascii():
            return "utf-8"
        # chardet may read a lone "é" as Greek, but other scripts never have only lone letters.
        if 4 * sum(map(len, _RUN_BEYOND_ASCII.findall(sample))) < len(sample) - ascii_size:
            return "utf-8" if _ACCENT_IN_UTF8.search(sample) else "cp1252"
    options: Any = {"include_encodings": _ENCODINGS, "no_match_encoding": "utf-8"}
    return chardet.detect(sample, compat_names=False, **options)["encoding"]


@contextmanager
def open_bytes(path: Path | str) -> Iterator[tuple[bytes, IO[bytes]]]:
    """Yield a file's first bytes and a seekable stream of them all, unpacked if compressed."""
    with ExitStack() as stack:
        try:
            is_piped = str(path) == STANDARD_INPUT
            stream = sys.stdin.buffer if is_piped else stack.enter_context(Path(path).open("rb"))
            if is_piped or not stream.seekable():
                pipe, stream = stream, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, stream)
            for signature, decompress in _DECOMPRESSORS.items():
                if re.match(signature, _head(stream)):
                    stream = stack.enter_context(decompress(stream))
            yield _head(stream), stream
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            why = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
            if isinstance(error, FileNotFoundError):
                raise SkipThoughtError(f"{path} does not exist.") from error
            raise UnreadableError(f"Cannot read {display_name(path)}: {why}.", why) from error


def _head(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    head = stream.read(65_536)
    stream.seek(0)
    return head


def _sample_beyond_ascii(stream: IO[bytes]) -> bytes:
    """Return the first stretches that show a file's encoding, which may come gigabytes in."""
    sample = b""
    while len(sample) < _SAMPLE_BYTES and (block := stream.read(_SAMPLE_BYTES)):
        if not block.isascii():
            sample += _LONG_ASCII_RUN.sub(rb"\1 \2", block)
    stream.seek(0)
    # A pasted log's backspaces and colour codes do not make a file binary.
    return _CONTROL.sub(b" ", sample)
