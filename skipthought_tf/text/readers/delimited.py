"""Reads rows of cells as spreadsheets and exports write them, finding delimiter and header."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, tee, zip_longest
from typing import Any

from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.text.limits import MAX_RECORD_CHARACTERS
from skipthought_tf.text.readers.columns import ID_COLUMNS, TEXT_COLUMNS, column_key, mean_words
from skipthought_tf.text.readers.options import ReadingOptions

logger = logging.getLogger(__name__)

Row = tuple[int, list[str]]  # Its first line's number, and its cells. A blank line has none.
_SAMPLED_LINES = 2000
_MOST_TITLE_ROWS = 20
_USUAL_NAMES = (*TEXT_COLUMNS, *ID_COLUMNS, "title", "label", "score", "query", "question")
_CODE = re.compile(r"(?=\S*\d|\w{3} \d)\S{1,40}(?: [\d,:+APM]{1,12}){0,3}(?<![.!?])")
_STATEMENT = re.compile(r"\w \w+[.!]\W*$|[。！]")


def read_delimited(blocks: Iterable[str], name: str, options: ReadingOptions) -> Iterator[Row]:
    """Yield the rows of CSV or TSV, and refuse a file that ends in the middle of a row.

    Such a file has no final line break, and its last row is the first to have too few cells.
    """
    is_terminated = True

    def lines() -> Iterator[str]:
        nonlocal is_terminated
        for block in blocks:
            is_terminated = block.endswith("\n")
            yield from block.removesuffix("\n").split("\n")

    line = width = last_width = 0
    is_even = False  # Whether the rows since the first of the greatest width all had that width.
    for line, row in _split(lines(), name, options):
        if len(row) > 1 or "".join(row).strip(" \x1a"):  # DOS ends a file with that character.
            is_even = last_width > width or (is_even and last_width == width)
            width, last_width = max(width, last_width), len(row)
        yield line, row
    if not is_terminated and is_even and last_width < width:
        raise SkipThoughtError(
            f"{name} is cut short: it ends in line {line}, after {last_width} of a row's {width} "
            "cells. Export it again or, if that row is whole, end the file with a line break."
        )


def _split(lines: Iterator[str], name: str, options: ReadingOptions) -> Iterator[Row]:
    """Yield the rows under the delimiter that gives the most regular table."""
    # The module's default is less than a long e-mail thread. The setting is global: only raise it.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    sample, delimiters = [f"{line}\n" for line in islice(lines, _SAMPLED_LINES)], "\t,;|"
    if sample and (declared := re.fullmatch(r'"?sep=([^\w"])"?\n', sample[0])):  # Excel's hint.
        delimiters, sample[0] = declared[1], "\n"
    fits = {delimiter: _fit(sample, delimiter, options) for delimiter in delimiters}
    delimiter = max(fits, key=lambda delimiter: fits[delimiter][:2])
    *_, width, dialect = fits[delimiter]
    parsed: Iterator[str] = chain(sample, (f"{line}\n" for line in lines))
    parsed, raw = tee(parsed) if delimiter == "\t" and width > 1 else (parsed, None)
    # Strict, because a lenient reader lets one stray quote swallow the rows below it.
    reader, line = csv.reader(parsed, strict=True, **dialect), 1
    try:
        for row in reader:
            source = list(islice(raw, reader.line_num + 1 - line)) if raw else ()
            spanned = [text[:-1].split("\t") for text in source] if len(source) > 1 else ()
            if spanned and all(len(cells) == width for cells in spanned if any(cells)):
                # Each line is a whole row, so the quotation marks around them were only text.
                yield from ((n, cells) for n, cells in enumerate(spanned, line) if any(cells))
            else:  # With one column, a delimiter is only punctuation.
                yield line, [delimiter.join(row)] if width == 1 and row else row
            line = reader.line_num + 1
    except csv.Error as error:
        raise SkipThoughtError(
            f"{name}, line {line}: {error}. The file is cut short, or has a quotation mark that "
            "is not closed or not doubled. To read it as plain text, pass "
            f"{option('format', 'text')}."
        ) from error


def name_cells(
    rows: Iterator[Row], name: str, options: ReadingOptions
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row below the header, by column name. With no header, the names are 1, 2, ..."""
    head = list(islice(rows, _SAMPLED_LINES))
    if not (filled := [row for _, row in head if _extent(row)]):
        return
    index, _ = _find_header(filled, options)
    header: list[str] = []
    if options.header or (options.header is None and _is_header(filled[index:], name, options)):
        header = filled[index]
        head = head[[row for _, row in head].index(header) + 1 :]
    names: list[str] = []
    for number, cell in enumerate(header or [""] * max(map(len, filled)), start=1):
        column = cell.strip().lower() or str(number)
        names.append(f"{column}.{number}" if column in names else column)
    # Where records have ids, an empty row is only spacing. Elsewhere it may be a row of nulls.
    has_ids = len(names) > 1 and _count_names(names, (*ID_COLUMNS, options.id_column or "id"))
    blank_lines: list[int] = []
    for line, row in chain(head, rows):
        if len(row) == len(names) > 1 and row[0].strip() and row != header:  # Nearly every row.
            yield line, dict(zip(names, row))  # noqa: B905 (the keyword doubles its time)
            continue
        if _extent(row) > len(names):
            raise SkipThoughtError(
                f"{name}, line {line}: {len(row)} cells under {len(names)} column names. Put "
                f"quotes around text that holds the delimiter, or pass {option('format', 'text')}."
            )
        if len(names) == 1 and not row:  # An empty cell, unless only blank lines follow.
            blank_lines.append(line)
        elif len(names) == 1 or (row != header and (_extent(row) or (row[1:] and not has_ids))):
            yield from ((blank, {names[0]: ""}) for blank in blank_lines)
            yield line, dict(zip_longest(names, row[: len(names)], fillvalue=""))
            blank_lines = []


def _fit(sample: list[str], delimiter: str, options: ReadingOptions) -> tuple[int, float, int, Any]:
    """Return a delimiter's count of usual names, its share of even rows, width and dialect."""
    dialect: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": delimiter != "\t"}
    reader = csv.reader(sample, strict=True, **dialect)
    try:
        list(reader)
    except csv.Error:  # Many TSV files never quote, and then a quotation mark is only text.
        if delimiter == "\t" and reader.line_num < _SAMPLED_LINES:
            dialect["quoting"] = csv.QUOTE_NONE
    rows = []
    with suppress(csv.Error):  # Reading the rows themselves reports it, with its line.
        rows = list(filter(_extent, csv.reader(sample, **dialect)))
    if not rows:
        return 0, 0, 1, dialect
    index, familiar = _find_header(rows, options)
    width = len(rows[index])
    even = 0.5 if width == 1 else sum(len(row) == width for row in rows) / len(rows)
    # People type a space after a comma, and programs do not.
    is_typed = all(line.count(delimiter) == line.count(f"{delimiter} ") for line in sample)
    if width > 1 and is_typed and not familiar and (index or mean_words(rows[0]) > 1):
        even = 0
    return familiar, even, width, dialect


def _find_header(rows: list[list[str]], options: ReadingOptions) -> tuple[int, int]:
    """Return the index of the first row that is not a title, and its count of usual names."""
    extents = list(map(_extent, rows))
    # A title is narrower than the header, so a row no wider than one above it is data.
    top = [i for i, n in enumerate(extents[:_MOST_TITLE_ROWS]) if n > max(extents[:i], default=0)]
    names = {i: _count_names(rows[i], (*_USUAL_NAMES, *options.text_columns)) for i in top}
    if any(names.values()):
        return max(names.items(), key=lambda item: item[1])
    usual = Counter(sorted(extents, reverse=True)).most_common(1)[0][0]
    return next((i for i in top if extents[i] >= usual), 0), 0


def _is_header(rows: list[list[str]], name: str, options: ReadingOptions) -> bool:
    """Return whether the first row holds names, judging by how it differs from the rows below."""
    first = [cell.strip() for cell in rows[0]]
    if _count_names(first, (named for named in options.text_columns if not named.isdigit())):
        return True
    body = [row for row in rows[1:] if row != rows[0]]
    below = [[c.strip() for row in body for c in row[i : i + 1] if c] for i in range(len(first))]
    pairs = list(zip(first, below, strict=True))
    # Over a column of numbers, dates or ids, a name stands out and a record does not.
    coded = [(c, v) for c, v in pairs if sum(map(bool, map(_code_kind, v))) > 0.8 * len(v)]
    fits = [_code_kind(c) in set(map(_code_kind, v)) - {0} for c, v in coded if c or not first[0]]
    for_names = bool(_count_names(first, _USUAL_NAMES)) + (not all(fits))
    is_statement = any(map(_STATEMENT.search, first))
    against = any(fits) or (is_statement and not fits)
    if for_names != against and not (is_statement and for_names):
        return for_names > against
    # What is left is a guess from the longest column, so it is logged.
    cell, cells = max(pairs, key=lambda pair: mean_words(pair[1] or [pair[0]]))
    words, asks = mean_words([cell]), cell.endswith("?")
    is_data = sum(c.endswith("?") for c in cells) > len(cells) / 2 if asks else words > 4
    is_data = not for_names and (is_data or any(c in others for c, others in pairs))
    is_brief = 2 * words <= mean_words(cells) or (first[1:] and " " not in "".join(first))
    with_header, without = option("header", True), option("header", False)
    if for_names == against and (against or not (is_data or (is_brief and not asks))):
        raise SkipThoughtError(
            f"{name}: it is not clear whether {', '.join(first)!r:.80} is a header or a record. "
            f"Pass {with_header} or {without}."
        )
    role, remedy = ("a record", with_header) if is_data else ("the header", without)
    logger.warning("%s: reading %.80r as %s; if it is not, pass %s.", name, cell, role, remedy)
    return not is_data


def _count_names(row: list[str], names: Iterable[str]) -> int:
    return len({column_key(cell[:200]) for cell in row} & set(map(column_key, names)))


def _code_kind(cell: str) -> int:
    """Return 1 for a number or a date, 2 for an id with letters, and 0 for anything else."""
    return 1 + any(map(str.isalpha, cell)) if _CODE.fullmatch(cell) else 0


def _extent(row: list[str]) -> int:
    """Return how many cells a row has, up to its last filled one."""
    return next((len(row) - i for i, cell in enumerate(reversed(row)) if cell.strip()), 0)
