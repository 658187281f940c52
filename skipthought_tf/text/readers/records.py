"""Every table-like input, read as a stream of records whose values are all strings."""

import json
import logging
import unicodedata
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain, islice
from typing import Any, Self

import numpy as np
import pandas as pd

from skipthought_tf.errors import SkipThoughtError, first_line
from skipthought_tf.text.limits import MAX_RECORD_CHARACTERS
from skipthought_tf.text.readers.columns import ID_COLUMNS, TEXT_COLUMNS, usual_column
from skipthought_tf.text.readers.delimited import name_cells, read_delimited
from skipthought_tf.text.readers.files import join_within, open_bytes, read_lines
from skipthought_tf.text.readers.inputs import TFDS_PREFIX, display_name
from skipthought_tf.text.readers.options import ReadingOptions

logger = logging.getLogger(__name__)

Record = tuple[int, dict[str, str]]  # Its line or row number, and its values by lower-case name.
_Values = Iterator[tuple[int, Any]]


class Several(str):
    """A list of values. As text, it has a paragraph for each."""

    items: list[str]

    @classmethod
    def of(cls, values: Iterable[str]) -> Self:
        """Those of the values that are not blank."""
        items = [value for value in values if value.strip()]
        several = cls("\n\n".join(items))
        several.items = items
        return several


class Number(str):
    """A value that its source held as a number, so that a point in it is a decimal point."""


def read_records(location: str, file_format: str, options: ReadingOptions) -> Iterator[Record]:
    """A table's records. A null is an empty string, and a nested field is named `outer.inner`."""
    name = display_name(location)
    read = {"csv": _csv, "jsonl": _json, "parquet": _parquet, "xlsx": _sheet, "tfds": _tfds}
    try:
        values = read[file_format](location, options)
        head = list(islice(values, 1))
        values = chain(head, values)
        if file_format == "csv":  # Its cells are flat text already.
            yield from name_cells(((n, list(map(_tidy, row))) for n, row in values), name, options)
            return
        if head and isinstance(head[0][1], list):
            rows = ((n, row if isinstance(row, list) else [row]) for n, row in values)
            values = name_cells(((n, list(map(_as_text, row))) for n, row in rows), name, options)
        for number, value in values:
            yield number, _flatten(value if isinstance(value, dict) else {"text": value})
    except RecursionError:
        raise SkipThoughtError(f"{name} has a record that is nested too deeply.") from None


def frame_records(frame: pd.DataFrame) -> Iterator[Record]:
    """A DataFrame's records, numbered from 0. A named index is one more column."""
    frame = frame.reset_index([n for n in frame.index.names if n and n not in frame.columns])
    repeats = frame.columns.duplicated()
    names = [f"{name}.{n + 1}" if repeats[n] else name for n, name in enumerate(frame.columns)]
    for number, row in enumerate(frame.itertuples(index=False, name=None)):
        yield number, _flatten(dict(zip(names, row, strict=True)))


def mapping_records(mappings: Iterable[Any]) -> Iterator[Record]:
    """Records in memory, numbered from 0. Unlike a frame's, they need not have the same keys."""
    return enumerate(_flatten(dict(each)) for each in mappings)


def _flatten(record: dict[Any, Any], prefix: str = "") -> dict[str, str]:
    flat = {}
    for key, value in record.items():
        name = prefix + str(key).strip().lower()
        if isinstance(value, str):
            flat[name] = _tidy(value)
        elif isinstance(value, dict):
            flat |= _flatten(value, f"{name}.")
        elif isinstance(value, list | tuple | np.ndarray):
            columns: dict[str, list[str]] = {} if len(value) else {name: []}
            for column, text in chain.from_iterable(_flatten({name: v}).items() for v in value):
                columns.setdefault(column, []).extend(getattr(text, "items", [text]))
            flat |= {column: Several.of(texts) for column, texts in columns.items()}
        else:
            flat[name] = _as_text(value)
    return flat


def _as_text(value: Any) -> str:
    if isinstance(value, bytes):
        return _tidy(value.decode(errors="replace"))
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))  # An id column that has had a null.
    return Number(value) if isinstance(value, float | np.floating | Decimal) else _tidy(str(value))


def _tidy(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.isascii():
        return text
    # JSON can spell half of a surrogate pair, which UTF-8 cannot hold.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return unicodedata.normalize("NFC", text)


def _csv(location: str, options: ReadingOptions) -> _Values:
    return read_delimited(read_lines(location, options.encoding), display_name(location), options)


def _json(location: str, options: ReadingOptions) -> _Values:
    """JSON Lines, or else one JSON value over the whole file."""
    name, lines = display_name(location), read_lines(location, options.encoding)
    filled = ((n, line.strip("\ufeff \t")) for n, line in enumerate(lines, 1) if line.strip())
    if not (head := list(islice(filled, 2))):
        return
    start, first = head[0]
    is_open = first[:1] in "[{" and first[:1] + first[-1:] not in ("[]", "{}")
    if is_open or (len(head) == 1 and (first[:1] == "[" or ".jsonl" not in name.lower())):
        remedy = "Save it as JSON Lines, with one record on each line."
        pieces = (f"{line}\n" for line in chain((line for _, line in head), lines))
        whole = _parse(join_within(pieces, MAX_RECORD_CHARACTERS, name, remedy), name, start)
        yield from enumerate(_unwrap(whole, name, options), start=1)
    else:
        yield from ((number, _parse(line, name, number)) for number, line in chain(head, filled))


def _parse(text: str, name: str, start: int) -> Any:
    try:
        # Numbers keep their spelling, so that a long id is not rounded.
        return json.loads(text, strict=False, parse_int=str)
    except json.JSONDecodeError as error:
        raise SkipThoughtError(
            f"{name}, line {start + error.lineno - 1}: not valid JSON ({error.msg}, column "
            f"{error.colno}). Mend the line, or read the file as plain text with --format text."
        ) from error


def _unwrap(value: Any, name: str, options: ReadingOptions) -> list[Any]:
    """The records of an array, of an object that wraps one, or of a layout that pandas writes."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    named = options.text_columns
    strings = [key for key in value if isinstance(value[key], str)]
    if usual_column(strings, (*ID_COLUMNS, "text", "body", *named)):
        return [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [dict(zip(map(str, value["columns"]), row, strict=False)) for row in value["data"]]
    flat = pd.json_normalize(value).iloc[0].items() if value else ()
    lists = {k: v for k, v in flat if isinstance(v, list) and v and isinstance(v[0], dict | list)}
    lists = {k: v for k, v in lists.items() if not k.startswith("schema.")}
    lists = {k: v for k, v in lists.items() if f" {k}." in " ".join(("", *named))} or lists
    if len(lists) > 1:
        raise SkipThoughtError(
            f"{name} has several lists of records: {', '.join(lists)}. "
            f"Name one with its field, as in --text-column {next(iter(lists))}.text."
        )
    kinds = set(map(type, value.values()))
    if lists or kinds not in ({dict}, {list}):
        return next(iter(lists.values()), [value])
    table = pd.DataFrame({key: pd.Series(part, dtype=object) for key, part in value.items()})
    if usual_column(value, (*TEXT_COLUMNS, *named)) or all(str(i).isdigit() for i in table.index):
        return table.to_dict("records")
    return [{"id": key, **record} for key, record in value.items()]


def _parquet(location: str, _: ReadingOptions) -> _Values:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with open_bytes(location) as (_head, stream):
        try:
            batches = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False).iter_batches(64)
            yield from enumerate((row for batch in batches for row in batch.to_pylist()), start=1)
        except pa.ArrowException as error:
            raise SkipThoughtError(f"{location} is damaged, or is not Parquet: {error}") from error


def _sheet(location: str, _: ReadingOptions) -> _Values:
    from python_calamine import CalamineError, load_workbook

    with open_bytes(location) as (_head, stream):
        try:
            book = load_workbook(stream)
            sheets = [s for s in map(book.get_sheet_by_name, book.sheet_names) if s.height]
        except CalamineError as error:
            raise SkipThoughtError(f"{location} is damaged, or is no workbook: {error}") from error
    sheets.sort(key=lambda sheet: -sheet.height * sheet.width)
    for unread in sheets[1:]:
        logger.warning("%s: only the largest sheet is read, not %r.", location, unread.name)
    return enumerate(sheets[0].to_python() if sheets else [], start=1)


def _tfds(location: str, _: ReadingOptions) -> _Values:
    """The examples of a dataset's "train" split, or of its first split if it has no such one."""
    import tensorflow_datasets as tfds

    try:
        splits = tfds.load(location.removeprefix(TFDS_PREFIX))
    except Exception as error:  # Each dataset's own download code can raise anything.
        raise SkipThoughtError(f"{location} could not be loaded: {first_line(error)}") from error
    return enumerate(tfds.as_numpy(splits.get("train", next(iter(splits.values())))), start=1)
