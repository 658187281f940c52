"""The linear probe: softmax regression with an L2 penalty, tuned on held-out rows.

scikit-learn's `LogisticRegression` solves the same problem, but takes neither soft labels nor
a preconditioner. Sentence vectors are so correlated that the preconditioner cuts a fit from
hundreds of passes over the data to about ten.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import linalg, optimize, sparse, special

from skipthought_tf.scoring.protocols.preconditioner import RescaledRoot, Root, root_finder
from skipthought_tf.scoring.representations import Matrix

_LOG_C_STEP = 0.5
_LOG_C_RANGE = (-4, 5)
_RELATIVE_TOLERANCE = 1e-5
# These three shape the preconditioner, so they change the speed but not the solution.
_TYPICAL_CURVATURE = 0.15
_SMALLEST_CURVATURE = 1e-3
_COVARIANCE_ROWS = 10_000
_CACHED_BYTES = 2**28


@dataclass(frozen=True)
class Features:
    """Two blocks of columns, either of which may be empty.

    The probe centres and rescales `dense`, and takes `unscaled` as it is.
    """

    dense: np.ndarray
    unscaled: sparse.csr_array

    @classmethod
    def join(cls, *blocks: Matrix) -> Self:
        """Put arrays into `dense` and sparse matrices into `unscaled`."""
        shape = (blocks[0].shape[0], 0)
        arrays = [block for block in blocks if not sparse.issparse(block)]
        matrices = [block for block in blocks if sparse.issparse(block)]
        return cls(
            np.hstack([np.empty(shape, np.float32), *arrays], dtype=np.float32),
            sparse.hstack([sparse.csr_array(shape), *matrices], format="csr", dtype=np.float32),
        )


@dataclass(frozen=True)
class Penalty:
    """The probe's L2 regularisation.

    Attributes:
        log_c: Base-10 logarithm of the inverse strength C.
        standardise: Whether each dense column is given the same variance. Either way the block
            is scaled to a total variance of one, so an encoder's overall scale never matters.
    """

    log_c: float = 0.0
    standardise: bool = True


@dataclass(frozen=True)
class Probe:
    """A fitted probe. Its weights have one column fewer than there are classes."""

    penalty: Penalty
    centre: np.ndarray
    dense_weights: np.ndarray
    unscaled_weights: np.ndarray
    bias: np.ndarray

    def log_probabilities(self, features: Features) -> np.ndarray:
        """Return an array of shape `[rows, classes]`."""
        scores = (features.dense - self.centre) @ self.dense_weights
        scores = scores + features.unscaled @ self.unscaled_weights + self.bias
        return special.log_softmax(scores @ linalg.helmert(len(self.bias) + 1), axis=1)


class ColumnScales:
    """The mean and the standard deviation of each column of `dense`, which it standardises."""

    def __init__(self, dense: np.ndarray) -> None:
        self.centre = dense.mean(axis=0, dtype=np.float64).astype(np.float32)
        self.standardised = dense - self.centre
        squares = np.einsum("ij,ij->j", self.standardised, self.standardised, dtype=np.float64)
        deviation = np.sqrt(squares / len(dense))
        # A column that varies only by rounding error must not be blown up into a feature.
        self.varies = deviation > 1e-6 * np.abs(self.centre)
        self.deviation = np.where(self.varies, deviation, 1.0)
        self.standardised *= (self.varies / self.deviation).astype(np.float32)

    def strengths(self, penalty: Penalty, rows: int) -> np.ndarray:
        """Return the penalty on each standardised column's weights, for a mean loss over `rows`."""
        variance = np.ones_like(self.deviation) if penalty.standardise else self.deviation**2
        relative = np.where(self.varies, variance[self.varies].sum() / variance, 1.0)
        # Beyond this a weight is zero anyway, and the Hessian would overflow float32.
        return np.minimum(relative, 1e15) / (10**penalty.log_c * rows)


class Preconditioner:
    """Approximates the Hessian for any large subset of the rows of `dense`, such as a fold.

    Factorising it takes longer than a fit does, so a task's folds share one. It sees no label,
    and it changes only how fast a fit reaches its solution.
    """

    def __init__(self, dense: np.ndarray) -> None:
        rows, width = dense.shape
        scales = ColumnScales(dense[:: 1 + rows // _COVARIANCE_ROWS])
        root_with = root_finder(scales.standardised, _TYPICAL_CURVATURE / len(scales.standardised))
        del scales.standardised

        @functools.lru_cache(max(1, _CACHED_BYTES // (1 + 4 * width**2)))
        def factorise(penalty: Penalty) -> tuple[Root, np.ndarray]:
            strengths = scales.strengths(penalty, rows)
            return root_with(strengths + _SMALLEST_CURVATURE), _diagonal(scales, strengths)

        self._factorise = factorise

    def root(self, penalty: Penalty, scales: ColumnScales, strengths: np.ndarray) -> RescaledRoot:
        """Return the Hessian's root for one subset, in which a rare column may be much rarer."""
        root, diagonal = self._factorise(penalty)
        return RescaledRoot(root, np.sqrt(_diagonal(scales, strengths) / diagonal))


def _diagonal(scales: ColumnScales, strengths: np.ndarray) -> np.ndarray:
    return _TYPICAL_CURVATURE * scales.varies + strengths + _SMALLEST_CURVATURE


class SoftmaxRegression:
    """Minimises `C * sum(cross_entropy(targets, softmax(x W + b))) + |W|^2 / 2`.

    Args:
        features: The training rows.
        targets: `[rows, classes]` probabilities, one-hot or soft.
        preconditioner: One that was made from these rows and others. By default it makes its own.
    """

    def __init__(
        self, features: Features, targets: np.ndarray, preconditioner: Preconditioner | None = None
    ) -> None:
        self._targets = np.ascontiguousarray(targets.T)
        # Adding a constant to every logit changes nothing, so the weights live in the subspace
        # orthogonal to that. With two classes this halves the work.
        self._contrasts = linalg.helmert(targets.shape[1])

        self._preconditioner = preconditioner or Preconditioner(features.dense)
        self._scales = ColumnScales(features.dense)
        self._dense = self._scales.standardised

        self._unscaled_width = features.unscaled.shape[1]
        self._seen = np.unique(features.unscaled.indices)
        bias_column = np.ones((len(targets), 1), np.float32)
        self._unscaled = sparse.hstack([features.unscaled[:, self._seen], bias_column], "csr")
        self._unscaled_curvature = _TYPICAL_CURVATURE * self._unscaled.power(2).mean(axis=0)

    def tune(self, error: Callable[[Probe], float]) -> Probe:
        """Return the probe with the least `error`, over both scalings and a path of strengths."""
        best, least = self._descend(self.fit(Penalty()), error)
        if self._scales.varies.any():
            start = self.fit(replace(best.penalty, standardise=False), best)
            unscaled, unscaled_error = self._descend(start, error)
            if unscaled_error < least:
                return unscaled
        return best

    def fit(self, penalty: Penalty, start: Probe | None = None) -> Probe:
        """Solve by L-BFGS, in coordinates that make the Hessian close to the identity."""
        rows, width = self._dense.shape
        strengths = self._strengths(penalty)
        root = self._preconditioner.root(penalty, self._scales, strengths[:width])
        diagonal_root = np.sqrt(self._unscaled_curvature + strengths[width:])[:, None]

        def divide_by_root(values: np.ndarray, transposed: bool = False) -> np.ndarray:
            values = values.reshape(len(strengths), -1)
            dense = root.divide(values[:width].astype(np.float32), transposed)
            return np.vstack([dense, values[width:] / diagonal_root], dtype=np.float32)

        def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
            weights = divide_by_root(point)
            scores = self._dense @ weights[:width] + self._unscaled @ weights[width:]
            log_probabilities = special.log_softmax(self._contrasts.T @ scores.T, axis=0)
            residuals = self._contrasts @ (np.exp(log_probabilities) - self._targets) / rows
            residuals = residuals.astype(np.float32)
            decay = strengths[:, None] * weights
            loss = -np.vdot(log_probabilities, self._targets) / rows + np.vdot(decay, weights) / 2
            gradient = np.vstack([(residuals @ self._dense).T, self._unscaled.T @ residuals.T])
            return loss, divide_by_root(gradient + decay, transposed=True).ravel().astype(float)

        weights = self._weights_of(start)
        result = optimize.minimize(
            loss_and_gradient,
            np.vstack([root.multiply(weights[:width]), diagonal_root * weights[width:]]).ravel(),
            method="L-BFGS-B",
            jac=True,
            options={"ftol": _RELATIVE_TOLERANCE, "maxcor": 5, "maxiter": 500},
        )
        return self._probe_of(divide_by_root(result.x), penalty)

    def _descend(self, probe: Probe, error: Callable[[Probe], float]) -> tuple[Probe, float]:
        """Step along the path of strengths, with warm starts, for as long as the error falls."""
        first, least = probe, error(probe)
        for step in (_LOG_C_STEP, -_LOG_C_STEP):
            while _LOG_C_RANGE[0] <= (log_c := probe.penalty.log_c + step) <= _LOG_C_RANGE[1]:
                neighbour = self.fit(replace(probe.penalty, log_c=log_c), probe)
                if (neighbour_error := error(neighbour)) >= least:
                    break
                probe, least = neighbour, neighbour_error
            if probe is not first:
                break
        return probe, least

    def _strengths(self, penalty: Penalty) -> np.ndarray:
        """Return the penalty on each row of weights, for a mean loss over unit-variance columns."""
        rows = len(self._dense)
        unscaled = np.full(len(self._seen), 1 / (10**penalty.log_c * rows))
        return np.concatenate([self._scales.strengths(penalty, rows), unscaled, [0.0]])

    def _weights_of(self, probe: Probe | None) -> np.ndarray:
        if probe is None:
            width = self._dense.shape[1] + self._unscaled.shape[1]
            return np.zeros((width, len(self._contrasts)), np.float32)
        dense = probe.dense_weights * self._scales.deviation[:, None]
        return np.vstack([dense, probe.unscaled_weights[self._seen], probe.bias], dtype=np.float32)

    def _probe_of(self, weights: np.ndarray, penalty: Penalty) -> Probe:
        width, scales = self._dense.shape[1], self._scales
        dense = weights[:width] * (scales.varies / scales.deviation)[:, None].astype(np.float32)
        unscaled = np.zeros((self._unscaled_width, weights.shape[1]), np.float32)
        unscaled[self._seen] = weights[width:-1]
        return Probe(penalty, scales.centre, dense, unscaled, weights[-1])
