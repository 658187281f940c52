"""Reads every kind of table as a stream of records whose values are all strings."""

import functools
import json
import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import chain, islice
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from skipthought_tf.errors import SkipThoughtError, first_line, option
from skipthought_tf.text.limits import MAX_RECORD_CHARACTERS
from skipthought_tf.text.readers.columns import (
    ID_COLUMNS,
    TEXT_COLUMNS,
    listed,
    mean_words,
    repeated_columns,
    usual_column,
)
from skipthought_tf.text.readers.delimited import name_cells, read_delimited
from skipthought_tf.text.readers.files import (
    UnreadableError,
    join_within,
    open_bytes,
    read_blocks,
    read_lines,
)
from skipthought_tf.text.readers.inputs import TFDS_PREFIX, display_name
from skipthought_tf.text.readers.options import ReadingOptions

logger = logging.getLogger(__name__)

Record = tuple[int, dict[str, str]]  # Its line or row number, and its values by lower-case name.
_Values = Iterator[tuple[int, Any]]
_NOT_TEXT = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffd]")
_LONGEST_BINARY_ID = 64
_UNNAMED_INDEX = "__index_level_0__"
_MOST_ROWS_ABOVE_HEADER = 20
_SAMPLED_RECORDS = 1000


class Several(str):
    """A list of values. As text, it has a paragraph for each."""

    items: list[str]

    @classmethod
    def of(cls, values: Iterable[str]) -> Self:
        """Return a list of those values that are not blank."""
        items = [value for value in values if value.strip()]
        several = cls("\n\n".join(items))
        several.items = items
        return several


class Number(str):
    """A value that its source held as a number, so that a point in it is a decimal point."""


class Table(NamedTuple):
    """A stream of records, with a sample from which its columns' roles are guessed.

    Attributes:
        head: The first records.
        mean_words: Each column's mean number of words in them.
        records: All the records, from the first.
    """

    head: list[Record]
    mean_words: dict[str, float]
    records: Iterator[Record]

    @classmethod
    def sampled(cls, records: Iterator[Record], options: ReadingOptions) -> Self:
        """Sample some records. Columns that repeat a name become one, with several values."""
        head = list(islice(records, _SAMPLED_RECORDS))
        names = dict.fromkeys(column for _, values in head for column in values)
        if repeats := repeated_columns(names, [*options.text_columns, options.id_column or ""]):

            def merged(record: Record) -> Record:
                values = record[1]
                for name, more in repeats.items():
                    cells = [values.get(name, ""), *(values.pop(each, "") for each in more)]
                    values[name] = Several.of(cells)
                return record

            head, records = list(map(merged, head)), map(merged, records)
        present = dict.fromkeys(column for _, values in head for column in values) or ["text"]
        words = {c: mean_words(values.get(c, "") for _, values in head) for c in present}
        return cls(head, words, chain(head, records))


def read_records(location: str, file_format: str, options: ReadingOptions) -> Iterator[Record]:
    """Yield a table's records. A null is "", and a nested field is named `outer.inner`."""
    name = display_name(location)
    read = {"csv": _csv, "jsonl": _json, "parquet": _parquet, "xlsx": _sheet, "tfds": _tfds}
    try:
        values = read[file_format](location, options)
        head = list(islice(values, 1))
        values = chain(head, values)
        if file_format == "csv":  # Its cells are flat text already.
            yield from name_cells(((n, list(map(tidy, row))) for n, row in values), name, options)
            return
        if head and isinstance(head[0][1], list):
            rows = ((n, row if isinstance(row, list) else [row]) for n, row in values)
            values = name_cells(((n, list(map(_as_text, row))) for n, row in rows), name, options)
        for number, value in values:
            yield number, _flatten(value if isinstance(value, dict) else {"text": value})
    except RecursionError:
        raise SkipThoughtError(f"{name} has a record that is nested too deeply.") from None


def frame_records(frame: pd.DataFrame) -> Iterator[Record]:
    """Yield a DataFrame's records, numbered from 0. A named index is one more column."""
    frame = frame.reset_index([n for n in frame.index.names if n and n not in frame.columns])
    repeats = frame.columns.duplicated()
    names = [f"{name}.{n + 1}" if repeats[n] else name for n, name in enumerate(frame.columns)]
    for number, row in enumerate(frame.itertuples(index=False, name=None)):
        yield number, _flatten(dict(zip(names, row, strict=True)))


def mapping_records(mappings: Iterable[Any]) -> Iterator[Record]:
    """Yield records in memory, numbered from 0. They need not all have the same keys."""
    return enumerate(_flatten(dict(each)) for each in mappings)


@functools.cache
def has_known_order(location: str) -> bool:
    """Return whether a table's rows come as written. TensorFlow Datasets shuffles them on disk."""
    if not location.startswith(TFDS_PREFIX):
        return True
    import tensorflow_datasets as tfds

    return bool(tfds.builder(location.removeprefix(TFDS_PREFIX)).info.disable_shuffling)


def _flatten(record: dict[Any, Any], prefix: str = "") -> dict[str, str]:
    flat = {}
    for key, value in record.items():
        name = prefix + str(key).strip().lower()
        if isinstance(value, str):
            flat[name] = tidy(value)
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
    if isinstance(value, str):
        return tidy(value)
    if isinstance(value, bytes):
        text = value.decode(errors="replace")
        # Prose can spare a damaged letter. An id or a hash cannot, since it would equal others.
        spare = len(text) // 10 if len(value) > _LONGEST_BINARY_ID else 0
        return value.hex() if len(_NOT_TEXT.findall(text)) > spare else tidy(text)
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))  # An id column that has had a null.
    return Number(value) if isinstance(value, float | np.floating | Decimal) else tidy(str(value))


def tidy(text: str) -> str:
    """Return a value with line feeds as its line ends, and in Unicode's composed form."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.isascii():
        return text
    # JSON can spell half of a surrogate pair, which UTF-8 cannot hold.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return unicodedata.normalize("NFC", text)


def _csv(location: str, options: ReadingOptions) -> _Values:
    return read_delimited(read_blocks(location, options.encoding), display_name(location), options)


def _json(location: str, options: ReadingOptions) -> _Values:
    """Read JSON Lines, or else one JSON value over the whole file."""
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
        # Numbers keep their spelling, so that a long id is not rounded and 1.10 is not 1.1.
        return json.loads(text, strict=False, parse_int=str, parse_float=_spelt)
    except json.JSONDecodeError as error:
        line = start + error.lineno - 1
        raise UnreadableError(
            f"{name}, line {line}: not valid JSON ({error.msg}, column {error.colno}). The file "
            "may be cut short. Mend the line, or read the file as plain text with "
            f"{option('format', 'text')}.",
            f"not valid JSON in line {line}",
        ) from error


def _spelt(number: str) -> str:
    """Return a JSON number as written, but 7 for the 7.0 that pandas writes beside a null."""
    return number.removesuffix(".0") if number.endswith(".0") else Number(number)


def _unwrap(value: Any, name: str, options: ReadingOptions) -> list[Any]:
    """Return the records of an array, of an object that wraps one, or of pandas' `to_json`."""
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
        example = option("text_column", f"{listed([*lists][:1])}.text")
        raise UnreadableError(
            f"{name} has several lists of records: {listed(lists)}. "
            f"Name one with its field, as in {example}.",
            "JSON with several lists of records",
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
            file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            ids = iter(_stored_ids(file))
            rows = (row for batch in file.iter_batches(64) for row in batch.to_pylist())
            for number, row in enumerate(rows, start=1):
                if _UNNAMED_INDEX in row:
                    row.setdefault("index", row.pop(_UNNAMED_INDEX))
                yield number, row | next(ids, {})
        except pa.ArrowException as error:
            raise SkipThoughtError(f"{location} is damaged, or is not Parquet: {error}") from error


def _stored_ids(file: Any) -> Iterable[dict[str, Any]]:
    """Return the index that pandas stored, as each row's id. Unnamed numbers are only positions."""
    stored = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    if len(stored) != 1:
        return ()
    index = file.read([], use_pandas_metadata=True).to_pandas().index
    if index.name is None and pd.api.types.is_numeric_dtype(index):
        return ()
    names = [] if index.name is None else [str(index.name)]
    if index.is_unique and not usual_column([*file.schema_arrow.names, *names], ID_COLUMNS):
        names.append("id")
    return (dict.fromkeys(names, label) for label in index)


def _sheet(location: str, options: ReadingOptions) -> _Values:
    """Read the largest visible sheet, and any that continues it under the same column names."""
    from python_calamine import CalamineError, SheetVisibleEnum, load_workbook

    with open_bytes(location) as (_head, stream):
        try:
            book = load_workbook(stream)
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            sheets = [sheet for sheet in map(book.get_sheet_by_name, shown) if sheet.height]
        except CalamineError as error:
            raise SkipThoughtError(f"{location} is damaged, or is no workbook: {error}") from error
    if hidden := [name for name in book.sheet_names if name not in shown]:
        logger.warning("%s: hidden sheets are not read: %s.", location, ", ".join(hidden))
    if not sheets:
        return

    def rows_of(sheet: Any) -> Iterator[tuple[int, list[str]]]:
        return enumerate((list(map(_as_text, r)) for r in sheet.to_python()), sheet.start[0] + 1)

    largest = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    records = list(name_cells(rows_of(largest), location, options))
    names, above = {name for name in (records[0][1] if records else ()) if not name.isdigit()}, 0
    for sheet in sheets:
        top = islice(rows_of(sheet), _MOST_ROWS_ABOVE_HEADER) if sheet is not largest else ()
        if sheet is largest:
            found: Iterable[Record] = records
        elif names and any(
            {cell.strip().lower() for cell in row} - {""} == names for _, row in top
        ):
            found = name_cells(rows_of(sheet), location, replace(options, header=True))
        else:
            logger.warning(
                "%s: the sheet %r is not read, since its columns are not those of %r.",
                location,
                sheet.name,
                largest.name,
            )
            continue
        # A row's number may become its id, so the numbers run on from sheet to sheet.
        yield from ((above + number, values) for number, values in found)
        above += sheet.total_height + 1


def _tfds(location: str, _: ReadingOptions) -> _Values:
    """Read the examples of a dataset's "train" split, or else of its first split."""
    import tensorflow_datasets as tfds

    try:
        splits = tfds.load(location.removeprefix(TFDS_PREFIX))
    except Exception as error:  # Each dataset's own download code can raise anything.
        raise SkipThoughtError(f"{location} could not be loaded: {first_line(error)}") from error
    return enumerate(tfds.as_numpy(splits.get("train", next(iter(splits.values())))), start=1)
