"""The types of an index's columns. Each is settled by the first values that it gets."""

import dataclasses
import itertools
import logging
import re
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

# What a user may call a column, and the kind and form that it stands for.
TYPES = {
    **{kind: (kind, None) for kind in ("text", "number", "date", "boolean")},
    **{form: ("number", form) for form in (POINT, COMMA)},
    **{form: ("date", form) for form in (DAY_FIRST, MONTH_FIRST)},
}
SEPARATOR = "\x1f"

_READERS: dict[str, Callable[[str], values.Readings]] = {
    "boolean": values.booleans,
    "number": values.numbers,
    "date": values.dates,
}
_NO_VALUE = {"", "-", "--", "---", "?", "null", "none", "nan", "nat", "na", "n/a", "#n/a", "\\n"}
_LONGEST_TYPED = 64
_SURVEYED, _SAMPLED = 20_000, 100
_CODE = re.compile(r"0\d+|\d{16,}")


@dataclass(frozen=True)
class Column:
    """A column's name and type. Its values are stored as written and, if typed, as floats.

    Attributes:
        number: Names its fields, so that a user's name is never read as SQL.
        kind: "text", "number", "date" or "boolean". None until it has had a value.
        form: How to read a value such as 1.200 or 01/02/2024, once another has shown it.
        is_list: Whether a document may have several values.
        is_code: Whether numbers are equal only as written, as 007 or version 1.10 is.
    """

    name: str
    number: int
    kind: str | None = None
    form: str | None = None
    is_list: bool = False
    is_code: bool = False

    @property
    def text_field(self) -> str:
        """Holds a value as written, or several between separators."""
        return f"text_{self.number}"

    @property
    def value_field(self) -> str | None:
        """Holds a typed value as a float."""
        return f"value_{self.number}" if self.kind in _READERS else None

    def readings(self, text: str) -> values.Readings:
        """What a text can mean in this column."""
        return _READERS[self.kind](text) if self.kind and len(text) <= _LONGEST_TYPED else {}

    def value(self, text: str | None) -> float | None:
        """What it does mean, if that is clear."""
        return values.chosen(self.readings(text), self.form) if text else None

    def stored(self, cells: Iterable[Cell | None]) -> dict[str, list[Any]]:
        """The fields that hold these cells."""
        texts = [SEPARATOR.join(["", *c, ""]) if isinstance(c, list) else c for c in cells]
        if not self.value_field:
            return {self.text_field: texts}
        read = {text: self.value(text) for text in set(texts)}
        return {self.text_field: texts, self.value_field: [read[text] for text in texts]}

    def shown(self, cell: Cell) -> Cell:
        """A cell as a hit has it: in a column of lists, always a list."""
        return list(filter(None, [cell])) if self.is_list and isinstance(cell, str) else cell

    def unclear(self, text: str) -> QueryError:
        """The error for a value that has two readings."""
        one, other = self.readings(text)
        return QueryError(
            f"{text!r} in the column {self.name!r} can be read in two ways. Say which, once, with "
            f"--column-type {f'{self.name}={one}'!r} or {f'{self.name}={other}'!r}."
        )


def settled(
    columns: Sequence[Column],
    rows: Iterable[Mapping[str, Cell]],
    types: Mapping[str, str],
    date_column: str,
) -> list[Column]:
    """The columns after these rows, with the types that the user gave or else those that show."""
    seen, lists = _survey(rows)
    by_name = {column.name: column for column in columns}
    for name in seen:
        by_name.setdefault(name, Column(name, len(by_name)))
    asked = {usual_column(by_name, [name]): _type(type_) for name, type_ in types.items()}
    shown, doubtful = {}, {}
    for name, column in by_name.items():
        texts = [text for text in seen.get(name, ()) if text.lower() not in _NO_VALUE]
        column = dataclasses.replace(column, is_list=column.is_list or name in lists)
        if name in asked:
            kind, form = asked[name]
            form = form or (column.form if kind == column.kind else None)
            column = dataclasses.replace(column, kind=kind, form=form)
        elif column.kind is None and texts:
            kind = _kind(texts, is_dated=bool(usual_column([name], [date_column])))
            column = dataclasses.replace(column, kind=kind)
        if column.value_field:
            column, shown[name], doubtful[name] = _examined(column, texts)
        by_name[name] = column
    for name, forms in shown.items():
        column, doubt = by_name[name], doubtful[name]
        if column.form and doubt and forms - {column.form} and column in columns:
            raise SkipThoughtError(
                f"The index reads {name!r} as {column.form}, and this input has it otherwise, so "
                f"{doubt!r} would be misread. Write the column as before."
            )
        if doubt and not forms:  # The columns of one file are written alike.
            forms = {f for each in shown.values() for f in each if TYPES[f][0] == column.kind}
        if column.form is None and len(forms) == 1:
            by_name[name] = dataclasses.replace(column, form=next(iter(forms)))
        elif column.form is None and doubt:
            logger.warning("%s Until then it cannot be filtered.", column.unclear(doubt))
    return list(by_name.values())


def spelt_for(columns: Sequence[Column], cells: dict[str, Cell]) -> dict[str, Cell]:
    """Cells as they are stored: among decimal commas, a program's 1.125 must not read as 1125."""
    numbers = ((column.name, cells.get(column.name)) for column in columns if column.form == COMMA)
    return cells | {name: n.replace(".", ",") for name, n in numbers if isinstance(n, Number)}


def is_blank(text: str) -> bool:
    """Whether a text only stands for the lack of a value."""
    return text.lower() in _NO_VALUE


def _survey(rows: Iterable[Mapping[str, Cell]]) -> tuple[dict[str, dict[str, None]], set[str]]:
    """Each column's distinct values, as many as it takes to tell its type, and those with lists."""
    seen: dict[str, dict[str, None]] = defaultdict(dict)
    lists = set()
    for row in rows:
        for name, cell in row.items():
            found = seen[name]
            if isinstance(cell, list):
                lists.add(name)
            elif len(found) < _SURVEYED:
                found[cell if len(cell) <= _LONGEST_TYPED else cell[: _LONGEST_TYPED + 1]] = None
    return seen, lists


def _kind(texts: list[str], is_dated: bool) -> str:
    """The type of at least half of the values."""
    sample = texts[:: len(texts) // _SAMPLED + 1]
    for kind in ("date", "number") if is_dated else _READERS:
        misses = (text for text in sample if not _READERS[kind](text))
        allowed = 0 if kind == "boolean" else len(sample) // 2
        if next(itertools.islice(misses, allowed, None), None) is None:
            return kind
    return "text"


def _examined(column: Column, texts: list[str]) -> tuple[Column, set[str], str | None]:
    """The column, the forms that its values show, and a value that could be in either."""
    read = {t: {POINT: float(t)} if isinstance(t, Number) else column.readings(t) for t in texts}
    if unread := [text for text in texts if not read[text]]:
        logger.warning(
            f"The column {column.name!r} holds {column.kind}s, and {unread[0]!r} is none. It is "
            "kept as text, and no range includes it."
        )
    clear = {text: each for text, each in read.items() if len(each) == 1}
    forms = {f for each in clear.values() for f in each if f and TYPES[f][0] == column.kind}
    if column.kind == "number":
        fractions = [v for each in clear.values() for v in each.values() if not v.is_integer()]
        is_code = len(set(fractions)) < len(fractions) or any(map(_CODE.fullmatch, texts))
        column = dataclasses.replace(column, is_code=column.is_code or is_code)
    return column, forms, next((text for text in texts if len(read[text]) > 1), None)


def find_column(columns: Sequence[Column], name: str) -> Column:
    """The column of that name, whatever its case and separators."""
    by_name = {column.name: column for column in columns}
    if (found := usual_column(by_name, [name])) is None:
        raise SkipThoughtError(f"The index has no column {name!r}. It has: {', '.join(by_name)}.")
    return by_name[found]


def _type(name: str) -> tuple[str, str | None]:
    if name not in TYPES:
        raise SkipThoughtError(f"A column's type is one of {', '.join(TYPES)}. Received: {name!r}.")
    return TYPES[name]
