"""Rendering the templates."""

import re
from functools import partial
from typing import Any

import jinja2
from fastapi.responses import HTMLResponse

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("skipthought_tf.search.server"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters["thousands"] = "{:,}".format
_TEMPLATES.filters["without_blank_lines"] = partial(re.compile(r"\s*\n\s*").sub, "\n")


def render(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    """Render a template, with every value escaped."""
    html = _TEMPLATES.get_template(f"{template}.html").render(values)
    return HTMLResponse(html.encode(errors="replace"), status)
