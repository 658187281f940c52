"""Reads the data for fine-tuning, and splits positive pairs by cluster."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.finetuning.labelled_parts import Parts, Table, split_examples
from skipthought_tf.runtime.card import Card
from skipthought_tf.scoring.datasets.collection import (
    PAIR_COLUMNS,
    Collection,
    JudgedQuery,
    read_beir,
    read_duplicates,
)
from skipthought_tf.scoring.datasets.labelled import Examples, examples_in, pair_columns
from skipthought_tf.scoring.datasets.repeats import repeat_key
from skipthought_tf.text.masking import mask_private
from skipthought_tf.text.readers.columns import ID_COLUMNS, PROSE_WORDS, mean_words, usual_column
from skipthought_tf.text.readers.inputs import Inputs
from skipthought_tf.text.readers.options import DEFAULT_OPTIONS, ReadingOptions
from skipthought_tf.text.readers.tables import name_of, read_table

logger = logging.getLogger(__name__)

_FEWEST_CLUSTERS = 30
_HELD_OUT_SHARE = 0.15  # For each of validation and test.
_MOST_HELD_OUT = 1000
_YES = {"1", "1.0", "true", "yes"}
# The words in a column's name that give away its role.
_QUERY_NAME = re.compile(r"quer(y|ies)|question|anchor|prompt|instruction|^q$")
_DOCUMENT_NAME = re.compile(
    r"answer|document|passage|paragraph|context|positive|response|repl(y|ies)|solution|^(a|doc|pos)$"
)


class Known(NamedTuple):
    """Positive pairs as a retrieval test, with the numbers of the queries in each split.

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
    card: Card | None = None,
) -> Known | Parts:
    """Return the positive pairs that `data` holds, or else its labelled examples, already split."""
    where, named, mask = name_of(data), options.text_columns, bool(options.mask)

    def read(path: Table, rows: pd.DataFrame | None = None) -> Examples:
        rows = read_table(path, options) if rows is None else rows
        return examples_in(rows, name_of(path), named, label_column, mask)

    if collection is not None:
        pairs = read_duplicates(collection, data, options, card)
    elif options.id_column is not None:
        raise SkipThoughtError(
            f"{option('id_column')} names a column of {option('collection')}: give both."
        )
    elif not isinstance(data, pd.DataFrame) and Path(data).is_dir():
        pairs = read_beir(Path(data), "validation", mask)
    else:
        table = read_table(data, options)  # Once, since it may be a pipe.
        if set(PAIR_COLUMNS) == set(table):
            raise SkipThoughtError(
                f"{where} links ids. Name their documents with {option('collection', 'INPUT')}."
            )
        if not (columns := _positive_columns(table, named, label_column, where)):
            return split_examples(read(data, table), where, read, validation, test, seed)
        logger.info(f"{where}: {columns[0]!r} holds the queries, and {columns[1]!r} their answers.")
        pairs = _from_texts(table[columns].map(mask_private) if mask else table[columns], where)
    if validation is not None or test is not None or label_column:
        raise SkipThoughtError(
            f"Positive pairs have no label, and are held out by cluster: {option('label_column')}, "
            f"{option('validation')} and {option('test')} do not apply."
        )
    return _split(pairs, where, seed)


def _split(collection: Collection, where: str, seed: int) -> Known:
    clusters = _clusters(collection)
    if len(clusters) < _FEWEST_CLUSTERS:
        raise SkipThoughtError(
            f"The pairs of {where} form {len(clusters)} separate clusters, and "
            f"fine-tuning needs at least {_FEWEST_CLUSTERS}."
        )
    random = np.random.default_rng(seed)
    order = [clusters[each] for each in random.permutation(len(clusters))]
    size = _held_out(len(order))
    test = [row for cluster in order[:size] for row in cluster]
    rest = random.permutation([row for cluster in order[size:] for row in cluster]).tolist()
    keys = [repeat_key(query.text) for query in collection.queries]
    distinct = list(dict.fromkeys(keys[row] for row in rest))
    validating = set(distinct[: _held_out(len(distinct))])
    train = [row for row in rest if keys[row] not in validating]
    return Known(collection, train, [row for row in rest if keys[row] in validating], test)


def _held_out(count: int) -> int:
    return min(round(_HELD_OUT_SHARE * count), _MOST_HELD_OUT)


def _positive_columns(
    table: pd.DataFrame, named: Sequence[str], label_column: str | None, where: str
) -> list[str]:
    """Return the column of queries and that of answers, or nothing if the table has labels.

    Columns that the caller named keep the caller's order. Otherwise their names decide the roles
    and, where the names say nothing, their order in the table.
    """
    others = [name for name in table if not usual_column([name], ID_COLUMNS)]
    texts = pair_columns(table, named, where)
    if not (named or label_column or texts):
        queries, answers = ([name for name in others if _role(name) == role] for role in (-1, 1))
        if len(queries) == len(answers) == 1 and _holds_answers(table[answers[0]]):
            texts = queries + answers
        elif len(others) == 2 and all(_is_prose(table[name]) for name in others):
            texts = sorted(others, key=_role)
    rest = table[[name for name in others if name not in texts]].map(str.lower)
    unlabelled = label_column == "" or (not label_column and rest.isin(_YES).all(axis=None))
    return texts if len(set(texts)) == 2 and unlabelled else []


def _role(column: str) -> int:
    """Return -1 if a column's name says that it holds queries, 1 if answers, and otherwise 0."""
    if re.search(r"[\W_](id|url|type|score)s?$", column):
        return 0
    return bool(_DOCUMENT_NAME.search(column)) - bool(_QUERY_NAME.search(column))


def _holds_answers(cells: pd.Series) -> bool:
    """Return whether a column holds answers. They may repeat, but a few are only classes."""
    return cells.nunique() >= _FEWEST_CLUSTERS and mean_words(cells) >= PROSE_WORDS


def _is_prose(cells: pd.Series) -> bool:
    """Return whether a column holds texts. One of few distinct values or few words is a label."""
    return 2 * cells.nunique() > len(cells) and mean_words(cells) >= PROSE_WORDS


def _from_texts(table: pd.DataFrame, where: str) -> Collection:
    """Return a collection in which each first text is a query and each second text a document."""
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
    return Collection(
        list(rows), [JudgedQuery(text, gains[text], rows.get(text)) for text in gains]
    )


def _clusters(collection: Collection) -> list[list[int]]:
    """Group the queries that share a text or a document, directly or through other queries."""
    linked, documents = DisjointSet(), collection.documents
    keys = [repeat_key(query.text) for query in collection.queries]
    for key, query in zip(keys, collection.queries, strict=True):
        linked.add(key)
        for row in [*query.gains, *([] if query.own_row is None else [query.own_row])]:
            # An answer that the collection lacks has no text, so its row stands for it.
            document = repeat_key(documents[row]) if row < len(documents) else row
            linked.add(document)
            linked.merge(key, document)
    clusters: dict[str | int, list[int]] = {}
    for number, key in enumerate(keys):
        clusters.setdefault(linked[key], []).append(number)
    return list(clusters.values())
