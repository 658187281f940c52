"""Sentences and their vectors on disk, searched by cosine."""

import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple, Self

import numpy as np

from skipthought_tf import storage
from skipthought_tf.data.corpus import CORPUS_KIND, Corpus
from skipthought_tf.errors import SkipThoughtError, import_extra
from skipthought_tf.inference.encode_file import chunked
from skipthought_tf.inference.neighbours import Cells, VectorFile, exact_neighbours, write_cells
from skipthought_tf.inference.sentence_encoder import SentenceEncoder, load
from skipthought_tf.progress import progress_bar
from skipthought_tf.text.limits import MAX_SENTENCE_BYTES
from skipthought_tf.text.readers.documents import DEFAULT_OPTIONS, ReadingOptions, read_sentences
from skipthought_tf.text.readers.inputs import Inputs
from skipthought_tf.text.readers.sources import as_locations

INDEX_KIND = "search index"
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
        manifest = storage.read_manifest(self.path, INDEX_KIND, INDEX_FORMAT)
        if missing := {"sentences", "dimension", "model_fingerprint"} - manifest.keys():
            raise SkipThoughtError(
                f"The {INDEX_KIND} {path} is damaged: its manifest lacks "
                f"{', '.join(sorted(missing))}."
            )
        self._encoder = _loaded(model)
        if self._encoder.fingerprint != manifest["model_fingerprint"]:
            raise SkipThoughtError(
                f"{path} was built with another model: its fingerprint starts with "
                f"{manifest['model_fingerprint'][:12]}, and that of {self._encoder.path} with "
                f"{self._encoder.fingerprint[:12]}. Name the version that built it, such as "
                "MODEL/1, or build the index again."
            )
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
            inputs: Files or folders of raw text, or prepared corpora.
            out: A new or empty folder, or an index to replace.
            limit: The most sentences to index.
            approximate: Whether to add a FAISS index, for quicker searches that may miss a hit.
            options: How to read raw text.
        """
        if limit is not None and limit < 1:
            raise SkipThoughtError(f"limit must be positive. Received: {limit}.")
        if approximate:
            import_extra("faiss", "ann")
        inputs = as_locations(inputs)
        encoder = _loaded(model)
        with storage.staged_folder(Path(out), INDEX_KIND) as folder:
            count = _write(folder, encoder, itertools.islice(_read(inputs, options), limit))
            if count == 0:
                raise SkipThoughtError(f"No text was found in {', '.join(inputs)}.")
            if approximate:
                vectors = VectorFile(folder / _VECTORS, count, encoder.dimension)
                write_cells(vectors, folder / _CELLS)
            fields = {
                "sentences": count,
                "dimension": encoder.dimension,
                "model_fingerprint": encoder.fingerprint,
            }
            storage.write_manifest(folder, INDEX_KIND, INDEX_FORMAT, fields)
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
        if top < 1:
            raise SkipThoughtError(f"top must be positive. Received: {top}.")
        queries = [queries] if isinstance(queries, str) else list(queries)
        approximate = not exact and (self.path / _CELLS).exists()
        find = self._cells.neighbours if approximate else exact_neighbours
        hits: list[list[Hit]] = []
        for start in range(0, len(queries), _QUERIES_PER_PASS):
            vectors = _unit_vectors(self._encoder, queries[start : start + _QUERIES_PER_PASS])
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
                f"The {INDEX_KIND} {self.path} is damaged: see line {row + 1:,} of {_SENTENCES}."
            ) from error


def _loaded(model: SentenceEncoder | Path | str) -> SentenceEncoder:
    return load(model) if isinstance(model, Path | str) else model


def _unit_vectors(encoder: SentenceEncoder, texts: Sequence[str]) -> np.ndarray:
    vectors = encoder.encode(texts)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.divide(vectors, lengths, out=vectors, where=lengths > 0)


def _read(inputs: Sequence[Path | str], options: ReadingOptions) -> Iterator[tuple[str, str]]:
    """Stream (document id, sentence)."""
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
        for chunk in chunked((name, text[:MAX_SENTENCE_BYTES]) for name, text in rows):
            encoded = _unit_vectors(encoder, [text for _, text in chunk])
            vectors.write(encoded.astype("<f4", copy=False).data)
            for name, text in chunk:
                offsets.write(sentences.tell().to_bytes(8, "little"))
                line = json.dumps({"document_id": name, "text": text}, ensure_ascii=False)
                sentences.write(f"{line}\n".encode(errors="replace"))
            count += len(chunk)
            bar.update(len(chunk))
    return count
