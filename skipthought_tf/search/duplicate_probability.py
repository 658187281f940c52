"""The probability that a candidate is a duplicate of a report.

It is the product of two logistic regressions. One says whether the report is about the index's
subject at all, and the other whether the candidate is its duplicate, given that it is. Neither
reads the ranking's scores, so refitting the ranking's weights leaves them valid.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import expit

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


def duplicate_probabilities(query: ParsedQuery, signals: Signals, counts: WordCounts) -> np.ndarray:
    """Return the probability that each candidate is a duplicate of the query."""
    subject, pairs = features(query, signals, counts)
    return _regression(subject, SUBJECT_WEIGHTS) * _regression(pairs, PAIR_WEIGHTS)


def features(
    query: ParsedQuery, signals: Signals, counts: WordCounts
) -> tuple[dict[str, float], dict[str, np.ndarray]]:
    """Return the inputs of the two regressions: the report's, and each candidate's.

    `similarity` and `neighbourhood` are logarithms of centred cosines, and `headline` is the square
    root of that signal. The report has its top candidates' best of each, and its words' mean IDF,
    which is high for a text about something else.
    """
    cosines, is_top = signals.centred_cosine, signals.is_top
    similarity, headline = np.log(cosines.clip(_LEAST_SIMILARITY)), np.sqrt(signals.headline)
    idfs = [counts.idf(term) for term in set(query.terms) if term.isalpha()]
    subject = {
        "bias": 1.0,
        "mean_idf": sum(idfs) / max(len(idfs), 1),
        "headline": headline[is_top].max(initial=0),
        "similarity": similarity[is_top].max(initial=np.log(_LEAST_SIMILARITY)),
    }

    order = np.flatnonzero(is_top)[np.argsort(-cosines[is_top])]
    _, best_passages = np.unique(signals.documents[order], return_index=True)
    usual = cosines[order[np.sort(best_passages)[_NEIGHBOURHOOD]]]
    neighbourhood = max(usual.sum() / max(len(usual), 1), _LEAST_NEIGHBOURHOOD)
    pairs = {
        "bias": np.ones(len(cosines)),
        "similarity": similarity,
        "neighbourhood": np.full(len(cosines), np.log(neighbourhood)),
        "headline": headline,
        "gap": signals.gap,
        "series": (signals.between <= _SERIES_GAP) * float(counts.passages >= _LARGE_TRACKER),
    }
    return subject, pairs


def _regression(inputs: Mapping[str, Any], weights: Mapping[str, float]) -> np.ndarray:
    return expit(sum(weight * inputs[name] for name, weight in weights.items()))
