"""Draws a report as one web page that loads nothing from elsewhere."""

from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from skipthought_tf.tasks.baselines import MODEL
from skipthought_tf.tasks.model_origin import ModelOrigin
from skipthought_tf.tasks.pages import data_url, fill, headline_metric

if TYPE_CHECKING:
    from skipthought_tf.tasks.report import Report


def render(report: "Report") -> str:
    """The page's HTML."""
    plots = {task: _plot(report, task) for task in report.protocols}
    curves = _plot_curves(report.model) if report.model and report.model.curves else None
    return fill("tasks/report_page.html", report=report, plots=plots, curves=curves)


def _plot(report: "Report", task: str) -> str:
    """Each encoder's score and interval on one task, as a data URL."""
    metric = headline_metric(report.estimates[MODEL][task])
    names = [name for name, estimates in report.estimates.items() if task in estimates]
    figure = Figure(figsize=(4.2, 0.9 + 0.3 * len(report.estimates)), layout="constrained")
    axes = figure.subplots()
    for row, name in enumerate(names):
        estimate = report.estimates[name][task][metric]
        colour = "tab:blue" if name == MODEL else "dimgray"
        if estimate.value is None or estimate.interval is None:
            axes.text(0.5, row, "undefined", ha="center", transform=axes.get_yaxis_transform())
        else:
            axes.plot(estimate.interval, [row, row], color=colour)
            axes.plot(estimate.value, row, "o", color=colour)
    if metric in report.differences.get(task, {}):
        axes.axvline(report.published[task][metric], color="tab:orange", linestyle="--")
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.set_title(f"{task}: {metric}", loc="left", fontsize=11)
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="x", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    return data_url(figure)


def _plot_curves(model: ModelOrigin) -> str:
    """Each loss against the step, as a data URL."""
    figure = Figure(figsize=(4.2, 2.6), layout="constrained")
    axes = figure.subplots()
    for name, curve in model.curves.items():
        axes.plot(*zip(*curve, strict=True), ".-", markersize=4, label=name.replace("_", " "))
    if model.steps is not None:
        axes.axvline(model.steps, color="dimgray", linestyle="--", label="this export")
    axes.set_xlabel("step")
    axes.legend(frameon=False)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    return data_url(figure)
