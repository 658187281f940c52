"""Documents on their way into an index: read, cut into passages and encoded."""

import dataclasses
import itertools
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from skipthought_tf.data.report import describe_skipped
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.progress import progress_bar
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder
from skipthought_tf.runtime.text_limits import one_job
from skipthought_tf.search.columns import stored_values
from skipthought_tf.search.passages import passage_size, split_passages
from skipthought_tf.search.table import PassageTable
from skipthought_tf.text.keywords import terms
from skipthought_tf.text.readers.columns import ID_COLUMNS, TITLE_COLUMNS, column_key, usual_column
from skipthought_tf.text.readers.documents import Document, read_documents
from skipthought_tf.text.readers.options import ReadingOptions
from skipthought_tf.text.readers.sources import find_sources

logger = logging.getLogger(__name__)

_PASSAGES_PER_CHUNK = 8192


def whole_documents(
    inputs: list[str] | pd.DataFrame, options: ReadingOptions
) -> Iterator[Document]:
    """Documents with distinct ids. What the reader passed over is said at the end."""
    tally: Counter[str] = Counter()
    seen: set[str] = set()
    is_position, unnamed = position_test(inputs, options), []
    for document in _rejoined(read_documents(inputs, options, tally, titled=True), tally):
        if document.id in seen:
            raise SkipThoughtError(
                f"Two inputs hold a document with the id {document.id!r}. To let the later one "
                "replace the earlier, add it in a step of its own."
            )
        seen.add(document.id)
        if document.columns and isinstance(inputs, list) and is_position(document.id):
            unnamed.append(document.id)
        yield document
    if skipped := describe_skipped(tally):
        logger.warning("Left out: %s.", ", ".join(skipped))
    if unnamed and options.id_column is None:
        logger.warning(
            f"{len(unnamed):,} rows have no id, and are known by file and line, as {unnamed[0]!r} "
            "is. To update them later, name their id column with --id-column."
        )


def position_test(
    inputs: list[str] | pd.DataFrame, options: ReadingOptions
) -> Callable[[str], bool]:
    """Tells whether an id only says where its document stood in these inputs."""
    if isinstance(inputs, list):
        files = {source.name for source in find_sources(inputs, Counter())}
        return lambda document_id: document_id.rpartition(":")[0] in files
    names = ID_COLUMNS if options.id_column is None else [options.id_column]
    is_numbered = isinstance(inputs.index, pd.RangeIndex) and inputs.index.start == 0
    has_labels = inputs.index.is_unique and not is_numbered
    has_ids = has_labels or usual_column(map(str, inputs.columns), names)
    return lambda _: not has_ids


def _rejoined(documents: Iterable[Document], tally: Counter[str]) -> Iterator[Document]:
    """The reader hands a very long document over in parts, and counts each after the first."""
    held, continued = None, 0
    for document in documents:
        has_grown, continued = (
            tally["continued_documents"] > continued,
            tally["continued_documents"],
        )
        if held and has_grown and document.id.rpartition("#")[0] == held.id:
            held = dataclasses.replace(held, text=f"{held.text}\n\n{document.text}")
            continue
        if held:
            yield held
        held = document
    if held:
        yield held


def encoded_chunks(
    documents: Iterable[Document], encoder: SentenceEncoder, language: str, table: PassageTable
) -> Iterator[pa.Table]:
    """The documents as rows for `table`, which gains any column that they bring."""
    size = passage_size(encoder)
    with progress_bar(desc="Indexing", unit=" documents", unit_scale=True) as bar:
        passages = (each for document in documents for each in _passages(document, size, language))
        while chunk := list(itertools.islice(passages, _PASSAGES_PER_CHUNK)):
            table.add_columns(dict.fromkeys(name for each in chunk for name in each["columns"]))
            yield table.as_rows(chunk, unit_vectors(encoder, [each["text"] for each in chunk]))
            bar.update(sum(each["passage"] == 0 for each in chunk))


def unit_vectors(encoder: SentenceEncoder, texts: Sequence[str]) -> np.ndarray:
    """The vectors, without a progress bar of their own."""
    with one_job():
        return unit_rows(encoder.encode(texts))


def keywords(text: str, language: str) -> str:
    """A text as the keyword index holds it."""
    return " ".join(terms(text, language))


def _passages(document: Document, size: int, language: str) -> Iterator[dict[str, Any]]:
    columns = {
        name: value
        for name, value in document.columns.items()
        if not (column_key(name) == TITLE_COLUMNS[0] and value.strip() == document.title)
    }
    shared = {"id": document.id, "title": document.title, "columns": columns}
    shared |= stored_values(columns)
    for number, text in enumerate(split_passages(document.text, size)):
        yield {**shared, "passage": number, "text": text, "keywords": keywords(text, language)}
