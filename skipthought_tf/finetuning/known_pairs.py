"""Pairs that are all positive: reading them, and holding some out by cluster."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.finetuning.labelled_parts import Parts, Table, split_examples
from skipthought_tf.scoring.datasets.collection import (
    PAIR_COLUMNS,
    Collection,
    Query,
    read_beir,
    read_duplicates,
)
from skipthought_tf.scoring.datasets.labelled import Examples, examples_in, pair_columns
from skipthought_tf.text.readers.columns import ID_COLUMNS, PROSE_WORDS, mean_words, usual_column
from skipthought_tf.text.readers.inputs import Inputs
from skipthought_tf.text.readers.options import DEFAULT_OPTIONS, ReadingOptions
from skipthought_tf.text.readers.tables import name_of, read_table

logger = logging.getLogger(__name__)

_FEWEST_CLUSTERS = 30
_HELD_OUT_SHARE = 0.15  # For each of validation and test.
_MOST_HELD_OUT = 1000
_YES = {"1", "1.0", "true", "yes"}


class Known(NamedTuple):
    """The documents and queries, and the numbers of each part's queries.

    The test queries' clusters are wholly unseen. Validation is drawn by query, since many future
    queries are about documents that have a pair already, and that gain should count too.
    """

    collection: Collection
    train: list[int]
    validation: list[int]
    test: list[int]


def read_training_data(
    data: Table,
    options: ReadingOptions = DEFAULT_OPTIONS,
    label_column: str | None = None,
    validation: Table | None = None,
    test: Table | None = None,
    collection: Inputs | None = None,
    seed: int = 0,
) -> Known | Parts:
    """The positive pairs that `data` holds, or else its labelled examples."""
    where, named = name_of(data), options.text_columns

    def read(path: Table, rows: pd.DataFrame | None = None) -> Examples:
        rows = read_table(path, options) if rows is None else rows
        return examples_in(rows, name_of(path), named, label_column)

    if collection is not None:
        pairs = read_duplicates(collection, data, options)
    elif options.id_column is not None:
        raise SkipThoughtError("--id-column names a column of --collection: give both.")
    elif not isinstance(data, pd.DataFrame) and Path(data).is_dir():
        pairs = read_beir(Path(data), "validation")
    else:
        table = read_table(data, options)  # Once, since it may be a pipe.
        if set(PAIR_COLUMNS) == set(table):
            raise SkipThoughtError(
                f"{where} links ids. Name their documents with --collection INPUT."
            )
        if not (columns := _positive_columns(table, named, label_column, where)):
            return split_examples(read(data, table), where, read, validation, test, seed)
        pairs = _from_texts(table[columns], where)
    if validation is not None or test is not None or label_column:
        raise SkipThoughtError(
            "Positive pairs have no label, and are held out by cluster: --label-column, "
            "--validation and --test do not apply."
        )
    return _split(pairs, where, seed)


def _split(collection: Collection, where: str, seed: int) -> Known:
    clusters = _clusters(collection.queries)
    if len(clusters) < _FEWEST_CLUSTERS:
        raise SkipThoughtError(
            f"The pairs of {where} form {len(clusters)} separate clusters, and "
            f"fine-tuning needs at least {_FEWEST_CLUSTERS}."
        )
    random = np.random.default_rng(seed)
    order = [clusters[each] for each in random.permutation(len(clusters))]
    size = _held_out(len(order))
    rest = random.permutation([row for cluster in order[size:] for row in cluster]).tolist()
    test, size = [row for cluster in order[:size] for row in cluster], _held_out(len(rest))
    return Known(collection, rest[size:], rest[:size], test)


def _held_out(count: int) -> int:
    return min(round(_HELD_OUT_SHARE * count), _MOST_HELD_OUT)


def _positive_columns(
    table: pd.DataFrame, named: Sequence[str], label_column: str | None, where: str
) -> list[str]:
    others = [name for name in table if not usual_column([name], ID_COLUMNS)]
    texts = pair_columns(table, named, where)
    is_unnamed = not (named or label_column or texts)
    if is_unnamed and len(others) == 2 and all(_is_prose(table[name]) for name in others):
        texts = others
    rest = table[[name for name in others if name not in texts]].map(str.lower)
    unlabelled = label_column == "" or (not label_column and rest.isin(_YES).all(axis=None))
    return texts if len(set(texts)) == 2 and unlabelled else []


def _is_prose(cells: pd.Series) -> bool:
    """A column of few distinct values, or of few words, is a label."""
    return 2 * cells.nunique() > len(cells) and mean_words(cells) >= PROSE_WORDS


def _from_texts(table: pd.DataFrame, where: str) -> Collection:
    """Each first text is a query, and every second text a document."""
    pairs = [(a, b) for a, b in table.map(str.strip).itertuples(index=False) if a and b and a != b]
    if len(pairs) < len(table):
        logger.warning(
            f"Warning: left out {len(table) - len(pairs):,} rows of {where} that have an empty "
            "cell, or the same text twice."
        )
    rows = {text: row for row, text in enumerate(dict.fromkeys(second for _, second in pairs))}
    gains: dict[str, dict[int, float]] = {}
    for first, second in pairs:
        gains.setdefault(first, {})[rows[second]] = 1.0
    return Collection(list(rows), [Query(text, gains[text], rows.get(text)) for text in gains])


def _clusters(queries: Sequence[Query]) -> list[list[int]]:
    """Queries that share a document, directly or through others, stay together."""
    linked = DisjointSet()
    for query in queries:
        rows = [*query.gains, *([] if query.own_row is None else [query.own_row])]
        for row in rows:
            linked.add(row)
            linked.merge(row, rows[0])
    clusters: dict[int, list[int]] = {}
    for number, query in enumerate(queries):
        clusters.setdefault(linked[next(iter(query.gains))], []).append(number)
    return list(clusters.values())
