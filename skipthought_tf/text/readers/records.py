"""Every table-like input, read as a stream of records whose values are all strings."""

import itertools
import json
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skipthought_tf.errors import SkipThoughtError, first_line
from skipthought_tf.text.limits import MAX_JSON_DEPTH, MAX_RECORD_CHARACTERS
from skipthought_tf.text.readers.delimited import read_delimited
from skipthought_tf.text.readers.files import display_name, open_seekable, read_lines
from skipthought_tf.text.readers.inputs import TFDS_PREFIX

Record = tuple[int, dict[str, str]]  # Its line or row number, and its values by lower-case name.

_COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz")
_FORMAT_OF_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}
_PARQUET_ROWS_PER_READ = 64


def detect_format(location: str) -> str:
    """One of "text", "csv", "jsonl", "parquet" and "tfds", going by the name."""
    if location.startswith(TFDS_PREFIX):
        return "tfds"
    path = Path(location.lower())
    if path.suffix in _COMPRESSION_SUFFIXES:
        path = path.with_suffix("")
    return _FORMAT_OF_SUFFIX.get(path.suffix, "text")


def read_records(
    location: str, file_format: str, encoding: str | None = None, text_column: str | None = None
) -> Iterator[Record]:
    """A table's records. A null is an empty string, and a nested field is named `outer.inner`."""
    name = display_name(location)
    values: Iterator[tuple[int, Any]]
    if file_format == "tfds":
        values = enumerate(_read_tfds(location.removeprefix(TFDS_PREFIX)), start=1)
    elif file_format == "parquet":
        values = enumerate(_read_parquet(location), start=1)
    elif file_format == "jsonl":
        values = _read_json(read_lines(location, encoding), name)
    else:
        values = read_delimited(read_lines(location, encoding), name, text_column)
    for number, value in values:
        try:
            yield number, dict(_flatten(value if isinstance(value, dict) else {"text": value}))
        except _PastLimitError as error:
            unit = "line" if file_format in ("csv", "jsonl") else "row"
            raise SkipThoughtError(f"{name}, {unit} {number}: {error}") from None


def frame_records(frame: pd.DataFrame) -> Iterator[Record]:
    """A DataFrame's records, numbered from 0. A named index is one more column."""
    frame = frame.reset_index([n for n in frame.index.names if n and n not in frame.columns])
    for number, row in enumerate(frame.itertuples(index=False, name=None)):
        yield number, dict(_flatten(dict(zip(frame.columns, row, strict=True))))


class _PastLimitError(SkipThoughtError):
    pass


_TOO_DEEP = f"the record is nested deeper than the limit of {MAX_JSON_DEPTH} levels."


def _flatten(record: dict[str, Any], prefix: str = "", depth: int = 1) -> Iterator[tuple[str, str]]:
    if depth > MAX_JSON_DEPTH:
        raise _PastLimitError(_TOO_DEEP)
    for key, value in record.items():
        name = prefix + str(key).strip().lower()
        if isinstance(value, dict):
            yield from _flatten(value, f"{name}.", depth + 1)
        elif isinstance(value, list | tuple | np.ndarray):
            # A list of messages becomes one text, with a paragraph for each.
            columns: dict[str, list[str]] = {}
            for item in value:
                for column, text in _flatten({name: item}, depth=depth + 1):
                    columns.setdefault(column, []).append(text)
            yield from ((column, "\n\n".join(texts)) for column, texts in columns.items())
        else:
            yield name, _as_text(value)


def _as_text(value: Any) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    elif isinstance(value, float) and value.is_integer():  # An id column that has had a null.
        value = int(value)
    text = "" if pd.isna(value) else str(value)
    if len(text) > MAX_RECORD_CHARACTERS:
        raise _PastLimitError(f"a value is over the limit of {MAX_RECORD_CHARACTERS:,} characters.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.isascii():
        return text
    # JSON can spell half of a surrogate pair, which UTF-8 cannot hold.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return unicodedata.normalize("NFC", text)


def _read_json(lines: Iterator[str], name: str) -> Iterator[tuple[int, Any]]:
    """JSON Lines, or else one JSON value over the whole file, such as an array of records."""
    filled = ((number, line) for number, line in enumerate(lines, start=1) if line.strip())
    for index, (number, line) in enumerate(filled):
        if index == 0 and (line.lstrip().startswith("[") or line.strip() == "{"):
            value = _parse_json(_join_within_limit(line, lines, name), name, number)
            yield from enumerate(value if isinstance(value, list) else [value], start=1)
        else:
            yield number, _parse_json(line.lstrip("\ufeff"), name, number)


def _join_within_limit(first: str, rest: Iterator[str], name: str) -> str:
    lines, size = [], 0
    for line in itertools.chain([first], rest):
        lines.append(line)
        size += len(line) + 1
        if size > MAX_RECORD_CHARACTERS:
            raise SkipThoughtError(
                f"{name} is one JSON value, over the limit of {MAX_RECORD_CHARACTERS:,} "
                "characters. Save it as JSON Lines, with one record on each line."
            )
    return "\n".join(lines)


def _parse_json(text: str, name: str, first_line: int) -> Any:
    try:
        # Numbers keep their spelling, so that a long id is not rounded.
        return json.loads(text, strict=False, parse_int=str)
    except RecursionError:
        raise SkipThoughtError(f"{name}, line {first_line}: {_TOO_DEEP}") from None
    except json.JSONDecodeError as error:
        raise SkipThoughtError(
            f"{name}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}, column "
            f"{error.colno}). Mend the line, or read the file as plain text with --format text."
        ) from error


def _read_parquet(location: str) -> Iterator[dict[str, Any]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with open_seekable(location) as source:
        try:
            file = pq.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)
            for batch in file.iter_batches(_PARQUET_ROWS_PER_READ):
                yield from batch.to_pylist()
        except (pa.ArrowException, OSError) as error:
            raise SkipThoughtError(
                f"{display_name(location)} is damaged, or is not Parquet: {error}"
            ) from error


def _read_tfds(name: str) -> Iterator[dict[str, Any]]:
    """The examples of a dataset's "train" split, or of its first split if it has no such one."""
    import tensorflow_datasets as tfds

    try:
        builder = tfds.builder(name)
        if not builder.is_prepared():
            config = tfds.download.DownloadConfig(try_download_gcs=False)
            builder.download_and_prepare(download_config=config)
    except Exception as error:  # Each dataset's own download code can raise anything.
        reason = first_line(error)
        raise SkipThoughtError(f"{TFDS_PREFIX}{name} could not be loaded: {reason}") from error
    split = "train" if "train" in builder.info.splits else next(iter(builder.info.splits))
    for example in tfds.as_numpy(builder.as_dataset(split=split, shuffle_files=False)):
        yield tfds.core.utils.map_nested(
            lambda value: getattr(value, "tolist", lambda: value)(), example
        )
