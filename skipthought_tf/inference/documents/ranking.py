"""Ranking documents by their passages' keywords, vectors, or both."""

from typing import Literal, NamedTuple

import numpy as np

from skipthought_tf.inference.documents.table import Candidates, PassageTable

Mode = Literal["hybrid", "vectors", "keywords"]

_LEAST_DEPTH = 50
_PASSAGES_PER_HIT = 3
_DEEPENING = 4
# By characters: a short query names what it wants, and a long one describes it. Chosen on
# validation queries.
_KEYWORD_SHARES = {100: 0.8, 250: 0.3}
# The vector index proposes the first places reliably, and the last ones not.
_PLACE_OF_ZERO = 20
_NOTHING = Candidates([], [], np.empty(0), np.empty(0))


class Query(NamedTuple):
    """A unit vector or zeros, terms joined by spaces, and the id of a document to leave out."""

    vector: np.ndarray
    keywords: str
    leave_out: str | None = None


def rank(
    table: PassageTable, query: Query, top: int, where: str | None, mode: Mode, exact: bool
) -> list[tuple[int, float]]:
    """The best documents, each as the row of its best passage and that passage's score."""
    depth = max(_LEAST_DEPTH, top * _PASSAGES_PER_HIT)
    while True:
        near = matched = _NOTHING
        if mode != "keywords" and query.vector.any():
            near = table.nearest(query.vector, where, depth, exact)
        if mode != "vectors" and query.keywords:
            matched = table.matching(query.keywords, query.vector, where, depth)
        is_all = max(len(near.rows), len(matched.rows)) < depth
        near, matched = (_without(query.leave_out, each) for each in (near, matched))
        if mode == "hybrid":
            scores = _fused(near, matched, _keyword_share(query.keywords), depth)
        else:
            scores = dict(
                zip(near.rows + matched.rows, [*near.scores, *matched.scores], strict=True)
            )
        ids = dict(zip(near.rows + matched.rows, near.ids + matched.ids, strict=True))
        best: dict[str, tuple[int, float]] = {}
        for row in sorted(scores, key=lambda row: (-scores[row], row)):
            best.setdefault(ids[row], (row, float(scores[row])))
        if len(best) >= top or is_all:
            return list(best.values())[:top]
        depth *= _DEEPENING  # A few long documents took every place.


def _without(document_id: str | None, found: Candidates) -> Candidates:
    kept = [place for place, each in enumerate(found.ids) if each != document_id]
    rows, ids = [found.rows[place] for place in kept], [found.ids[place] for place in kept]
    return Candidates(rows, ids, found.scores[kept], found.cosines[kept])


def _keyword_share(keywords: str) -> float:
    return float(np.interp(len(keywords), list(_KEYWORD_SHARES), list(_KEYWORD_SHARES.values())))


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
