"""Compares methods over several training seeds, in a table that a paper could print."""

import json
import logging
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.scoring.baselines import BM25, MODEL, TF_IDF
from skipthought_tf.scoring.evaluation import evaluate
from skipthought_tf.scoring.metrics import Samples
from skipthought_tf.scoring.report import Report
from skipthought_tf.scoring.representations import Encoder, Scorable, as_encoder
from skipthought_tf.scoring.significance import (
    SIGNIFICANCE_LEVEL,
    Difference,
    difference_over_seeds,
)
from skipthought_tf.scoring.tables import Table, column_title, format_score, significance_mark

_logger = logging.getLogger(__name__)


def compare(
    methods: Mapping[str, Iterable[Scorable] | Scorable],
    data: Path | str | None = None,
    *,
    reference: str | None = None,
    tf_idf: bool = False,
    variants: bool = False,
    **options: Any,
) -> "Comparison":
    """Score several seeds of each method, and test each method against a reference.

    The test allows for both the seeds and the test rows, so it needs at least two seeds of each
    side. Three or more give it far more power.

    Args:
        methods: For each method's name, its models: one for each training seed. A model is
            anything that `evaluate` takes.
        data: The benchmarks, as for `evaluate`.
        reference: The method that the others are tested against. The default is the first.
        tf_idf: Whether to add a row for TF-IDF or, for `retrieval`, BM25.
        variants: Whether to add columns for the papers' added features.
        options: The keywords of `evaluate` that choose what is scored, such as `tasks`, `split`,
            `labelled` and `retrieval`.

    Returns:
        A table that prints itself, with the methods `to_markdown`, `to_latex`, `to_frame` and
        `to_json`.

    Example:
        >>> seeds = [st.build_model(config.updated({"seed": n}), vocabulary) for n in (0, 1)]
        >>> methods = {"untrained": seeds, "trained": ["model"]}
        >>> table = st.compare(methods, labelled="labelled.csv", quick=True)
        >>> table.to_frame()["seeds"].tolist()
        [2, 1]
    """
    if not isinstance(methods, Mapping) or not methods:
        raise SkipThoughtError(
            "Expected a dict from each method's name to its models, such as "
            f"{{'mine': ['seed-0', 'seed-1']}}. Received: {methods!r:.80}."
        )
    reference = next(iter(methods)) if reference is None else reference
    if reference not in methods:
        raise SkipThoughtError(f"The reference {reference!r} is not one of {[*methods]}.")
    if "baselines" in options:
        raise SkipThoughtError("compare takes no baselines: give each one as another method.")
    built_in = (TF_IDF, BM25) if tf_idf else ()
    if taken := set(built_in) & set(methods):
        raise SkipThoughtError(f"The name {min(taken)!r} is reserved; give the method another.")
    # Every model is opened first, so that a mistyped path costs no scoring time.
    waiting = {name: _distinct_encoders(name, models) for name, models in methods.items()}
    options = {k: list(v) if isinstance(v, Iterator) else v for k, v in options.items()}

    samples: dict[str, list[Samples]] = {name: [] for name in waiting}
    reports: list[Report] = []
    for name, encoders in waiting.items():
        while encoders:  # Each model is let go once it is scored, which frees its weights.
            _logger.info(f"Scoring {name}, model {len(samples[name]) + 1}")
            report = evaluate(
                encoders.pop(0), data, tf_idf=tf_idf and not reports, variants=variants, **options
            )
            reports.append(report)
            if report.data_hashes != reports[0].data_hashes:
                raise SkipThoughtError(
                    f"A model of {name!r} was scored on other rows than the first model. Either "
                    "a file has changed, or the models' languages differ: then pass `language`."
                )
            samples[name].append(report.samples[MODEL])
    samples |= {name: [each] for name, each in reports[0].samples.items() if name in built_in}
    return Comparison(samples, reference, seedless=built_in, caveats=reports[0].caveats)


class Comparison:
    """Each method's mean and standard deviation over seeds, and its test against a reference.

    Args:
        samples: For each method, the bootstrap samples of each of its seeds.
        reference: The method that the others are tested against.
        seedless: The methods that involve no training, for which one model says everything.
        caveats: What limits all of the scores.
    """

    def __init__(
        self,
        samples: Mapping[str, Sequence[Samples]],
        reference: str,
        seedless: Collection[str] = (),
        caveats: Sequence[str] = (),
    ) -> None:
        self.reference, self._caveats = reference, caveats
        self._untestable = [n for n, each in samples.items() if len(each) < 2 and n not in seedless]
        rows = [row for name in samples for row in self._rows_of(name, samples)]
        self._frame = frame = pd.DataFrame(rows)
        # One method has many scores, and one in twenty of them would pass by chance.
        tested = frame.dropna(subset="p_value").groupby("method")["p_value"]
        frame["adjusted_p_value"] = tested.transform(stats.false_discovery_control)
        frame["significant"] = frame["adjusted_p_value"] < SIGNIFICANCE_LEVEL

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each method, task and metric. What was not tested is NaN."""
        return self._frame.copy()

    def to_json(self) -> dict[str, Any]:
        """Return the rows of `to_frame` and the notes, as values that `json.dumps` accepts."""
        rows = json.loads(self._frame.to_json(orient="records", double_precision=15))
        return {"reference": self.reference, "rows": rows, "notes": self.notes}

    def to_text(self) -> str:
        """Return the table for a terminal."""
        return self._table().to_text()

    def to_markdown(self) -> str:
        """Return the table in Markdown."""
        return self._table().to_markdown()

    def to_latex(self) -> str:
        """Return the table as a LaTeX `tabular`, which needs the booktabs package."""
        return self._table().to_latex()

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self._table().to_html()

    @property
    def notes(self) -> list[str]:
        """Return how to read the table, and what limits it."""
        notes = ["A score is the mean ± the standard deviation over training seeds."]
        if self._frame["p_value"].notna().any():
            notes.append(
                f"A score marked (+) beats that of '{self.reference}', and one marked (-) loses to "
                f"it, in a test over seeds and test rows together (p < {SIGNIFICANCE_LEVEL}, "
                "corrected for the number of columns). No mark means that no gap was shown."
            )
        if self._untestable:
            names = ", ".join(f"'{name}'" for name in self._untestable)
            notes.append(f"Nothing is tested against {names}: that needs two seeds or more.")
        return [*notes, *self._caveats]

    def cells(self, method: str) -> dict[tuple[str, str], str]:
        """Return a method's scores as the table prints them, by task and metric."""
        cells = {}
        for row in self._frame[self._frame["method"] == method].to_dict("records"):
            metric = row["metric"]
            cell = format_score(row["mean"], metric)
            if not math.isnan(row["std"]):
                cell += f" ± {format_score(row['std'], metric)}"
            if row["significant"]:
                cell += significance_mark(row["difference"], metric)
            cells[row["task"], metric] = cell
        return cells

    def _table(self) -> Table:
        columns = list(self.cells(self.reference))
        rows = [["Method", "Seeds", *(column_title(*column) for column in columns)]]
        for method, seeds in self._frame.groupby("method", sort=False)["seeds"].first().items():
            cells = self.cells(method)
            rows.append([str(method), str(seeds), *(cells.get(column, "") for column in columns)])
        return Table(rows, self.notes)

    def _rows_of(
        self, name: str, samples: Mapping[str, Sequence[Samples]]
    ) -> Iterator[dict[str, Any]]:
        for task, metrics in samples[name][0].items():
            for metric in metrics:
                own, other = (
                    np.array([seed[task][metric] for seed in samples[each]])
                    for each in (name, self.reference)
                )
                if name == self.reference:
                    test = Difference()
                elif name in self._untestable or self.reference in self._untestable:
                    test = Difference(own[:, 0].mean() - other[:, 0].mean())
                else:
                    test = difference_over_seeds(own, other)
                yield {
                    "method": name,
                    "task": task,
                    "metric": metric,
                    "seeds": len(own),
                    "scores": own[:, 0].tolist(),
                    "mean": own[:, 0].mean(),
                    "std": own[:, 0].std(ddof=1) if len(own) > 1 else math.nan,
                    **test._asdict(),
                }


def _distinct_encoders(name: str, models: Iterable[Scorable] | Scorable) -> list[Encoder]:
    """Open a method's models. A copy counts once, since it would make the seeds seem to agree."""
    is_one = hasattr(models, "encode") or not isinstance(models, Iterable)
    listed: list[Any] = [models] if is_one else list(models)  # type: ignore[arg-type]
    if not listed:
        raise SkipThoughtError(f"The method {name!r} has no models.")
    distinct: dict[object, Encoder] = {}
    for model in listed:
        encoder = as_encoder(model)
        distinct.setdefault(getattr(encoder, "fingerprint", None) or id(model), encoder)
    if len(distinct) < len(listed):
        _logger.warning(
            f"Warning: the {len(listed)} models of {name!r} include copies, and count as "
            f"{len(distinct)}. Train each with a seed of its own."
        )
    return list(distinct.values())
