"""Finding the rows that meet a filter, and the field to sort by."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from skipthought_tf.search import values
from skipthought_tf.search.columns import SEPARATOR, Column, is_blank, type_advice
from skipthought_tf.search.folder import Snapshot
from skipthought_tf.search.hits import QueryError
from skipthought_tf.search.identity import as_written, spellings
from skipthought_tf.search.matches import SortKey
from skipthought_tf.search.table.passage_table import Mask, all_of, any_of
from skipthought_tf.text.readers.columns import column_key
from skipthought_tf.text.readers.records import Number

logger = logging.getLogger(__name__)

# Conditions such as "status=open" or "created>=2024-01-01", or each column's wanted value(s).
Where: TypeAlias = str | Iterable[str] | Mapping[str, Any]

_SIGN = re.compile("!=|>=|<=|==|[=><]")
_EXPECTED = {"number": "a number", "date": "a date such as 2024-01-31", "boolean": "true or false"}


def build_filter(where: Where | None, index: Snapshot, free: Column | None = None) -> Mask:
    """Return the rows that meet all conditions, where one column's equalities are alternatives.

    The equalities of the column `free` are left out.
    """
    if where is None or (isinstance(where, tuple | list) and not where):
        return None
    fields = _fields(index)
    wanted, tests = defaultdict(list), []
    for typed, sign, value in _conditions(where, fields):
        field = _find(typed, fields)
        if sign in ("=", "=="):
            wanted[field].append(_equal(field, value, index))
        elif sign == "!=":
            tests.append(~_equal(field, value, index))
        else:
            tests.append(_range(typed, field, sign, value, index))
    alternatives = [any_of(each) for field, each in wanted.items() if field != free]
    return all_of(tests + alternatives)


def sort_key(sort: str, index: Snapshot) -> SortKey:
    """Return the field to sort by for a column's name, which a minus sign makes descending."""
    fields = _fields(index)
    is_descending = sort.startswith("-") and sort not in fields
    field = _find(sort[is_descending:], fields)
    if isinstance(field, str):
        return SortKey("title" if field == "title" else "id", is_descending)
    if field.is_list:
        raise QueryError(f"The column {field.name!r} holds lists, which have no order to sort by.")
    if field.value_field:
        _count_unparsed(field, index)  # Raises if a value is ambiguous.
    return SortKey(field.value_field or field.text_field, is_descending)


def named_column(name: str, index: Snapshot) -> Column:
    """Return the column that a filter would mean by this name."""
    if isinstance(field := _find(name, _fields(index)), str):
        raise QueryError(f"{name!r} is a document's {field}, and not a column whose values repeat.")
    return field


def _fields(index: Snapshot) -> dict[str, Column | str]:
    """Return all that a filter can name. The id and title also go by their names in the input."""
    settings = index.settings
    fields: dict[str, Column | str] = {"id": "id", "title": "title"}
    if index.roots:
        fields["path"] = "path"
    for layout in settings.all_layouts:
        fields |= {name: to for name, to in ((layout.id, "id"), (layout.title, "title")) if name}
    fields |= {column.name: column for column in settings.columns}
    # GitHub's labels are records, so `labels` also stands for `labels.name`.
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


def _equal(field: Column | str, text: str, index: Snapshot) -> np.ndarray:
    table = index.table
    if field == "path":
        typed, roots = text.removeprefix("./").rstrip("/"), index.roots
        names = {typed, *(prefix + typed for prefix in roots), *spellings(text, roots, roots)}
        if not index.settings.sources and names & {"", "."}:
            return np.ones(table.count_passages(), bool)
        starts = [p for p in roots if names & {p, f"{p}."}] + [f"{name}/" for name in names]
        below = (table.meeting("id", "starts_with", start) for start in starts)
        return any_of([table.with_ids(names), *below])
    if field == "id":
        return table.with_ids(index.settings.stored_ids(text))
    if isinstance(field, str):
        return table.meeting(field, "equal", text)
    if not text:  # A document that was added without the column holds a null, which is blank too.
        return ~table.meeting(field.text_field, "not_equal", "")
    tests = [table.meeting(field.text_field, "equal", text)]
    if field.is_list:
        item = SEPARATOR + text + SEPARATOR
        tests.append(table.meeting(field.text_field, "match_substring", item))
    is_literal = field.is_code and not isinstance(text, Number)
    if field.value_field and not is_literal and (span := _value_range(field, text)):
        _count_unparsed(field, index)
        from_start = table.meeting(field.value_field, "greater_equal", span[0])
        tests.append(from_start & table.meeting(field.value_field, "less", span[1]))
    return any_of(tests)


def _range(name: str, field: Column | str, sign: str, text: str, index: Snapshot) -> np.ndarray:
    if isinstance(field, Column) and field.kind is None and not field.is_list:
        return np.zeros(index.table.count_passages(), bool)  # No document has a value yet.
    if isinstance(field, str) or field.is_list:
        held = "ids, titles or paths" if isinstance(field, str) else "lists"
        raise QueryError(f"{name!r} holds {held}, which take only = and !=.")
    if not field.value_field:
        raise QueryError(
            f"The column {name!r} holds text, which takes only = and !=. If it has numbers or "
            f"dates, say so with {type_advice(name, 'number', 'date')}."
        )
    if not (span := _value_range(field, text)):
        is_date = field.kind == "number" and values.dates(text)
        hint = f" If they stand for dates, use {type_advice(name, 'date')}." if is_date else ""
        raise QueryError(
            f"The column {name!r} holds {field.kind}s, so {sign} needs "
            f"{_EXPECTED[str(field.kind)]}. Received: {text!r}.{hint}"
        )
    if skipped := _count_unparsed(field, index):
        logger.warning(
            f"The filter leaves out {skipped:,} documents whose {field.name!r} is not a "
            f"{field.kind}."
        )
    limit = span[sign in (">", "<=")]
    return index.table.meeting(field.value_field, "greater_equal" if ">" in sign else "less", limit)


def _value_range(column: Column, text: str) -> tuple[float, float] | None:
    """Return the half-open range of values that a text stands for, or None if it is no value."""
    if column.kind == "boolean":
        text = {"1": "true", "0": "false"}.get(text, text)
    readings = column.readings(text)
    if values.has_ambiguous_zone(readings):
        raise QueryError(
            f"{text!r} has an ambiguous time zone. Write its offset, as in 2024-01-31T10:00+05:30."
        )
    is_point = isinstance(text, Number) or (column.form is None and "," not in text)
    form = values.POINT if column.kind == "number" and is_point else column.form
    if len(readings) > 1 and form is None:
        plain = "2024-01-31" if column.kind == "date" else "1234.5"
        raise QueryError(f"{text!r} can be read in two ways. Write it as in {plain}.")
    if column.kind == "date":
        return values.period(text, form, column.zone)
    value = values.reading_in(readings, form)
    return None if value is None else (value, float(np.nextafter(value, np.inf)))


def _count_unparsed(column: Column, index: Snapshot) -> int:
    """Count the documents whose value is not of the column's type. Raise if one is ambiguous."""
    counts = index.table.unparsed_values(column)
    if ambiguous := next(filter(column.is_ambiguous, counts), None):
        raise column.ambiguity_error(ambiguous)
    return sum(count for text, count in counts.items() if not is_blank(text))
