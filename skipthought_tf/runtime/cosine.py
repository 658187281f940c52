"""Cosines. A row of zeros, which a blank text gives, has a cosine of 0 with everything."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike


def unit_rows(vectors: Any, dtype: DTypeLike = np.float32) -> Any:
    """Scale rows to length 1, dense or sparse as they came. A single vector is one row."""
    if hasattr(vectors, "tocsr"):
        from sklearn.preprocessing import normalize

        return normalize(vectors.astype(dtype))
    rows = np.atleast_2d(np.asarray(vectors, dtype))
    # Squares would leave float32's range long before the entries do.
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))[:, np.newaxis]
    return rows / np.where(lengths > 0, lengths, 1).astype(dtype)
