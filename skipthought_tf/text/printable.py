"""Users' text, made safe to print in a terminal or to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

# Control codes, line and paragraph separators, and the marks that reorder a line.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# Where a spreadsheet would see a cell that starts a formula. One that splits at semicolons or tabs
# ignores the quotes around a field in mid-line, so a cell may also start inside the text.
_FORMULA_START = re.compile(
    r'^(?=[\t\r])|(?:^|(?<=[;\t\r\n]))(?=(?:[^\S\t\r\n]|")*[=+@＝＋＠－-])',
)


def printable(text: str) -> str:
    """Return the text as one line, with a space for each character that a terminal would obey."""
    return _CONTROLS.sub(" ", text)


def printable_lines(text: str) -> str:
    """Return the text as `printable` does, but keep its line feeds."""
    return "\n".join(map(printable, text.split("\n")))


def shortened(text: str, width: int) -> str:
    """Return the text as one line of at most `width` characters."""
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 1] + "…"


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before any part of the text that a spreadsheet could run as a formula."""
    return _FORMULA_START.sub("'", text)


def write_csv_rows(file: TextIO, rows: Iterable[Sequence[str]]) -> None:
    """Write rows as CSV, with quotes also where another common separator would split a field."""
    plain = csv.writer(file, lineterminator="\n")
    quoted = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        (quoted if re.search("[;\t\r]", "".join(row)) else plain).writerow(row)
