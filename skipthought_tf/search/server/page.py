"""The search page. Every view is a GET of `/`, so its URL says all that it shows."""

import functools
import re
from collections.abc import Iterable
from typing import Any

import jinja2
from fastapi import Response
from fastapi.datastructures import QueryParams
from fastapi.responses import HTMLResponse, RedirectResponse

from skipthought_tf.search.columns import is_blank
from skipthought_tf.search.hits import DocumentHit, QueryError, UnknownIdError
from skipthought_tf.search.index import DocumentIndex, Index
from skipthought_tf.search.server.facets import FIELD, facets, fields_as_filters
from skipthought_tf.search.server.limits import MAX_TOP
from skipthought_tf.search.server.search_request import TOP, SearchRequest, collected_warnings
from skipthought_tf.search.server.state import PageState, link

_VIEWS = ("search", "duplicates", "report")
_CACHED_LISTS = 16
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d(?=[T ]\d\d:)")

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("skipthought_tf.search.server"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters["thousands"] = "{:,}".format


def render(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    """Render a template, with every value escaped."""
    html = _TEMPLATES.get_template(f"{template}.html").render(values)
    return HTMLResponse(html.encode(errors="replace"), status)


class SearchPage:
    """Renders the views of one index."""

    def __init__(self, index: Index[Any], name: str) -> None:
        self._index, self._name = index, name
        self._groups = functools.lru_cache(_CACHED_LISTS)(self._find_groups)

    def show(self, given: QueryParams) -> Response:
        """Return the view that a URL asks for. A mistake in it is shown in place of the hits."""
        if any(name.startswith(FIELD) for name in given):
            return RedirectResponse(link(fields_as_filters(given.multi_items())), 303)
        view = given.get("view") or "search"
        # If the parameters prove invalid, the page still shows what was typed.
        state = PageState(given.get("q", ""), view=view if view in _VIEWS else "search")
        try:
            state = PageState(
                **vars(SearchRequest.from_parameters(given)),
                view=state.view,
                doc=given.get("doc", ""),
            )
            if view not in _VIEWS:
                raise QueryError(f"view is one of {', '.join(_VIEWS)}.")
            with collected_warnings() as warnings:
                template, values = self._content(state)
        except QueryError as error:
            is_missing = isinstance(error, UnknownIdError)
            values = {"message": str(error), "is_missing": is_missing, "warnings": []}
            return self._framed("mistake", state, 404 if is_missing else 400, **values)
        return self._framed(template, state, 200, warnings=warnings, **values)

    def _content(self, state: PageState) -> tuple[str, dict[str, Any]]:
        index = self._index
        if state.doc:
            return "document", self._document(state)
        if state.view == "duplicates":
            groups = self._groups(index.state, state.where)
            return "duplicates", {"groups": groups[: state.top], "found": len(groups)}
        if not (state.like or state.q.strip()):
            is_listed = state.view == "search" and isinstance(index, DocumentIndex)
            return "start", {
                "hits": index.newest(state.top, where=state.where) if is_listed else []
            }
        source = index.get(state.like) if state.like else None
        return "hits", {"hits": state.hits(index), "source": source}

    def _document(self, state: PageState) -> dict[str, Any]:
        document, text = self._index.get(state.doc), self._index.text(state.doc)
        hits = state.hits(self._index) if state.q else ()
        own = (hit for hit in hits if isinstance(hit, DocumentHit) and hit.document_id == state.doc)
        matched = [word for hit in own for word in hit.matched]
        return {"document": document, "text": text, "matched": matched}

    def _find_groups(self, _commit: str, where: tuple[str, ...]) -> list[list[DocumentHit]]:
        return self._index.duplicates(MAX_TOP, where=where)

    def _framed(self, template: str, state: PageState, status: int, **values: Any) -> Response:
        index, columns = self._index, self._index.columns()
        controls = facets(columns, state.where)
        return render(
            template,
            status,
            state=state,
            name=self._name,
            size=len(index),
            unit=index.UNIT,
            facets=controls,
            field_prefix=FIELD,
            controlled={condition for facet in controls for condition in facet.conditions},
            more=min(state.top + 2 * TOP, MAX_TOP),
            pieces=self._pieces,
            tags=functools.partial(_tags, {each.name for each in columns if each.kind == "date"}),
            **values,
        )

    def _pieces(self, text: str, matched: Iterable[str]) -> list[str]:
        """Split a text into parts, of which every second one is a match."""
        edges = [edge for span in self._index.marks(text, matched) for edge in span]
        return [text[start:end] for start, end in zip([0, *edges], [*edges, None], strict=True)]


def _tags(dated: set[str], hit: DocumentHit) -> list[tuple[str, str]]:
    """Return the names and values of the columns that are not blank, with dates cut to the day."""
    tags = []
    for name, cell in hit.columns.items():
        text = cell if isinstance(cell, str) else ", ".join(cell)
        if not is_blank(text):
            day = _ISO_DAY.match(text) if name in dated else None
            tags.append((name, day[0] if day else text))
    return tags
