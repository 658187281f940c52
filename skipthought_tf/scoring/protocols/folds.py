"""Splits rows into those that train a probe, those that tune it and those that score it."""

from dataclasses import dataclass

import numpy as np

from skipthought_tf.scoring.datasets.labelled import Examples, LabelledSentences


@dataclass(frozen=True)
class Fold:
    """The row numbers of one split.

    Without `dev` rows, a probe is tuned on a fifth of `train` and then refitted on all of it.
    """

    train: np.ndarray
    test: np.ndarray
    dev: np.ndarray | None = None


def cross_validation(
    examples: Examples, rows: np.ndarray, count: int, seed: int, groups: np.ndarray | None = None
) -> list[Fold]:
    """Split `rows` into `count` stratified folds. Rows with one number in `groups` stay together.

    Unlike scikit-learn's stratified splitters, this takes scores and one-member classes too.
    """
    groups = np.arange(len(examples)) if groups is None else groups
    dealt = _shuffle_within_labels(examples, first_of_each_group(rows, groups), seed)
    tests = [whole_groups(dealt[i::count], rows, groups) for i in range(min(count, len(dealt)))]
    return [Fold(np.setdiff1d(rows, test), test) for test in tests]


def subsample(examples: Examples, rows: np.ndarray, limit: int | None, seed: int) -> np.ndarray:
    """Return at most `limit` of `rows`, with the labels in the same proportions."""
    if limit is None or len(rows) <= limit:
        return rows
    evenly_spaced = np.arange(limit) * len(rows) // limit
    return np.sort(_shuffle_within_labels(examples, rows, seed)[evenly_spaced])


def first_of_each_group(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return those of `rows` that no earlier one shares a group with."""
    return rows[np.sort(np.unique(groups[rows], return_index=True)[1])]


def whole_groups(chosen: np.ndarray, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return those of `rows` that share a group with a chosen row."""
    return rows[np.isin(groups[rows], groups[chosen])]


def _shuffle_within_labels(examples: Examples, rows: np.ndarray, seed: int) -> np.ndarray:
    # Labels are sorted as text, so that a split does not depend on the order of the classes.
    labels = examples.labels if isinstance(examples, LabelledSentences) else examples.scores
    shuffled = np.random.default_rng(seed).permutation(rows)
    return np.array(sorted(shuffled.tolist(), key=labels.__getitem__), int)
