"""A reproduction's results as a table: ours, the paper's, and the difference."""

from collections.abc import Mapping
from typing import Any

from skipthought_tf.scoring.report_page import Results, Section, plot_curves, render

_METRICS = {"pearson": "r", "spearman": "ρ", "mse": "MSE", "accuracy": "", "f1": "F1"}
Scores = Mapping[str, Mapping[str, Any]]


def format_table(results: Results) -> str:
    """The cells and the notes, in Markdown."""
    header, *body = _cells(results)
    table = "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))
    return "\n\n".join([table, *_notes(results)])


def format_page(results: Results) -> str:
    """The same as a web page, with each score against the sentences seen."""
    key = 'Rows marked "paper" are published scores, of models trained on BookCorpus.'
    sections = [Section("Scores", [key, *_notes(results)], _cells(results))]
    if curved := {row: result for row, result in results.items() if "curve" in result}:
        key = "A ring is the untrained model, a star the paper's. A combined model has no curve."
        figures = {"Each task's score against the sentences seen": plot_curves(curved)}
        sections.append(Section("Scores along the way", [key], figures=figures))
    return render("Tang et al.'s Table 2, reproduced", sections)


def _notes(results: Results) -> list[str]:
    """What a reader must know of the table."""
    is_quick = next(iter(results.values()))["provenance"]["quick"]
    return ["Quick mode scores samples, so it gives no difference from the paper."] * is_quick


def _title(task: str, metric: str) -> str:
    """As the paper heads a column."""
    return f"{task.upper()} {_METRICS.get(metric, metric)}".strip()


def _cells(results: Results) -> list[list[str]]:
    """A header and the rows. The first result's baselines come last."""
    first_row, first = next(iter(results.items()))
    columns = [(task, metric) for task, metrics in first["scores"].items() for metric in metrics]

    def line(label: str, source: str, scores: Scores, sign: str = "") -> list[str]:
        return [label, source, *(_number(scores.get(t, {}).get(m), m, sign) for t, m in columns)]

    lines = [["Model", "", *(_title(task, metric) for task, metric in columns)]]
    for row, result in results.items():
        lines.append(line(row, "ours", result["scores"]))
        lines.append(line("", "paper", result["published"]["scores"]))
        if result["published"]["differences"]:
            lines.append(line("", "difference", result["published"]["differences"], "+"))
    lines += [line(name, "baseline", each["scores"]) for name, each in first["baselines"].items()]
    margins = {
        task: {metric: (b[1] - b[0]) / 2 for metric, b in bounds.items() if b}
        for task, bounds in first["intervals"].items()
    }
    lines.append(line(f"95% interval of {first_row}", "±", margins))
    return lines


def _number(value: float | None, metric: str, sign: str) -> str:
    decimals = 3 if metric in ("pearson", "spearman", "mse") else 1
    return "" if value is None else f"{value:{sign}.{decimals}f}"
