"""A collection on disk, which can be searched while it changes."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Self, get_args

import numpy as np

from skipthought_tf import storage
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.runtime.batching import as_texts
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder
from skipthought_tf.search import changes, excerpts, ranking, writing
from skipthought_tf.search.duplicates import DEFAULT_THRESHOLD, find_duplicates
from skipthought_tf.search.filters import Where, build_filter
from skipthought_tf.search.folder import IndexFolder, Snapshot
from skipthought_tf.search.hits import AnyHit, DocumentHit, Hit, Hits, QueryError, UnknownIdError
from skipthought_tf.search.identity import as_written, path_id
from skipthought_tf.search.intake import Intake
from skipthought_tf.search.passages import passage_size, reads, split_passages, unit_vectors
from skipthought_tf.search.ranking import Mode, Query
from skipthought_tf.search.settings import DOCUMENT_INDEX, SENTENCE_INDEX, Settings
from skipthought_tf.search.table import ROW, PassageTable, among, vectors_of
from skipthought_tf.search.versions import Model, Versions, loaded
from skipthought_tf.text.analyser import Analyser
from skipthought_tf.text.readers.inputs import Inputs
from skipthought_tf.text.readers.options import DEFAULT_OPTIONS, ReadingOptions

logger = logging.getLogger(__name__)

_COMMON_VALUES = 50


class Added(NamedTuple):
    """How many documents were new, and how many had the id of a stored one."""

    new: int
    replaced: int


class Synced(NamedTuple):
    """How many documents a sync treated in each way."""

    new: int
    changed: int
    renamed: int
    deleted: int
    unchanged: int


class ColumnSummary(NamedTuple):
    """What a column holds.

    Attributes:
        kind: "text", "number", "date" or "boolean". None until it has had a value.
        dates_documents: Whether it is the index's date column.
        common: Its commonest values, each with the number of documents that have it.
    """

    name: str
    kind: str | None
    is_list: bool
    dates_documents: bool
    distinct: int
    common: list[tuple[str, int]]


class Index(Generic[AnyHit]):
    """What `DocumentIndex` and `SearchIndex` share, which is all but what counts as a hit."""

    UNIT: ClassVar[str]  # What a hit is, and what `len` counts.
    _KIND: ClassVar[str]

    def __init__(self, model: Model | None, path: Path | str) -> None:
        self.path = Path(path)
        self._folder = IndexFolder(self.path)
        self._versions = Versions(model, self._folder)
        if (settings := self._folder.settings()).kind != self._KIND:
            other = SearchIndex if settings.kind == SENTENCE_INDEX else DocumentIndex
            raise SkipThoughtError(f"{path} is a {settings.kind}. Open it as a {other.__name__}.")
        self._versions.check(settings)

    @classmethod
    def build(
        cls,
        model: Model,
        inputs: Inputs,
        out: Path | str,
        *,
        limit: int | None = None,
        approximate: bool | None = None,
        options: ReadingOptions = DEFAULT_OPTIONS,
        column_types: Mapping[str, str] | None = None,
        date_column: str | None = None,
    ) -> Self:
        """Make an index, which appears or replaces another only when it is whole.

        Args:
            model: A loaded model, or its folder.
            inputs: Files, folders or prepared corpora, or texts, records, a Series or a DataFrame.
            out: A new or empty folder, or an index to replace.
            limit: The most documents to index, or sentences.
            approximate: Whether a large index scans short codes, and may miss a hit. By default
                one of documents does, and one of sentences does not.
            options: How to read. What is unset is as for the replaced index, or for the model.
            column_types: As for `set_columns`,
            date_column: and so is this.
        """
        _check_positive(limit=limit)
        intake, encoder = Intake(inputs, options), loaded(model)
        is_coded = cls._KIND == DOCUMENT_INDEX if approximate is None else approximate
        settings, folder = Settings(cls._KIND, has_vector_index=is_coded), IndexFolder(Path(out))
        writing.build(encoder, intake, folder, settings, limit, column_types or {}, date_column)
        index = cls(None, out)
        index._versions = Versions(model, index._folder)
        index._versions.use(encoder)
        return index

    def __len__(self) -> int:
        count = PassageTable.count if self._KIND == DOCUMENT_INDEX else PassageTable.count_passages
        return self._folder.read(lambda index: count(index.table))

    @property
    def analyser(self) -> Analyser:
        """What turns its texts and queries into keywords."""
        return self._folder.read(lambda index: index.analyser)

    @property
    def state(self) -> str:
        """A short text that changes with each commit."""
        return self._folder.read(lambda index: f"{index.table.path.name}/{index.table.version}")

    def columns(self) -> list[ColumnSummary]:
        """What filters can name, beside `id`, `title` and a folder's `path`."""

        def answer(index: Snapshot) -> Iterator[ColumnSummary]:
            for column in index.settings.columns:
                distinct, common = index.table.common_values(column, _COMMON_VALUES)
                is_date = column == index.settings.dated_by
                yield ColumnSummary(
                    column.name, column.kind, column.is_list, is_date, distinct, common
                )

        return self._folder.read(lambda index: list(answer(index)))

    def text(self, document_id: Any) -> str:
        """A stored document's whole text, which its title opens."""
        return self._folder.read(
            lambda index: next(index.table.documents(self._stored(index, [document_id]))).text
        )

    def marks(self, text: str, matched: Iterable[str]) -> list[tuple[int, int]]:
        """Where a hit's `matched` words stand in any text, as (start, end), in order and apart."""
        return excerpts.marks(self.analyser, text, matched)

    def ids(self) -> list[str]:
        """Every document's id, sorted."""
        return sorted(self._folder.read(lambda index: index.table.per_document(ROW)))

    def get(self, document_id: Any) -> DocumentHit:
        """A stored document as a hit, with its first passage and a score of 1."""

        def answer(index: Snapshot) -> DocumentHit:
            where = among("id", self._stored(index, [document_id]))
            (passage,) = index.table.take(list(index.table.per_document(ROW, where).values()))
            return _document_hit(index, passage, 1.0)

        return self._folder.read(answer)

    def add(self, inputs: Inputs, *, options: ReadingOptions = DEFAULT_OPTIONS) -> Added:
        """Insert documents, and update those whose ids are stored: all or, on failure, none.

        What a row does not mention is kept, so an id and a status make a valid update.
        """
        intake = Intake(inputs, options)
        with self._folder.updating() as index, intake.read(index, is_whole=False) as entries:
            found = changes.to_add(entries, index.table)
            writing.apply(index, found, self._versions)
        return Added(len(found.new), len(found.changed) + found.unchanged)

    def sync(
        self, inputs: Inputs, *, options: ReadingOptions = DEFAULT_OPTIONS, force: bool = False
    ) -> Synced:
        """Make the index equal to a folder or a full export. Only new text is encoded.

        Args:
            inputs: All that the index should hold.
            options: What differs from how the index was read. It is remembered.
            force: Whether to go on when the inputs are empty, or most documents would be lost.
        """
        intake = Intake(inputs, options)
        with self._folder.updating() as index, intake.read(index, is_whole=True) as entries:
            found, stored = changes.to_sync(entries, index.table), index.table.count()
            # In another folder, a file with the same name is not the same file.
            lost = len(found.deleted) + len(found.changed) * intake.is_elsewhere
            if not force and not (found.written or found.unchanged):
                raise SkipThoughtError(
                    f"No text was found in {intake.name}, so nothing was changed. To empty the "
                    "index, add --force."
                )
            if not force and 2 * lost > stored:
                raise SkipThoughtError(
                    f"A sync with {intake.name} would delete {lost:,} of the {stored:,} documents "
                    f"in {self.path}, so nothing was changed. If it is only a part, use --add. "
                    "To go on, add --force."
                )
            writing.apply(index, found, self._versions)
        kinds = (found.new, found.changed, found.renamed, found.deleted)
        return Synced._make([*(len(each) for each in kinds), found.unchanged])

    def remove(self, ids: Any) -> int:
        """Erase one document or several, and return their number. If one is unknown, none goes."""
        is_several = isinstance(ids, Iterable) and not isinstance(ids, str | bytes)
        with self._folder.updating() as index:
            stored = self._stored(index, list(ids) if is_several else [ids])
            writing.apply(index, changes.Changes(deleted=stored), self._versions)
        return len(stored)

    def reindex(self, model: Model | None = None) -> None:
        """Encode the stored text with the model's newest version, or with another model.

        Until that is done, readers get the old version's answers.
        """
        with self._folder.updating() as index:
            encoder = loaded(model) if model else self._versions.newest(index.settings)
            writing.reindex(index, self._folder, encoder)
        self._versions.use(encoder)

    def set_columns(
        self, types: Mapping[str, str] | None = None, *, date_column: str | None = None
    ) -> None:
        """Say what the values leave unclear.

        Args:
            types: For each column, "text", "number", "decimal-point", "decimal-comma", "date",
                "day-first", "month-first" or "boolean".
            date_column: The one that dates a document, if it is not `created`.
        """
        with self._folder.updating() as index:
            writing.retype(index, types or {}, date_column)

    def search(
        self,
        queries: str | Iterable[str],
        top: int = 10,
        *,
        where: Where = (),
        mode: Mode | None = None,
        exact: bool = False,
    ) -> list[Hits[AnyHit]]:
        """Each query's best hits, best first. A bare string is one query.

        Args:
            queries: Texts of any length. A blank one has no hits.
            top: The most hits for each query.
            where: Conditions such as "status=open" and "created>=2024-01-01", or a dict of
                each column's wanted value or values.
            mode: Whether to rank by "keywords" (BM25), by "vectors" (cosine), or by both, as
                "hybrid". By default documents are ranked by both, and sentences by vectors.
            exact: Whether to score every vector, and not only those that the index proposes.
        """
        texts, mode = as_texts(queries), self._checked(top, mode)

        def answer(index: Snapshot) -> list[Hits[AnyHit]]:
            chosen = build_filter(where, index)
            encoder = None if mode == "keywords" else self._versions.current(index.settings)
            vectors = self._vectors(texts, encoder) if encoder else np.zeros((len(texts), 1))
            asked = [
                Query(vector, " ".join(index.analyser.terms(text)), len(text), reads(encoder))
                for text, vector in zip(texts, vectors, strict=True)
            ]
            return self._ranked(index, asked, top, chosen, mode, exact)

        return self._folder.read(answer)

    def like(
        self,
        document_id: Any,
        top: int = 10,
        *,
        where: Where = (),
        mode: Mode | None = None,
        exact: bool = False,
    ) -> Hits[AnyHit]:
        """A stored document's neighbours, without itself. The other arguments are `search`'s."""
        mode = self._checked(top, mode)

        def answer(index: Snapshot) -> Hits[AnyHit]:
            ids = self._stored(index, [document_id])
            batches = list(index.table.passages_of(ids, ["vector", "text"]))
            vector = unit_rows(sum(vectors_of(batch).sum(axis=0) for batch in batches))[0]
            text = "\n\n".join(text for batch in batches for text in batch["text"].to_pylist())
            own = frozenset(row for batch in batches for row in batch[ROW].to_pylist())
            encoder = self._versions.current(index.settings) if mode == "hybrid" else None
            terms = " ".join(index.analyser.terms(text))
            query = Query(vector, terms, len(text), reads(encoder), own)
            return self._ranked(index, [query], top, build_filter(where, index), mode, exact)[0]

        return self._folder.read(answer)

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
        _check_positive(top=top)
        if not 0 < threshold <= 1:
            raise QueryError(f"threshold must be above 0 and at most 1. Received: {threshold}.")

        def answer(index: Snapshot) -> list[list[DocumentHit]]:
            chosen = build_filter(where, index)
            if not (groups := find_duplicates(index.table, chosen, threshold)[:top]):
                _explain_filter(index, chosen)
            passages = iter(index.table.take([row for group in groups for row, _ in group]))
            return [[_document_hit(index, next(passages), s) for _, s in group] for group in groups]

        return self._folder.read(answer)

    def _ranked(
        self,
        index: Snapshot,
        queries: list[Query],
        top: int,
        where: str | None,
        mode: Mode,
        exact: bool,
    ) -> list[Hits[AnyHit]]:
        exact = exact or not index.settings.has_vector_index
        by_document = self._KIND == DOCUMENT_INDEX
        found = ranking.rank(index.table, queries, top, where, mode, exact, by_document)
        if not any(found):
            _explain_filter(index, where)
        return [Hits(self._hit(index, *each) for each in hits) for hits in found]

    def _stored(self, index: Snapshot, names: list[Any]) -> list[str]:
        """The distinct ids that these name. A file may also be named by any path to it."""
        spellings = [(name, path_id(name, index.root) or name) for name in map(as_written, names)]
        batches = index.table.passages_of({each for pair in spellings for each in pair}, ["id"])
        stored = {each for batch in batches for each in batch["id"].to_pylist()}
        if unknown := [pair[0] for pair in spellings if stored.isdisjoint(pair)]:
            others = f", nor {len(unknown) - 1:,} more of these" if unknown[1:] else ""
            raise UnknownIdError(f"The index has no document with the id {unknown[0]!r}{others}.")
        return list(dict.fromkeys(name if name in stored else path for name, path in spellings))

    def _checked(self, top: int, mode: Mode | None) -> Mode:
        _check_positive(top=top)
        if mode is not None and mode not in get_args(Mode):
            raise QueryError(f"mode is one of {', '.join(get_args(Mode))}. Received: {mode!r}.")
        return mode or ("hybrid" if self._KIND == DOCUMENT_INDEX else "vectors")

    def _vectors(self, texts: list[str], encoder: SentenceEncoder) -> np.ndarray:
        raise NotImplementedError

    def _hit(self, index: Snapshot, passage: dict[str, Any], score: float) -> AnyHit:
        raise NotImplementedError


class DocumentIndex(Index[DocumentHit]):
    """An index whose hits are documents, as `skipthought search --sync` builds it.

    Every call sees the latest whole update, from whichever process. Threads may share the object.

    Args:
        model: A loaded model or its folder, among whose versions the index finds its own. Any
            other model is refused. None stands for the folder that the index was built from.
        path: The index's folder.

    Example:
        >>> rows = [{"id": 1, "text": "The printer jams.", "status": "open"}]
        >>> index = st.DocumentIndex.build("model", rows, "index")
        >>> index.add([{"id": 1, "status": "closed"}])
        Added(new=0, replaced=1)
        >>> index.search("jam", where="status=closed")[0][0].text
        'The printer jams.'
    """

    UNIT, _KIND = "document", DOCUMENT_INDEX

    def _vectors(self, texts: list[str], encoder: SentenceEncoder) -> np.ndarray:
        split = [list(split_passages(text, passage_size(encoder))) for text in texts]
        sums = np.zeros((len(texts), encoder.dimension), np.float32)
        owners = np.repeat(np.arange(len(texts)), list(map(len, split)))
        np.add.at(sums, owners, unit_vectors(encoder, [each for some in split for each in some]))
        return unit_rows(sums)

    def _hit(self, index: Snapshot, passage: dict[str, Any], score: float) -> DocumentHit:
        return _document_hit(index, passage, score)


class SearchIndex(Index[Hit]):
    """An index whose hits are sentences. Queries share a pass over it, so give many at once.

    Its arguments and methods are those of `DocumentIndex`.

    Example:
        >>> index = st.SearchIndex.build("model", ["The owl slept. A cat ran."], "sentences")
        >>> index.search("A cat ran.", top=1)[0][0].text
        'A cat ran.'
    """

    UNIT, _KIND = "sentence", SENTENCE_INDEX

    def _vectors(self, texts: list[str], encoder: SentenceEncoder) -> np.ndarray:
        return unit_vectors(encoder, texts)

    def _hit(self, index: Snapshot, passage: dict[str, Any], score: float) -> Hit:
        return Hit(passage["text"], passage["id"], score)


def open_index(model: Model | None, path: Path | str) -> DocumentIndex | SearchIndex:
    """The index in a folder, of whichever kind it is."""
    has_sentences = storage.stored_kind(Path(path)) == SENTENCE_INDEX
    return SearchIndex(model, path) if has_sentences else DocumentIndex(model, path)


def _document_hit(index: Snapshot, passage: dict[str, Any], score: float) -> DocumentHit:
    cells = passage["columns"]
    shown = {c.name: c.shown(cells[c.name]) for c in index.settings.columns if c.name in cells}
    return DocumentHit(
        passage["text"], passage["id"], score, passage["title"], shown, passage["text"][:300]
    )


def _explain_filter(index: Snapshot, where: str | None) -> None:
    if where and not index.table.count(where):
        logger.warning("No document meets the filter. Text must match exactly, in case too.")


def _check_positive(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count < 1:
            raise QueryError(f"{name} must be positive. Received: {count}.")
