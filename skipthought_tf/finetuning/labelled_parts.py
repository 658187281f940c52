"""Splits labelled rows into a training, a validation and a test part."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.scoring.datasets.labelled import (
    Examples,
    LabelledSentences,
    ScoredPairs,
    repeat_groups,
)
from skipthought_tf.scoring.protocols.folds import first_of_each_group, subsample, whole_groups
from skipthought_tf.text.readers.tables import name_of

logger = logging.getLogger(__name__)

_FEWEST_ROWS = 30
_HELD_OUT_ONE_IN = 10
_MOST_HELD_OUT = 2000

Table: TypeAlias = Path | str | pd.DataFrame


class Parts(NamedTuple):
    """The examples of all the files, and each part's row numbers in them."""

    examples: Examples
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    def with_classes_sorted_as_text(self) -> "Parts":
        """Return the same parts, with numbered classes in the order 0, 1, 10, 2."""
        if isinstance(self.examples, LabelledSentences):
            return self._replace(examples=replace(self.examples, numeric_order=False))
        return self


def split_examples(
    examples: Examples,
    origin: str,
    read: Callable[[Table], Examples],
    validation_table: Table | None,
    test_table: Table | None,
    seed: int,
) -> Parts:
    """Split the examples from `origin`. A part that has no table of its own is cut from them.

    Repeats stay in one part, so no held-out text is trained on, even in another case or under
    another label.
    """
    train, groups = np.arange(len(examples)), repeat_groups(examples)
    distinct = len(set(groups))
    _check_learnable(examples, distinct, origin)
    size = min(distinct // _HELD_OUT_ONE_IN, _MOST_HELD_OUT)
    held_out = []
    for path in (test_table, validation_table):
        if path is None:
            chosen = subsample(examples, first_of_each_group(train, groups), size, seed)
            held_out.append(whole_groups(chosen, train, groups))
            train = np.setdiff1d(train, held_out[-1])
        else:
            start, examples = len(examples), _extended(examples, read(path), origin, name_of(path))
            held_out.append(np.arange(start, len(examples)))
    test, validation = held_out
    if len(examples) > len(groups):
        groups = repeat_groups(examples)

    # The test rows must choose nothing, so they leave the validation part as well.
    source = origin if validation_table is None else name_of(validation_table)
    validation = _without(groups, validation, test, "validation", source)
    train = _without(groups, train, np.concatenate(held_out), "training", origin)
    return Parts(examples, train, validation, test)


def _check_learnable(examples: Examples, distinct: int, path: str) -> None:
    if distinct < _FEWEST_ROWS:
        raise SkipThoughtError(
            f"{path} has {distinct} distinct complete rows, and fine-tuning needs at least "
            f"{_FEWEST_ROWS}."
        )
    if isinstance(examples, LabelledSentences) and 2 * len(examples.classes) > len(examples):
        raise SkipThoughtError(
            f"{path} has {len(examples.classes):,} different labels in {len(examples):,} rows, "
            f"too many to be classes. Name the column of classes with {option('label_column')}. "
            "A score needs a pair of sentences."
        )


def _extended(examples: Examples, more: Examples, origin: str, path: str) -> Examples:
    if isinstance(examples, ScoredPairs) and isinstance(more, ScoredPairs):
        return examples + more
    if isinstance(examples, LabelledSentences) and isinstance(more, LabelledSentences):
        if strange := sorted(set(more.classes) - set(examples.classes)):
            raise SkipThoughtError(
                f"{path} has labels that {origin} lacks: {', '.join(map(repr, strange[:5]))}."
            )
        return examples + more
    raise SkipThoughtError(
        f"One of {origin} and {path} holds labelled sentences and the other scored pairs. "
        "They must have the same columns."
    )


def _without(
    groups: np.ndarray, rows: np.ndarray, held_out: np.ndarray, part: str, path: str
) -> np.ndarray:
    """Return those of `rows` that repeat no held-out row."""
    kept = np.setdiff1d(rows, whole_groups(held_out, rows, groups))
    if len(kept) < 2:
        raise SkipThoughtError(
            f"The {part} rows of {path} are also held out for scoring, so too few are left. "
            "Give files that do not overlap."
        )
    if len(kept) < len(rows):
        logger.warning(f"Left out {len(rows) - len(kept):,} {part} rows whose text is held out.")
    return kept
