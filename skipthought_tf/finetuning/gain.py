"""Measures and reports what a fine-tuned model gained over the frozen encoder."""

from pathlib import Path
from typing import Any

from skipthought_tf.runtime.model_folder import open_export
from skipthought_tf.scoring.metrics import Estimate, Outcome
from skipthought_tf.scoring.tables import format_score

_RESAMPLES = 1000
_TITLES = {
    "accuracy": "Accuracy on {test_rows:,} held-out rows:",
    "pearson": "Pearson's r on {test_rows:,} held-out rows:",
    "ndcg10": "nDCG@10 among {documents:,} documents, for {test_rows:,} queries whose clusters "
    "were held out:",
}


def measure_gain(frozen: Outcome, fine_tuned: Outcome, metric: str) -> dict[str, Any]:
    """Return both scores, and the gain with its paired interval over the test rows."""
    before, after = (each.bootstrap(_RESAMPLES, seed=0)[metric] for each in (frozen, fine_tuned))
    gain = Estimate.from_bootstrap(after - before)
    low, high = gain.interval or (None, None)
    return {
        "metric": metric,
        "frozen": Estimate.from_bootstrap(before).value,
        "fine_tuned": Estimate.from_bootstrap(after).value,
        "gain": gain.value,
        "gain_low": low,
        "gain_high": high,
    }


def summary(version: Path) -> str:
    """Return the text that says where a fine-tuned model is and what it gained."""
    record = open_export(version).card.fine_tuning

    def shown(key: str, sign: str = "") -> str:
        return format_score(record[key], record["metric"], sign)

    lines = [
        f"Exported {version}: the weights of step {record['chosen_step']:,} of {record['steps']:,}",
        _TITLES[record["metric"]].format_map(record),
        f"  frozen encoder  {shown('frozen')}",
        f"  fine-tuned      {shown('fine_tuned')}",
        f"  gain            {shown('gain', '+')} "
        f"(95% interval {shown('gain_low', '+')} to {shown('gain_high', '+')})",
    ]
    if "majority_class" in record:
        lines.insert(2, f"  majority class  {shown('majority_class')}")
    if record["chosen_step"] == 0:
        lines.append("No step beat the frozen encoder on validation, so it is kept as it was.")
    elif "validation_gain" in record:
        if record["gain_low"] <= 0:
            lines.append("On clusters that it has not seen, it gained nothing beyond noise.")
        lines.append(
            f"On the {record['validation_rows']:,} queries that chose the step, some of whose "
            f"answers it trained on, it gained {shown('validation_gain', '+')}."
        )
    if ranking := record.get("ranking"):
        outcome = "are kept" if ranking["is_kept"] else "are no better, so the default ones stay"
        lines += [
            "nDCG@10 of the index's ranking, for {rows:,} held-out queries:".format_map(ranking),
            f"  default weights {ranking['usual']:.1f}",
            f"  fitted weights  {ranking['fitted']:.1f}",
            f"The fitted weights {outcome}.",
        ]
    return "\n".join(lines)
