"""CSV and TSV as spreadsheets and exports write them: finds the delimiter and the header."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.columns import ID_COLUMNS, TEXT_COLUMNS, column_key
from skipthought_tf.text.limits import MAX_RECORD_CHARACTERS

_DELIMITERS = "\t,;|"
_SAMPLE_CHARACTERS = 500_000
_MOST_TITLE_ROWS = 20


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
    if sample and (declared := re.fullmatch(r'"?sep=(.)"?', sample[0])):  # Excel's hint.
        delimiters, sample[0] = declared[1], ""

    familiar = {column_key(n) for n in (*TEXT_COLUMNS, *ID_COLUMNS, text_column or "text")}
    dialects = [_dialect(sample, delimiter, size < _SAMPLE_CHARACTERS) for delimiter in delimiters]
    parsed = [(dialect, _sample_rows(sample, dialect)) for dialect in dialects]
    dialect, rows = max(parsed, key=lambda candidate: _fit(candidate[1], familiar))
    if not rows:
        rows = [["text"]]
    header_index = _find_header(rows, familiar)
    columns = _column_names(rows, header_index)
    has_header = not _looks_like_data(rows[header_index], familiar)
    if not has_header:
        header_index, columns = -1, [str(number + 1) for number in range(_usual_width(rows))]
    if len(columns) == 1 and not _is_quoted_column(sample, dialect):
        dialect = {"delimiter": "\0", "quoting": csv.QUOTE_NONE}

    numbered = _numbered_rows(itertools.chain(sample, lines), dialect, name)
    for line_number, row in itertools.islice(numbered, header_index + 1, None):
        if len(columns) == 1:  # With one column, a delimiter is only punctuation.
            row = [dialect["delimiter"].join(row)]
        if any(cell.strip() for cell in row[len(columns) :]):
            raise SkipThoughtError(
                f"{name}, line {line_number}: {len(row)} cells under {len(columns)} column names. "
                f"Put quotes around text that holds {dialect['delimiter']!r}, or read the file "
                "as plain text with --format text."
            )
        if not (has_header and row == rows[header_index]):  # Joined exports repeat the header.
            yield (
                line_number,
                dict(itertools.zip_longest(columns, row[: len(columns)], fillvalue="")),
            )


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


def _is_quoted_column(sample: list[str], dialect: dict[str, Any]) -> bool:
    return dialect.get("quoting") != csv.QUOTE_NONE and any('"' in line for line in sample)


def _sample_rows(sample: list[str], dialect: dict[str, Any]) -> list[list[str]]:
    try:
        return [row for row in csv.reader((f"{x}\n" for x in sample), **dialect) if _filled(row)]
    except csv.Error:  # Reading the rows themselves reports it, with its line.
        return []


def _fit(rows: list[list[str]], familiar: set[str]) -> tuple[int, float]:
    """How well a delimiter explains the sample: by the header it reveals, then by even rows."""
    if not rows:
        return 0, 0.0
    header = rows[_find_header(rows, familiar)]
    even = sum(len(row) == len(header) for row in rows) / len(rows)
    named = sum(column_key(cell) in familiar for cell in header)
    return named, even if len(header) > 1 else 0.5


def _find_header(rows: list[list[str]], familiar: set[str]) -> int:
    """The first row that is not a title: one with a familiar name, or as wide as the table."""
    width = _usual_width(rows)
    top = rows[:_MOST_TITLE_ROWS]
    wide = (i for i, row in enumerate(top) if len(row) >= width and _filled(row) > width / 2)
    first_wide = next(wide, 0)
    for index, row in enumerate(top):
        # Lower down, a familiar word is a title's header only if what is above it is narrower.
        is_first_of_its_width = all(_filled(above) < _filled(row) for above in top[:index])
        if is_first_of_its_width and any(column_key(cell) in familiar for cell in row):
            return index
    return first_wide


def _looks_like_data(row: list[str], familiar: set[str]) -> bool:
    if any(column_key(cell) in familiar for cell in row):
        return False
    return any(len(cell.split()) > 4 or re.search(r"\w\w[.!?]$", cell.strip()) for cell in row)


def _column_names(rows: list[list[str]], header_index: int) -> list[str]:
    names: list[str] = []
    for number, cell in enumerate(rows[header_index], start=1):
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
