"""Tests whether two methods differ, allowing for both their training seeds and the test rows.

The difference of their mean scores is uncertain for two reasons, and the variances add:

    variance = s_a^2 / n_a + s_b^2 / n_b + variance of the difference over resampled rows

Here `s` is the standard deviation of a method's score over its `n` seeds. These are the two
sources that the Multi-Bootstrap resamples (Sellam et al., "The MultiBERTs", 2022). Resampling as
few as three seeds understates their spread, though, so the seeds get Welch's t-test instead.

Noise that belongs to one seed on one row is in both terms, which makes the test conservative.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

SIGNIFICANCE_LEVEL = 0.05


class Difference(NamedTuple):
    """A difference of mean scores, its 95% interval and its two-sided p-value."""

    difference: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p_value: float = math.nan


def difference_over_seeds(first: np.ndarray, second: np.ndarray) -> Difference:
    """Return the first method's mean score minus the second's, with a test against zero.

    Each argument is `[seeds, 1 + resamples]`, with one row from `Outcome.bootstrap` for each seed.
    All rows must share their resamples. A single row stands for a method that has no seed, such
    as TF-IDF: one seed of a trained method cannot be tested at all.
    """
    gaps = first.mean(axis=0) - second.mean(axis=0)
    difference = float(gaps[0])
    if math.isnan(difference):
        return Difference()
    seeded = [each[:, 0] for each in (first, second) if len(each) > 1]
    seed_variances = np.array([scores.var(ddof=1) / len(scores) for scores in seeded])
    variance = float(seed_variances.sum() + np.nanvar(gaps))
    if variance == 0:
        return Difference(difference, difference, difference, float(difference == 0))

    # The Welch-Satterthwaite equation. The rows are so many that their term vanishes from it.
    terms = (seed_variances / variance) ** 2 / [len(scores) - 1 for scores in seeded]
    degrees_of_freedom = 1 / terms.sum() if terms.any() else math.inf
    error = math.sqrt(variance)
    margin = error * float(stats.t.isf(SIGNIFICANCE_LEVEL / 2, degrees_of_freedom))
    p_value = 2 * float(stats.t.sf(abs(difference) / error, degrees_of_freedom))
    return Difference(difference, difference - margin, difference + margin, p_value)
