"""What the web pages share. Each loads nothing from elsewhere."""

import base64
import io
from collections.abc import Container
from typing import Any

import jinja2
from matplotlib.figure import Figure

_HEADLINE_METRICS = ("accuracy", "r1", "search_r10", "pearson", "ndcg10")


def fill(template: str, **values: Any) -> str:
    """Fill a template, named by its path in the package. Everything put into it is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("skipthought_tf", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    return environment.get_template(template).render(**values)


def headline_metric(metrics: Container[str]) -> str:
    """The one of a task's metrics by which it is plotted."""
    return next(name for name in _HEADLINE_METRICS if name in metrics)


def data_url(figure: Figure) -> str:
    """The figure, for the `src` of an image."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
