"""Which rows train a probe, which tune it and which score it."""

from dataclasses import dataclass

import numpy as np

from skipthought_tf.scoring.datasets.labelled import Examples


@dataclass(frozen=True)
class Fold:
    """Row numbers. Without `dev` rows, a probe is tuned on a fifth of `train` and then refitted."""

    train: np.ndarray
    test: np.ndarray
    dev: np.ndarray | None = None


def cross_validation(examples: Examples, rows: np.ndarray, count: int, seed: int) -> list[Fold]:
    """Deal `rows` into `count` test sets, each with its share of every label.

    Unlike scikit-learn's stratified splitters, this takes scores and one-member classes too.
    """
    dealt = _shuffle_within_labels(examples, rows, seed)
    tests = [np.sort(dealt[start::count]) for start in range(min(count, len(rows)))]
    return [Fold(np.setdiff1d(rows, test), test) for test in tests]


def subsample(examples: Examples, rows: np.ndarray, limit: int | None, seed: int) -> np.ndarray:
    """At most `limit` of `rows`, with the labels in the same proportions."""
    if limit is None or len(rows) <= limit:
        return rows
    evenly_spaced = np.arange(limit) * len(rows) // limit
    return np.sort(_shuffle_within_labels(examples, rows, seed)[evenly_spaced])


def _shuffle_within_labels(examples: Examples, rows: np.ndarray, seed: int) -> np.ndarray:
    shuffled = np.random.default_rng(seed).permutation(rows)
    return shuffled[np.argsort(examples.targets[shuffled], kind="stable")]
