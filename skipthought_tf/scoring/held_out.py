"""Summarises whether training helped, by next-sentence retrieval on held-out text."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np
from scipy import stats

from skipthought_tf.errors import option
from skipthought_tf.scoring.baselines import CHANCE, MODEL, TF_IDF, represent
from skipthought_tf.scoring.protocols.next_sentence import NextSentence
from skipthought_tf.scoring.representations import Encoder

Conclusion = Literal["beats", "ties", "loses", "chance", "too little text"]

_FEWEST_QUERIES = 30
_Z_95 = float(stats.norm.ppf(0.975))
# Stricter than 95%, because two representations are tried and either may show the order.
_Z_ORDER = 3.0


@dataclass(frozen=True)
class Percentage:
    """A rate or a difference of rates, with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class HeldOutScores:
    """The next-sentence retrieval scores of a model, its baselines and chance.

    Attributes:
        conclusion: How the model compares with TF-IDF, unless it is no better than chance or
            there is too little text to tell.
        queries: The number of sentences whose next sentence had to be found.
        candidates: The number of sentences from which each was picked.
        rates: The rank-1 rate of the model and of each baseline.
        leads: The model's rate minus each baseline's, paired by query.
        order_detected: Whether the model or TF-IDF finds the next sentence closer than the
            document's others. None if the documents are too few or too short to tell.
        remedies: What else to try, if the model falls short.
    """

    conclusion: Conclusion
    queries: int
    candidates: int
    rates: dict[str, Percentage] = field(default_factory=dict)
    leads: dict[str, Percentage] = field(default_factory=dict)
    order_detected: bool | None = None
    remedies: Sequence[str] = ()

    @property
    def chance(self) -> float:
        """Return the rank-1 rate of a random pick, in percent."""
        return 100 / self.candidates

    def to_json(self) -> dict[str, Any]:
        """Return the scores and their summary, as values that `json.dumps` accepts."""
        return {**asdict(self), CHANCE: self.chance, "summary": " ".join(self._findings())}

    def to_text(self) -> str:
        """Return a table of the rates, and a summary of what they mean."""
        summary = textwrap.fill(
            "Summary: " + " ".join(self._findings()), 96, break_on_hyphens=False
        )
        if not self.rates:
            return summary
        width = max(map(len, [*self.rates, CHANCE]))
        lines = [
            f"Next sentence ranked first among {self.candidates}, on held-out text "
            f"({self.queries:,} queries, 95% intervals):"
        ]
        for name, rate in self.rates.items():
            lines.append(
                f"  {name:<{width}}  {rate.value:5.1f}%  [{rate.low:.1f}, {rate.high:.1f}]"
            )
        lines.append(f"  {CHANCE:<{width}}  {self.chance:5.1f}%")
        return "\n".join([*lines, summary])

    def _findings(self) -> list[str]:
        if self.conclusion == "too little text":
            return [
                f"there is too little held-out text to tell: {self.queries} pairs of adjacent "
                f"sentences, where {_FEWEST_QUERIES} are needed. Add documents."
            ]
        lead = self.leads[TF_IDF]
        margin = f"{lead.value:+.1f} points, interval {lead.low:+.1f} to {lead.high:+.1f}"
        findings = [
            {
                "beats": f"the model beats TF-IDF ({margin}).",
                "ties": f"the model ties with TF-IDF: the difference is within noise ({margin}).",
                "loses": f"the model loses to TF-IDF ({margin}).",
                "chance": "the model is no better than chance"
                + (f", and loses to TF-IDF ({margin})." if lead.high < 0 else "."),
            }[self.conclusion]
        ]
        unbeaten = [name for name, lead in self.leads.items() if name != TF_IDF and lead.low <= 0]
        if unbeaten and self.conclusion != "chance":
            findings.append(f"It is not clearly ahead of: {', '.join(unbeaten)}.")
        if self.order_detected is False:
            findings.append(
                "The order of the sentences shows no signal: neither the model nor TF-IDF finds "
                "the next sentence closer than the rest of its document. Check that the text is "
                "in reading order, not shuffled."
            )
        if self.conclusion != "beats" or unbeaten:
            tried = ", ".join([f"training for longer ({option('minutes')})", *self.remedies])
            findings.append(f"Try {tried}, or more text.")
        return findings


def score_held_out(
    documents: Sequence[Sequence[str]],
    model: Encoder,
    baselines: Mapping[str, Encoder],
    seed: int = 0,
    remedies: Sequence[str] = (),
) -> HeldOutScores:
    """Compare `model` with TF-IDF, `baselines` and chance, on documents it never trained on."""
    task = NextSentence(documents, seed)
    if task.queries < _FEWEST_QUERIES:
        return HeldOutScores("too little text", task.queries, task.candidates)
    results = {
        name: task.retrieve(representation)
        for name, representation in represent(task.sentences, model, baselines, tf_idf=True)
    }
    rates = {name: _wilson_interval(result.hits) for name, result in results.items()}
    leads = {
        name: _mean(results[MODEL].hits - result.hits)
        for name, result in results.items()
        if name != MODEL
    }
    order_detected = None
    if len(results[MODEL].order_wins) >= _FEWEST_QUERIES:
        wins = [_mean(results[name].order_wins, _Z_ORDER) for name in (MODEL, TF_IDF)]
        order_detected = any(share.low > 50 for share in wins)

    conclusion = _conclude(rates[MODEL], task.chance, leads[TF_IDF])
    return HeldOutScores(
        conclusion, task.queries, task.candidates, rates, leads, order_detected, remedies
    )


def _conclude(score: Percentage, chance: float, lead: Percentage) -> Conclusion:
    """Return how a model stands, given its score and its lead over TF-IDF."""
    if score.low <= chance:
        return "chance"
    return "beats" if lead.low > 0 else "loses" if lead.high < 0 else "ties"


def _wilson_interval(hits: np.ndarray) -> Percentage:
    """Return Wilson's interval, which holds near 0%. SciPy's cannot take fractional hits."""
    rate, z2_by_n = float(hits.mean()), _Z_95**2 / len(hits)
    centre = (rate + z2_by_n / 2) / (1 + z2_by_n)
    radius = (z2_by_n * rate * (1 - rate) + z2_by_n**2 / 4) ** 0.5 / (1 + z2_by_n)
    return Percentage(100 * rate, 100 * max(centre - radius, 0), 100 * min(centre + radius, 1))


def _mean(values: np.ndarray, standard_errors: float = _Z_95) -> Percentage:
    """Return the mean of values between -1 and 1 in percent, with its normal interval."""
    mean = 100 * float(values.mean())
    radius = 100 * standard_errors * float(values.std(ddof=1)) / len(values) ** 0.5
    return Percentage(mean, mean - radius, mean + radius)
