"""A document's other columns: how they are stored, and filters on them.

Each is stored three times, as text, as a number and as a date, the last two where the value reads
as one. Names are stored in hexadecimal and values are quoted, so neither is ever read as SQL.
"""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Any, TypeAlias

import pyarrow as pa

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.readers.columns import column_key

logger = logging.getLogger(__name__)

# Conditions such as "status=open" or "created>=2024-01-01", or each column's wanted value(s).
Where: TypeAlias = str | Iterable[str] | Mapping[str, Any]

_TYPES = {"text": pa.string(), "number": pa.float64(), "date": pa.float64()}
_JIRA_DATE = "%d/%b/%y %I:%M %p"
_SIGN = re.compile("!=|>=|<=|[=><]")


def stored_values(columns: Mapping[str, str]) -> dict[str, Any]:
    """The fields of a row that hold these columns."""
    values: dict[str, Any] = {}
    for name, text in columns.items():
        values[_field("text", name)] = text.strip()
        if reading := _number_or_date(text):
            values[_field(reading[0], name)] = reading[1]
    return values


def stored_fields(names: Iterable[str]) -> list[pa.Field]:
    """The fields that a table needs for columns of these names."""
    return [pa.field(_field(kind, name), type_) for name in names for kind, type_ in _TYPES.items()]


def text_fields(schema: pa.Schema) -> dict[str, str]:
    """Each column's name, and the field that holds it as written."""
    fields = (field for field in schema.names if field.startswith("text_"))
    return {bytes.fromhex(field.removeprefix("text_")).decode(): field for field in fields}


def among(field: str, values: Iterable[str]) -> str:
    """SQL that is true where the field holds one of these texts."""
    quoted = (value.encode(errors="replace").decode().replace("'", "''") for value in values)
    return f"{field} IN (" + ", ".join(f"'{value}'" for value in quoted) + ")"


def build_filter(where: Where, schema: pa.Schema, count: Callable[[str], int]) -> str | None:
    """SQL for every condition, except that of one column's equalities any will do.

    `count` gives the number of documents that meet some SQL.
    """
    fields = {"id": "id", "title": "title", **text_fields(schema)}
    wanted, tests = defaultdict(list), []
    for typed, sign, value in _conditions(where, fields):
        name = _find_column(typed, fields)
        if sign == "=":
            wanted[fields[name]].append(value)
        elif sign == "!=":
            tests.append(f"NOT {_holds(fields[name], [value])}")
        else:
            tests.append(_range(name, sign, value, schema, count))
    return " AND ".join(tests + [_holds(*each) for each in wanted.items()]) or None


def _conditions(where: Where, names: Iterable[str]) -> Iterable[tuple[str, str, str]]:
    if isinstance(where, Mapping):
        for name, value in where.items():
            values = value if isinstance(value, list | tuple | set) else [value]
            if not values:
                raise SkipThoughtError(f"The filter on {name!r} allows no value.")
            yield from ((name, "=", "" if each is None else str(each).strip()) for each in values)
        return
    known = set(map(column_key, names))
    for condition in [where] if isinstance(where, str) else where:
        splits = [
            (condition[: sign.start()], sign[0], condition[sign.end() :].strip())
            for sign in _SIGN.finditer(condition)
        ]
        if not splits:
            raise SkipThoughtError(
                f"A filter is COLUMN=VALUE, or the like with !=, >=, <=, > or <. "
                f"Received: {condition!r}."
            )
        # A column's name may itself hold a sign.
        yield next((split for split in splits if column_key(split[0]) in known), splits[0])


def _find_column(typed: str, names: Iterable[str]) -> str:
    spellings = {**{column_key(name): name for name in names}, **{name: name for name in names}}
    if name := spellings.get(typed, spellings.get(column_key(typed))):
        return name
    raise SkipThoughtError(f"The index has no column {typed!r}. It has: {', '.join(names)}.")


def _holds(field: str, values: list[str]) -> str:
    # A document that was added without the column holds a null, which counts as blank.
    return among(f"coalesce({field}, '')", values)


def _range(name: str, sign: str, bound: str, schema: pa.Schema, count: Callable[[str], int]) -> str:
    if not (reading := _number_or_date(bound)):
        raise SkipThoughtError(
            f"{name}{sign} needs a number, or a date such as 2024-01-31. Received: {bound!r}."
        )
    kind, limit = reading
    field = _field(kind, name)
    if field not in schema.names or not (read := count(f"{field} IS NOT NULL")):
        raise SkipThoughtError(
            f"The column {name!r} holds no {kind}s. Numbers are read in the form 1234.5, and "
            "dates in the form 2024-01-31, with or without a time."
        )
    if unread := count(f"{_field('text', name)} != ''") - read:
        logger.warning("The filter leaves out %d documents whose %r is no %s.", unread, name, kind)
    if kind == "date" and sign in ("<=", ">"):
        with suppress(ValueError):  # A date without a time means its whole day.
            limit = datetime.combine(date.fromisoformat(bound), time.max, UTC).timestamp()
    return f"{field} {sign} {limit!r}"


def _number_or_date(text: str) -> tuple[str, float] | None:
    """A date is in seconds since 1970, and in UTC unless it names a zone."""
    with suppress(ValueError):
        return ("number", number) if math.isfinite(number := float(text)) else None
    for read in (datetime.fromisoformat, lambda text: datetime.strptime(text, _JIRA_DATE)):
        with suppress(ValueError):
            moment = read(text.strip())
            return "date", moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def _field(kind: str, name: str) -> str:
    return f"{kind}_{name.encode(errors='replace').hex()}"
