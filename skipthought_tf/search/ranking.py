"""Ranking documents by their passages' keywords, vectors, or both."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, NamedTuple

import numpy as np

from skipthought_tf.search.table import Candidates, PassageTable

Mode = Literal["hybrid", "vectors", "keywords"]

_LEAST_DEPTH = 50
_PASSAGES_PER_HIT = 3
_DEEPENING = 4
# By characters: a short query names what it wants, and a long one describes it, which a model
# of whole documents reads best. Chosen on validation queries.
_QUERY_LENGTHS = (100, 250)
_KEYWORD_SHARES = {"sentences": (0.8, 0.3), "documents": (0.8, 0.1)}
# The vector index proposes the first places reliably, and the last ones not.
_PLACE_OF_ZERO = 20
_NOTHING = Candidates([], np.empty(0), np.empty(0))


class Query(NamedTuple):
    """A unit vector or zeros, terms joined by spaces, what the model reads, and rows to omit."""

    vector: np.ndarray
    keywords: str
    reads: str
    leave_out: frozenset[int] = frozenset()


def rank(
    table: PassageTable, query: Query, top: int, where: str | None, mode: Mode, exact: bool
) -> list[tuple[dict[str, Any], float]]:
    """The best documents, each as its best passage and that passage's score."""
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
        best = _best_documents(table, scores, top)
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


def _best_documents(
    table: PassageTable, scores: dict[int, float], top: int
) -> list[tuple[dict[str, Any], float]]:
    """Reading a passage costs more than finding it, so only the first ones are read."""
    rows = sorted(scores, key=lambda row: (-scores[row], row))
    best: dict[str, tuple[dict[str, Any], float]] = {}
    read = 0
    while len(best) < top and (some := rows[read : 2 * read + top]):
        for row, passage in zip(some, table.take(some), strict=True):
            best.setdefault(passage["id"], (passage, float(scores[row])))
        read += len(some)
    return list(best.values())[:top]


def _keyword_share(query: Query) -> float:
    return float(np.interp(len(query.keywords), _QUERY_LENGTHS, _KEYWORD_SHARES[query.reads]))


def _fused(near: Candidates, matched: Candidates, share: float, depth: int) -> dict[int, float]:
    """A weighted mean of both scores, each scaled so that its best is 1 and a middling one is 0.

    Every model has its own range of cosines, and every query its own range of BM25.
    """
    cosines = dict(zip(near.rows + matched.rows, [*near.cosines, *matched.cosines], strict=True))
    scores = dict.fromkeys(cosines, 0.0)
    if near.rows:
        values = np.array(list(cosines.values()))
        scaled = _scaled(values, np.sort(values)[-_PLACE_OF_ZERO:][0])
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
