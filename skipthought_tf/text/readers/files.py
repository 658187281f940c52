"""Bytes into text, for every reader: compression, encodings and line ends."""

import bz2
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

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.limits import MAX_RECORD_CHARACTERS, MAX_WHOLE_FILE_CHARACTERS
from skipthought_tf.text.readers.inputs import STANDARD_INPUT, display_name

logger = logging.getLogger(__name__)

_BLOCK_CHARACTERS = 262_144
_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_UNICODE = "utf-8 utf-16 utf-16-le utf-16-be utf-32"
# With more Latin code pages than cp1252 to choose from, chardet misreads short Western text.
_CODE_PAGES = "cp1252 cp1251 koi8-r cp1253 cp1255 cp1256 cp874 cp932 euc-jp gb18030 big5 cp949"
_TOO_LONG = f"the line is over the limit of {MAX_RECORD_CHARACTERS:,} characters. Break it up."
_UNDECODED = re.compile("[\udc80-\udcff]")


class NotTextError(SkipThoughtError):
    """A file that has no text to read. In a folder, it is skipped and counted under `reason`."""

    def __init__(self, message: str, reason: str = "binary") -> None:
        super().__init__(message)
        self.reason = reason


def read_text(path: Path | str, encoding: str | None = None) -> str:
    """A whole small file, unpacked and decoded, with every line ended by a line feed."""
    return join_within(read_blocks(path, encoding), MAX_WHOLE_FILE_CHARACTERS, path)


def join_within(pieces: Iterable[str], limit: int, path: Path | str, remedy: str = "") -> str:
    """Join the pieces of a file, refusing it as soon as they pass `limit` characters."""
    whole = io.StringIO()
    if any(whole.tell() + whole.write(piece) > limit for piece in pieces):
        raise SkipThoughtError(f"{path} is read whole, and is over {limit:,} characters. {remedy}")
    return whole.getvalue()


def read_lines(path: Path | str, encoding: str | None = None) -> Iterator[str]:
    """A file's lines without their ends. Only LF, CRLF and CR end a line."""
    for block in read_blocks(path, encoding):
        yield from block.removesuffix("\n").split("\n")


def read_blocks(path: Path | str, encoding: str | None = None) -> Iterator[str]:
    """A file's text in pieces of bounded size, each made of whole lines."""
    name, line, code_page = display_name(path), 1, None
    with open_bytes(path) as (head, stream):
        # A log's colour codes, and the mark that ends a DOS file, do not make it binary.
        if not (codec := _detect(re.sub(rb"[\x1a\x1b]", b" ", head[:4096]), _UNICODE)):
            raise NotTextError(f"{name} is not a text file. Unpack it, or save it as UTF-8 text.")
        # Bytes that are not UTF-8 are let through, since the first may come gigabytes in.
        text = io.TextIOWrapper(stream, encoding or codec, "surrogateescape", newline="")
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
                    if encoding or codec != "utf-8":
                        line += block.count("\n", 0, bad.start())
                        raise UnicodeError
                    code_page = code_page or _code_page(block, name)
                    block = _decoded_again(block, code_page)
                if block := block.removeprefix("\ufeff") if line == 1 else block:
                    yield block
                line += block.count("\n")
        except UnicodeError as error:
            raise SkipThoughtError(
                f"{name}, line {line} or later: the text is not {code_page or text.encoding}. Save "
                "it as UTF-8, or name its encoding with --encoding, such as cp1251."
            ) from error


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
            raise SkipThoughtError(f"Cannot read {display_name(path)}: {why}.") from error


def _head(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    head = stream.read(65_536)
    stream.seek(0)
    return head


def _detect(sample: bytes, encodings: str) -> str | None:
    """The likeliest of `encodings`, the first if none fits, or None for binary data."""
    names = encodings.split()
    options: Any = {"include_encodings": names, "no_match_encoding": names[0]}
    return chardet.detect(sample, compat_names=False, **options)["encoding"]


def _code_page(block: str, name: str) -> str | None:
    """What a block that is not UTF-8 is, unless it only has a stray byte here and there."""
    if 4 * len("".join(re.findall("[\udc80-\udcff]{2,}", block))) < len(
        re.sub("[\0-~]", "", block)
    ):
        return None
    sample = "\n".join(filter(_UNDECODED.search, block.split("\n")))
    code_page = _detect(sample.encode(errors="surrogateescape"), _CODE_PAGES)
    logger.info("%s: reading it as %s; --encoding names another.", name, code_page)
    return code_page


def _decoded_again(block: str, code_page: str | None) -> str:
    if code_page and code_page != "cp1252":
        return block.encode(errors="surrogateescape").decode(code_page)
    return _UNDECODED.sub(lambda c: bytes([ord(c[0]) & 255]).decode("cp1252", "replace"), block)
