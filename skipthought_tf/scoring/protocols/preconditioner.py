"""Preconditions the probe by a square root of its approximate Hessian: `R'R = X'X + diag(d)`."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy import linalg

# From this many columns for each row, it is quicker to work in the span of the rows.
_WIDE = 4


class TriangularRoot:
    """Takes the Cholesky factor as `R`, at a cost cubic in the columns of `X`."""

    def __init__(self, gram: np.ndarray, diagonal: np.ndarray) -> None:
        hessian = gram.copy()
        hessian[np.diag_indices(len(gram))] += diagonal
        self._factor = linalg.cholesky(hessian.T, overwrite_a=True, check_finite=False)

    def multiply(self, values: np.ndarray) -> np.ndarray:
        return self._factor @ values

    def divide(self, values: np.ndarray, transposed: bool) -> np.ndarray:
        return linalg.solve_triangular(
            self._factor, values, trans=int(transposed), check_finite=False
        )


class LowRankRoot:
    """`R = (I + Y'Y)^(1/2) diag(d)^(1/2)` with `Y = X diag(d)^(-1/2)`: cubic in the rows of `X`."""

    def __init__(self, rows: np.ndarray, diagonal: np.ndarray) -> None:
        self._scale = np.sqrt(diagonal)[:, None]
        self._rows = rows / self._scale.T
        squares, self._axes = linalg.eigh(self._rows @ self._rows.T, check_finite=False)
        self._stretch = np.sqrt(1 + np.maximum(squares, 0))[:, None]

    def multiply(self, values: np.ndarray) -> np.ndarray:
        return self._stretched(self._scale * values, 1 / (1 + self._stretch))

    def divide(self, values: np.ndarray, transposed: bool) -> np.ndarray:
        shrink = -1 / (self._stretch * (1 + self._stretch))
        if transposed:
            return self._stretched(values / self._scale, shrink)
        return self._stretched(values, shrink) / self._scale

    def _stretched(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        along_axes = self._axes.T @ (self._rows @ values)
        return values + self._rows.T @ (self._axes @ (weights * along_axes))


Root: TypeAlias = TriangularRoot | LowRankRoot


class RescaledRoot:
    """`R diag(scale)`, for another root `R`."""

    def __init__(self, root: Root, scale: np.ndarray) -> None:
        self._root, self._scale = root, scale[:, None].astype(np.float32)

    def multiply(self, values: np.ndarray) -> np.ndarray:
        return self._root.multiply(self._scale * values)

    def divide(self, values: np.ndarray, transposed: bool) -> np.ndarray:
        if transposed:
            return self._root.divide(values / self._scale, True)
        return self._root.divide(values, False) / self._scale


def root_finder(rows: np.ndarray, weight: float) -> Callable[[np.ndarray], Root]:
    """Return the cheaper function from `d` to `R`, for `X = rows * weight^(1/2)`."""
    if rows.shape[1] >= _WIDE * len(rows):
        return partial(LowRankRoot, rows * weight**0.5)
    rows = np.ascontiguousarray(rows)
    return partial(TriangularRoot, weight * (rows.T @ rows))
