"""Pairs that are all positive: reading them, and holding some out by cluster."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.tasks.datasets.collection import (
    PAIR_COLUMNS,
    Collection,
    Query,
    read_beir,
    read_duplicates,
)
from skipthought_tf.tasks.datasets.labelled import pair_columns
from skipthought_tf.text.readers.columns import ID_COLUMNS, PROSE_WORDS, mean_words, usual_column
from skipthought_tf.text.readers.tables import name_of, read_table
from skipthought_tf.training.finetuning.labelled_parts import LabelledFiles, Parts, read_parts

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


def read_training_data(files: LabelledFiles, seed: int) -> Known | Parts:
    """The positive pairs that `files.train` holds, or else its labelled examples."""
    if files.collection is not None:
        return _split(read_duplicates(files.collection, files.train, files.options), files, seed)
    if files.id_column is not None:
        raise SkipThoughtError("--id-column names a column of --collection: give both.")
    if not isinstance(files.train, pd.DataFrame) and Path(files.train).is_dir():
        return _split(read_beir(Path(files.train), "validation"), files, seed)
    table, where = read_table(files.train, files.options), name_of(files.train)
    if set(PAIR_COLUMNS) == set(table):
        raise SkipThoughtError(f"{where} links ids. Name their documents with --collection INPUT.")
    if columns := _positive_columns(table, files, where):
        return _split(_from_texts(table[columns], where), files, seed)
    return read_parts(files, seed, table)


def _split(collection: Collection, files: LabelledFiles, seed: int) -> Known:
    if files.validation is not None or files.test is not None or files.label_column:
        raise SkipThoughtError(
            "Positive pairs have no label, and are held out by cluster: --label-column, "
            "--validation and --test do not apply."
        )
    clusters = _clusters(collection.queries)
    if len(clusters) < _FEWEST_CLUSTERS:
        raise SkipThoughtError(
            f"The pairs of {name_of(files.train)} form {len(clusters)} separate clusters, and "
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


def _positive_columns(table: pd.DataFrame, files: LabelledFiles, where: str) -> list[str]:
    others = [name for name in table if not usual_column([name], ID_COLUMNS)]
    texts = pair_columns(table, files.text_columns, where)
    is_unnamed = not (files.text_columns or files.label_column or texts)
    if is_unnamed and len(others) == 2 and all(_is_prose(table[name]) for name in others):
        texts = others
    rest = table[[name for name in others if name not in texts]].map(str.lower)
    unlabelled = files.label_column == "" or (
        not files.label_column and rest.isin(_YES).all(axis=None)
    )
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
