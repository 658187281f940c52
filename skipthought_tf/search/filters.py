"""Conditions on columns, as SQL in which a user's names and values are only ever data."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from skipthought_tf.search import values
from skipthought_tf.search.columns import SEPARATOR, Column, is_blank
from skipthought_tf.search.folder import Snapshot
from skipthought_tf.search.hits import QueryError
from skipthought_tf.search.identity import as_written, path_id
from skipthought_tf.search.table import among, quoted
from skipthought_tf.text.readers.columns import column_key
from skipthought_tf.text.readers.records import Number

logger = logging.getLogger(__name__)

# Conditions such as "status=open" or "created>=2024-01-01", or each column's wanted value(s).
Where: TypeAlias = str | Iterable[str] | Mapping[str, Any]

_SIGN = re.compile("!=|>=|<=|==|[=><]")
_EXPECTED = {"number": "a number", "date": "a date such as 2024-01-31", "boolean": "true or false"}


def build_filter(where: Where | None, index: Snapshot) -> str | None:
    """SQL for every condition, except that of one column's equalities any will do."""
    fields = _fields(index)
    wanted, tests = defaultdict(list), []
    for typed, sign, value in _conditions(() if where is None else where, fields):
        field = _find(typed, fields)
        if sign in ("=", "=="):
            wanted[field].append(_equal(field, value, index))
        elif sign == "!=":
            tests.append(f"({_equal(field, value, index)}) IS NOT TRUE")
        else:
            tests.append(_range(typed, field, sign, value, index))
    return " AND ".join(tests + [f"({' OR '.join(each)})" for each in wanted.values()]) or None


def _fields(index: Snapshot) -> dict[str, Column | str]:
    """Everything that a filter can name. The id and the title answer to their own columns too."""
    settings = index.settings
    fields: dict[str, Column | str] = {"id": "id", "title": "title"}
    if settings.root is not None:
        fields["path"] = "path"
    for layout in settings.layouts:
        fields |= {name: to for name, to in ((layout.id, "id"), (layout.title, "title")) if name}
    fields |= {column.name: column for column in settings.columns}
    # Labels that are records, as GitHub's are, answer by their names. An empty list has none.
    for column in settings.columns:
        outer, _, inner = column.name.rpartition(".")
        own = fields.get(outer)
        is_free = own is None or (isinstance(own, Column) and not (own.kind or own.is_list))
        if outer and inner == "name" and is_free:
            fields[outer] = column
    return fields


def _conditions(where: Where, names: Iterable[str]) -> Iterator[tuple[str, str, str]]:
    if isinstance(where, Mapping):
        for name, value in where.items():
            is_several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
            allowed = list(value) if is_several else [value]
            if not allowed:
                raise QueryError(f"The filter on {name!r} allows no value.")
            yield from ((str(name), "=", as_written(each)) for each in allowed)
        return
    known = set(map(column_key, names))
    for condition in [where] if isinstance(where, str) else where:
        splits = [
            (condition[: sign.start()].strip(), sign[0], as_written(condition[sign.end() :]))
            for sign in _SIGN.finditer(condition if isinstance(condition, str) else "")
        ]
        if not splits:
            raise QueryError(
                f"A filter is COLUMN=VALUE, or the like with !=, >=, <=, > or <. "
                f"Received: {condition!r}."
            )
        # A column's name may itself hold a sign.
        yield next((split for split in splits if column_key(split[0]) in known), splits[0])


def _find(typed: str, fields: Mapping[str, Column | str]) -> Column | str:
    spellings = {**{column_key(name): field for name, field in fields.items()}, **fields}
    if field := spellings.get(typed, spellings.get(column_key(typed))):
        return field
    raise QueryError(f"The index has no column {typed!r}. It has: {', '.join(fields)}.")


def _equal(field: Column | str, text: str, index: Snapshot) -> str:
    if field == "path":
        names = {text.removeprefix("./").rstrip("/"), path_id(text, index.root) or text}
        if names & {"", "."}:
            return "true"
        below = (f"starts_with(id, {quoted(f'{name}/')})" for name in names)
        return " OR ".join([among("id", names), *below])
    if isinstance(field, str):
        return among(field, [text])
    # A document that was added without the column holds a null, which counts as blank.
    written = field.text_field if text else f"coalesce({field.text_field}, '')"
    tests = [among(written, [text])]
    if field.is_list and text:
        tests.append(f"contains({written}, {quoted(SEPARATOR + text + SEPARATOR)})")
    is_literal = field.is_code and not isinstance(text, Number)
    if field.value_field and not is_literal and (span := _span(field, text)):
        _unread(field, index)
        value, (start, stop) = field.value_field, span
        tests.append(f"coalesce({value} >= {start!r} AND {value} < {stop!r}, false)")
    return " OR ".join(tests)


def _range(name: str, field: Column | str, sign: str, text: str, index: Snapshot) -> str:
    if isinstance(field, Column) and field.kind is None and not field.is_list:
        return "false"  # No document has a value yet.
    if isinstance(field, str) or field.is_list:
        held = "ids, titles or paths" if isinstance(field, str) else "lists"
        raise QueryError(f"{name!r} holds {held}, which take only = and !=.")
    if not field.value_field:
        raise QueryError(
            f"The column {name!r} holds text, which takes only = and !=. If it has numbers or "
            f"dates, say so with --column-type {f'{name}=number'!r} or {f'{name}=date'!r}."
        )
    if not (span := _span(field, text)):
        is_date = field.kind == "number" and values.dates(text)
        hint = f" If they stand for dates, add --column-type {f'{name}=date'!r}." if is_date else ""
        raise QueryError(
            f"The column {name!r} holds {field.kind}s, so {sign} needs "
            f"{_EXPECTED[str(field.kind)]}. Received: {text!r}.{hint}"
        )
    if unread := _unread(field, index):
        logger.warning(
            f"The filter leaves out {unread:,} documents whose {field.name!r} is no {field.kind}."
        )
    limit = span[sign in (">", "<=")]
    return f"{field.value_field} {'>=' if '>' in sign else '<'} {limit!r}"


def _span(column: Column, text: str) -> tuple[float, float] | None:
    """The values that a text stands for, from the first to just before the second."""
    if column.kind == "boolean":
        text = {"1": "true", "0": "false"}.get(text, text)
    readings = column.readings(text)
    is_point = isinstance(text, Number) or (column.form is None and "," not in text)
    form = values.POINT if column.kind == "number" and is_point else column.form
    if len(readings) > 1 and form is None:
        plain = "2024-01-31" if column.kind == "date" else "1234.5"
        raise QueryError(f"{text!r} can be read in two ways. Write it as in {plain}.")
    if column.kind == "date":
        return values.period(text, form)
    value = values.chosen(readings, form)
    return None if value is None else (value, float(np.nextafter(value, np.inf)))


def _unread(column: Column, index: Snapshot) -> int:
    """How many documents hold what is not of the column's type. One that is unclear is refused."""
    counts = index.table.unread(column)
    if unclear := next((text for text in counts if len(column.readings(text)) > 1), None):
        raise column.unclear(unclear)
    return sum(count for text, count in counts.items() if not is_blank(text))
