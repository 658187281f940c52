"""Smaller vectors that keep the cosines of the full ones."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import ortho_group

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.models.backbone import Backbone

_EXACT_SHARE = 0.25
# Folding adds noise to every cosine, so the folded part is trusted less than the exact one.
_FOLDED_SCALE = 0.8


def project(bundle: Bundle, dimension: int, sample: Sequence[str]) -> Bundle:
    """Centre on `sample`, map to `dimension` and scale to unit length."""
    full = without_projection(bundle)
    if not 1 <= dimension <= full.model.dimension:
        raise SkipThoughtError(
            f"--dimension must be from 1 to the model's {full.model.dimension}. "
            f"Received: {dimension}."
        )
    vectors = full.encode(sample)
    centre = vectors.mean(axis=0)
    matrix = projection_matrix(vectors - centre, dimension)
    model = Backbone(full.model.tokenizer, full.model.parts, dimension)
    model.projection.set_weights([matrix, -centre @ matrix])
    note = f"From {full.model.dimension} to {dimension} dimensions. Scores are the full size's."
    return full.changed(model, projection=note)


def without_projection(bundle: Bundle) -> Bundle:
    """The full-size model, which a projected export still holds."""
    plain = bundle.changed(Backbone(bundle.model.tokenizer, bundle.model.parts))
    plain.card.pop("projection", None)
    return plain


def projection_matrix(centred: np.ndarray, dimension: int) -> np.ndarray:
    """Keep the leading principal components exactly, and fold the rest together at random.

    Principal components alone would drop every direction that the sample seldom uses, which is
    where rare words and other domains live. A random map keeps a trace of them all.
    """
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1]
    exact = int(dimension * _EXACT_SHARE)
    rest, room = axes.shape[1] - exact, dimension - exact
    fold = ortho_group.rvs(rest, random_state=0)[:, :room]
    if room < rest:
        fold *= max(1, _FOLDED_SCALE * np.sqrt(rest / room))
    return np.hstack([axes[:, :exact], axes[:, exact:] @ fold]).astype(np.float32)
