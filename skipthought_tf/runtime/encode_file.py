"""Encoding a file of any size into a .npy file."""

import itertools
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple, TypeVar

import numpy as np

from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.progress import progress_bar
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder
from skipthought_tf.runtime.text_limits import one_job
from skipthought_tf.storage import staged_file
from skipthought_tf.text.printable import spreadsheet_safe, write_csv_rows
from skipthought_tf.text.readers.documents import ReadingOptions, read_rows

logger = logging.getLogger(__name__)

_CHARACTERS_PER_CHUNK = 64_000_000
_ROWS_PER_CHUNK = 16_384
T = TypeVar("T")


class Shard(NamedTuple):
    """The rows whose number, from 0, leaves the remainder `part` when divided by `parts`."""

    part: int = 0
    parts: int = 1


def encode_file(
    encoder: SentenceEncoder,
    source: Path | str,
    out: Path,
    options: ReadingOptions,
    shard: Shard,
    *,
    exact_ids: bool = False,
) -> tuple[int, Path | None]:
    """Write one vector for each row. Return their number, and the file of ids if rows have ids.

    Unless `exact_ids`, an id that a spreadsheet would run as a formula gets an apostrophe.
    """
    if out.suffix.lower() != ".npy":
        raise SkipThoughtError(f"--out must name a .npy file. Received: {out}.")
    ids_path = out.with_suffix(".ids.csv")
    if any(
        path.exists() and Path(source).exists() and path.samefile(source)
        for path in (out, ids_path)
    ):
        raise SkipThoughtError(
            f"Writing {out} and its ids would replace {source}. Name another file."
        )
    splits = options.layout in ("prose", "lines") or options.document_per == "paragraph"
    if splits or options.language:
        names = ", ".join(map(option, ("layout", "document_per", "language")))
        logger.warning(f"{names} change nothing here: a row is one text.")
    rows = itertools.islice(read_rows(source, options), shard.part, None, shard.parts)
    count, quoted, ids = 0, 0, None
    with one_job(), ExitStack() as stack:
        file = stack.enter_context(stack.enter_context(staged_file(out)).open("wb"))
        bar = stack.enter_context(progress_bar(desc="Encoding", unit=" rows", unit_scale=True))
        _write_header(file, 0, encoder.dimension)
        for chunk in chunked(rows, size=lambda row: len(row[1])):
            row_ids, texts = zip(*chunk, strict=True)
            file.write(encoder.encode(texts).data)
            if ids is None and any(row_id is not None for row_id in row_ids):
                staging = stack.enter_context(staged_file(ids_path))
                ids = stack.enter_context(staging.open("w", encoding="utf-8", newline=""))
                write_csv_rows(ids, [["id"], *[[""]] * count])
            if ids is not None:
                exact = [row_id or "" for row_id in row_ids]
                written = exact if exact_ids else list(map(spreadsheet_safe, exact))
                quoted += sum(map(str.__ne__, exact, written))
                write_csv_rows(ids, zip(written))
            count += len(chunk)
            bar.update(len(chunk))
        _write_header(file, count, encoder.dimension)
    if ids is None:
        ids_path.unlink(missing_ok=True)
    if quoted:
        logger.warning(
            "A spreadsheet would run %d of the ids as formulas, so an apostrophe was put before "
            "them. --exact-ids writes them as they are.",
            quoted,
        )
    return count, ids_path if ids else None


def chunked(items: Iterable[T], size: Callable[[T], int] = lambda _: 0) -> Iterator[list[T]]:
    """Lists that are long enough to sort into good batches, and short enough to hold."""
    chunk, held = [], 0
    for item in items:
        chunk.append(item)
        held += size(item)
        if len(chunk) == _ROWS_PER_CHUNK or held > _CHARACTERS_PER_CHUNK:
            yield chunk
            chunk, held = [], 0
    if chunk:
        yield chunk


def _write_header(file: IO[bytes], rows: int, dimension: int) -> None:
    # NumPy pads the header so that the row count can grow without moving the data.
    file.seek(0)
    header = {"descr": "<f4", "fortran_order": False, "shape": (rows, dimension)}
    np.lib.format.write_array_header_1_0(file, header)
