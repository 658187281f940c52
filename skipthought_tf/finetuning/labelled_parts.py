"""Which labelled rows train a model, which stop its training, and which score it."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.scoring.datasets.labelled import (
    Examples,
    LabelledSentences,
    ScoredPairs,
)
from skipthought_tf.scoring.protocols.folds import subsample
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


def split_examples(
    examples: Examples,
    origin: str,
    read: Callable[[Table], Examples],
    validation_table: Table | None,
    test_table: Table | None,
    seed: int,
) -> Parts:
    """A part that has no table of its own is cut from the examples, which came from `origin`.

    No text that is held out is trained on, even under another label.
    """
    _check_learnable(examples, origin)
    train = np.arange(len(examples))
    size = min(len(train) // _HELD_OUT_ONE_IN, _MOST_HELD_OUT)
    held_out = []
    for path in (test_table, validation_table):
        if path is None:
            held_out.append(subsample(examples, train, size, seed))
            train = np.setdiff1d(train, held_out[-1])
        else:
            start, examples = len(examples), _extended(examples, read(path), origin, name_of(path))
            held_out.append(np.arange(start, len(examples)))
    test, validation = held_out

    # The test rows must choose nothing, so they leave the validation part as well.
    source = origin if validation_table is None else name_of(validation_table)
    validation = _without(examples, validation, test, "validation", source)
    train = _without(examples, train, np.concatenate(held_out), "training", origin)
    return Parts(examples, train, validation, test)


def _check_learnable(examples: Examples, path: str) -> None:
    if len(examples) < _FEWEST_ROWS:
        raise SkipThoughtError(
            f"{path} has {len(examples)} distinct complete rows, and fine-tuning needs at least "
            f"{_FEWEST_ROWS}."
        )
    if isinstance(examples, LabelledSentences) and 2 * len(examples.classes) > len(examples):
        raise SkipThoughtError(
            f"{path} has {len(examples.classes):,} different labels in {len(examples):,} rows, "
            "too many to be classes. Name the column of classes with --label-column. A score "
            "needs a pair of sentences."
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
    examples: Examples, rows: np.ndarray, held_out: np.ndarray, part: str, path: str
) -> np.ndarray:
    # A set, because the head gives a pair the same score in either order.
    taken = {frozenset(examples.texts_of([row])) for row in held_out}
    kept = rows[[frozenset(examples.texts_of([row])) not in taken for row in rows]]
    if len(kept) < 2:
        raise SkipThoughtError(
            f"The {part} rows of {path} are also held out for scoring, so too few are left. "
            "Give files that do not overlap."
        )
    if len(kept) < len(rows):
        logger.warning(f"Left out {len(rows) - len(kept):,} {part} rows whose text is held out.")
    return kept
