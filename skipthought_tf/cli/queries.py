"""The queries of `skipthought search`, in batches that never wait for a line yet to be typed."""

import codecs
import io
import sys
from collections.abc import Iterator, Sequence

import pandas as pd

from skipthought_tf.runtime.encode_file import chunked
from skipthought_tf.text.readers.documents import read_rows
from skipthought_tf.text.readers.files import detect_encoding
from skipthought_tf.text.readers.inputs import STANDARD_INPUT
from skipthought_tf.text.readers.options import ReadingOptions

_BYTES_PER_READ = 1 << 20


def query_batches(
    typed: Sequence[str] | None, file: str | None, options: ReadingOptions
) -> Iterator[list[tuple[str | None, str]]]:
    """Yield lists of (id or None, text): the typed queries, and then the file's."""
    if typed:
        yield [(None, text) for text in typed]
    if file == STANDARD_INPUT and (stream := _live_input(options)):
        for lines in _lines_so_far(stream):
            yield list(read_rows(pd.Series(lines), ReadingOptions(mask=options.mask)))
    elif file:
        yield from chunked(read_rows(file, options))


def _live_input(options: ReadingOptions) -> io.BufferedReader | None:
    """Return standard input, if it is lines of UTF-8. Anything else is read as a file is."""
    stream = sys.stdin.buffer
    is_plain = options.format in (None, "auto", "text") and options.encoding in (None, "utf-8")
    if not is_plain or not isinstance(stream, io.BufferedReader) or stream.seekable():
        return None
    try:
        return None if "\0" in codecs.utf_8_decode(stream.peek(), "strict", False)[0] else stream
    except UnicodeDecodeError:
        return None


def _lines_so_far(stream: io.BufferedReader) -> Iterator[list[str]]:
    """Yield all the whole lines that have arrived, so that a piped file is still batched."""
    unfinished = b""
    while arrived := stream.read1(_BYTES_PER_READ):
        whole, end, unfinished = (unfinished + arrived).rpartition(b"\n")
        if end:
            yield _decoded(whole + end)
    if unfinished:
        yield _decoded(unfinished)


def _decoded(data: bytes) -> list[str]:
    codec = detect_encoding(data) or "utf-8"
    return [line.decode(codec, "replace").removeprefix("\ufeff") for line in data.splitlines()]
