"""Computes the hand-made features that Kiros et al. put beside the sentence vectors."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Protocol, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import StandardScaler

from skipthought_tf.scoring.datasets.labelled import LabelledSentences, ScoredPairs
from skipthought_tf.scoring.representations import Matrix, Representation
from skipthought_tf.text.analyser import tokenize_texts

RowFeatures: TypeAlias = Callable[[np.ndarray], Matrix]

_LONGEST_NGRAM = 4


class AddedFeatures(Protocol):
    """Gives a probe more columns. It may learn only from the rows in `train`."""

    description: str

    def fit(self, representation: Representation, train: np.ndarray) -> RowFeatures: ...


class NaiveBayesFeatures:
    """Weights each unigram and bigram by its log-count ratio (Wang and Manning, 2012).

    Every class has a block of columns that sets it against the rest; two classes share one.
    """

    description = "bigram Naive Bayes features"

    def __init__(self, examples: LabelledSentences) -> None:
        self._examples = examples

    @cached_property
    def _presence(self) -> sparse.csr_array:
        # The ends are marked so that a sentence's first and last words make bigrams too.
        terms = [
            [*tokens, *map(" ".join, pairwise(["", *tokens, ""]))]
            for tokens in tokenize_texts(self._examples.texts)
        ]
        counter = CountVectorizer(analyzer=list, binary=True, dtype=np.float32)
        return sparse.csr_array(counter.fit_transform(terms))

    def fit(self, representation: Representation, train: np.ndarray) -> RowFeatures:
        # Terms seen once are most of the columns, and tell the probe little.
        terms = np.flatnonzero(self._presence[train].sum(axis=0) >= 2)
        presence, targets = self._presence[:, terms], self._examples.targets[train]
        classes = len(self._examples.classes)

        def log_frequencies(rows: np.ndarray) -> np.ndarray:
            counts = 1 + presence[rows].sum(axis=0)
            return np.log(counts / counts.sum())

        ratios = [
            log_frequencies(train[targets == label]) - log_frequencies(train[targets != label])
            for label in ([1] if classes == 2 else range(classes))
        ]
        return lambda rows: sparse.hstack([presence[rows] * ratio for ratio in ratios], "csr")


class PairStatistics:
    """Measures a pair's n-gram overlap, its lengths, and whether its numbers match."""

    description = "n-gram overlap, length and number matches"

    def __init__(self, examples: ScoredPairs) -> None:
        self._examples = examples

    @cached_property
    def _values(self) -> np.ndarray:
        first, second = tokenize_texts(self._examples.first), tokenize_texts(self._examples.second)
        return np.array(list(map(pair_statistics, first, second)))

    def fit(self, representation: Representation, train: np.ndarray) -> RowFeatures:
        scaled = StandardScaler().fit(self._values[train]).transform(self._values)
        # As a sparse block they keep this scale, and are not lost among thousands of columns.
        return lambda rows: sparse.csr_array(scaled[rows])


def pair_statistics(first: list[str], second: list[str]) -> list[float]:
    """Return the statistics of two token lists, which do not depend on which comes first."""
    values: list[float] = []
    for n in range(1, _LONGEST_NGRAM + 1):
        a, b = (
            Counter(tuple(tokens[start : start + n]) for start in range(len(tokens) - n + 1))
            for tokens in (first, second)
        )
        values += sorted((a & b).total() / max(grams.total(), 1) for grams in (a, b))
    values += sorted([len(first), len(second)])
    x, y = (
        {token for token in tokens if any(map(str.isdigit, token))} for tokens in (first, second)
    )
    return [*values, x == y, bool(x & y), x < y or y < x]
