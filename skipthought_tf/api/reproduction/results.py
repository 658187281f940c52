"""Writes a reproduction's results: our scores, the paper's, and the difference."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from skipthought_tf import storage
from skipthought_tf.errors import option
from skipthought_tf.scoring.comparison import Comparison
from skipthought_tf.scoring.metrics import Samples
from skipthought_tf.scoring.report_page import Results, Section, plot_curves, render
from skipthought_tf.scoring.tables import Table, column_title, format_score

Scores = Mapping[str, Mapping[str, Any]]


class Scored(NamedTuple):
    """One model's report as JSON, and the bootstrap samples behind it."""

    report: dict[str, Any]
    samples: Samples


def write_results(out: Path, scored: Mapping[str, Sequence[Scored]], seeds: Sequence[int]) -> str:
    """Write the rows as JSON, Markdown, LaTeX and a web page, and return the Markdown.

    Each row has one model for each of `seeds`, or a single model if there are none.
    """
    results, comparison = {row: models[0].report for row, models in scored.items()}, None
    if seeds:
        samples = {row: [each.samples for each in models] for row, models in scored.items()}
        comparison = Comparison(samples, reference=next(iter(scored)))
        summary = comparison.to_json()["rows"]
        results = {
            row: _over_seeds(seeds, models, [each for each in summary if each["method"] == row])
            for row, models in scored.items()
        }
    table = _table(results, comparison)
    storage.write_json(out / "results.json", results)
    for name, text in (
        ("results.md", table.to_markdown()),
        ("results.tex", table.to_latex()),
        ("results.html", _page(results, table)),
    ):
        with storage.staged_file(out / name) as staging:
            staging.write_text(text + "\n", encoding="utf-8")
    return table.to_markdown()


def _over_seeds(
    seeds: Sequence[int], models: Sequence[Scored], summary: list[dict[str, Any]]
) -> dict[str, Any]:
    """Return one row's JSON: its means, its rows of the comparison, and each seed's report."""
    first = models[0].report
    means: dict[str, dict[str, Any]] = {task: {} for task in first["scores"]}
    for each in summary:
        means[each["task"]][each["metric"]] = each["mean"]
    differences = {
        task: {
            metric: means[task][metric] - first["published"]["scores"][task][metric]
            for metric in metrics
            if means[task][metric] is not None
        }
        for task, metrics in first["published"]["differences"].items()
    }
    return {
        "scores": means,
        "comparison": summary,
        "published": {**first["published"], "differences": differences},
        "seeds": {str(seed): each.report for seed, each in zip(seeds, models, strict=True)},
        **({"curve": first["curve"]} if "curve" in first else {}),
    }


def _table(results: Results, comparison: Comparison | None) -> Table:
    """Return the table of all rows, followed by the first row's baselines.

    With a `comparison`, our scores are its means and deviations over seeds.
    """
    first_row, first = next(iter(results.items()))
    if comparison:
        first = next(iter(first["seeds"].values()))
    columns = [(task, metric) for task, metrics in first["scores"].items() for metric in metrics]

    def line(label: str, source: str, scores: Scores, sign: str = "") -> list[str]:
        values = ((scores.get(task, {}).get(metric), metric) for task, metric in columns)
        return [label, source, *("" if v is None else format_score(v, m, sign) for v, m in values)]

    lines = [["Model", "", *(column_title(*column) for column in columns)]]
    for row, result in results.items():
        if comparison:
            lines.append([row, "ours", *map(comparison.cells(row).__getitem__, columns)])
        else:
            lines.append(line(row, "ours", result["scores"]))
        lines.append(line("", "paper", result["published"]["scores"]))
        if result["published"]["differences"]:
            lines.append(line("", "difference", result["published"]["differences"], "+"))
    lines += [line(name, "baseline", each["scores"]) for name, each in first["baselines"].items()]
    margins = {
        task: {metric: (b[1] - b[0]) / 2 for metric, b in bounds.items() if b}
        for task, bounds in first["intervals"].items()
    }
    lines.append(line(f"95% interval of one run of {first_row}", "±", margins))

    if comparison:
        seeds = ", ".join(results[first_row]["seeds"])
        notes = [f"Seeds: {seeds}. Baselines and curves are the first's.", *comparison.notes]
    else:
        notes = [
            "Each row is one training run, so a gap between two rows may be due to the seed. "
            f"To test it, run again with {option('seeds', '0,1,2')}."
        ]
    if first["provenance"]["quick"]:
        notes.append("Quick mode scores samples, so it gives no difference from the paper.")
    return Table(lines, notes)


def _page(results: Results, table: Table) -> str:
    """Return the table as a web page, with plots of each score against the sentences seen."""
    key = 'Rows marked "paper" are published scores, of models trained on BookCorpus.'
    sections = [Section("Scores", [key, *table.notes], table.rows)]
    if curved := {row: result for row, result in results.items() if "curve" in result}:
        key = "A ring is the untrained model, a star the paper's. A combined model has no curve."
        figures = {"Each task's score against the sentences seen": plot_curves(curved)}
        sections.append(Section("Scores along the way", [key], figures=figures))
    return render("Tang et al.'s Table 2, reproduced", sections)
