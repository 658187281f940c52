"""A reproduction as one web page: the table, and each score against the sentences seen."""

import math
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator

from skipthought_tf.api.reproduction.table import Results, cells, notes, title
from skipthought_tf.tasks.pages import data_url, fill, headline_metric

_COLUMNS = 4
_MARGIN = 4  # The factor by which the untrained and the published scores stand off the curves.
_DASHES = ("-", "--")  # There are only ten colours.


def page(results: Results) -> str:
    """The page's HTML."""
    curved = {row: result for row, result in results.items() if "curve" in result}
    return fill(
        "api/reproduction/page.html",
        table=cells(results),
        notes=notes(results),
        curves=data_url(plot_curves(curved)) if curved else None,
    )


def plot_curves(results: Results) -> Figure:
    """A panel for each task, and in it a line for each row."""
    tasks = next(iter(results.values()))["scores"]
    rows = math.ceil((len(tasks) + 1) / _COLUMNS)
    figure = Figure(figsize=(3.3 * _COLUMNS, 2.8 * rows), layout="constrained")
    for place, (task, metrics) in enumerate(tasks.items(), 1):
        _draw(figure.add_subplot(rows, _COLUMNS, place), results, task, headline_metric(metrics))
    key = figure.add_subplot(rows, _COLUMNS, len(tasks) + 1)
    lines = [Line2D([], [], **_style(index)) for index in range(len(results))]
    key.legend(lines, list(results), loc="center", frameon=False, fontsize="small")
    key.set_axis_off()
    return figure


def _draw(axes: Axes, results: Results, task: str, metric: str) -> None:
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
    axes.set_title(title(task, metric), loc="left", fontsize=11)
    axes.set_xlabel("sentences seen")
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)


def _style(index: int) -> dict[str, Any]:
    return {"color": f"C{index % 10}", "linestyle": _DASHES[index // 10 % len(_DASHES)]}
