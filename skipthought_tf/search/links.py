"""Makes the URL of a hit's ticket or page, from a template or from a column that holds one."""

import re
from collections.abc import Iterable, Mapping
from posixpath import splitext
from urllib.parse import quote

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.search.hits import DocumentHit
from skipthought_tf.search.settings import Settings, SourceSettings
from skipthought_tf.text.masking import PLACEHOLDERS
from skipthought_tf.text.readers.columns import column_key, usual_column

# In order of preference: in an export of GitHub's or GitLab's, `url` is an address in their API.
_URL_KEYS = tuple(map(column_key, ("html_url", "web_url", "permalink", "url", "link")))
_OWN_FIELDS = ("id", "path", "stem", "title", "line", "page")
_FIELD = re.compile(r"\{([^{}]*)\}")
_WEB_URL = re.compile(r"https?://[^\s/\\?#]+(?:[/?#].*)?", re.IGNORECASE)


def web_url(text: str) -> str | None:
    """Return a text as a URL if it is one of http or https, and otherwise None.

    >>> web_url("https://wiki.example/Sick leave"), web_url("javascript:alert(1)")
    ('https://wiki.example/Sick%20leave', None)
    """
    return text.replace(" ", "%20") if text.isprintable() and _WEB_URL.fullmatch(text) else None


def check_template(template: str) -> None:
    """Refuse a template that cannot give a web address. An empty one stands for none."""
    is_web = template.startswith("{") or web_url(_FIELD.sub("x", template))
    if template and not (is_web and _FIELD.search(template)):
        raise SkipThoughtError(
            "A link starts with http:// or https:// and names a field, as in "
            f"https://tracker.example/browse/{{id}}, or is a column such as {{url}}. "
            f"Received: {template!r}."
        )


def set_template(source: SourceSettings, template: str, columns: Iterable[str]) -> None:
    """Give a source a template, after checking that its documents have the fields that it names."""
    known = [*_OWN_FIELDS, *_role_names(source), *sorted(columns)]
    for name in _FIELD.findall(template):
        if not usual_column(known, [name]):
            raise SkipThoughtError(
                f"The link names {{{name}}}, which is not one of: {', '.join(known)}."
            )
    source.link = template or None


def url_of(hit: DocumentHit, settings: Settings) -> str | None:
    """Return the address of a hit's original, or None if it has none or lacks a field for it."""
    url = _url_of(hit, settings)
    is_broken = url and settings.is_masked and any(each in url for each in PLACEHOLDERS)
    return None if is_broken else url


def _url_of(hit: DocumentHit, settings: Settings) -> str | None:
    name, own_id = settings.split_id(hit.document_id)
    source = settings.source(name)
    cells = {column_key(k): cell for k, cell in hit.columns.items() if isinstance(cell, str)}
    if source.link is None:
        return next(filter(None, [web_url(cells[key]) for key in _URL_KEYS if key in cells]), None)
    own = {"id": own_id, "path": own_id, "stem": splitext(own_id)[0], "title": hit.title}
    own |= {"line": str(hit.line), "page": str(hit.page or 1)}
    roles = {column_key(column): own[role] for column, role in _role_names(source).items()}
    return _filled(source.link, own | roles | cells)


def _role_names(source: SourceSettings) -> dict[str, str]:
    """Map the names that a source's tables have for the id and the title to those two words."""
    pairs = (pair for each in source.layouts for pair in ((each.id, "id"), (each.title, "title")))
    return {column: role for column, role in pairs if column}


def _filled(template: str, values: Mapping[str, str]) -> str | None:
    def value(field: re.Match[str]) -> str:
        text = values[column_key(field[1])]
        # A field that opens the template is itself a URL. Any other must not add parts to one.
        return quote(text, errors="replace") if field.start() else text

    if not all(values.get(column_key(name)) for name in _FIELD.findall(template)):
        return None
    return web_url(_FIELD.sub(value, template))
