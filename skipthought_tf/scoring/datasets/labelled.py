"""Holds labelled sentences and scored pairs, and reads them from a user's own table."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.scoring.datasets.repeats import group_numbers, repeat_key
from skipthought_tf.text.masking import mask_private
from skipthought_tf.text.readers.columns import (
    ID_COLUMNS,
    TITLE_COLUMNS,
    find_text_columns,
    mean_words,
    named_column,
    usual_column,
)
from skipthought_tf.text.readers.options import ReadingOptions
from skipthought_tf.text.readers.tables import name_of, read_table

_logger = logging.getLogger(__name__)

_SAMPLED_ROWS = 1000
_MOST_CLASS_NUMBERS = 4
_PAIR_NAMES = tuple(
    (stem + first, stem + second)
    for stem in ("sentence", "text", "question")
    for first, second in (("1", "2"), ("a", "b"))
)
_LABEL_NAMES = ("label", "class", "category", "target", "sentiment")
_SCORE_NAMES = ("score", "similarity", "relatedness_score", "label", "target")


@dataclass(frozen=True)
class LabelledSentences:
    """Sentences, each with the name of its class.

    Attributes:
        numeric_order: Whether classes that are all numbers are sorted by value. Only a stored
            fine-tuning run that sorted them as text turns this off.
    """

    texts: list[str]
    labels: list[str]
    numeric_order: bool = field(default=True, repr=False)

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.texts + other.texts, self.labels + other.labels)

    @property
    def classes(self) -> list[str]:
        """Return the distinct labels, sorted by value if all are numbers and otherwise as text."""
        names = sorted(set(self.labels))
        values = _as_numbers(pd.Series(names, dtype=str)).to_numpy()
        if self.numeric_order and np.isfinite(values).all():
            return [names[place] for place in np.argsort(values, kind="stable")]
        return names

    @property
    def targets(self) -> np.ndarray:
        """Return each label's position in `classes`."""
        positions = {label: position for position, label in enumerate(self.classes)}
        return np.array([positions[label] for label in self.labels])

    def texts_of(self, rows: Iterable[int]) -> list[str]:
        """Return the sentences in the given rows."""
        return [self.texts[row] for row in rows]


@dataclass(frozen=True)
class ScoredPairs:
    """Pairs of sentences, each with a number that is higher the more alike they are."""

    first: list[str]
    second: list[str]
    scores: list[float]

    def __len__(self) -> int:
        return len(self.scores)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.first + other.first, self.second + other.second, self.scores + other.scores
        )

    @property
    def targets(self) -> np.ndarray:
        """Return the scores as an array."""
        return np.array(self.scores)

    def texts_of(self, rows: Iterable[int]) -> list[str]:
        """Return the sentences in the given rows: first, second, first, second and so on."""
        return [text for row in rows for text in (self.first[row], self.second[row])]


Examples: TypeAlias = LabelledSentences | ScoredPairs


def repeat_groups(examples: Examples, rows: Iterable[int] | None = None) -> np.ndarray:
    """Return a group number for each row, shared by the rows that repeat one text or one pair.

    Labels play no part. Nor does the order within a pair, which no probe can see.
    """
    rows = range(len(examples)) if rows is None else rows
    return group_numbers(frozenset(map(repeat_key, examples.texts_of([row]))) for row in rows)


def read_labelled(
    path: Path | str | pd.DataFrame,
    *,
    text_columns: Sequence[str] = (),
    label_column: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
) -> Examples:
    """Read a table of labelled texts or of scored pairs.

    Columns are found by their usual names (`text` and `label`; `sentence1`, `sentence2` and
    `score`) unless named. Labels stay text, so `007` and `NA` are classes like any other. Rows
    with an empty cell, and exact copies of an earlier row, are dropped with a warning.
    """
    table = read_table(path, ReadingOptions(text_columns, encoding=encoding, header=header))
    return examples_in(table, name_of(path), text_columns, label_column)


def examples_in(
    table: pd.DataFrame,
    path: str,
    text_columns: Sequence[str],
    label_column: str | None,
    mask: bool = False,
) -> Examples:
    """Return the examples of a table that `read_table` has read from `path`."""
    columns = _choose_columns(path, table, text_columns, label_column)
    table = table[columns].set_axis(list(table.attrs["lines"])).map(str.strip)
    if len(columns) > 2 and not _is_pair(table):
        _logger.info("%s: joining %s, and reading %r as classes.", path, columns[:-1], columns[-1])
        joined = ["\n\n".join(filter(None, row[:-1])) for row in table.itertuples(index=False)]
        columns = [columns[0], columns[-1]]
        table = table[columns].assign(**{columns[0]: joined})
    if mask:
        table[columns[:-1]] = table[columns[:-1]].map(mask_private)
    complete = table[(table != "").all(axis=1)]
    kept = complete.drop_duplicates()
    if len(kept) < len(table):
        _logger.warning(
            "%s: dropped %d rows with an empty cell and %d repeated rows.",
            path,
            len(table) - len(complete),
            len(complete) - len(kept),
        )
    *texts, labels = (kept[column] for column in columns)
    if labels.nunique() < 2:
        raise SkipThoughtError(
            f"{path} needs at least two different values in its {labels.name!r} column, "
            f"but has {labels.nunique()}."
        )
    if len(texts) == 1:
        _warn_of_spellings(path, labels)
        return LabelledSentences(texts[0].tolist(), labels.tolist())
    return ScoredPairs(texts[0].tolist(), texts[1].tolist(), _parse_scores(path, labels))


def pair_columns(table: pd.DataFrame, named: Sequence[str], path: str) -> list[str]:
    """Return the named text columns, or else two with a pair's usual names, or else none."""
    usual = (
        [each for name in names if (each := usual_column(table, [name]))] for names in _PAIR_NAMES
    )
    found = [named_column(table, name, path, option("text_column")) for name in named]
    return found or next((pair for pair in usual if len(pair) == 2), [])


def _choose_columns(
    path: str, table: pd.DataFrame, text_columns: Sequence[str], label_column: str | None
) -> list[str]:
    """Return the text columns, followed by the label column."""
    texts = [named_column(table, name, path, option("text_column")) for name in text_columns]
    label_option = option("label_column")
    labels = [named_column(table, label_column, path, label_option)] if label_column else []
    if len(set(texts + labels)) < len(texts + labels):
        raise SkipThoughtError(f"Name each column only once, not {', '.join(texts + labels)}.")

    def present(names: Iterable[str]) -> list[str]:
        return [column for name in names if (column := usual_column(table, [name]))]

    texts = texts or pair_columns(table, (), path)
    if not labels:
        usual = dict.fromkeys(_SCORE_NAMES + _LABEL_NAMES if len(texts) == 2 else _LABEL_NAMES)
        labels = [name for name in present(usual) if name not in texts]
        labels = labels[:1] if labels[:1] == [*usual][:1] else labels
    rest = [name for name in table if name not in [*texts, *labels, *present(ID_COLUMNS)]]
    if not texts:
        words = {name: mean_words(table[name][:_SAMPLED_ROWS]) for name in rest or table}
        texts = find_text_columns(words, (), path, usual=["question"])
    # Once the text is known, the columns left over may leave no choice.
    labels = [name for name in labels or rest if name not in texts]
    if len(labels) != 1:
        raise SkipThoughtError(
            f"Cannot tell which column of {path} holds the label or score. Name it with "
            f"{label_option}; for `finetune`, '' says that all pairs are positive. "
            f"Its columns are: {', '.join(table)}."
        )
    return texts + labels


def _is_pair(table: pd.DataFrame) -> bool:
    """Return whether the text columns are a scored pair, as opposed to parts of one text."""
    *texts, label = table
    if len(texts) > 2:
        return False
    if pair_columns(table, (), "") or usual_column([label], _SCORE_NAMES[:3]):
        return True
    labels = table[label][table[label] != ""]
    return not usual_column(texts, TITLE_COLUMNS) and _as_numbers(labels).notna().mean() >= 0.5


def _as_numbers(cells: pd.Series) -> pd.Series:
    # Spreadsheets in many languages write 3,5 for 3.5; but 1,000 could be either, so it is refused.
    decimals = cells.str.replace(r"^(-?\d+),(\d{1,2}|\d{4,})$", r"\1.\2", regex=True)
    return pd.to_numeric(decimals, errors="coerce").astype(float)


def _warn_of_spellings(path: str, labels: pd.Series) -> None:
    distinct = labels.drop_duplicates()
    keys = distinct.str.casefold().str.replace(r"[\s_]+|(?<=\w)-|(?<=\d)\.0+$", "", regex=True)
    if len(alike := distinct[keys.duplicated(keep=False)]):
        _logger.warning(
            "%s: the labels %.200s differ only in case or spelling, and count as separate classes.",
            path,
            ", ".join(map(repr, sorted(alike, key=str.casefold))),
        )


def _parse_scores(path: str, cells: pd.Series) -> list[float]:
    scores = _as_numbers(cells)
    wrong = cells[~np.isfinite(scores)]
    if len(wrong):
        raise SkipThoughtError(
            f"{path}, line {wrong.index[0]}: a pair's {cells.name!r} must be a number, "
            f"not {wrong.iloc[0]!r}. If the scores are in another column, name it with "
            f"{option('label_column')}."
        )
    if scores.nunique() < 2:
        raise SkipThoughtError(f"Every pair in {path} has the same score, {scores.iloc[0]:g}.")
    is_few = 2 < scores.nunique() <= _MOST_CLASS_NUMBERS and (scores % 1 == 0).all()
    if is_few and not usual_column([str(cells.name)], _SCORE_NAMES[:3]):
        _logger.warning(
            "%s: %r holds only %s, and is read as similarity: the higher, the more alike. If these "
            "number classes, as in NLI data, turn them into scores first.",
            path,
            cells.name,
            ", ".join(f"{score:g}" for score in sorted(set(scores))),
        )
    return scores.tolist()
