"""Reads a retrieval test from BEIR's layout, or from documents and a table of duplicate links."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.runtime.card import Card
from skipthought_tf.scoring.datasets.repeats import repeat_key
from skipthought_tf.search.settings import DATE_COLUMN
from skipthought_tf.text.masking import mask_private
from skipthought_tf.text.readers.columns import column_key, usual_column
from skipthought_tf.text.readers.documents import Document, read_documents
from skipthought_tf.text.readers.inputs import Inputs, resolve_inputs
from skipthought_tf.text.readers.options import ReadingOptions
from skipthought_tf.text.readers.tables import read_table

_logger = logging.getLogger(__name__)

PAIR_COLUMNS = ["id", "duplicate_of"]
# A column's name says that it holds the links' targets. The later a pattern, the more surely.
_TARGET_NAMES = ("dup", "original|master|parent|(duplicate|dupe?)s?of")
# A query of this many letters and digits does not occur in an unrelated document by chance.
_SHORTEST_EXCERPT = 40


@dataclass(frozen=True)
class JudgedQuery:
    """A query, with the documents that it should find.

    Attributes:
        gains: How relevant each right answer is, by its row in the documents. An answer that
            the documents lack has a row past their end.
        own_row: The row of the document that the query was made from. It is never retrieved.
    """

    text: str
    gains: dict[int, float]
    own_row: int | None = None


@dataclass(frozen=True)
class Collection:
    """The documents and the judged queries of a retrieval test.

    Attributes:
        problems: Warnings about its files, for the report.
        dates: Each document's `created`, as written, if there is such a column.
    """

    documents: Sequence[str]
    queries: Sequence[JudgedQuery]
    problems: list[str] = field(default_factory=list)
    dates: Sequence[str] = ()

    def with_queries(self, rows: Sequence[int]) -> Self:
        """Return a collection with the same documents and only these queries."""
        return replace(self, queries=[self.queries[row] for row in rows])


class _BeirText(NamedTuple):
    """One line of BEIR's documents or queries."""

    title: str
    body: str

    @property
    def whole(self) -> str:
        return f"{self.title}\n\n{self.body}".strip()


def beir_files(folder: Path, split: str) -> list[Path]:
    """Return the paths of the documents, the queries and the split's judgments."""
    judgments = folder / "qrels" / ("test.tsv" if split == "test" else "dev.tsv")
    files = [folder / "corpus.jsonl", folder / "queries.jsonl", judgments]
    if not folder.exists():
        raise SkipThoughtError(f"{folder} does not exist.")
    if missing := [file.relative_to(folder).as_posix() for file in files if not file.is_file()]:
        raise SkipThoughtError(
            f"{folder} lacks {' and '.join(missing)}, which BEIR's layout has for the {split} "
            "split. To score your own documents, name a table of id,duplicate_of with "
            f"{option('pairs')}."
        )
    return files


def read_beir(folder: Path, split: str, mask: bool = False) -> Collection:
    """Read a folder in BEIR's layout. Only the queries that the split judges are kept."""
    corpus_file, queries_file, judgments_file = beir_files(folder, split)
    judgments = _table_with(judgments_file, ["query-id", "corpus-id", "score"])
    scores = pd.to_numeric(judgments["score"], errors="coerce")
    if (wrong := ~scores.abs().lt(float("inf"))).any():
        raise SkipThoughtError(
            f"{judgments_file}, line {judgments.attrs['lines'][wrong.argmax()]}: the score must "
            f"be a number, not {judgments['score'][wrong].iloc[0]!r}."
        )
    documents, dates = _texts_by_id(corpus_file, mask)
    texts, _ = _texts_by_id(queries_file, mask)
    rows = {name: row for row, name in enumerate(documents)}
    gains: dict[str, dict[int, float]] = {}
    absent = []

    def is_own(name: str, is_relevant: bool) -> bool:
        return name in documents and _is_made_from(texts[name].whole, documents[name], is_relevant)

    for query, answer, score in zip(
        judgments["query-id"].str.strip(), judgments["corpus-id"].str.strip(), scores, strict=True
    ):
        if query not in texts:
            raise SkipThoughtError(
                f"{judgments_file} judges the query {query!r}, which {queries_file.name} lacks."
            )
        gains.setdefault(query, {})
        if score > 0 and not (answer == query and is_own(query, is_relevant=True)):
            gains[query][rows.setdefault(answer, len(rows))] = float(score)
            if answer not in documents:
                absent.append(answer)

    queries = [
        JudgedQuery(
            texts[name].whole, found, rows[name] if is_own(name, rows.get(name) in found) else None
        )
        for name, found in gains.items()
        if found
    ]
    if not any(row < len(documents) for query in queries for row in query.gains):
        raise SkipThoughtError(
            f"{judgments_file} calls no document of {corpus_file.name} relevant. A query never "
            "retrieves the document that has both its id and its text."
        )
    problems = []
    if absent:
        problems.append(
            f"{len(absent):,} relevant documents, such as {absent[0]!r}, are not in "
            f"{corpus_file}; they count as misses."
        )
    if len(queries) < len(gains):
        problems.append(
            f"{len(gains) - len(queries):,} queries of {judgments_file} have no relevant "
            "document other than themselves, and are left out."
        )
    whole_texts = [document.whole for document in documents.values()]
    return _announced(Collection(whole_texts, queries, problems, dates))


def _is_made_from(query: str, document: _BeirText, is_relevant: bool) -> bool:
    """Return whether a query was made from the document that has its id.

    The id alone proves nothing, since many sets number queries and documents separately. A query
    that is only the document's title or an excerpt may be meant to find it, if it is judged so.
    """
    key, whole = repeat_key(query), repeat_key(document.whole)
    if key == whole:
        return True
    parts = repeat_key(document.title), repeat_key(document.body)
    return not is_relevant and (key in parts or (len(key) >= _SHORTEST_EXCERPT and key in whole))


def read_duplicates(
    source: Inputs,
    pairs: Path | str | pd.DataFrame,
    options: ReadingOptions,
    card: Card | None = None,
) -> Collection:
    """Read any input as documents, and a table that says which of them repeat which.

    Each `id` of the table is a query. Being a duplicate is transitive, so every document that
    links lead to from it is relevant. The documents are those that an index would hold, if it
    were built with the model that has this `card`.
    """
    table = read_table(pairs, ReadingOptions(encoding=options.encoding, header=True))
    pairs = "the pairs" if isinstance(pairs, pd.DataFrame) else pairs
    usual = [column for name in PAIR_COLUMNS if (column := usual_column(table, [name]))]
    columns = usual if len(usual) == len(PAIR_COLUMNS) else sorted(table, key=_names_a_target)
    if len(columns) != len(PAIR_COLUMNS):
        raise SkipThoughtError(
            f"{pairs} needs the columns id and duplicate_of, but has: {', '.join(table)}."
        )
    where = source if isinstance(source, Path | str) else "the input"
    documents: dict[str, str] = {}
    dates = []
    for document in _documents_of(source, options, card):
        if document.id in documents:
            raise SkipThoughtError(f"Two files of {where} both hold the id {document.id!r}.")
        documents[document.id] = document.text
        dates.append(document.columns.get(DATE_COLUMN, ""))
    if not documents:
        raise SkipThoughtError(f"{where} holds no text.")
    if columns != usual and set(columns) & set(map(str.lower, documents)):
        raise SkipThoughtError(f"{pairs} has no header. Make id,duplicate_of its first line.")

    def named(cell: str) -> list[str]:
        """Return the ids in a cell, where a tracker may list several."""
        return [cell] if cell in documents else [*map(str.strip, re.split(r"[,;\n]", cell))]

    by_row = [
        [(first, second) for second in named(cell) if first and second not in ("", first)]
        for first, cell in table[columns].map(str.strip).itertuples(index=False)
    ]
    links = [link for row in by_row for link in row]
    clusters = DisjointSet(name for link in links for name in link)
    for link in links:
        clusters.merge(*link)
    rows = {name: row for row, name in enumerate(documents)}
    queries = []
    for name in dict.fromkeys(first for first, _ in links if first in rows):
        if others := sorted(rows[each] for each in clusters.subset(name) - {name} if each in rows):
            queries.append(JudgedQuery(documents[name], dict.fromkeys(others, 1.0), rows[name]))
    if not queries:
        raise SkipThoughtError(
            f"No row of {pairs} links two documents of {where}, whose ids look like "
            f"{next(iter(documents))!r}. If they are in another column, name it with "
            f"{option('id_column')}."
        )
    problems = []
    if unlinked := by_row.count([]):
        problems.append(f"{unlinked:,} rows of {pairs} link to no other id.")
    if unknown := [name for name in clusters if name not in rows]:
        problems.append(
            f"{len(unknown):,} ids of {pairs}, such as {unknown[0]!r}, have no text in {where}, "
            "and are left out."
        )
    dates = dates if any(dates) else []
    return _announced(Collection(list(documents.values()), queries, problems, dates))


def _documents_of(source: Inputs, options: ReadingOptions, card: Card | None) -> Iterator[Document]:
    """Read as a new index does, with the model's options for whatever `options` leaves unset."""
    stored = card.data.reading if card and card.data else {}
    inputs, models_own = resolve_inputs(source), ReadingOptions.from_stored(stored)
    # These options describe a file, and so hold only for another of its kind.
    if isinstance(inputs, list) and Path(inputs[0]).suffix.lower() == stored.get("suffix", ""):
        options = options.over(models_own.only("encoding", "format", "header"))
    return read_documents(inputs, options, preferred=models_own.only("text_column", "id_column"))


def _names_a_target(column: str) -> list[bool]:
    """Return a sort key that puts the column of the links' targets last."""
    return [bool(re.search(pattern, column_key(column))) for pattern in reversed(_TARGET_NAMES)]


def _texts_by_id(path: Path, mask: bool) -> tuple[dict[str, _BeirText], list[str]]:
    """Return a file's texts by id, and their dates if it has any."""
    table = _table_with(path, ["_id", "text"])
    names = table["_id"].str.strip()
    if (wrong := names.duplicated() | names.eq("")).any():
        raise SkipThoughtError(
            f"{path}, line {table.attrs['lines'][wrong.argmax()]}: the _id "
            f"{names[wrong].iloc[0]!r} is empty or repeated."
        )
    cells = table.reindex(columns=["title", "text"], fill_value="").map(str.strip)
    texts = map(_BeirText._make, (cells.map(mask_private) if mask else cells).to_numpy())
    return dict(zip(names, texts, strict=True)), list(table.get(DATE_COLUMN, ()))


def _table_with(path: Path, columns: list[str]) -> pd.DataFrame:
    table = read_table(path, ReadingOptions(header=True))
    if not set(columns) <= set(table):
        raise SkipThoughtError(f"{path} needs {', '.join(columns)}, but has: {', '.join(table)}.")
    return table


def _announced(collection: Collection) -> Collection:
    for problem in collection.problems:
        _logger.warning("Warning: %s", problem)
    return collection
