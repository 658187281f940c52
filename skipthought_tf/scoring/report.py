"""Presents the result of an evaluation as numbers, JSON, a table or a web page."""

from dataclasses import asdict, dataclass, field
from typing import Any, TypeAlias

from skipthought_tf.scoring.baselines import INDEX, MODEL, is_untrained
from skipthought_tf.scoring.metrics import Estimate, Samples
from skipthought_tf.scoring.model_origin import ModelOrigin
from skipthought_tf.scoring.published import PUBLISHED, REFERENCE_ROW
from skipthought_tf.scoring.tables import Table, format_score, significance_mark

Estimates: TypeAlias = dict[str, dict[str, Estimate]]

_FORMAT_VERSION = 1


@dataclass(frozen=True, repr=False)
class Report:
    """Scores by task and then by metric, with all that is needed to judge and to repeat them.

    Attributes:
        estimates: The scores of "model" and of each baseline.
        leads: The model's scores minus each baseline's, with paired intervals.
        protocols: How each task was scored.
        unknown_word_rates: The share of each task's tokens that the model does not know.
        published_row: The model's own row in `PUBLISHED`, if it has one.
        irregular: By task, warnings about files that differ from the standard ones.
        model: Which model was scored.
        index_leads: The index's scores minus those of other rankings, with paired intervals.
        samples: The bootstrap samples behind `estimates`, from which `compare` pools seeds.
    """

    estimates: dict[str, Estimates]
    leads: dict[str, Estimates]
    protocols: dict[str, str]
    unknown_word_rates: dict[str, float]
    published_row: str | None
    irregular: dict[str, list[str]]
    split: str
    quick: bool
    seed: int
    data_hashes: dict[str, str]
    fingerprint: str | None
    version: str
    model: ModelOrigin | None = None
    index_leads: dict[str, Estimates] = field(default_factory=dict)
    samples: dict[str, Samples] = field(default_factory=dict, compare=False)

    @property
    def scores(self) -> dict[str, dict[str, Any]]:
        """Return the model's scores by task and metric. An undefined one is None."""
        return _pluck(self.estimates[MODEL], "value")

    @property
    def intervals(self) -> dict[str, dict[str, Any]]:
        """Return the 95% interval of each of `scores`, as `[low, high]`."""
        return _pluck(self.estimates[MODEL], "interval")

    @property
    def published(self) -> dict[str, dict[str, float]]:
        """Return the published scores for these tasks: the model's own row, or a reference."""
        row = PUBLISHED[self.published_row or REFERENCE_ROW]
        return {task: dict(row[task]) for task in self.protocols if task in row}

    @property
    def differences(self) -> dict[str, dict[str, float]]:
        """Return `scores` minus `published`, for the tasks that followed the published protocol."""
        scores = self.scores
        return {
            task: {
                metric: scores[task][metric] - value
                for metric, value in metrics.items()
                if scores[task][metric] is not None
            }
            for task, metrics in self.published.items()
            if self.split == "test" and not self.quick and task not in self.irregular
        }

    @property
    def caveats(self) -> list[str]:
        """Return what limits any encoder's scores on these rows."""
        caveats = [problem for problems in self.irregular.values() for problem in problems]
        if self.quick:
            caveats.append("Quick mode scores samples: do not compare it with published scores.")
        if self.split != "test":
            caveats.append("These are validation scores: do not compare them with published ones.")
        return caveats

    @property
    def notes(self) -> list[str]:
        """Return what a reader must know before quoting these scores."""
        notes = self.caveats
        if self.index_leads:
            leads = (
                f"{_with_interval(each, '+')} from '{n}'" for n, each in self.index_leads.items()
            )
            notes.append(
                f"'{MODEL}' is the vector alone, and '{INDEX}' is how `skipthought search` ranks. "
                f"The index's ndcg10 is {_with_interval(self.estimates[INDEX])}. It differs by "
                f"{', '.join(leads)}."
            )
        if trained := [f"'{name}'" for name in self.leads if not is_untrained(name)]:
            notes.append(
                f"The model is not tested against {', '.join(trained)}, since another training "
                "seed could reverse the gap. To compare methods, give `skipthought_tf.compare` "
                "several seeds of each."
            )
        for name, estimates in self.estimates.items():
            for task, metrics in estimates.items():
                if any(estimate.value is None for estimate in metrics.values()):
                    notes.append(
                        f"The {task} correlation of '{name}' is undefined, because the "
                        "predictions or the true scores are constant."
                    )
        if self.published:
            role = "this model's row" if self.published_row else "a reference, not this model"
            notes.append(
                f"Published scores are Tang et al.'s Table 2, {self.published_row or REFERENCE_ROW}"
                f" trained on BookCorpus: {role}."
            )
        return notes

    @property
    def legend(self) -> str:
        """Return a paragraph that explains the table's brackets and marks."""
        legend = "Brackets hold 95% bootstrap intervals over the test rows, for this one model."
        if any(map(is_untrained, self.leads)):
            legend += (
                " In a paired test on those rows, a built-in baseline marked (-) loses to it, one "
                "marked (+) beats it, and the others are within noise."
            )
        return legend

    def table(self) -> list[list[str]]:
        """Return a header and then one row for each metric, as text."""
        published, differences = self.published, self.differences
        origin = "published" if self.published_row else "reference"
        rows = [["task", "metric", MODEL, "95% interval", *self.leads, origin, "difference"]]
        # A variant, such as "mr+nb", follows its task.
        order = [task.partition("+")[0] for task in self.protocols]
        for task in sorted(self.protocols, key=lambda task: order.index(task.partition("+")[0])):
            for metric, estimate in self.estimates[MODEL][task].items():
                bounds = ", ".join(format_score(bound, metric) for bound in estimate.interval or ())
                paper = published.get(task, {}).get(metric)
                difference = differences.get(task, {}).get(metric)
                rows.append(
                    [
                        task,
                        metric,
                        format_score(estimate.value, metric),
                        bounds and f"[{bounds}]",
                        *(self._baseline_cell(name, task, metric) for name in self.leads),
                        "" if paper is None else format_score(paper, metric),
                        "" if difference is None else format_score(difference, metric, sign="+"),
                    ]
                )
        columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
        return [list(row) for row in zip(*columns, strict=True)]

    def to_json(self) -> dict[str, Any]:
        """Return the report as values that `json.dumps` accepts, with no NaN."""
        return {
            "format_version": _FORMAT_VERSION,
            "model": asdict(self.model) if self.model else None,
            "scores": self.scores,
            "intervals": self.intervals,
            "baselines": {
                name: {
                    "scores": _pluck(self.estimates[name], "value"),
                    "intervals": _pluck(self.estimates[name], "interval"),
                    "model_minus_baseline": _pluck(leads, "value"),
                    "model_minus_baseline_intervals": _pluck(leads, "interval"),
                }
                for name, leads in self.leads.items()
            },
            "index_minus": {
                name: {"scores": _pluck(leads, "value"), "intervals": _pluck(leads, "interval")}
                for name, leads in self.index_leads.items()
            },
            "published": {
                "row": self.published_row or REFERENCE_ROW,
                "is_reference": self.published_row is None,
                "scores": self.published,
                "differences": self.differences,
            },
            "unknown_word_rates": self.unknown_word_rates,
            "non_standard_tasks": list(self.irregular),
            "notes": self.notes,
            "provenance": {
                "protocols": self.protocols,
                "split": self.split,
                "quick": self.quick,
                "seed": self.seed,
                "data_sha256": self.data_hashes,
                "model_fingerprint": self.fingerprint,
                "skipthought_tf": self.version,
            },
        }

    def to_text(self) -> str:
        """Return a table for the terminal. Only the JSON and the page have every protocol."""
        return self._table_with_notes().to_text()

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self._table_with_notes().to_html()

    def to_html(self) -> str:
        """Return one self-contained page, with plots."""
        # Imported here because Matplotlib is slow to load.
        from skipthought_tf.scoring import report_page as page

        plots = {}
        for task in self.protocols:
            metric = page.headline_metric(self.estimates[MODEL][task])
            each = {name: e[task][metric] for name, e in self.estimates.items() if task in e}
            is_comparable = metric in self.differences.get(task, {})
            plots[f"The {task} scores from the table"] = page.plot_scores(
                f"{task}: {metric}", each, self.published[task][metric] if is_comparable else None
            )
        if self.model and self.model.curves:
            plots["Training and validation loss against the step"] = page.plot_losses(self.model)
        rates = {task: f"{rate:.1%}" for task, rate in self.unknown_word_rates.items()}
        protocols = [(task, text, rates.get(task, "")) for task, text in self.protocols.items()]
        facts = [
            ("skipthought-tf", self.version),
            ("model fingerprint", self.fingerprint or "none"),
            ("split", self.split + ", sampled" * self.quick),
            ("seed", self.seed),
            *((f"SHA-256 of {name}", digest) for name, digest in self.data_hashes.items()),
        ]
        origin = [self.model.describe()] if self.model else []
        key = "Bars are 95% intervals. A dashed line across them is a published score."
        sections = [
            page.Section("Scores", [*origin, *self.notes, self.legend], self.table()),
            page.Section("Plots", [key], figures=plots),
            page.Section("Protocols", table=[("task", "protocol", "unknown words"), *protocols]),
            page.Section("Provenance", table=[("what", "value"), *facts]),
        ]
        return page.render("Sentence encoder evaluation", sections)

    def _table_with_notes(self) -> Table:
        notes = [f"{self.legend} Evaluation seed {self.seed}.", *self.notes]
        if self.model:
            notes.insert(0, self.model.describe())
        if self.unknown_word_rates:
            rates = (f"{task} {rate:.1%}" for task, rate in self.unknown_word_rates.items())
            notes.append(f"Unknown words: {', '.join(rates)}.")
        notes += filter(None, map(self.protocols.get, ("labelled", "next_sentence", "retrieval")))
        return Table(self.table(), notes)

    def _baseline_cell(self, name: str, task: str, metric: str) -> str:
        if task not in self.estimates[name]:
            return ""
        cell = format_score(self.estimates[name][task][metric].value, metric)
        low, high = self.leads[name][task][metric].interval or (0, 0)
        if is_untrained(name) and (low > 0 or high < 0):
            cell += significance_mark(-low, metric)
        return cell


def _with_interval(estimates: Estimates, sign: str = "") -> str:
    estimate = estimates["retrieval"]["ndcg10"]
    bounds = ", ".join(format_score(bound, "ndcg10", sign) for bound in estimate.interval or ())
    return f"{format_score(estimate.value, 'ndcg10', sign)} [{bounds}]"


def _pluck(estimates: Estimates, attribute: str) -> dict[str, dict[str, Any]]:
    def plain(value: Any) -> Any:
        return list(value) if isinstance(value, tuple) else value

    return {
        task: {metric: plain(getattr(estimate, attribute)) for metric, estimate in metrics.items()}
        for task, metrics in estimates.items()
    }
