"""Smaller vectors that keep the cosines of the full ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.models.backbone import Backbone

_EXACT_SHARE = 0.25
# Folding adds noise to every cosine, so the folded part is trusted less than the exact one.
_FOLDED_SCALE = 0.8


@dataclass(frozen=True)
class Moments:
    """The mean of a sample's full-size vectors, and their scatter matrix about it."""

    mean: np.ndarray
    scatter: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray) -> Self:
        """Measure the rows of `vectors`."""
        mean = vectors.mean(axis=0)
        centred = vectors - mean
        return cls(mean, centred.T @ centred)


def project(bundle: Bundle, dimension: int, sample: Sequence[str] | Moments) -> Bundle:
    """Return a copy that centres on `sample`, maps to `dimension` and scales to unit length."""
    full = without_projection(bundle)
    if not 1 <= dimension <= full.model.dimension:
        raise SkipThoughtError(
            f"The dimension must be from 1 to the model's {full.model.dimension}. "
            f"Received: {dimension}."
        )
    moments = sample if isinstance(sample, Moments) else Moments.of(full.encode(sample))
    matrix = projection_matrix(moments.scatter, dimension)
    model = Backbone(full.model.tokenizer, full.model.parts, dimension, full.model.base)
    model.projection.set_weights([matrix, -moments.mean @ matrix])
    note = f"From {full.model.dimension} to {dimension} dimensions. Scores are the full size's."
    return full.changed(model, projection=note)


def without_projection(bundle: Bundle) -> Bundle:
    """Return the full-size model, which a projected export still holds."""
    return bundle.changed(bundle.model.with_base(bundle.model.base), projection=None)


def projection_matrix(scatter: np.ndarray, dimension: int) -> np.ndarray:
    """Keep the leading principal components exactly, and fold the rest together at random.

    Principal components alone would drop every direction that the sample seldom uses, which is
    where rare words and other domains live. A random map keeps a trace of them all.
    """
    from scipy.stats import ortho_group  # It takes half a second to import.

    axes = np.linalg.eigh(scatter).eigenvectors[:, ::-1]
    exact = int(dimension * _EXACT_SHARE)
    rest, room = axes.shape[1] - exact, dimension - exact
    fold = ortho_group.rvs(rest, random_state=0)[:, :room]
    if room < rest:
        fold *= max(1, _FOLDED_SCALE * np.sqrt(rest / room))
    return np.hstack([axes[:, :exact], axes[:, exact:] @ fold]).astype(np.float32)
