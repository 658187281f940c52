"""A collection of documents on disk, which can be searched while it changes."""

import dataclasses
import itertools
import logging
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self, get_args

import pyarrow as pa

from skipthought_tf import storage
from skipthought_tf.errors import SkipThoughtError, first_line
from skipthought_tf.runtime.batching import as_texts
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder
from skipthought_tf.search import index_folder, intake
from skipthought_tf.search.columns import Where, among, build_filter
from skipthought_tf.search.duplicates import DEFAULT_THRESHOLD, find_duplicates
from skipthought_tf.search.index_folder import DOCUMENT_INDEX
from skipthought_tf.search.passages import passage_size, reads, split_passages
from skipthought_tf.search.ranking import Mode, Query, rank
from skipthought_tf.search.table import DATABASE, PassageTable, connect, vectors_of
from skipthought_tf.text.readers.inputs import Inputs, describe_inputs, resolve_inputs
from skipthought_tf.text.readers.options import DEFAULT_OPTIONS, ReadingOptions

logger = logging.getLogger(__name__)

DOCUMENT_INDEX_FORMAT = 1
_CHUNKS_PER_FILE = 8  # A query pays for each file that its candidates lie in.
# These describe the collection, and so hold for what is added later. The rest describe a file.
_REMEMBERED_OPTIONS = ("text_column", "id_column", "document_per", "mask", "language")


class DocumentHit(NamedTuple):
    """A document that was found. `text` is its best passage, and `columns` its other columns."""

    text: str
    document_id: str
    score: float
    title: str
    columns: dict[str, str]


class Added(NamedTuple):
    """How many documents were new, and how many took the place of one with the same id."""

    new: int
    replaced: int


class DocumentIndex:
    """Opens an index that `DocumentIndex.build` or `skipthought search --documents` wrote.

    Every call sees the latest whole update, from whichever process. Threads may share the object.

    Args:
        model: The model that built it, or that model's folder. Any other is refused.
        path: The index's folder.
    """

    def __init__(self, model: SentenceEncoder | Path | str, path: Path | str) -> None:
        self.path = Path(path)
        self._folder = self.path.resolve()
        storage.read_manifest(self.path, DOCUMENT_INDEX, DOCUMENT_INDEX_FORMAT)
        self._encoder = index_folder.loaded(model)
        self._database = connect(self._folder)
        with self._open():
            pass

    @classmethod
    def build(
        cls,
        model: SentenceEncoder | Path | str,
        inputs: Inputs,
        out: Path | str,
        *,
        limit: int | None = None,
        options: ReadingOptions = DEFAULT_OPTIONS,
    ) -> Self:
        """Encode documents as they are read, into an index that appears only when it is whole.

        Args:
            model: A loaded model, or its folder.
            inputs: Files or folders, or texts, records, a Series or a DataFrame.
            out: A new or empty folder, or an index to replace.
            limit: The most documents to index.
            options: How to read them. The keywords' language is by default the model's.
        """
        index_folder.check_positive(limit=limit)
        inputs, encoder = resolve_inputs(inputs), index_folder.loaded(model)
        language = options.language or encoder.manifest.get("language") or "en"
        documents = itertools.islice(intake.whole_documents(inputs, options), limit)
        # A new name each time tells an open reader that the index was built again.
        name = f"passages-{uuid.uuid4().hex[:8]}"
        with index_folder.staged_index(Path(out), DOCUMENT_INDEX) as folder, _explained(Path(out)):
            table = PassageTable.create(connect(folder), name, encoder.dimension)
            chunks = intake.encoded_chunks(documents, encoder, language, table)
            while some := list(itertools.islice(chunks, _CHUNKS_PER_FILE)):
                table.append(pa.concat_tables(some, promote_options="default"))
            if not table.count():
                raise SkipThoughtError(f"No text was found in {describe_inputs(inputs)}.")
            table.create_indexes()
            reading = {key: getattr(options, key) for key in _REMEMBERED_OPTIONS}
            fields = {
                "model_fingerprint": encoder.fingerprint,
                "reading": {**reading, "language": language},
                "table": name,
                "folders": [DATABASE],
            }
            storage.write_manifest(folder, DOCUMENT_INDEX, DOCUMENT_INDEX_FORMAT, fields, files=())
        return cls(encoder, out)

    def __len__(self) -> int:
        with self._open() as (table, _):
            return table.count()

    def get(self, document_id: str) -> DocumentHit:
        """A stored document as a hit, with its first passage and a score of 1."""
        with self._open() as (table, _):
            self._check_stored(table, [str(document_id)])
            (row,) = table.first_rows(among("id", [str(document_id)])).values()
            return _hit(table.take([row])[0], 1.0)

    def add(self, inputs: Inputs, *, options: ReadingOptions = DEFAULT_OPTIONS) -> Added:
        """Insert documents, or replace those with the same ids: all of them or, on failure, none.

        Columns, masking and language that `options` leaves unset are those of the build.
        """
        inputs = resolve_inputs(inputs)
        with self._update() as (table, remembered):
            options = _completed(options, remembered)
            documents = intake.whole_documents(inputs, options)
            language = remembered["language"]
            chunks = list(intake.encoded_chunks(documents, self._encoder, language, table))
            if not chunks:
                return Added(0, 0)
            rows = pa.concat_tables(chunks, promote_options="default")
            ids = rows["id"].unique().to_pylist()
            stored = table.passage_counts(ids)
            if clash := next(filter(intake.position_test(inputs, options), stored), None):
                raise SkipThoughtError(
                    f"These documents have no ids, and their positions, such as {clash!r}, would "
                    "replace stored ones. Name their id column with --id-column or, from Python, "
                    "pass a Series whose index holds the ids."
                )
            table.replace(rows, stored)
        return Added(len(ids) - len(stored), len(stored))

    def remove(self, ids: str | Iterable[str]) -> int:
        """Delete documents, and return their number. If an id is unknown, none is deleted."""
        ids = list(dict.fromkeys(map(str, [ids] if isinstance(ids, str | int) else ids)))
        with self._update() as (table, _):
            self._check_stored(table, ids)
            if ids:
                table.remove(ids)
        return len(ids)

    def search(
        self,
        queries: str | Iterable[str],
        top: int = 10,
        *,
        where: Where = (),
        mode: Mode = "hybrid",
        exact: bool = False,
    ) -> list[list[DocumentHit]]:
        """Each query's best documents, best first. A bare string is one query.

        Args:
            queries: Texts of any length. A blank one has no hits.
            top: The most hits for each query.
            where: Conditions such as "status=open" and "created>=2024-01-01", or a dict of
                each column's wanted value or values.
            mode: Whether to rank by "keywords" (BM25), by "vectors" (cosine), or by both.
            exact: Whether to score every vector, and not only those that the index proposes.
        """
        _check_ranking(top, mode)
        texts, size = as_texts(queries), passage_size(self._encoder)
        with self._open() as (table, reading):
            chosen = build_filter(where, table.schema, table.count)
            found = []
            for text in texts:
                vectors = intake.unit_vectors(self._encoder, list(split_passages(text, size)))
                keywords = intake.keywords(text, reading["language"])
                query = Query(unit_rows(vectors.sum(axis=0))[0], keywords, reads(self._encoder))
                found.append([_hit(*each) for each in rank(table, query, top, chosen, mode, exact)])
            if not any(found):
                _explain_filter(table, chosen)
            return found

    def like(
        self,
        document_id: str,
        top: int = 10,
        *,
        where: Where = (),
        mode: Mode = "hybrid",
        exact: bool = False,
    ) -> list[DocumentHit]:
        """A stored document's neighbours, without itself. The other arguments are `search`'s."""
        _check_ranking(top, mode)
        document_id = str(document_id)
        with self._open() as (table, _):
            self._check_stored(table, [document_id])
            passages = table.rows_of(document_id)
            vector = unit_rows(vectors_of(passages).sum(axis=0))[0]
            keywords = " ".join(passages["keywords"].to_pylist())
            own = frozenset(passages["_rowid"].to_pylist())
            query = Query(vector, keywords, reads(self._encoder), own)
            chosen = build_filter(where, table.schema, table.count)
            if not (ranked := rank(table, query, top, chosen, mode, exact)):
                _explain_filter(table, chosen)
            return [_hit(*each) for each in ranked]

    def duplicates(
        self, top: int | None = None, *, threshold: float = DEFAULT_THRESHOLD, where: Where = ()
    ) -> list[list[DocumentHit]]:
        """Groups of likely duplicates, best first. A hit's `text` is its document's first passage.

        Args:
            top: The most groups.
            threshold: How alike a group must be, from 0 to 1. Likeness is the cosine after the
                collection's mean vector is taken away. A `score` is that to the closest member.
            where: As for `search`. Only these documents are compared.
        """
        index_folder.check_positive(top=top)
        if not 0 < threshold <= 1:
            raise SkipThoughtError(
                f"threshold must be above 0 and at most 1. Received: {threshold}."
            )
        with self._open() as (table, _):
            chosen = build_filter(where, table.schema, table.count)
            if not (groups := find_duplicates(table, chosen, threshold)[:top]):
                _explain_filter(table, chosen)
            passages = iter(table.take([row for group in groups for row, _ in group]))
            return [[_hit(next(passages), score) for _, score in group] for group in groups]

    @contextmanager
    def _open(self) -> Iterator[tuple[PassageTable, dict[str, Any]]]:
        """The table as it now stands, and the options that it was built with."""
        manifest = storage.read_manifest(self._folder, DOCUMENT_INDEX, DOCUMENT_INDEX_FORMAT)
        index_folder.check_manifest(self.path, manifest, self._encoder, "table", "reading")
        with _explained(self.path):
            yield PassageTable(self._database, manifest["table"]), manifest["reading"]

    @contextmanager
    def _update(self) -> Iterator[tuple[PassageTable, dict[str, Any]]]:
        with storage.exclusive(self._folder, self.path), self._open() as (table, reading):
            before = table.version
            yield table, reading
            try:
                with _explained(self.path):
                    if table.is_untidy(before):
                        logger.info("Merging recent updates into the index")
                        table.tidy()
            except SkipThoughtError as error:
                logger.warning("The update is stored, but merging it has to wait. %s", error)

    def _check_stored(self, table: PassageTable, ids: list[str]) -> None:
        stored = table.passage_counts(ids)
        if unknown := [each for each in ids if each not in stored]:
            others = f", nor {len(unknown) - 1:,} more of these" if unknown[1:] else ""
            raise SkipThoughtError(
                f"{self.path} has no document with the id {unknown[0]!r}{others}."
            )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """LanceDB reports a full disk or a damaged file with the place in its own source."""
    try:
        yield
    except SkipThoughtError:
        raise
    except (RuntimeError, ValueError, OSError) as error:
        cause = first_line(error).partition(", /")[0]
        raise SkipThoughtError(
            f"The {DOCUMENT_INDEX} {path} could not be used: {cause}."
        ) from error


def _hit(passage: dict[str, Any], score: float) -> DocumentHit:
    return DocumentHit(passage["text"], passage["id"], score, passage["title"], passage["columns"])


def _explain_filter(table: PassageTable, where: str | None) -> None:
    if where and not table.count(where):
        logger.warning("No document meets the filter. Values must match exactly, in case too.")


def _check_ranking(top: int, mode: str) -> None:
    index_folder.check_positive(top=top)
    if mode not in get_args(Mode):
        raise SkipThoughtError(f"mode is one of {', '.join(get_args(Mode))}. Received: {mode!r}.")


def _completed(options: ReadingOptions, remembered: dict[str, Any]) -> ReadingOptions:
    if options.language not in (None, remembered["language"]):
        raise SkipThoughtError(
            f"The index's keywords are in the language {remembered['language']!r}. "
            f"To change it to {options.language!r}, build the index again."
        )
    unset = [key for key in remembered if getattr(options, key) == getattr(DEFAULT_OPTIONS, key)]
    return dataclasses.replace(options, **{key: remembered[key] for key in unset})
