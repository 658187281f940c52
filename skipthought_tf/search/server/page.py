"""The search page. Every view is a GET of `/`, and a posted form is redirected to its view."""

import functools
import re
from collections.abc import Iterable, Sequence
from typing import Any

from fastapi import Response
from fastapi.responses import RedirectResponse
from markupsafe import Markup, escape

from skipthought_tf.search.columns import is_blank
from skipthought_tf.search.hits import DocumentHit, QueryError, UnknownIdError
from skipthought_tf.search.index import DocumentIndex, Index
from skipthought_tf.search.server import facets
from skipthought_tf.search.server.documents import match_in, shown_document
from skipthought_tf.search.server.highlighting import Highlighter, Match
from skipthought_tf.search.server.limits import MAX_TOP
from skipthought_tf.search.server.links import Links, fits_in_url
from skipthought_tf.search.server.parameters import TOP, DuplicateParameters
from skipthought_tf.search.server.rendering import render
from skipthought_tf.search.server.search_warnings import collected_warnings
from skipthought_tf.search.server.state import PageState

_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d(?=[T ]\d\d:)")


class SearchPage:
    """Renders the views of one index."""

    def __init__(self, index: Index[Any], name: str) -> None:
        self._index, self._name, self._links = index, name, Links()

    def show(self, given: Sequence[tuple[str, str]], is_posted: bool) -> Response:
        """Return the view that some parameters ask for. A mistake is shown in place of the hits."""
        # If the parameters prove invalid, the page still shows what was typed.
        typed = dict(given)
        view = "report" if typed.get("view") == "report" else "search"
        state = PageState().changed(q=typed.get("q", ""), view=view)
        try:
            state = PageState.from_pairs(facets.fields_as_filters(self._links.expanded(given)))
            if is_posted or any(name.startswith(facets.FIELD) for name in typed):
                return RedirectResponse(self._link(state), 303)
            with collected_warnings() as warnings:
                if state.doc:
                    return self._framed("document", state, **self._documents(state))
                template, values = self._list(state)
                filters = facets.filters_for(self._index, state, with_counts=True)
            return self._framed(template, state, warnings=warnings, filters=filters, **values)
        except QueryError as error:
            status = 404 if isinstance(error, UnknownIdError) else 400
            filters = facets.filters_for(self._index, state, with_counts=False)
            values = {"message": str(error), "code": status, "warnings": [], "filters": filters}
            return self._framed("mistake", state.listed(), status, **values)

    def _list(self, state: PageState) -> tuple[str, dict[str, Any]]:
        index = self._index
        if state.view == "duplicates":
            asked = DuplicateParameters(where=state.where, top=state.top, offset=state.offset)
            groups, has_more = asked.groups(index)
            return "duplicates", {"groups": groups, "has_more": has_more}
        if state.like or state.q.strip():
            source = index.get(state.like) if state.like else None
            (hits,) = state.hits_for([state.q], index, state.view == "report")
            return "hits", {"hits": hits, "source": source}
        if state.view == "report" or not isinstance(index, DocumentIndex):
            return "start", {"hits": []}
        if state.sort:
            return "start", {"hits": state.hits_for([state.q], index, is_report=False)[0]}
        return "start", {"hits": index.newest(state.top, offset=state.offset, where=state.where)}

    def _documents(self, state: PageState) -> dict[str, Any]:
        index, match = self._index, match_in(self._index, state)
        document = shown_document(index, state.doc, match, state.part, self._link)
        beside = state.beside and shown_document(
            index, state.beside, Match(match.words), 1, self._link
        )
        return {"document": document, "beside": beside, "matched": match.words}

    def _framed(
        self, template: str, state: PageState, status: int = 200, **values: Any
    ) -> Response:
        dated = values["filters"].dated if "filters" in values else set()
        return render(
            template,
            status,
            state=state,
            name=self._name,
            size=len(self._index),
            unit=self._index.UNIT,
            updated=self._index.updated,
            longer=min(state.top + 2 * TOP, MAX_TOP),
            has_short_filters=fits_in_url(state.parameters("where")),
            link=self._link,
            marked=self._marked,
            tags=functools.partial(_tags, dated),
            **values,
        )

    def _link(self, state: PageState) -> str:
        return self._links.to(state.parameters())

    def _marked(self, text: str, matched: Iterable[str]) -> Markup:
        if not matched:
            return escape(text)
        return Highlighter(text, self._index.marks(text, matched)).html()


def _tags(dated: set[str], hit: DocumentHit) -> list[tuple[str, str]]:
    """Return the names and values of the columns that are not blank, with dates cut to the day."""
    tags = []
    for name, cell in hit.columns.items():
        text = cell if isinstance(cell, str) else ", ".join(cell)
        if not is_blank(text) and text != hit.url:
            day = _ISO_DAY.match(text) if name in dated else None
            tags.append((name, day[0] if day else text))
    return sorted(tags, key=lambda tag: tag[0] != "source")
