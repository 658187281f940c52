"""Sentences and their vectors on disk, searched by cosine."""

import itertools
import json
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple, Self

import numpy as np
import pandas as pd

from skipthought_tf import storage
from skipthought_tf.data.corpus import CORPUS_KIND, Corpus
from skipthought_tf.errors import SkipThoughtError, import_extra
from skipthought_tf.progress import progress_bar
from skipthought_tf.runtime.batching import as_texts
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.encode_file import chunked
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder
from skipthought_tf.runtime.text_limits import one_job
from skipthought_tf.search import index_folder
from skipthought_tf.search.index_folder import SENTENCE_INDEX
from skipthought_tf.search.neighbours import Cells, VectorFile, exact_neighbours, write_cells
from skipthought_tf.text.readers.documents import DEFAULT_OPTIONS, ReadingOptions, read_sentences
from skipthought_tf.text.readers.inputs import Inputs, describe_inputs, resolve_inputs

INDEX_FORMAT = 1

_VECTORS, _SENTENCES, _OFFSETS = "vectors.f32", "sentences.jsonl", "offsets.i64"
_CELLS = "cells.faiss"
_QUERIES_PER_PASS = 2048


class Hit(NamedTuple):
    """An indexed sentence, the id of its document, and its cosine with the query."""

    text: str
    document_id: str
    score: float


class SearchIndex:
    """Opens an index that `SearchIndex.build` or `skipthought search --build` wrote.

    Args:
        model: The model that built it, or that model's folder. Any other is refused.
        path: The index's folder.
    """

    def __init__(self, model: SentenceEncoder | Path | str, path: Path | str) -> None:
        self.path = Path(path)
        manifest = storage.read_manifest(self.path, SENTENCE_INDEX, INDEX_FORMAT)
        self._encoder = index_folder.loaded(model)
        index_folder.check_manifest(self.path, manifest, self._encoder, "sentences", "dimension")
        self._vectors = VectorFile(
            self.path / _VECTORS, manifest["sentences"], manifest["dimension"]
        )

    @classmethod
    def build(
        cls,
        model: SentenceEncoder | Path | str,
        inputs: Inputs,
        out: Path | str,
        *,
        limit: int | None = None,
        approximate: bool = False,
        options: ReadingOptions = DEFAULT_OPTIONS,
    ) -> Self:
        """Encode sentences as they are read, into an index that appears only when it is whole.

        Args:
            model: A loaded model, or its folder.
            inputs: Files or folders of raw text, prepared corpora, or data in memory.
            out: A new or empty folder, or an index to replace.
            limit: The most sentences to index.
            approximate: Whether to add a FAISS index, for quicker searches that may miss a hit.
            options: How to read raw text.
        """
        index_folder.check_positive(limit=limit)
        if approximate:
            import_extra("faiss", "ann")
        inputs, encoder = resolve_inputs(inputs), index_folder.loaded(model)
        with index_folder.staged_index(Path(out), SENTENCE_INDEX) as folder, one_job():
            count = _write(folder, encoder, itertools.islice(_read(inputs, options), limit))
            if count == 0:
                raise SkipThoughtError(f"No text was found in {describe_inputs(inputs)}.")
            if approximate:
                vectors = VectorFile(folder / _VECTORS, count, encoder.dimension)
                write_cells(vectors, folder / _CELLS)
            fields = {
                "sentences": count,
                "dimension": encoder.dimension,
                "model_fingerprint": encoder.fingerprint,
            }
            storage.write_manifest(folder, SENTENCE_INDEX, INDEX_FORMAT, fields)
        return cls(encoder, out)

    def __len__(self) -> int:
        return self._vectors.rows

    def search(
        self, queries: str | Iterable[str], top: int = 10, *, exact: bool = False
    ) -> list[list[Hit]]:
        """Each query's nearest sentences, best first. A bare string is one query.

        Queries share a pass over the index, so give many at once. A blank one has no hits.

        Args:
            queries: Sentences.
            top: The most hits for each query.
            exact: Whether to score every sentence even if the index is approximate.
        """
        index_folder.check_positive(top=top)
        queries = as_texts(queries)
        approximate = not exact and (self.path / _CELLS).exists()
        find = self._cells.neighbours if approximate else exact_neighbours
        hits: list[list[Hit]] = []
        for start in range(0, len(queries), _QUERIES_PER_PASS):
            vectors = unit_rows(self._encoder.encode(queries[start : start + _QUERIES_PER_PASS]))
            found = find(self._vectors, vectors, min(top, len(self)))
            with (self.path / _SENTENCES).open("rb") as file:
                hits += [
                    [self._hit(file, *each) for each in zip(*nearest, strict=True) if vector.any()]
                    for vector, nearest in zip(vectors, found, strict=True)
                ]
        return hits

    @cached_property
    def _cells(self) -> Cells:
        return Cells(self.path / _CELLS)

    @cached_property
    def _offsets(self) -> np.ndarray:
        return np.memmap(self.path / _OFFSETS, "<i8", "r")

    def _hit(self, sentences: IO[bytes], row: int, score: float) -> Hit:
        sentences.seek(int(self._offsets[row]))
        try:
            record = json.loads(sentences.readline())
            return Hit(record["text"], record["document_id"], float(score))
        except (ValueError, KeyError, TypeError) as error:
            raise SkipThoughtError(
                f"The index {self.path} is damaged: see line {row + 1:,} of {_SENTENCES}."
            ) from error


def _read(inputs: list[str] | pd.DataFrame, options: ReadingOptions) -> Iterator[tuple[str, str]]:
    """Stream (document id, sentence)."""
    if isinstance(inputs, pd.DataFrame):
        yield from read_sentences(inputs, options)
        return
    for is_corpus, paths in itertools.groupby(inputs, _is_corpus):
        if not is_corpus:
            yield from read_sentences(list(paths), options)
            continue
        for corpus in map(Corpus.open, paths):
            for split in (corpus.split("train"), corpus.split("validation")):
                for document, bounds in enumerate(itertools.pairwise(split.document_offsets)):
                    name = split.document_id(document)
                    yield from ((name, split.text(row)) for row in range(*bounds))


def _is_corpus(path: Path | str) -> bool:
    return storage.stored_kind(Path(path)) == CORPUS_KIND


def _write(folder: Path, encoder: SentenceEncoder, rows: Iterable[tuple[str, str]]) -> int:
    count = 0
    with (
        (folder / _VECTORS).open("wb") as vectors,
        (folder / _SENTENCES).open("wb") as sentences,
        (folder / _OFFSETS).open("wb") as offsets,
        progress_bar(desc="Indexing", unit=" sentences", unit_scale=True) as bar,
    ):
        for chunk in chunked(rows):
            encoded = unit_rows(encoder.encode([text for _, text in chunk]))
            vectors.write(encoded.astype("<f4", copy=False).data)
            for name, text in chunk:
                offsets.write(sentences.tell().to_bytes(8, "little"))
                line = json.dumps({"document_id": name, "text": text}, ensure_ascii=False)
                sentences.write(f"{line}\n".encode(errors="replace"))
            count += len(chunk)
            bar.update(len(chunk))
    return count
