"""CSV and TSV as spreadsheets and exports write them: finds the delimiter and the header."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.limits import MAX_RECORD_CHARACTERS
from skipthought_tf.text.readers.columns import ID_COLUMNS, TEXT_COLUMNS, column_key

_DELIMITERS = "\t,;|"
_SAMPLE_CHARACTERS = 500_000
_MOST_TITLE_ROWS = 20
_MOST_WORDS_IN_NAME = 4
_FIT_OF_ONE_COLUMN = 0.5


@dataclass(frozen=True)
class _Shape:
    """How a file is laid out, if one guess at its delimiter is right."""

    dialect: dict[str, Any]
    columns: list[str]
    header: list[str] | None
    rows_above_data: int
    fit: tuple[int, float]  # Familiar column names, then the share of rows as wide as the header.


def read_delimited(
    lines: Iterator[str], name: str, text_column: str | None = None
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row below the header, as its first line's number and its cells by column name."""
    # The module's default is less than a long e-mail thread. The setting is global: only raise it.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    sample, size = [], 0
    while size < _SAMPLE_CHARACTERS and (line := next(lines, None)) is not None:
        sample.append(line)
        size += len(line) + 1
    delimiters = _DELIMITERS
    if sample and (declared := re.fullmatch(r'"?sep=([^\w"])"?', sample[0])):  # Excel's hint.
        delimiters, sample[0] = declared[1], ""
    familiar = {column_key(n) for n in (*TEXT_COLUMNS, *ID_COLUMNS, text_column or "text")}
    dialects = (_dialect(sample, delimiter, size < _SAMPLE_CHARACTERS) for delimiter in delimiters)
    shape = max((_shape(sample, dialect, familiar) for dialect in dialects), key=lambda s: s.fit)

    delimiter, width = shape.dialect["delimiter"], len(shape.columns)
    rows = _numbered_rows(itertools.chain(sample, lines), shape.dialect, name)
    for line_number, row in itertools.islice(rows, shape.rows_above_data, None):
        if width == 1:  # With one column, a delimiter is only punctuation.
            row = [delimiter.join(row)]
        elif row == shape.header:  # Exports that were joined repeat it.
            continue
        if _filled(row[width:]):
            raise SkipThoughtError(
                f"{name}, line {line_number}: {len(row)} cells under {width} column names. "
                f"Put quotes around text that holds {delimiter!r}, or read the file as plain "
                "text with --format text."
            )
        yield line_number, dict(itertools.zip_longest(shape.columns, row[:width], fillvalue=""))


def _dialect(sample: list[str], delimiter: str, is_whole_file: bool) -> dict[str, Any]:
    """Reader options. Many TSV files never quote, and then a quotation mark is only text."""
    dialect: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": delimiter != "\t"}
    if delimiter == "\t":
        reader = csv.reader(sample, strict=True, **dialect)
        try:
            list(reader)
        except csv.Error:
            if is_whole_file or reader.line_num < len(sample):
                dialect["quoting"] = csv.QUOTE_NONE
    return dialect


def _shape(sample: list[str], dialect: dict[str, Any], familiar: set[str]) -> _Shape:
    rows = []
    with suppress(csv.Error):  # Reading the rows themselves reports it, with its line.
        rows = list(filter(_filled, csv.reader((f"{line}\n" for line in sample), **dialect)))
    if not rows:
        return _Shape(dialect, ["1"], None, 0, fit=(0, 0))
    index, names = _find_header(rows, familiar)
    header = rows[index]
    is_data = not names and any(map(_looks_like_sentence, header))
    even = sum(len(row) == len(header) for row in rows) / len(rows)
    if len(header) == 1:
        even = _FIT_OF_ONE_COLUMN
    elif not names and (index or is_data) and _is_punctuation(dialect["delimiter"], sample):
        even = 0
    if is_data:
        numbers = [str(number + 1) for number in range(_usual_width(rows))]
        return _Shape(dialect, numbers, None, 0, fit=(0, even))
    return _Shape(dialect, _column_names(header), header, index + 1, fit=(names, even))


def _find_header(rows: list[list[str]], familiar: set[str]) -> tuple[int, int]:
    """The index of the first row that is not a title, and how many familiar names it has."""
    top = rows[:_MOST_TITLE_ROWS]
    # A title is narrower than the header, so a row no wider than one above it is data.
    names = {
        index: sum(column_key(cell) in familiar for cell in row)
        for index, row in enumerate(top)
        if all(_filled(above) < _filled(row) for above in top[:index])
    }
    if any(names.values()):
        return max(names.items(), key=lambda item: item[1])
    width = _usual_width(rows)
    wide = (i for i, row in enumerate(top) if len(row) >= width and _filled(row) > width / 2)
    return next(wide, 0), 0


def _looks_like_sentence(cell: str) -> bool:
    return len(cell.split()) > _MOST_WORDS_IN_NAME or bool(re.search(r"\w \w+[.!?]\s*$", cell))


def _is_punctuation(delimiter: str, sample: list[str]) -> bool:
    """People type a space after a comma, and programs do not."""
    return all(line.count(delimiter) == line.count(f"{delimiter} ") for line in sample)


def _column_names(header: list[str]) -> list[str]:
    names: list[str] = []
    for number, cell in enumerate(header, start=1):
        name = cell.strip().lower() or str(number)
        names.append(f"{name}.{number}" if name in names else name)
    return names


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width))


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _numbered_rows(
    lines: Iterable[str], dialect: dict[str, Any], name: str
) -> Iterator[tuple[int, list[str]]]:
    first_line, size = 1, 0

    def bounded_lines() -> Iterator[str]:
        nonlocal size
        for line in lines:
            size += len(line) + 1
            if size > MAX_RECORD_CHARACTERS:
                raise csv.Error(
                    f"the row is over the limit of {MAX_RECORD_CHARACTERS:,} characters"
                )
            yield f"{line}\n"

    # Strict, because a lenient reader lets one stray quote swallow the rows below it.
    reader = csv.reader(bounded_lines(), strict=True, **dialect)
    try:
        for row in reader:
            if _filled(row):
                yield first_line, row
            first_line, size = reader.line_num + 1, 0
    except csv.Error as error:
        raise SkipThoughtError(
            f"{name}, line {first_line}: {error}. Look for a quotation mark that is not closed "
            "or not doubled, or read the file as plain text with --format text."
        ) from error
