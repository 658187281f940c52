"""The page's controls for filtering and sorting, and the conditions that they stand for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from skipthought_tf.search.columns import is_blank
from skipthought_tf.search.index import Index
from skipthought_tf.search.server.limits import MAX_COUNTED_COLUMNS
from skipthought_tf.search.server.state import PageState
from skipthought_tf.search.stored_index import ColumnSummary

# A field in which one types is named by this and the start of its condition, as `where:due>=`.
FIELD = "where:"

_MOST_CHOICES = 30
_LONGEST_CHOICE = 80


class Choice(NamedTuple):
    """A value to tick, and how many of the matches have it, if that is known."""

    condition: str
    value: str
    documents: int | None


class Field(NamedTuple):
    """The start of a condition, and the value that was typed after it."""

    label: str
    start: str
    value: str

    @property
    def name(self) -> str:
        """The name under which a form sends the value."""
        return FIELD + self.start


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


class Filters(NamedTuple):
    """The controls of one view.

    Attributes:
        facets: A control for each of the first columns, with the lists of checkboxes first.
        uncontrolled: The conditions in use that no control displays.
        other_columns: The columns that have no control, since there are too many.
        orders: The label of each `sort` that is offered.
        dated: The names of the columns of dates.
    """

    facets: list[Facet]
    uncontrolled: list[str]
    other_columns: list[str]
    orders: dict[str, str]
    dated: set[str]


def filters_for(index: Index[Any], state: PageState, with_counts: bool) -> Filters:
    """Return a view's controls. The counts are those of a typed query's matches, if it has one."""
    names = sorted((c.name for c in index.columns(counted=())), key=lambda name: name != "source")
    first = names[:MAX_COUNTED_COLUMNS]
    columns = [c for c in index.columns(first) if c.name in first and (c.kind or c.common)]
    ticked, counts = [column.name for column in columns if _is_ticked(column)], {}
    if with_counts and ticked and state.view == "search" and not state.like:
        counts = index.filter_counts(
            state.q, where=state.where, columns=ticked, correct=state.correct
        )
    facets = [_facet(column, state.where, counts.get(column.name)) for column in columns]
    facets.sort(key=lambda facet: (facet.name != "source", not facet.choices))
    controlled = {condition for facet in facets for condition in facet.conditions}
    return Filters(
        facets,
        [condition for condition in state.where if condition not in controlled],
        names[MAX_COUNTED_COLUMNS:],
        dict(_orders(columns)),
        {column.name for column in columns if column.kind == "date"},
    )


def fields_as_filters(parameters: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Yield a form's parameters, with each filled field as the `where` that it stands for."""
    for name, value in parameters:
        if not name.startswith(FIELD):
            yield name, value
        elif value.strip():
            yield "where", name.removeprefix(FIELD) + value.strip()


def _facet(column: ColumnSummary, where: Sequence[str], counts: Mapping[str, int] | None) -> Facet:
    name = column.name

    def field(label: str, sign: str) -> Field:
        start = name + sign
        typed = (each.removeprefix(start) for each in where if each.startswith(start))
        usable = filter(_is_day, typed) if column.kind == "date" and sign != "=" else typed
        return Field(label, start, next(usable, ""))

    if _is_ranged(column):
        input_type = "date" if column.kind == "date" else "text"
        return Facet(name, input_type, fields=[field("From", ">="), field("To", "<=")])
    values = [value for value, _ in column.common if len(value) <= _LONGEST_CHOICE]
    if _is_ticked(column):
        values.sort(key=lambda value: (is_blank(value), value.casefold()))
        choices = [
            Choice(_equal(name, value), value, None if counts is None else counts.get(value, 0))
            for value in values
        ]
        return Facet(name, "checkbox", choices)
    suggestions = [value for value in values if not is_blank(value)]
    return Facet(name, "text", fields=[field("Is", "=")], suggestions=suggestions)


def _is_ranged(column: ColumnSummary) -> bool:
    return column.kind in ("date", "number") and not column.is_list


def _is_ticked(column: ColumnSummary) -> bool:
    short = sum(len(value) <= _LONGEST_CHOICE for value, _ in column.common)
    return not _is_ranged(column) and short == column.distinct <= _MOST_CHOICES


def _orders(columns: Iterable[ColumnSummary]) -> Iterator[tuple[str, str]]:
    """Yield each `sort` that the page offers, with its label. Dates and numbers come first."""
    for column in sorted(columns, key=lambda column: not _is_ranged(column)):
        if _is_ranged(column):
            high, low = ("newest", "oldest") if column.kind == "date" else ("highest", "lowest")
            yield f"-{column.name}", f"{column.name}, {high} first"
            yield column.name, f"{column.name}, {low} first"
        elif not column.is_list:
            yield column.name, f"{column.name}, A to Z"


def _equal(name: str, value: str) -> str:
    return f"{name}=={value}" if value.startswith("=") else f"{name}={value}"


def _is_day(text: str) -> bool:
    """Tell a whole date. A browser's date field would drop anything else, such as a month."""
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False
