"""Reading a small table whole."""

from pathlib import Path

import pandas as pd

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.readers.formats import TEXT_FORMATS, detect_format
from skipthought_tf.text.readers.options import DEFAULT_OPTIONS, ReadingOptions
from skipthought_tf.text.readers.records import frame_records, read_records


def read_table(
    table: Path | str | pd.DataFrame, options: ReadingOptions = DEFAULT_OPTIONS
) -> pd.DataFrame:
    """Read a table's filled rows as strings, by lower-case name, with their `attrs["lines"]`."""
    if isinstance(table, pd.DataFrame):
        table, records = "The data", frame_records(table)
    else:
        found = detect_format(str(table))
        records = read_records(str(table), "csv" if found in TEXT_FORMATS else found, options)
    if not (rows := {line: values for line, values in records if any(values.values())}):
        raise SkipThoughtError(f"{table} has no rows.")
    frame = pd.DataFrame(list(rows.values()), dtype=str).fillna("")
    frame.attrs["lines"] = tuple(rows)
    return frame


def name_of(table: Path | str | pd.DataFrame) -> str:
    """Return the name of a table for a message."""
    return "the data" if isinstance(table, pd.DataFrame) else str(table)
