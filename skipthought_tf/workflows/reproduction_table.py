"""A reproduction's results as a Markdown table: ours, the paper's, and the difference."""

from collections.abc import Mapping
from typing import Any

_METRICS = {"pearson": "r", "spearman": "ρ", "mse": "MSE", "accuracy": "", "f1": "F1"}
Scores = Mapping[str, Mapping[str, Any]]


def format_table(results: Mapping[str, Mapping[str, Any]]) -> str:
    """Lay out the JSON reports of some rows. The first one's baselines come last."""
    first_row, first = next(iter(results.items()))
    columns = [(task, metric) for task, metrics in first["scores"].items() for metric in metrics]

    def line(label: str, source: str, scores: Scores, sign: str = "") -> list[str]:
        return [label, source, *(_number(scores.get(t, {}).get(m), m, sign) for t, m in columns)]

    header = ["Model", "", *(f"{t.upper()} {_METRICS.get(m, m)}".strip() for t, m in columns)]
    lines = [header, ["---"] * len(header)]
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
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    if first["provenance"]["quick"]:
        table += "\n\nQuick mode scores samples, so it gives no difference from the paper."
    return table


def _number(value: float | None, metric: str, sign: str) -> str:
    decimals = 3 if metric in ("pearson", "spearman", "mse") else 1
    return "" if value is None else f"{value:{sign}.{decimals}f}"
