"""Fitting the signals' weights to queries whose answers are known."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

Weights: TypeAlias = Mapping[str, float]

# By what the model reads, and what is asked. `benchmarks/search_quality.py --weights` fits them.
# `alone` is a rule, and no other signal outweighs it.
WEIGHTS: dict[str, dict[str, Weights]] = {
    "documents": {
        "query": {"cosine": 16.0, "letters": 1.15, "pairs": 2.0, "alone": 20.0},
        "report": {"cosine": 13.4, "headline": 5.4, "crowding": -6.6, "gap": -0.35},
    },
    "sentences": {
        "query": {"cosine": 4.0, "letters": 1.15, "pairs": 1.0, "alone": 20.0},
        "report": {"cosine": 2.8, "letters": 0.39, "headline": 4.7, "crowding": -3.8, "gap": -0.42},
    },
}


def weights_of(manifest: Mapping[str, Any], is_report: bool) -> Weights:
    """A model's own, if `finetune` gave it any."""
    kind, usual = "report" if is_report else "query", WEIGHTS[manifest.get("reads", "sentences")]
    return manifest.get("card", {}).get("ranking", {}).get(kind, usual[kind])


class Example(NamedTuple):
    """A query's candidates: `[candidates, signals]`, and how relevant each is."""

    signals: np.ndarray
    gains: np.ndarray


def fit_weights(examples: Sequence[Example], usual: Weights, pull: float) -> dict[str, float]:
    """Minimise the cross-entropy of a softmax over each query's candidates.

    Args:
        usual: The weights to start from, in the order of the examples' signals.
        pull: Toward those, as strong as the evidence of about so many queries.
    """
    start = np.array([*usual.values()])
    if not (examples := [each for each in examples if each.gains.any()]):
        return dict(usual)
    spread = np.concatenate([each.signals - each.signals.mean(axis=0) for each in examples]).std(0)
    spread[spread < 1e-6] = 1

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = pull * change @ change, 2 * pull * change
        for signals, gains in examples:
            logs, wanted = log_softmax(signals @ (start + change / spread)), gains / gains.sum()
            total -= wanted @ logs
            gradient += (np.exp(logs) - wanted) @ signals / spread
        return total, gradient

    change = minimize(loss, np.zeros(len(start)), jac=True, method="L-BFGS-B").x
    return dict(zip(usual, (start + change / spread).round(4).tolist(), strict=True))
