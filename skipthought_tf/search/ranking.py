"""Ranking documents by their passages' keywords, vectors, or both."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from skipthought_tf.runtime.neighbours import NOTHING, Leaders
from skipthought_tf.search.table import ROW, Candidates, PassageTable, vectors_of

Mode = Literal["hybrid", "vectors", "keywords"]
Ranked: TypeAlias = list[tuple[dict[str, Any], float]]  # Passages and their scores, best first.

_LEAST_DEPTH = 50
_PASSAGES_PER_HIT = 3
_DEEPENING = 4
# By characters: a short query names what it wants, and a long one describes it, which a model
# of whole documents reads best. Chosen on validation queries.
_QUERY_LENGTHS = (100, 250)
_KEYWORD_SHARES = {"sentences": (0.8, 0.3), "documents": (0.8, 0.1)}
# The vector index proposes the first places reliably, and the last ones not.
_PLACE_OF_ZERO = 20
_QUERIES_PER_PASS = 2048
_NOTHING = Candidates([], np.empty(0), np.empty(0))


class Query(NamedTuple):
    """What is asked.

    Attributes:
        vector: Of length 1, or zeros.
        keywords: Terms joined by spaces.
        characters: The length of its text.
        reads: What the model is made for.
        leave_out: Rows that must not be found.
    """

    vector: np.ndarray
    keywords: str
    characters: int
    reads: str
    leave_out: frozenset[int] = frozenset()


def rank(
    table: PassageTable,
    queries: Sequence[Query],
    top: int,
    where: str | None,
    mode: Mode,
    exact: bool,
    by_document: bool,
) -> list[Ranked]:
    """Each query's best passages or, `by_document`, the best passages of its best documents."""
    if not (top := min(top, table.count_passages())):
        return [[] for _ in queries]
    if exact and mode == "vectors" and not by_document:
        starts = range(0, len(queries), _QUERIES_PER_PASS)
        passes = (queries[start : start + _QUERIES_PER_PASS] for start in starts)
        return [found for some in passes for found in _scanned(table, some, top, where)]
    return [_searched(table, query, top, where, mode, exact, by_document) for query in queries]


def _scanned(
    table: PassageTable, queries: Sequence[Query], top: int, where: str | None
) -> Iterator[Ranked]:
    """The highest cosines, from one pass over all vectors."""
    vectors = table.padded(np.stack([query.vector for query in queries]))
    leaders = Leaders(len(queries), top + max(len(query.leave_out) for query in queries))
    for batch in table.scan(["vector"], where):
        leaders.offer(batch[ROW].to_numpy(), vectors @ vectors_of(batch).T)
    for query, rows, scores in zip(queries, leaders.rows, leaders.scores, strict=True):
        found = dict(zip(rows.tolist(), scores.tolist(), strict=True))
        kept = [row for row in found if row != NOTHING and row not in query.leave_out][:top]
        kept = kept if query.vector.any() else []
        yield list(zip(table.take(kept), map(found.__getitem__, kept), strict=True))


def _searched(
    table: PassageTable,
    query: Query,
    top: int,
    where: str | None,
    mode: Mode,
    exact: bool,
    by_document: bool,
) -> Ranked:
    depth = max(_LEAST_DEPTH, top * _PASSAGES_PER_HIT)
    while True:
        near, matched = _candidates(table, query, where, mode, depth, exact)
        is_all = max(len(near.rows), len(matched.rows)) < depth
        near, matched = (_without(query.leave_out, each) for each in (near, matched))
        if mode == "hybrid":
            scores = _fused(near, matched, _keyword_share(query), depth)
        else:
            scores = dict(
                zip(near.rows + matched.rows, [*near.scores, *matched.scores], strict=True)
            )
        best = _best(table, scores, top, by_document)
        if len(best) == top or is_all:
            return best
        depth *= _DEEPENING  # A few long documents took every place.


def _candidates(
    table: PassageTable, query: Query, where: str | None, mode: Mode, depth: int, exact: bool
) -> tuple[Candidates, Candidates]:
    near, matching = _NOTHING, None
    with ThreadPoolExecutor(1) as beside:
        if mode != "vectors" and query.keywords:
            matching = beside.submit(table.matching, query.keywords, query.vector, where, depth)
        if mode != "keywords" and query.vector.any():
            near = table.nearest(query.vector, where, depth, exact)
    return near, matching.result() if matching else _NOTHING


def _without(rows: frozenset[int], found: Candidates) -> Candidates:
    kept = [place for place, row in enumerate(found.rows) if row not in rows]
    return Candidates([found.rows[each] for each in kept], found.scores[kept], found.cosines[kept])


def _best(table: PassageTable, scores: dict[int, float], top: int, by_document: bool) -> Ranked:
    """Reading a passage costs more than finding it, so only the first ones are read."""
    rows = sorted(scores, key=lambda row: (-scores[row], row))
    best: dict[str | int, tuple[dict[str, Any], float]] = {}
    read = 0
    while len(best) < top and (some := rows[read : 2 * read + top]):
        for row, passage in zip(some, table.take(some), strict=True):
            best.setdefault(passage["id"] if by_document else row, (passage, float(scores[row])))
        read += len(some)
    return list(best.values())[:top]


def _keyword_share(query: Query) -> float:
    return float(np.interp(query.characters, _QUERY_LENGTHS, _KEYWORD_SHARES[query.reads]))


def _fused(near: Candidates, matched: Candidates, share: float, depth: int) -> dict[int, float]:
    """A weighted mean of both scores, each scaled so that its best is 1 and a middling one is 0.

    Every model has its own range of cosines, and every query its own range of BM25.
    """
    cosines = dict(zip(near.rows + matched.rows, [*near.cosines, *matched.cosines], strict=True))
    scores = dict.fromkeys(cosines, 0.0)
    if near.rows:
        values = np.array(list(cosines.values()))
        # With no floor, a distant vector could sink the only passage that has the query's word.
        scaled = np.maximum(_scaled(values, np.sort(values)[-_PLACE_OF_ZERO:][0]), -1)
        scores = dict(zip(cosines, (1 - share) * scaled, strict=True))
    if matched.rows:
        # If the list was not cut, the passages that are not on it score 0.
        last = matched.scores.min() if len(matched.rows) > depth // 2 else 0
        for row, scaled in zip(matched.rows, _scaled(matched.scores, last), strict=True):
            scores[row] += share * scaled
    return scores


def _scaled(scores: np.ndarray, zero: float) -> np.ndarray:
    span = scores.max() - zero
    return (scores - zero) / span if span > 0 else (scores >= zero).astype(float)
