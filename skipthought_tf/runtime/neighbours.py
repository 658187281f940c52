"""The best rows for many queries, from scores that come one block at a time."""

import numpy as np

NOTHING = -1


class Leaders:
    """Each query's best rows so far, best first. Of equal rows, the one offered first leads.

    Attributes:
        rows: `[queries, depth]`, with `NOTHING` where too few were offered.
        scores: Theirs. A score of minus infinity never leads.
    """

    def __init__(self, queries: int, depth: int) -> None:
        self.scores = np.full((queries, depth), -np.inf, np.float32)
        self.rows = np.full((queries, depth), NOTHING, np.int64)

    def offer(self, rows: np.ndarray, scores: np.ndarray, first_query: int = 0) -> None:
        """Take in the scores, `[queries, rows]`, of consecutive queries."""
        depth = self.scores.shape[1]
        lasts = self.scores[first_query : first_query + len(scores), -1]
        # After the first blocks, few queries gain anything, so little is left to sort.
        gaining = np.flatnonzero(scores.max(axis=1, initial=-np.inf) > lasts)
        if not len(gaining):
            return
        scores, queries = scores[gaining], first_query + gaining
        if depth == 1:
            places = scores.argmax(axis=1, keepdims=True)
        else:
            places = np.argpartition(-scores, min(depth, len(rows)) - 1, axis=1)[:, :depth]
            # The partition picks any of the rows that tie for the last place.
            least = np.take_along_axis(scores, places, axis=1).min(axis=1, keepdims=True)
            tied = np.flatnonzero((scores >= least).sum(axis=1) > depth)
            places[tied] = np.argsort(-scores[tied], axis=1, kind="stable")[:, :depth]
            places.sort(axis=1)
        scores = np.hstack([self.scores[queries], np.take_along_axis(scores, places, axis=1)])
        rows = np.hstack([self.rows[queries], rows[places].astype(np.int64)])
        best = np.argsort(-scores, axis=1, kind="stable")[:, :depth]
        self.scores[queries] = np.take_along_axis(scores, best, axis=1)
        self.rows[queries] = np.take_along_axis(rows, best, axis=1)
