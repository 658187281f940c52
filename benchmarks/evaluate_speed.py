"""Time the papers' seven tasks beside scikit-learn, with the same vectors, folds and tuning.

python benchmarks/evaluate_speed.py MODEL [--data DIR]

The times are CPU seconds with one BLAS thread, and leave out encoding. Only ours include the
bootstrap intervals. Both sides' scores go to stderr.
"""

import argparse
import sys
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from turns import SIZES, print_row

import skipthought_tf as st
from skipthought_tf.scoring.datasets.labelled import ScoredPairs
from skipthought_tf.scoring.protocols.folds import Fold, cross_validation
from skipthought_tf.scoring.protocols.probing import Relatedness, pair_features, soft_labels
from skipthought_tf.scoring.representations import EncodedSentences
from skipthought_tf.scoring.suite import PAPER_TASKS, Sources, Suite

_GRADES = np.arange(1.0, 6.0)


class StoredVectors:
    """An encoder that has encoded its sentences already."""

    def __init__(self, encoder: Any, sentences: Sequence[str]) -> None:
        self.encode = EncodedSentences(encoder, sentences, "model").fit([])


class PlainProbe:
    """Our protocol on one task, with `LogisticRegression` and its warm starts as the solver."""

    def __init__(self, task: Any, vectors: StoredVectors) -> None:
        self.task, self.is_graded = task, isinstance(task, Relatedness)
        x = vectors.encode(task.examples.texts_of(np.arange(len(task.examples))))
        self.x = np.hstack(pair_features(x)) if isinstance(task.examples, ScoredPairs) else x
        self.y = task.examples.targets

    def score(self) -> float:
        """Return Pearson's r or the accuracy, over all folds' test rows."""
        truth = np.concatenate([self.y[fold.test] for fold in self.task.folds])
        found = np.concatenate([self.probabilities(fold) for fold in self.task.folds])
        if self.is_graded:
            return -self.error(truth, found)
        return 100 * np.mean(found.argmax(axis=1) == truth)

    def probabilities(self, fold: Fold) -> np.ndarray:
        train, dev = fold.train, fold.dev
        if dev is None:
            inner = cross_validation(self.task.examples, train, 5, self.task.seed)[0]
            train, dev = inner.train, inner.test
        _, log_c = standardised = self.descend(train, dev, True, 0.0)
        plain = self.descend(train, dev, False, log_c)
        fit = self.fitter(fold.train, fold.test, standardise=standardised <= plain)
        return fit(min(standardised, plain)[1])

    def descend(self, train: Any, dev: Any, standardise: bool, log_c: float) -> tuple[float, float]:
        """Return the least error along the path of strengths, and the strength that has it."""
        fit, first = self.fitter(train, dev, standardise), log_c
        least = self.error(self.y[dev], fit(log_c))
        for step in (0.5, -0.5):
            while -4 <= log_c + step <= 5:
                if (error := self.error(self.y[dev], fit(log_c + step))) >= least:
                    break
                least, log_c = error, log_c + step
            if log_c != first:
                break
        return least, log_c

    def fitter(self, train: np.ndarray, test: np.ndarray, standardise: bool) -> Any:
        """Return a function from a strength to the probabilities of the `test` rows."""
        scaler = StandardScaler(with_std=standardise)
        x, y, weights = scaler.fit_transform(self.x[train]), self.y[train], None
        scale = x.std()
        x, unseen = x / scale, scaler.transform(self.x[test]) / scale
        if self.is_graded:  # A soft label becomes a weighted row for each of its grades.
            shares = soft_labels(y, _GRADES)
            rows, y = np.nonzero(shares)
            x, weights = x[rows], shares[rows, y]
        regression = LogisticRegression(max_iter=500, warm_start=True)

        def fit(log_c: float) -> np.ndarray:
            regression.set_params(C=10**log_c / x.shape[1]).fit(x, y, weights)
            return regression.predict_proba(unseen)

        return fit

    def error(self, truth: np.ndarray, probabilities: np.ndarray) -> float:
        if self.is_graded:
            return -np.corrcoef(truth, probabilities @ _GRADES)[0, 1]
        return -np.log(probabilities[np.arange(len(truth)), truth.astype(int)] + 1e-30).mean()


def load(name: str, data: str | None, quick: bool) -> Any:
    suite = Suite(quick=quick)
    suite.load(Sources(data), [name])
    return suite.tasks[name]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--data", help="SentEval's layout (default: download it)")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    arguments = parser.parse_args()
    data, encoder = arguments.data, st.load(arguments.model)
    vectors = {
        name: StoredVectors(encoder, load(name, data, False).sentences) for name in PAPER_TASKS
    }
    for size in arguments.sizes:
        quick, totals = size == "small", np.zeros(2)
        for name, stored in vectors.items():
            with threadpool_limits(1):
                start = time.process_time()
                report = st.evaluate(
                    stored, data, tasks=[name], tf_idf=False, variants=False, quick=quick
                )
                middle = time.process_time()
                theirs = PlainProbe(load(name, data, quick), stored).score()
                seconds = np.diff([start, middle, time.process_time()])
            totals += seconds
            ours = next(iter(report.scores[name].values()))
            print(f"{name}: {ours:.3f} and {theirs:.3f}, in {seconds.round(1)} s", file=sys.stderr)
        print_row("`evaluate`, seven tasks", "`quick=True`" if quick else "all rows", *totals)


if __name__ == "__main__":
    main()
