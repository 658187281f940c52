"""Scores frozen sentence vectors with a linear probe, or by the cosine alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.scoring import metrics
from skipthought_tf.scoring.datasets.labelled import Examples, ScoredPairs
from skipthought_tf.scoring.protocols.added_features import AddedFeatures
from skipthought_tf.scoring.protocols.folds import Fold, cross_validation
from skipthought_tf.scoring.protocols.probe import Features, Preconditioner, SoftmaxRegression
from skipthought_tf.scoring.representations import Matrix, Representation

_INNER_FOLDS = 5
_GRADES = 5
# Each thread holds a copy of its fold, and a fit is bound by memory traffic.
_MOST_THREADS = 4


@dataclass(frozen=True)
class ProbeTask(ABC):
    """Tunes and fits one probe per fold, and pools their predictions for the test rows.

    A sentence's features are its vector. A pair's are `u * v` and `|u - v|`. Rows that share a
    number in `groups` stay together in the tuning split and in the bootstrap.
    """

    examples: Examples
    folds: Sequence[Fold]
    split_description: str
    seed: int = 0
    added: AddedFeatures | None = None
    groups: np.ndarray | None = None

    @property
    def protocol(self) -> str:
        features = "u*v and |u-v|" if isinstance(self.examples, ScoredPairs) else "the vector"
        if self.added:
            features += f", plus {self.added.description}"
        return f"{self._probe_description} over {features}; {self.split_description}."

    @property
    def sentences(self) -> list[str]:
        parts = [rows for fold in self.folds for rows in (fold.train, fold.dev, fold.test)]
        used = np.unique(np.concatenate([rows for rows in parts if rows is not None]))
        return self.examples.texts_of(used)

    def run(self, representation: Representation) -> metrics.Outcome:
        rows = np.concatenate([fold.test for fold in self.folds])
        outcome = self._outcome(self.examples.targets[rows], self.predict(representation))
        return outcome if self.groups is None else outcome.by_group(self.groups[rows])

    def predict(self, representation: Representation) -> np.ndarray:
        """Return the log-probabilities of each fold's test rows, one fold after another."""
        threads = min(joblib.cpu_count(), len(self.folds), _MOST_THREADS)
        rows = np.unique(np.concatenate([fold.train for fold in self.folds]))
        shared = Preconditioner(self._fit_features(representation, rows)(rows).dense)
        # Folds are the unit of parallelism: the thread pools of NumPy's BLAS and of SciPy's
        # would fight over the cores.
        with threadpool_limits(1, user_api="blas"):
            predictions = joblib.Parallel(threads, require="sharedmem")(
                joblib.delayed(self._predict_fold)(representation, fold, shared)
                for fold in self.folds
            )
        return np.concatenate(predictions)

    def _predict_fold(
        self, representation: Representation, fold: Fold, shared: Preconditioner
    ) -> np.ndarray:
        train, dev = fold.train, fold.dev
        if dev is None:
            inner = cross_validation(self.examples, train, _INNER_FOLDS, self.seed, self.groups)[0]
            train, dev = inner.train, inner.test
        features_of = self._fit_features(representation, train)
        dev_features, dev_truth = features_of(dev), self.examples.targets[dev]
        distributions = self._distributions()
        probe = SoftmaxRegression(features_of(train), distributions[train], shared).tune(
            lambda probe: self._error(dev_truth, probe.log_probabilities(dev_features))
        )
        if fold.dev is None:
            features_of = self._fit_features(representation, fold.train)
            features, targets = features_of(fold.train), distributions[fold.train]
            probe = SoftmaxRegression(features, targets, shared).fit(probe.penalty)
        return probe.log_probabilities(features_of(fold.test))

    def _fit_features(
        self, representation: Representation, train: np.ndarray
    ) -> Callable[[np.ndarray], Features]:
        vectorize = representation.fit(self.examples.texts_of(train))
        added = [self.added.fit(representation, train)] if self.added else []

        def features_of(rows: np.ndarray) -> Features:
            vectors = vectorize(self.examples.texts_of(rows))
            blocks = pair_features(vectors) if isinstance(self.examples, ScoredPairs) else [vectors]
            return Features.join(*blocks, *(more(rows) for more in added))

        return features_of

    @property
    @abstractmethod
    def _probe_description(self) -> str: ...

    @abstractmethod
    def _distributions(self) -> np.ndarray:
        """Return the probabilities that the softmax should give for each example."""

    @abstractmethod
    def _error(self, truth: np.ndarray, log_probabilities: np.ndarray) -> float:
        """Return the quantity that tuning minimises."""

    @abstractmethod
    def _outcome(self, truth: np.ndarray, log_probabilities: np.ndarray) -> metrics.Outcome: ...


class Classification(ProbeTask):
    """Measures accuracy on labelled sentences, and also F1 on pairs that are scored 0 or 1."""

    _probe_description = "Logistic regression"

    def _distributions(self) -> np.ndarray:
        targets = self.examples.targets.astype(int)
        return (targets[:, None] == np.arange(max(targets.max() + 1, 2))).astype(np.float32)

    def _error(self, truth: np.ndarray, log_probabilities: np.ndarray) -> float:
        # Log loss has one smooth minimum along the path, where accuracy is jagged with noise.
        return -log_probabilities[np.arange(len(truth)), truth.astype(int)].mean()

    def _outcome(self, truth: np.ndarray, log_probabilities: np.ndarray) -> metrics.Outcome:
        predicted = log_probabilities.argmax(axis=1)
        return metrics.classification(truth, predicted, f1=isinstance(self.examples, ScoredPairs))


@dataclass(frozen=True)
class Relatedness(ProbeTask):
    """Predicts a score as the mean of a softmax over five grades (Tai et al., 2015)."""

    score_range: tuple[float, float] = (1.0, 5.0)

    _probe_description = "Softmax with soft labels for five grades"

    @property
    def _grades(self) -> np.ndarray:
        return np.linspace(*self.score_range, _GRADES)

    def _distributions(self) -> np.ndarray:
        return soft_labels(self.examples.targets, self._grades)

    def _error(self, truth: np.ndarray, log_probabilities: np.ndarray) -> float:
        r = metrics.pearson(truth, np.exp(log_probabilities) @ self._grades)
        return -float(np.nan_to_num(r))

    def _outcome(self, truth: np.ndarray, log_probabilities: np.ndarray) -> metrics.Outcome:
        return metrics.correlation(truth, np.exp(log_probabilities) @ self._grades, mse=True)


@dataclass(frozen=True)
class CosineSimilarity:
    """Correlates the cosines of the `test` pairs with their scores.

    The `background` pairs are never encoded. They give TF-IDF its document frequencies. Pairs
    that share a number in `groups` are resampled together.
    """

    examples: Examples
    test: np.ndarray
    background: np.ndarray
    groups: np.ndarray | None = None

    @property
    def protocol(self) -> str:
        return f"Correlation of the cosine with the score, on {len(self.test):,} pairs."

    @property
    def sentences(self) -> list[str]:
        return self.examples.texts_of(self.test)

    def run(self, representation: Representation) -> metrics.Outcome:
        vectorize = representation.fit(self.examples.texts_of(self.background))
        vectors = unit_rows(vectorize(self.sentences), np.float64)
        cosines = (vectors[0::2] * vectors[1::2]).sum(axis=1)
        outcome = metrics.correlation(self.examples.targets[self.test], cosines)
        return outcome if self.groups is None else outcome.by_group(self.groups[self.test])


def pair_features(vectors: Matrix) -> list[Matrix]:
    """Return `u * v` and `|u - v|`, from rows that alternate between u and v."""
    u, v = vectors[0::2], vectors[1::2]
    return [u * v, abs(u - v)]


def soft_labels(scores: np.ndarray, grades: np.ndarray) -> np.ndarray:
    """Share each score between its two nearest grades, so that it is the distribution's mean."""
    return np.maximum(0, 1 - np.abs(scores[:, None] - grades) / (grades[1] - grades[0]))
