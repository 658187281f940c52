"""Which labelled rows train a model, which stop its training, and which score it."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.tasks.datasets.labelled import (
    Examples,
    LabelledSentences,
    ScoredPairs,
    examples_in,
)
from skipthought_tf.tasks.protocols.folds import subsample
from skipthought_tf.text.readers.inputs import Inputs
from skipthought_tf.text.readers.options import ReadingOptions
from skipthought_tf.text.readers.tables import name_of, read_table

logger = logging.getLogger(__name__)

_FEWEST_ROWS = 30
_HELD_OUT_ONE_IN = 10
_MOST_HELD_OUT = 2000

Table: TypeAlias = Path | str | pd.DataFrame


class LabelledFiles(NamedTuple):
    """Tables with the same columns. A part that has no file of its own is cut from `train`."""

    train: Table
    validation: Table | None = None
    test: Table | None = None
    text_columns: Sequence[str] = ()
    label_column: str | None = None
    encoding: str | None = None
    header: bool | None = None
    collection: Inputs | None = None
    id_column: str | None = None

    @property
    def options(self) -> ReadingOptions:
        """How the tables are read, or the collection if there is one."""
        return ReadingOptions(self.text_columns, self.id_column, self.encoding, header=self.header)


class Parts(NamedTuple):
    """The examples of all the files, and each part's row numbers in them."""

    examples: Examples
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def read_parts(files: LabelledFiles, seed: int, table: pd.DataFrame | None = None) -> Parts:
    """Read and split. No text that is held out is trained on, even under another label.

    `table` is `files.train` if that has been read, since a pipe cannot be read again.
    """

    def read(path: Table, rows: pd.DataFrame | None = None) -> Examples:
        rows = read_table(path, files.options) if rows is None else rows
        return examples_in(rows, name_of(path), files.text_columns, files.label_column)

    examples = read(files.train, table)
    origin = name_of(files.train)
    _check_learnable(examples, origin)
    train = np.arange(len(examples))
    size = min(len(train) // _HELD_OUT_ONE_IN, _MOST_HELD_OUT)
    held_out = []
    for path in (files.test, files.validation):
        if path is None:
            held_out.append(subsample(examples, train, size, seed))
            train = np.setdiff1d(train, held_out[-1])
        else:
            start, examples = len(examples), _extended(examples, read(path), origin, name_of(path))
            held_out.append(np.arange(start, len(examples)))
    test, validation = held_out

    # The test rows must choose nothing, so they leave the validation part as well.
    source = origin if files.validation is None else name_of(files.validation)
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
