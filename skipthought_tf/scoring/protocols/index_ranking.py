"""Puts a collection in a temporary index, and queries it as `skipthought search` would."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skipthought_tf.progress import progress_bar
from skipthought_tf.runtime.card import Card
from skipthought_tf.runtime.neighbours import NOTHING
from skipthought_tf.scoring.datasets.collection import Collection, JudgedQuery
from skipthought_tf.scoring.representations import Encoder
from skipthought_tf.search.index import DocumentIndex
from skipthought_tf.search.ranking import Mode
from skipthought_tf.search.signal_weights import Example, Weights
from skipthought_tf.text.readers.options import ReadingOptions


class _ModelView:
    """Stands in for an export, with any encoder's vectors.

    It has no reading options, since the collection's texts have been read and masked already.
    """

    def __init__(self, export: Any, encoder: Encoder) -> None:
        self.path, self.fingerprint, self.limits = export.path, export.fingerprint, export.limits
        self.dimension, self.onnx_base = encoder.encode(["a"]).shape[1], None
        self.encode_query = getattr(encoder, "encode_query", encoder.encode)
        self.encode_document = getattr(encoder, "encode_document", encoder.encode)
        self.manifest = export.manifest | {"card": {}}
        self.card = Card(ranking=export.card.ranking, base=export.card.base)
        self.reads_documents = export.reads_documents


class Asked(NamedTuple):
    """One query's candidates: its kind, which is one of `KINDS`, their rows and their signals."""

    kind: str
    rows: list[int]
    example: Example


def ranking_by(weights: Mapping[str, Weights], queries: Sequence[Asked], depth: int) -> np.ndarray:
    """Return the documents that each kind's weights would rank first, as `[queries, depth]`."""
    ranking = np.full((len(queries), depth), NOTHING)
    for places, (kind, rows, example) in zip(ranking, queries, strict=True):
        order = np.argsort(-example.signals @ [*weights[kind].values()], kind="stable")
        best = list(dict.fromkeys(rows[each] for each in order))[:depth]
        places[: len(best)] = best
    return ranking


@dataclass
class IndexedCollection:
    """A collection in an index. Ids follow the shuffled `order`, so file order breaks no tie."""

    index: DocumentIndex
    collection: Collection
    order: np.ndarray

    def __post_init__(self) -> None:
        self._ids = {row: _name(place) for place, row in enumerate(self.order.tolist())}
        self._rows = {name: row for row, name in self._ids.items()}

    def rows(self, ids: Iterable[str]) -> list[int]:
        """Return the collection's row for each of the index's ids."""
        return [self._rows[name] for name in ids]

    def ranking(self, depth: int, mode: Mode = "hybrid") -> np.ndarray:
        """Return `[queries, depth]` rows. A query that is itself a document goes through `like`."""
        ranking = np.full((len(self.collection.queries), depth), NOTHING)
        queries = progress_bar(self.collection.queries, desc="Searching (index)", unit=" queries")
        for places, query in zip(ranking, queries, strict=True):
            if own := self._own(query):
                hits = self.index.like(own, depth, mode=mode)
            else:
                (hits,) = self.index.search(query.text, depth, mode=mode)
            places[: len(hits)] = self.rows(hit.document_id for hit in hits)
        return ranking

    def ask(self, query: JudgedQuery) -> Asked:
        """Return a query's candidates with their signals, before any weights are applied."""
        kind, ids, signals = self.index._candidates(query.text, self._own(query))
        gains = np.array([query.gains.get(row, 0.0) for row in self.rows(ids)])
        return Asked(kind, self.rows(ids), Example(signals, gains))

    def _own(self, query: JudgedQuery) -> str | None:
        return None if query.own_row is None else self._ids.get(query.own_row)


@contextmanager
def indexed(
    collection: Collection,
    export: Any,
    encoder: Encoder | None = None,
    language: str | None = None,
    seed: int = 0,
) -> Iterator[IndexedCollection]:
    """Yield a temporary index of a collection. An `encoder` replaces the export's vectors."""
    order = np.random.default_rng(seed).permutation(len(collection.documents))
    order = order[[bool(collection.documents[row].strip()) for row in order]]
    rows = pd.DataFrame({"id": map(_name, range(len(order)))})
    rows["text"] = [collection.documents[row] for row in order]
    if collection.dates:
        rows["created"] = [collection.dates[row] for row in order]
    model: Any = _ModelView(export, encoder or export)
    with tempfile.TemporaryDirectory(prefix="skipthought-") as scratch:
        options = ReadingOptions("text", "id", language=language)
        index = DocumentIndex.build(model, rows, Path(scratch) / "index", options=options)
        yield IndexedCollection(index, collection, order)


def _name(place: int) -> str:
    return f"row {place:09}"  # With a space, so that no query names it.
