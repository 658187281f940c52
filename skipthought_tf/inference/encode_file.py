"""Encoding a file of any size into a .npy file."""

import csv
import itertools
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple, TypeVar

import numpy as np

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.inference.sentence_encoder import SentenceEncoder
from skipthought_tf.progress import progress_bar
from skipthought_tf.storage import staged_file
from skipthought_tf.text.limits import MAX_SENTENCE_BYTES
from skipthought_tf.text.readers.documents import ReadingOptions, read_rows
from skipthought_tf.text.readers.tables import spreadsheet_safe

_ROWS_PER_CHUNK = 16_384
T = TypeVar("T")


class Shard(NamedTuple):
    """The rows whose number, from 0, leaves the remainder `part` when divided by `parts`."""

    part: int = 0
    parts: int = 1


def encode_file(
    encoder: SentenceEncoder, source: Path | str, out: Path, options: ReadingOptions, shard: Shard
) -> tuple[int, Path | None]:
    """Write one vector for each row. Return their number, and the file of ids if rows have ids."""
    if out.suffix.lower() != ".npy":
        raise SkipThoughtError(f"--out must name a .npy file. Received: {out}.")
    ids_path = out.with_suffix(".ids.csv")
    rows = ((row_id, text[:MAX_SENTENCE_BYTES]) for row_id, text in read_rows(source, options))
    count, ids = 0, None
    with ExitStack() as stack:
        file = stack.enter_context(stack.enter_context(staged_file(out)).open("wb"))
        bar = stack.enter_context(progress_bar(desc="Encoding", unit=" rows", unit_scale=True))
        _write_header(file, 0, encoder.dimension)
        for chunk in chunked(itertools.islice(rows, shard.part, None, shard.parts)):
            row_ids, texts = zip(*chunk, strict=True)
            file.write(encoder.encode(texts).data)
            if ids is None and any(row_id is not None for row_id in row_ids):
                staging = stack.enter_context(staged_file(ids_path))
                ids = csv.writer(
                    stack.enter_context(staging.open("w", encoding="utf-8", newline=""))
                )
                ids.writerows([["id"], *[[""]] * count])
            if ids is not None:
                ids.writerows([spreadsheet_safe(row_id or "")] for row_id in row_ids)
            count += len(chunk)
            bar.update(len(chunk))
        _write_header(file, count, encoder.dimension)
    return count, ids_path if ids else None


def chunked(items: Iterable[T]) -> Iterator[list[T]]:
    """Lists that are long enough to sort into good batches, and short enough to hold."""
    iterator = iter(items)
    while chunk := list(itertools.islice(iterator, _ROWS_PER_CHUNK)):
        yield chunk


def _write_header(file: IO[bytes], rows: int, dimension: int) -> None:
    # NumPy pads the header so that the row count can grow without moving the data.
    file.seek(0)
    header = {"descr": "<f4", "fortran_order": False, "shape": (rows, dimension)}
    np.lib.format.write_array_header_1_0(file, header)
