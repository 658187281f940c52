"""Searching a collection on disk, which may change meanwhile."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Generic, get_args

import numpy as np

from skipthought_tf import storage
from skipthought_tf.runtime.batching import as_texts
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder
from skipthought_tf.search import excerpts
from skipthought_tf.search.asking import stored_query, typed_query
from skipthought_tf.search.duplicates import find_duplicates
from skipthought_tf.search.filters import Where, build_filter, named_column, sort_key
from skipthought_tf.search.folder import Snapshot
from skipthought_tf.search.found import document_hits, section_text, sentence_hits
from skipthought_tf.search.hits import (
    AnyHit,
    DocumentHit,
    Hit,
    Hits,
    QueryError,
    band_of,
)
from skipthought_tf.search.matches import Matches
from skipthought_tf.search.passages import (
    passage_size,
    split_passages,
    unit_vectors,
)
from skipthought_tf.search.queries import (
    ParsedQuery,
)
from skipthought_tf.search.ranking import Mode, Ranker, Ranking, ScoredRow
from skipthought_tf.search.settings import DOCUMENT_INDEX, SENTENCE_INDEX
from skipthought_tf.search.stored_index import COMMON_VALUES, StoredIndex, check_positive
from skipthought_tf.search.table.passage_table import Mask, count_values
from skipthought_tf.search.versions import Model

logger = logging.getLogger(__name__)


class Index(StoredIndex, Generic[AnyHit]):
    """What `DocumentIndex` and `SearchIndex` share, which is all but what counts as a hit."""

    def __init__(self, model: Model | None, path: Path | str) -> None:
        super().__init__(model, path)
        self._latest_groups: dict[tuple[Any, ...], list[list[ScoredRow]]] = {}

    def section(self, hit: DocumentHit) -> str:
        """Return the whole section that holds a hit's match, from its heading to the next one.

        Without headings, that is the hit's page in a file with pages, and otherwise all its text.
        """
        return section_text(self.document(hit.document_id), hit)

    def marks(self, text: str, matched: Iterable[str]) -> list[tuple[int, int]]:
        """Return the sorted, disjoint (start, end) spans of a hit's `matched` words in a text."""
        return excerpts.marks(self.analyser, text, matched)

    def newest(self, top: int = 10, *, offset: int = 0, where: Where = ()) -> Hits[DocumentHit]:
        """Return the latest documents, by date or else as they were stored, with a score of 1."""
        _check_page(top, offset)

        def answer(index: Snapshot) -> Hits[DocumentHit]:
            chosen = build_filter(where, index)
            if not (total := index.table.count(chosen)):
                _explain_filter(index, chosen)
            rows = index.table.newest(min(offset + top, total), chosen)[offset:]
            hits = Hits(document_hits(index, [ScoredRow(row, 1.0) for row in rows]))
            hits.total, hits.has_more = total, offset + top < total
            return hits

        return self._folder.read(answer)

    def search(
        self,
        queries: str | Iterable[str],
        top: int = 10,
        *,
        offset: int = 0,
        sort: str | None = None,
        where: Where = (),
        correct: bool = True,
        report: bool = False,
        mode: Mode | None = None,
        exact: bool = False,
    ) -> list[Hits[AnyHit]]:
        """Return a page of each query's hits, best first. A bare string is one query.

        Args:
            queries: A few words, which may hold an id, typos and "quoted phrases". Or a report, of
                several lines or over 200 characters, whose hits have a `probability`.
            top: The most hits for each query. It does not change their order.
            offset: How many hits to skip.
            sort: A column, such as "created", or "-created" for the latest first. The hits are
                then exactly the documents that hold the query's words, or all for a blank query.
            where: Conditions such as "status=open" and "created>=2024-01-01", or a dict of
                each column's wanted value or values.
            correct: Whether to correct typos, and to complete the last word.
            report: Whether to take even one short line as a report.
            mode: Whether to rank by "keywords" (BM25), by "vectors" (cosine), or by all signals, as
                "hybrid". That is the default for documents, and "vectors" for sentences.
            exact: Whether to score every vector, and not only those that the index proposes.
        """
        texts, mode = as_texts(queries), self._checked(mode)
        mode = "keywords" if sort else mode  # Words alone decide what is listed.
        _check_page(top, offset)

        def answer(index: Snapshot) -> list[Hits[AnyHit]]:
            ranker = self._ranker(index, mode, where, exact)
            asked, count = self._typed(index, texts, mode, correct, report), offset + top + 1
            if not sort:
                found = ranker.rank(asked, count)
            elif any(query.is_report for query in asked):
                raise QueryError(
                    "A report's hits cannot be sorted. Search for a few words instead."
                )
            else:
                found = [ranker.sort(query, sort_key(sort, index), count) for query in asked]
            return self._pages(index, ranker, asked, found, slice(offset, offset + top))

        return self._folder.read(answer)

    def like(
        self,
        document_id: Any,
        top: int = 10,
        *,
        offset: int = 0,
        where: Where = (),
        mode: Mode | None = None,
        exact: bool = False,
    ) -> Hits[AnyHit]:
        """Return the best hits for a stored document, except itself. See `search` for the rest."""
        mode = self._checked(mode)
        _check_page(top, offset)

        def answer(index: Snapshot) -> Hits[AnyHit]:
            asked = [self._report(index, document_id)]
            ranker = self._ranker(index, mode, where, exact)
            found = ranker.rank(asked, offset + top + 1)
            return self._pages(index, ranker, asked, found, slice(offset, offset + top))[0]

        return self._folder.read(answer)

    def filter_counts(
        self,
        query: str = "",
        *,
        where: Where = (),
        columns: Iterable[str] | None = None,
        correct: bool = True,
    ) -> dict[str, dict[str, int]]:
        """Return each column's 50 commonest values among a query's matches, with their counts.

        A count is the `total` that the query would have with that value as the column's only `=`
        condition. For a blank query or a report, all documents that meet the filter are counted.

        Args:
            query: As for `search`, and so are `where` and `correct`.
            columns: Those to count. By default, all but the dates and numbers.
        """
        names = [columns] if isinstance(columns, str) else columns and list(columns)
        conditions = where if isinstance(where, str | Mapping) else list(where or ())

        def answer(index: Snapshot) -> dict[str, dict[str, int]]:
            (asked,) = self._typed(index, [query], "keywords", correct)
            build_filter(conditions, index)  # Refuses a faulty one, even if no column is counted.
            narrowing = asked if asked.text.strip() and not asked.is_report else None
            matches = Matches(narrowing, index.table, self._KIND == DOCUMENT_INDEX, None)
            if names is None:
                chosen = [c for c in index.settings.columns if c.kind not in ("date", "number")]
            else:
                chosen = [named_column(name, index) for name in names]
            counts = {}
            for column in chosen:
                cells = matches.cells(column.text_field, build_filter(conditions, index, column))
                counts[column.name] = dict(count_values(cells, COMMON_VALUES)[1])
            return counts

        return self._folder.read(answer)

    def duplicates(
        self,
        top: int | None = None,
        *,
        threshold: float | None = None,
        probability: float | None = None,
        where: Where = (),
    ) -> list[list[DocumentHit]]:
        """Return groups of duplicates, the likeliest first. A hit's `text` is its first passage.

        Args:
            top: The most groups.
            threshold: The least centred cosine, from 0 to 1. That is the cosine once the
                collection's mean vector is subtracted. A hit's `score` is its highest in its group.
            probability: The least probability of a pair, such as 0.1. With neither limit, a pair
                counts if it has 0.05, if it is a near copy, or if it has 0.01 and a rare title.
            where: As for `search`. A group is listed whole if any of its documents meets it.
        """
        check_positive(top=top)
        for name, limit in (("threshold", threshold), ("probability", probability)):
            if limit is not None and not 0 < limit <= 1:
                raise QueryError(f"{name} must be above 0 and at most 1. Received: {limit}.")

        def answer(index: Snapshot) -> list[list[DocumentHit]]:
            chosen, groups = build_filter(where, index), self._groups(index, threshold, probability)
            if chosen is not None:
                groups = [group for group in groups if any(chosen[each.row] for each in group)]
            if not (groups := groups[:top]):
                _explain_filter(index, chosen)
            hits = iter(document_hits(index, [each for group in groups for each in group]))
            return [[next(hits) for _ in group] for group in groups]

        return self._folder.read(answer)

    def _groups(
        self, index: Snapshot, threshold: float | None, probability: float | None
    ) -> list[list[ScoredRow]]:
        """Return all groups of duplicates. The latest are kept, for another page or filter."""
        key = index.table.path, index.table.version, threshold, probability
        if (groups := self._latest_groups.get(key)) is None:
            groups = find_duplicates(index.table, threshold, probability)
            self._latest_groups = {key: groups}
        return groups

    def _candidates(self, text: str, document_id: str | None) -> tuple[str, list[str], np.ndarray]:
        """Return a query's kind, its candidates and their signals, to fit weights."""

        def answer(index: Snapshot) -> tuple[str, list[str], np.ndarray]:
            if document_id is None:
                (query,) = self._typed(index, [text], "hybrid")
            else:
                query = self._report(index, document_id)
            ranker = self._ranker(index, "hybrid", (), exact=False)
            signals = ranker.retriever.candidates([query], None)[0].signals
            ids = index.table.values("id", signals.rows)
            return ranker.kind(query), ids, signals.matrix(ranker.weights(query))

        return self._folder.read(answer)

    def _typed(
        self,
        index: Snapshot,
        texts: list[str],
        mode: Mode,
        correct: bool = True,
        report: bool = False,
    ) -> list[ParsedQuery]:
        asked = [typed_query(index, text, mode, correct, report) for text in texts]
        if mode != "keywords":
            texts = [query.text for query in asked]
            if index.settings.strips_markup:
                texts = [index.analyser_for(text).visible(text) for text in texts]
            vectors = self._vectors(texts, self._versions.current(index.settings))
            for query, vector in zip(asked, vectors, strict=True):
                query.vector = index.table.vectors.padded(vector)
        return asked

    def _report(self, index: Snapshot, document_id: Any) -> ParsedQuery:
        """Return a stored document as a query."""
        return stored_query(index, self._number(index, document_id))

    def _ranker(self, index: Snapshot, mode: Mode, where: Where, exact: bool) -> Ranker:
        chosen, exact = build_filter(where, index), exact or not index.settings.has_vector_index
        model = self._versions.current(index.settings) if mode == "hybrid" else None
        return Ranker(index.table, model, mode, chosen, exact, self._KIND == DOCUMENT_INDEX)

    def _pages(
        self,
        index: Snapshot,
        ranker: Ranker,
        asked: list[ParsedQuery],
        found: list[Ranking],
        page: slice,
    ) -> list[Hits[AnyHit]]:
        if not any(ranking.hits for ranking in found):
            _explain_filter(index, ranker.where)
        pages = []
        for query, (rows, total) in zip(asked, found, strict=True):
            hits = Hits(self._hits(index, rows[page], query))
            hits.total, hits.has_more = total, len(rows) > page.stop
            hits.corrected, hits.completed = query.corrected, query.completed
            hits.quotes_ignored = query.quotes_ignored
            if query.is_report and ranker.mode == "hybrid" and ranker.by_document:
                hits.band = band_of(max((each.probability or 0 for each in rows), default=0))
            pages.append(hits)
        return pages

    def _checked(self, mode: Mode | None) -> Mode:
        if mode is not None and mode not in get_args(Mode):
            raise QueryError(f"mode is one of {', '.join(get_args(Mode))}. Received: {mode!r}.")
        return mode or ("hybrid" if self._KIND == DOCUMENT_INDEX else "vectors")

    def _vectors(self, texts: list[str], encoder: SentenceEncoder) -> np.ndarray:
        raise NotImplementedError

    def _hits(self, index: Snapshot, found: list[ScoredRow], query: ParsedQuery) -> list[AnyHit]:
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
        vectors = unit_vectors(encoder, [each for some in split for each in some])
        if all(len(some) == 1 for some in split):
            return vectors
        sums = np.zeros((len(texts), encoder.dimension), np.float32)
        owners = np.repeat(np.arange(len(texts)), list(map(len, split)))
        np.add.at(sums, owners, vectors)
        return unit_rows(sums)

    def _hits(
        self, index: Snapshot, found: list[ScoredRow], query: ParsedQuery
    ) -> list[DocumentHit]:
        return document_hits(index, found, query)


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

    def _hits(self, index: Snapshot, found: list[ScoredRow], query: ParsedQuery) -> list[Hit]:
        return sentence_hits(index, found)


def open_index(model: Model | None, path: Path | str) -> DocumentIndex | SearchIndex:
    """Open the index in a folder, of whichever kind it is."""
    has_sentences = storage.stored_kind(Path(path)) == SENTENCE_INDEX
    return SearchIndex(model, path) if has_sentences else DocumentIndex(model, path)


def _explain_filter(index: Snapshot, where: Mask) -> None:
    if where is not None and not where.any():
        logger.warning("No document meets the filter. Text must match exactly, in case too.")


def _check_page(top: int, offset: int) -> None:
    check_positive(top=top)
    if offset < 0:
        raise QueryError(f"offset must not be negative. Received: {offset}.")
