"""Scores next-sentence retrieval, which needs unseen text but no labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.utils.extmath import safe_sparse_dot

from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.scoring.metrics import ROUNDING_ERROR, Outcome
from skipthought_tf.scoring.representations import Representation

CANDIDATES = 100
_SENTENCE_BUDGET = 6000  # Roughly the most sentences to encode, two for each query.
_QUERIES_PER_PRODUCT = 512


@dataclass(frozen=True)
class Retrieval:
    """How one representation did on each query.

    Attributes:
        hits: 1 if the true next sentence came first. A k-way tie for first place earns 1/k, as
            a blind pick would, so a constant encoder scores exactly chance.
        order_wins: The share of candidates from the query's own document that the true next
            sentence beat, for the queries that have any. It averages 1/2 on shuffled text.
    """

    hits: np.ndarray
    order_wins: np.ndarray


class NextSentence:
    """Pick a sentence's successor, by cosine, out of 100 sentences from across its document.

    A short document is made up to 100 with sentences of other documents. If the text is too
    small even for that, there are fewer candidates and `chance` is higher.

    Args:
        documents: Sentences in reading order. Only those that are sampled get indexed.
        seed: Fixes the queries and their candidates.
    """

    def __init__(self, documents: Sequence[Sequence[str]], seed: int = 0) -> None:
        generator = np.random.default_rng(seed)
        self.sentences, self._documents, self._queries = _sample(
            documents, _SENTENCE_BUDGET, generator
        )
        self.queries = len(self._queries)
        self.candidates = min(CANDIDATES, max(len(self.sentences) - 1, 1))
        # Column 0 holds the true next sentence.
        self._choices = np.array([self._draw_choices(row, generator) for row in self._queries])

    @property
    def chance(self) -> float:
        """Return the rank-1 rate of a random pick, in percent."""
        return 100 / self.candidates

    @property
    def protocol(self) -> str:
        return (
            f"Rank-1 rate, by cosine, of the true next sentence among {self.candidates}, "
            f"for {self.queries:,} queries; chance is {self.chance:.1f}%."
        )

    def run(self, representation: Representation) -> Outcome:
        hits = self.retrieve(representation).hits
        return Outcome(len(hits), lambda rows: {"r1": 100 * hits[rows].mean()})

    def retrieve(self, representation: Representation) -> Retrieval:
        """Rank every query's candidates."""
        vectors = unit_rows(representation.fit(self.sentences)(self.sentences))
        cosines = np.empty(self._choices.shape)
        for start in range(0, self.queries, _QUERIES_PER_PRODUCT):
            part = slice(start, start + _QUERIES_PER_PRODUCT)
            product = safe_sparse_dot(vectors[self._queries[part]], vectors.T, dense_output=True)
            cosines[part] = np.take_along_axis(product, self._choices[part], axis=1)

        lead = cosines[:, :1] - cosines[:, 1:]
        beaten, tied = lead > ROUNDING_ERROR, np.abs(lead) <= ROUNDING_ERROR
        hits = (beaten | tied).all(axis=1) / (1 + tied.sum(axis=1))
        own = self._documents[self._choices[:, 1:]] == self._documents[self._queries, None]
        wins, counts = ((beaten + tied / 2) * own).sum(axis=1), own.sum(axis=1)
        return Retrieval(hits, wins[counts > 0] / counts[counts > 0])

    def _draw_choices(self, query: int, generator: np.random.Generator) -> np.ndarray:
        wanted = self.candidates - 1
        own = self._documents == self._documents[query]
        elsewhere = np.flatnonzero(~own)
        own[[query, query + 1]] = False
        distractors = generator.permutation(np.flatnonzero(own))[:wanted]
        filling = generator.choice(elsewhere, wanted - len(distractors), replace=False)
        return np.concatenate([[query + 1], distractors, filling])


def _sample(
    documents: Sequence[Sequence[str]], budget: int, generator: np.random.Generator
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Return sentences, each one's document, and the rows whose successor is the next row."""
    sentences: list[str] = []
    owners: list[int] = []
    queries: list[int] = []
    for visited, number in enumerate(generator.permutation(len(documents)).tolist()):
        room = (budget - len(sentences)) // 2
        if room <= 0:
            break
        document = documents[number]
        if len(document) < 2:
            continue
        # A long document gives enough sentences to supply all of its own candidates.
        share = max(CANDIDATES, room // (len(documents) - visited))
        starts = generator.choice(len(document) - 1, min(share, len(document) - 1), replace=False)
        positions = np.union1d(starts, starts + 1)
        queries.extend(len(sentences) + np.searchsorted(positions, np.sort(starts)))
        sentences.extend(document[position] for position in positions.tolist())
        owners.extend([number] * len(positions))
    return sentences, np.array(owners, int), np.array(queries, int)
