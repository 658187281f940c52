"""Computes metrics, and their bootstrap intervals over the test examples."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from scipy import stats

# Predictions closer together than this differ by float32 rounding alone.
ROUNDING_ERROR = 1e-6

# One encoder's results by task and metric, as the arrays that `Outcome.bootstrap` returns.
Samples: TypeAlias = dict[str, dict[str, np.ndarray]]


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. None means undefined, as a constant's correlation is."""

    value: float | None
    interval: tuple[float, float] | None

    @classmethod
    def from_bootstrap(cls, samples: np.ndarray) -> Self:
        """Summarise one of the arrays that `Outcome.bootstrap` returns."""
        if np.isnan(samples[0]):
            return cls(None, None)
        low, high = np.nanpercentile(samples, [2.5, 97.5])
        return cls(float(samples[0]), (float(low), float(high)))


@dataclass(frozen=True)
class Outcome:
    """An encoder's answers to `size` test examples; `measure` scores any selection of them."""

    size: int
    measure: Callable[[np.ndarray], dict[str, float]]

    def bootstrap(self, resamples: int, seed: int) -> dict[str, np.ndarray]:
        """Return each metric on the examples as they are, followed by its value on each resample.

        A seed draws the same resamples for every encoder, so differences are paired.
        """
        generator = np.random.default_rng(seed)
        scores = [self.measure(np.arange(self.size))]
        for _ in range(resamples):
            scores.append(self.measure(generator.integers(self.size, size=self.size)))
        return {metric: np.array([score[metric] for score in scores]) for metric in scores[0]}

    def by_group(self, groups: np.ndarray) -> "Outcome":
        """Return the outcome with each group of examples as one unit of resampling.

        Repeats are right or wrong together, so counting each would make an interval too narrow.
        """
        distinct, group_of = np.unique(groups, return_inverse=True)
        if len(distinct) == self.size:
            return self

        def measure(chosen: np.ndarray) -> dict[str, float]:
            draws = np.bincount(chosen, minlength=len(distinct))
            return self.measure(np.arange(self.size).repeat(draws[group_of]))

        return Outcome(len(distinct), measure)


def classification(truth: np.ndarray, predicted: np.ndarray, *, f1: bool = False) -> Outcome:
    """Return an outcome that measures accuracy and, if asked, the F1 of class 1, in percent."""
    correct = truth == predicted

    def measure(rows: np.ndarray) -> dict[str, float]:
        scores = {"accuracy": 100 * correct[rows].mean()}
        if f1:
            actual, claimed = truth[rows] == 1, predicted[rows] == 1
            scores["f1"] = 200 * (actual & claimed).sum() / max(actual.sum() + claimed.sum(), 1)
        return scores

    return Outcome(len(truth), measure)


def correlation(truth: np.ndarray, predicted: np.ndarray, *, mse: bool = False) -> Outcome:
    """Return an outcome that measures Pearson's r, Spearman's rho and, if asked, the MSE."""

    def measure(rows: np.ndarray) -> dict[str, float]:
        x, y = truth[rows], predicted[rows]
        r = pearson(x, y)
        rho = r if np.isnan(r) else pearson(stats.rankdata(x), stats.rankdata(y))
        scores = {"pearson": r, "spearman": rho}
        if mse:
            scores["mse"] = float(np.mean((x - y) ** 2))
        return scores

    return Outcome(len(truth), measure)


def pearson(x: np.ndarray, y: np.ndarray) -> float:
    """Return Pearson's r, or NaN if either side is constant."""
    if any(np.ptp(side) <= ROUNDING_ERROR * np.abs(side).max() for side in (x, y)):
        return np.nan
    return float(np.corrcoef(x, y)[0, 1])
