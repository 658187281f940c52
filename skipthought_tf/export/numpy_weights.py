"""What the NumPy runtime needs to know of a SavedModel, so that no weight is stored twice."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from skipthought_tf.models.backbone import Backbone
from skipthought_tf.models.search.stem_bag import StemBag
from skipthought_tf.runtime.numpy_model import VARIABLES_FILE


def describe_for_numpy(
    model: Backbone, variables: Mapping[str, tf.Variable], folder: Path
) -> dict[str, Any] | None:
    """Return the parts' settings and each weight's place, or None if NumPy cannot run the model."""
    if any(type(part.encoder) is not StemBag or part.norm is None for part in model.parts):
        return None
    stored = (folder / VARIABLES_FILE).read_bytes()
    weights = {
        name: _place(np.asarray(variable), stored)
        for name, variable in variables.items()
        if not name.startswith(("head.", "base."))
    }
    parts = [
        {"norm": part.norm, "hashed_width": part.encoder.hashed_width, "share": part.encoder.share}
        for part in model.parts
    ]
    return {"parts": parts, "weights": weights}


def _place(values: np.ndarray, stored: bytes) -> dict[str, Any]:
    """Find a tensor in TensorFlow's file, which holds its bytes as they are."""
    data = values.tobytes()
    return {
        "dtype": values.dtype.str,
        "shape": values.shape,
        "offset": stored.index(data),
        "crc32": zlib.crc32(data),
    }
