"""Renders scores and their plots as a web page that loads nothing from elsewhere."""

import base64
import io
import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import jinja2
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator

from skipthought_tf.scoring.metrics import Estimate
from skipthought_tf.scoring.model_origin import ModelOrigin

Results = Mapping[str, Mapping[str, Any]]  # Reports as JSON, by the models' names.

_HEADLINE_METRICS = ("accuracy", "r1", "search_r10", "pearson", "ndcg10")
_COLUMNS = 4
_MARGIN = 4  # The factor by which the untrained and the published scores stand off the curves.
_DASHES = ("-", "--")  # There are only ten colours.


@dataclass(frozen=True)
class Section:
    """One part of the page. Its table starts with a header, and a figure's key is its alt text."""

    heading: str
    paragraphs: Sequence[str] = ()
    table: Sequence[Sequence[object]] = ()
    figures: Mapping[str, Figure] = field(default_factory=dict)


def render(title: str, sections: Sequence[Section]) -> str:
    """Return the page's HTML. Everything put into it is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("skipthought_tf", "scoring"), autoescape=True, trim_blocks=True
    )
    template = environment.get_template("report_page.html")
    return template.render(title=title, sections=sections, data_url=_data_url)


def headline_metric(metrics: Container[str]) -> str:
    """Return the metric by which a task is plotted."""
    return next(name for name in _HEADLINE_METRICS if name in metrics)


def plot_scores(title: str, estimates: Mapping[str, Estimate], published: float | None) -> Figure:
    """Plot each encoder's score and interval on one task. The first is the model."""
    figure = Figure(figsize=(4.2, 0.9 + 0.3 * len(estimates)), layout="constrained")
    axes = figure.subplots()
    for row, estimate in enumerate(estimates.values()):
        colour = "dimgray" if row else "tab:blue"
        if estimate.value is None or estimate.interval is None:
            axes.text(0.5, row, "undefined", ha="center", transform=axes.get_yaxis_transform())
        else:
            axes.plot(estimate.interval, [row, row], color=colour)
            axes.plot(estimate.value, row, "o", color=colour)
    if published is not None:
        axes.axvline(published, color="tab:orange", linestyle="--")
    axes.set_yticks(range(len(estimates)), list(estimates), parse_math=False)
    axes.set_ylim(len(estimates) - 0.5, -0.5)
    axes.set_title(title, loc="left", fontsize=11)
    axes.locator_params(axis="x", nbins=5)
    return figure


def plot_losses(model: ModelOrigin) -> Figure:
    """Plot the training and the validation loss against the step."""
    figure = Figure(figsize=(4.2, 2.6), layout="constrained")
    axes = figure.subplots()
    for name, curve in model.curves.items():
        axes.plot(*zip(*curve, strict=True), ".-", markersize=4, label=name.replace("_", " "))
    if model.steps is not None:
        axes.axvline(model.steps, color="dimgray", linestyle="--", label="this export")
    axes.set_xlabel("step")
    axes.legend(frameon=False)
    return figure


def plot_curves(results: Results) -> Figure:
    """Plot each task's score against the sentences seen, with one line for each model."""
    tasks = next(iter(results.values()))["scores"]
    rows = math.ceil((len(tasks) + 1) / _COLUMNS)
    figure = Figure(figsize=(3.3 * _COLUMNS, 2.8 * rows), layout="constrained")
    for place, (task, metrics) in enumerate(tasks.items(), 1):
        _draw_curves(
            figure.add_subplot(rows, _COLUMNS, place), results, task, headline_metric(metrics)
        )
    key = figure.add_subplot(rows, _COLUMNS, len(tasks) + 1)
    lines = [Line2D([], [], **_style(index)) for index in range(len(results))]
    key.legend(lines, list(results), loc="center", frameon=False, fontsize="small")
    key.set_axis_off()
    return figure


def _draw_curves(axes: Axes, results: Results, task: str, metric: str) -> None:
    seen = [point["sentences"] for result in results.values() for point in result["curve"][1:]]
    left, right = min(seen) / _MARGIN, max(seen) * _MARGIN
    for index, result in enumerate(results.values()):
        scores = {p["sentences"]: p["scores"].get(task, {}).get(metric) for p in result["curve"]}
        scores = {x: y for x, y in scores.items() if y is not None}
        if (untrained := scores.pop(0, None)) is not None:
            axes.plot(left, untrained, "o", color=_style(index)["color"], fillstyle="none")
        axes.plot(list(scores), list(scores.values()), marker=".", **_style(index))
        if (published := result["published"]["scores"].get(task, {}).get(metric)) is not None:
            axes.plot(right, published, "*", color=_style(index)["color"], markersize=9)
    axes.set_xscale("log")
    axes.set_xlim(left / 1.5, right * 1.5)
    ticks = LogLocator().tick_values(min(seen), max(seen))
    ticks = [tick for tick in ticks if 2 * left < tick < right / 2] or [max(seen)]
    labels = map(EngFormatter(sep=""), ticks)
    axes.set_xticks([left, *ticks, right], ["untrained", *labels, "paper"], fontsize="small")
    axes.minorticks_off()
    axes.set_title(f"{task}: {metric}", loc="left", fontsize=11)
    axes.set_xlabel("sentences seen")


def _style(index: int) -> dict[str, Any]:
    return {"color": f"C{index % 10}", "linestyle": _DASHES[index // 10 % len(_DASHES)]}


def _data_url(figure: Figure) -> str:
    for axes in figure.axes:
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
