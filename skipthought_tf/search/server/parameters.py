"""The parameters of the routes. A field's description serves OpenAPI and the error message."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self, get_origin

from pydantic import BaseModel, Field, ValidationError, field_validator

from skipthought_tf.search.hits import Hits, QueryError
from skipthought_tf.search.index import Index
from skipthought_tf.search.server.limits import (
    MAX_COUNTED_COLUMNS,
    MAX_FILTER_CHARACTERS,
    MAX_FILTERS,
    MAX_OFFSET,
    MAX_QUERY_CHARACTERS,
    MAX_TOP,
)

TOP = 10

ShortText = Annotated[str, Field(max_length=MAX_FILTER_CHARACTERS)]
_SHORT = f"of at most {MAX_FILTER_CHARACTERS:,} characters"


class Filtered(BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    """The filters, which every route takes. A blank or null parameter counts as absent."""

    where: tuple[ShortText, ...] = Field(
        default=(),
        max_length=MAX_FILTERS,
        description=f"Up to {MAX_FILTERS} filters such as status=open, each {_SHORT}.",
    )

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        """Read the parameters of a URL or a form, in which only those that are lists may repeat."""
        given: dict[str, list[str]] = {}
        for name, value in pairs:
            given.setdefault(name, []).extend([value] if value else [])
        for name, values in given.items():
            if values[1:] and name in cls.model_fields and not cls._is_list(name):
                raise QueryError(f"Give {name} only once.")
        return cls.from_json({name: v if v[1:] else "".join(v) for name, v in given.items()})

    @classmethod
    def from_json(cls, given: Mapping[str, Any]) -> Self:
        """Read the parameters of a JSON object, in which one text may stand for a list of one."""
        values = {
            name: [value] if isinstance(value, str) and cls._is_list(name) else value
            for name, value in given.items()
            if value is not None and (value != "" or name == "q")  # An empty query is one.
        }
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
        if field := cls.model_fields.get(name):
            raise QueryError(f"{name} is not valid. Expected: {field.description}")
        raise QueryError(f"The parameters are {', '.join(cls.model_fields)}. Received: {name!r}.")

    @classmethod
    def _is_list(cls, name: str) -> bool:
        return name in cls.model_fields and get_origin(cls.model_fields[name].annotation) is tuple

    @field_validator("where")
    @classmethod
    def _distinct_filters(cls, where: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(str.strip, where)))


class Paged(Filtered, frozen=True):
    """A part of a list."""

    top: int = Field(
        default=TOP, ge=1, le=MAX_TOP, description=f"The most results to give, from 1 to {MAX_TOP}."
    )
    offset: int = Field(
        default=0,
        ge=0,
        le=MAX_OFFSET,
        description=f"How many results to skip, from 0 to {MAX_OFFSET:,}.",
    )


class Queried(Filtered, frozen=True):
    """A typed query."""

    q: str = Field(
        default="",
        max_length=MAX_QUERY_CHARACTERS,
        description=f"A few words, or a report of at most {MAX_QUERY_CHARACTERS:,} characters.",
    )
    correct: bool = Field(
        default=True,
        description="Whether to correct typos and complete the last word: true or false.",
    )

    @field_validator("q")
    @classmethod
    def _line_feeds(cls, q: str) -> str:
        return q.replace("\r\n", "\n")  # A browser sends a pasted report's lines with CRLF.


class Search(Paged, Queried, frozen=True):
    """A search by a text or by a stored document."""

    like: ShortText = Field(
        default="", description=f"In place of q, a stored document's id, {_SHORT}."
    )
    sort: ShortText = Field(
        default="",
        description="A column to list the matches by, such as created, or -created to descend.",
    )

    def hits_for(self, queries: list[str], index: Index[Any], is_report: bool) -> list[Hits[Any]]:
        """Run this search with each of some queries as its `q`, and return their hits."""
        if self.like and any(map(str.strip, queries)):
            raise QueryError("Give q or like, and not both.")
        if self.like and self.sort:
            raise QueryError("The neighbours of a document cannot be sorted. Leave out sort.")
        shared: dict[str, Any] = {"top": self.top, "offset": self.offset, "where": self.where}
        if self.like:
            return [index.like(self.like, **shared)] * len(queries)
        sort = self.sort or None
        return index.search(queries, sort=sort, correct=self.correct, report=is_report, **shared)


class SearchParameters(Search, frozen=True):
    """The parameters of /search."""

    report: bool = Field(
        default=False,
        description="Whether even one short line is a report to check: true or false.",
    )
    sections: bool = Field(
        default=False,
        description="Whether each hit has its whole section as section_text: true or false.",
    )


class FilterParameters(Queried, frozen=True):
    """The parameters of /filters."""

    columns: tuple[ShortText, ...] = Field(
        default=(),
        max_length=MAX_COUNTED_COLUMNS,
        description=f"Up to {MAX_COUNTED_COLUMNS} columns to count, in place of the first ones.",
    )


class DuplicateParameters(Paged, frozen=True):
    """The parameters of /duplicates."""

    threshold: float | None = Field(
        default=None, description="The least centred cosine, from 0 to 1."
    )
    probability: float | None = Field(
        default=None, description="The least probability, from 0 to 1."
    )

    def groups(self, index: Index[Any]) -> tuple[list[list[Any]], bool]:
        """Return the groups of duplicates that are asked for, and whether more follow."""
        end = self.offset + self.top
        groups = index.duplicates(
            end + 1, threshold=self.threshold, probability=self.probability, where=self.where
        )
        return groups[self.offset : end], len(groups) > end
