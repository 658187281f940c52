"""The probability that a candidate is a duplicate of a report.

It is the product of two logistic regressions. One says whether the report is about the index's
subject at all, and the other whether the candidate is its duplicate, given that it is. Neither
reads the ranking's scores, so refitting the ranking's weights leaves them valid.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from skipthought_tf.search.queries import ParsedQuery
from skipthought_tf.search.ranking_signals import Signals
from skipthought_tf.search.table.word_counts import WordCounts

# Both were fitted by `benchmarks/search_duplicates.py fit`.
SUBJECT_WEIGHTS = {"bias": 19.01, "mean_idf": -3.5, "headline": 3.9, "similarity": 6.16}
PAIR_WEIGHTS = {
    "bias": -4.88,
    "similarity": 2.41,
    "neighbourhood": -1.9,
    "headline": 2.76,
    "gap": -0.29,
    "series": -0.69,
}

# The third to the tenth most similar documents show what is usual near a report. Leaving out the
# first two keeps one duplicate from lowering the probability of another.
_NEIGHBOURHOOD = slice(2, 10)
_LEAST_SIMILARITY, _LEAST_NEIGHBOURHOOD = 0.02, 0.1
# In a large tracker, reports with this few between them are mostly a series of tasks.
_SERIES_GAP, _LARGE_TRACKER = 2, 5000


class Features(NamedTuple):
    """The inputs of the two regressions, by name: the report's, and each candidate's."""

    subject: dict[str, Any]
    pair: dict[str, Any]

    def probabilities(self) -> np.ndarray:
        """Return the probability that each candidate is a duplicate of its report."""
        return _regression(self.subject, SUBJECT_WEIGHTS) * _regression(self.pair, PAIR_WEIGHTS)


def features(query: ParsedQuery, signals: Signals, counts: WordCounts) -> Features:
    """Return the features of one report and its candidates."""
    cosines, is_top = signals.centred_cosine, signals.is_top
    order = np.flatnonzero(is_top)[np.argsort(-cosines[is_top])]
    _, best_passages = np.unique(signals.documents[order], return_index=True)
    top_cosines, headline = cosines[order[np.sort(best_passages)]], signals.headline[is_top]
    report = report_features(mean_idf(query.terms, counts), top_cosines, headline.max(initial=0))
    return pair_features(report, signals, counts)


def mean_idf(terms: Iterable[str], counts: WordCounts) -> float:
    """Return the mean IDF of a text's words, which is high for a text about something else."""
    words = [*filter(str.isalpha, set(terms))]
    return math.fsum(map(counts.idf, words)) / max(len(words), 1)


def report_features(idf: Any, top_cosines: np.ndarray, best_headline: Any) -> dict[str, Any]:
    """Return what is known of a report or, if the arguments have one more axis, of several.

    `similarity` and `neighbourhood` are logarithms of centred cosines, and `headline` is the square
    root of that signal.

    Args:
        idf: Its `mean_idf`.
        top_cosines: The centred cosines of its top documents, descending, and then any padding of
            minus infinity.
        best_headline: The highest `headline` among its top candidates.
    """
    is_real = np.isfinite(usual := top_cosines[..., _NEIGHBOURHOOD])
    neighbourhood = usual.sum(axis=-1, where=is_real) / np.maximum(is_real.sum(axis=-1), 1)
    return {
        "mean_idf": idf,
        "headline": np.sqrt(best_headline),
        "similarity": np.log(top_cosines.max(axis=-1, initial=_LEAST_SIMILARITY)),
        "neighbourhood": np.log(np.maximum(neighbourhood, _LEAST_NEIGHBOURHOOD)),
    }


def pair_features(report: Mapping[str, Any], signals: Signals, counts: WordCounts) -> Features:
    """Return all features, given `report_features` that hold for all candidates or for each."""
    subject = {"bias": 1.0} | {name: report[name] for name in SUBJECT_WEIGHTS if name in report}
    pair = {
        "bias": 1.0,
        "similarity": np.log(np.maximum(signals.centred_cosine, _LEAST_SIMILARITY)),
        "neighbourhood": report["neighbourhood"],
        "headline": np.sqrt(signals.headline),
        "gap": signals.gap,
        "series": (signals.between <= _SERIES_GAP) * float(counts.passages >= _LARGE_TRACKER),
    }
    return Features(subject, pair)


def _regression(inputs: Mapping[str, Any], weights: Mapping[str, float]) -> np.ndarray:
    logits = sum(weight * inputs[name] for name, weight in weights.items())
    return np.exp(-np.logaddexp(0, -logits))
