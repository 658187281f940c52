"""The page's filters: a control for each column, and the conditions that they stand for."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

from skipthought_tf.search.columns import is_blank
from skipthought_tf.search.index import ColumnSummary

# A field in which one types is named by this and the start of its condition, as `where:due>=`.
FIELD = "where:"

_MOST_CHOICES = 30
_LONGEST_CHOICE = 80


class Choice(NamedTuple):
    """A value to tick, and how many documents of the whole index have it."""

    condition: str
    value: str
    documents: int


class Field(NamedTuple):
    """The start of a condition, and the value that was typed after it."""

    label: str
    start: str
    value: str


class Facet(NamedTuple):
    """A column's values to tick, or else its fields, with values to suggest."""

    name: str
    input_type: str
    choices: Sequence[Choice] = ()
    fields: Sequence[Field] = ()
    suggestions: Sequence[str] = ()

    @property
    def conditions(self) -> set[str]:
        """The conditions that this control can display."""
        typed = {field.start + field.value for field in self.fields if field.value}
        return typed | {choice.condition for choice in self.choices}


def facets(columns: Iterable[ColumnSummary], where: Sequence[str]) -> list[Facet]:
    """Return a control for each column, with the lists of checkboxes first."""
    found = [_facet(column, where) for column in columns if column.kind or column.common]
    return sorted(found, key=lambda facet: not facet.choices)


def fields_as_filters(parameters: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Yield a form's parameters, with each filled field as the `where` that it stands for."""
    for name, value in parameters:
        if not name.startswith(FIELD):
            yield name, value
        elif value.strip():
            yield "where", name.removeprefix(FIELD) + value.strip()


def _facet(column: ColumnSummary, where: Sequence[str]) -> Facet:
    name = column.name

    def field(label: str, sign: str) -> Field:
        start = name + sign
        typed = (each.removeprefix(start) for each in where if each.startswith(start))
        usable = filter(_is_day, typed) if column.kind == "date" and sign != "=" else typed
        return Field(label, start, next(usable, ""))

    if column.kind in ("date", "number") and not column.is_list:
        input_type = "date" if column.kind == "date" else "text"
        return Facet(name, input_type, fields=[field("From", ">="), field("To", "<=")])
    short = [(value, count) for value, count in column.common if len(value) <= _LONGEST_CHOICE]
    if len(short) == column.distinct <= _MOST_CHOICES:
        short.sort(key=lambda each: (is_blank(each[0]), each[0].casefold()))
        return Facet(name, "checkbox", [Choice(_equal(name, v), v, count) for v, count in short])
    suggestions = [value for value, _ in short if not is_blank(value)]
    return Facet(name, "text", fields=[field("Is", "=")], suggestions=suggestions)


def _equal(name: str, value: str) -> str:
    return f"{name}=={value}" if value.startswith("=") else f"{name}={value}"


def _is_day(text: str) -> bool:
    """A browser's date field would drop anything else, such as a month."""
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False
