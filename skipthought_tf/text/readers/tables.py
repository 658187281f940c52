"""Small labelled tables in, and text out to files that a spreadsheet will open."""

from pathlib import Path

import pandas as pd

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.readers.records import detect_format, read_records

_FORMULA_STARTS = ("=", "+", "-", "@")


def read_table(path: Path | str, *, encoding: str | None = None) -> pd.DataFrame:
    """Read CSV, TSV, JSON Lines or Parquet as strings, under stripped lower-case column names.

    A missing value is an empty string. `frame.attrs["lines"]` has each row's line in the file.
    """
    file_format = detect_format(str(path))
    records = list(
        read_records(str(path), "csv" if file_format == "text" else file_format, encoding)
    )
    if not records:
        raise SkipThoughtError(f"{path} has no rows.")
    frame = pd.DataFrame([values for _, values in records], dtype=str).fillna("")
    frame.attrs["lines"] = tuple(line for line, _ in records)
    return frame


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would otherwise run as a formula."""
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if is_formula else text
