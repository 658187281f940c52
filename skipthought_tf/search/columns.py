"""The types of an index's columns, each inferred from the first values that the column gets."""

import dataclasses
import itertools
import logging
import re
import zoneinfo
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.search import values
from skipthought_tf.search.hits import QueryError
from skipthought_tf.search.values import COMMA, DAY_FIRST, MONTH_FIRST, POINT
from skipthought_tf.text.readers.columns import usual_column
from skipthought_tf.text.readers.records import Number

logger = logging.getLogger(__name__)

Cell: TypeAlias = str | list[str]

# The types that a user can give a column, and the kind and form that each stands for.
TYPES = {
    **{kind: (kind, None) for kind in ("text", "number", "date", "boolean")},
    **{form: ("number", form) for form in (POINT, COMMA)},
    **{form: ("date", form) for form in (DAY_FIRST, MONTH_FIRST)},
}
SEPARATOR = "\x1f"

_PARSERS: dict[str, Callable[[str], values.Readings]] = {
    "boolean": values.booleans,
    "number": values.numbers,
    "date": values.dates,
}
_NO_VALUE = {"", "-", "--", "---", "?", "null", "none", "nan", "nat", "na", "n/a", "#n/a", "\\n"}
_LONGEST_TYPED = 64
_MOST_DISTINCT_VALUES, _SAMPLE_SIZE = 20_000, 100
_CODE = re.compile(r"0\d+|\d{16,}")


@dataclass(frozen=True)
class Column:
    """A column's name and type. Its values are stored as written and, if typed, as floats.

    Attributes:
        number: Used in its fields' names, so that those clash with no other field.
        kind: "text", "number", "date" or "boolean". None until it has had a value.
        form: How to read an ambiguous value such as 1.200 or 01/02/2024, if that is known.
        is_list: Whether a document may have several values.
        is_code: Whether numbers are equal only as written, as 007 or version 1.10 is.
        zone: The IANA time zone that an ambiguous abbreviation, such as CST, stands for.
    """

    name: str
    number: int
    kind: str | None = None
    form: str | None = None
    is_list: bool = False
    is_code: bool = False
    zone: str | None = None

    @property
    def text_field(self) -> str:
        """The name of the field that holds a value as written, or several between separators."""
        return f"text_{self.number}"

    @property
    def value_field(self) -> str | None:
        """The name of the field that holds a number, date or boolean as a float."""
        return f"value_{self.number}" if self.kind in _PARSERS else None

    def readings(self, text: str) -> values.Readings:
        """Return every value that a text can mean in this column."""
        if not self.kind or len(text) > _LONGEST_TYPED:
            return {}
        return values.dates(text, self.zone) if self.zone else _PARSERS[self.kind](text)

    def value(self, text: str | None) -> float | None:
        """Return the value that a text means, or None if it has none or is ambiguous."""
        return values.reading_in(self.readings(text), self.form) if text else None

    def stored(self, cells: Iterable[Cell | None]) -> dict[str, list[Any]]:
        """Return the table's fields for these cells, each with a value for every cell."""
        texts = [SEPARATOR.join(["", *c, ""]) if isinstance(c, list) else c for c in cells]
        if not self.value_field:
            return {self.text_field: texts}
        read = {text: self.value(text) for text in set(texts)}
        return {self.text_field: texts, self.value_field: [read[text] for text in texts]}

    def shown(self, cell: Cell) -> Cell:
        """Return a cell as a hit shows it. In a column of lists, that is always a list."""
        return list(filter(None, [cell])) if self.is_list and isinstance(cell, str) else cell

    def is_ambiguous(self, text: str) -> bool:
        """Return whether a text could mean several values, of which none can be chosen."""
        return bool(self.readings(text)) and self.value(text) is None

    def ambiguity_error(self, text: str) -> QueryError:
        """Return the error for an ambiguous value, which says how to resolve it."""
        readings = self.readings(text)
        if values.has_ambiguous_zone(readings):
            return QueryError(
                f"{text!r} in the column {self.name!r} has an ambiguous time zone. Name the zone, "
                f"once, as in {type_advice(self.name, 'America/Chicago', 'Asia/Kolkata')}."
            )
        return QueryError(
            f"{text!r} in the column {self.name!r} can be read in two ways. Say which, once, with "
            f"{type_advice(self.name, *map(str, readings))}."
        )


def type_advice(column: str, *types: str) -> str:
    """Return the words that tell a user how to give a column one of these types."""
    choices = " or ".join(repr(f"{column}={each}") for each in types)
    return f"--column-type {choices} (in Python, set_columns)"


def infer_columns(
    columns: Sequence[Column],
    rows: Iterable[Mapping[str, Cell]],
    types: Mapping[str, str],
    date_column: str,
) -> list[Column]:
    """Return the columns once these rows are added, with the given types or else inferred ones."""
    seen, lists = _distinct_values(rows)
    by_name = {column.name: column for column in columns}
    for name in seen:
        by_name.setdefault(name, Column(name, len(by_name)))
    asked = {usual_column(by_name, [name]): _parse_type(type_) for name, type_ in types.items()}
    forms_seen: dict[str, set[str]] = {}
    ambiguous_texts: dict[str, str | None] = {}
    for name, column in by_name.items():
        texts = [text for text in seen.get(name, ()) if text.lower() not in _NO_VALUE]
        column = dataclasses.replace(column, is_list=column.is_list or name in lists)
        if name in asked:
            kind, form, zone = asked[name]
            if kind == column.kind:
                form, zone = form or column.form, zone or column.zone
            column = dataclasses.replace(column, kind=kind, form=form, zone=zone)
        elif column.kind is None and texts:
            kind = _infer_kind(texts, is_dated=bool(usual_column([name], [date_column])))
            column = dataclasses.replace(column, kind=kind)
        if column.value_field:
            column, forms_seen[name], ambiguous_texts[name] = _check_values(column, texts)
        by_name[name] = column
    for name, forms in forms_seen.items():
        column, ambiguous = by_name[name], ambiguous_texts[name]
        if column.form and ambiguous and forms - {column.form} and column in columns:
            raise SkipThoughtError(
                f"The index reads {name!r} as {column.form}, and this input has it otherwise, so "
                f"{ambiguous!r} would be misread. Write the column as before."
            )
        if ambiguous and not forms:  # The columns of one file are written alike.
            forms = {f for each in forms_seen.values() for f in each if TYPES[f][0] == column.kind}
        if column.form is None and len(forms) == 1:
            by_name[name] = dataclasses.replace(column, form=next(iter(forms)))
        elif column.form is None and ambiguous:
            logger.warning(
                "%s Until then it cannot be filtered.", column.ambiguity_error(ambiguous)
            )
    return list(by_name.values())


def with_decimal_commas(columns: Sequence[Column], cells: dict[str, Cell]) -> dict[str, Cell]:
    """Return cells as they are stored. Among decimal commas, a float 1.125 must not mean 1125."""
    numbers = ((column.name, cells.get(column.name)) for column in columns if column.form == COMMA)
    return cells | {name: n.replace(".", ",") for name, n in numbers if isinstance(n, Number)}


def is_blank(text: str) -> bool:
    """Return whether a text, such as "n/a", stands for a missing value."""
    return text.lower() in _NO_VALUE


def _distinct_values(
    rows: Iterable[Mapping[str, Cell]],
) -> tuple[dict[str, dict[str, None]], set[str]]:
    """Return enough of each column's values to infer its type, and the columns that hold lists."""
    seen: dict[str, dict[str, None]] = defaultdict(dict)
    lists = set()
    for row in rows:
        for name, cell in row.items():
            found = seen[name]
            if isinstance(cell, list):
                lists.add(name)
            elif len(found) < _MOST_DISTINCT_VALUES:
                found[cell if len(cell) <= _LONGEST_TYPED else cell[: _LONGEST_TYPED + 1]] = None
    return seen, lists


def _infer_kind(texts: list[str], is_dated: bool) -> str:
    """Return the first type that fits at least half of the values."""
    sample = texts[:: len(texts) // _SAMPLE_SIZE + 1]
    for kind in ("date", "number") if is_dated else _PARSERS:
        misses = (text for text in sample if not _PARSERS[kind](text))
        allowed = 0 if kind == "boolean" else len(sample) // 2
        if next(itertools.islice(misses, allowed, None), None) is None:
            return kind
    return "text"


def _check_values(column: Column, texts: list[str]) -> tuple[Column, set[str], str | None]:
    """Warn of values that cannot be read.

    Returns:
        The updated column, the forms that its values are in, and a value that fits either form.
    """
    read: dict[str, values.Readings]
    read = {t: {POINT: float(t)} if isinstance(t, Number) else column.readings(t) for t in texts}
    if unread := [text for text in texts if not read[text]]:
        logger.warning(
            f"{unread[0]!r} in the {column.kind} column {column.name!r} is not a {column.kind}. "
            "It is kept as text, and range filters will skip it."
        )
    if zoned := next((text for text in texts if values.has_ambiguous_zone(read[text])), None):
        logger.warning("%s Until then it cannot be filtered.", column.ambiguity_error(zoned))
    clear = {text: each for text, each in read.items() if len(each) == 1}
    forms = {f for each in clear.values() for f in each if f and TYPES[f][0] == column.kind}
    if column.kind == "number":
        fractions = [v for each in clear.values() for v in each.values() if not v.is_integer()]
        is_code = len(set(fractions)) < len(fractions) or any(map(_CODE.fullmatch, texts))
        column = dataclasses.replace(column, is_code=column.is_code or is_code)
    return column, forms, next((text for text in texts if len(read[text]) > 1), None)


def find_column(columns: Sequence[Column], name: str) -> Column:
    """Return the column of that name, whatever its case and separators."""
    by_name = {column.name: column for column in columns}
    if (found := usual_column(by_name, [name])) is None:
        raise SkipThoughtError(f"The index has no column {name!r}. It has: {', '.join(by_name)}.")
    return by_name[found]


def _parse_type(name: str) -> tuple[str, str | None, str | None]:
    """Return the kind, form and time zone of a type such as "number" or "day-first,Asia/Dhaka"."""
    if name in TYPES:
        return *TYPES[name], None
    first, _, zone = (part.strip() for part in name.rpartition(","))
    kind, form = TYPES.get(first or "date", (None, None))
    if kind != "date" or zone not in zoneinfo.available_timezones():
        raise SkipThoughtError(
            f"A column's type is one of {', '.join(TYPES)}, or a time zone such as Asia/Kolkata. "
            f"Received: {name!r}."
        )
    return kind, form, zone
