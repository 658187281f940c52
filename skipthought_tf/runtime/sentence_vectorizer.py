"""An export as a scikit-learn transformer."""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.runtime.model_folder import intact_exports, open_export
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder, load

_MODELS_KEPT_LOADED = 4


class SentenceVectorizer(TransformerMixin, BaseEstimator):
    """A transformer from a list, a Series or a one-column table of sentences to their vectors.

    It holds a path and no weights, so it is cheap to clone and to pickle. A process loads each
    model once, however many copies use it.

    Args:
        model: A model folder, or one version of it.

    Attributes:
        fingerprint_: That of the version which `fit` found. `transform` keeps to it, so that a
            later export cannot change the features under a fitted pipeline.

    Example:
        >>> from sklearn.linear_model import LogisticRegression
        >>> from sklearn.pipeline import make_pipeline
        >>> pipeline = make_pipeline(st.SentenceVectorizer("model"), LogisticRegression(C=1e6))
        >>> pipeline.fit(["The cat fed.", "An owl?"], ["cat", "owl"]).predict(["An owl?"]).tolist()
        ['owl']
    """

    def __init__(self, model: Path | str) -> None:
        self.model = model

    def fit(self, X: Any, y: Any = None) -> Self:
        """Note the model's newest version. Nothing is learnt from the data."""
        self.fingerprint_: str = open_export(Path(self.model)).fingerprint
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return float32 vectors, `[sentences, dimension]`."""
        sentences = _as_sentences(X)
        return self._encoder().encode(sentences)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return a name for each dimension. Like `transform`, it needs no `fit`."""
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{i}" for i in range(self._encoder().dimension)], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags

    def _encoder(self) -> SentenceEncoder:
        model = Path(self.model)
        wanted = getattr(self, "fingerprint_", None) or open_export(model).fingerprint
        for export in intact_exports(model):
            if export.fingerprint == wanted:
                return _load_once(export.path.resolve(), wanted)
        open_export(model)  # It names the cause if the folder is missing or damaged.
        raise SkipThoughtError(
            f"{model} does not hold the model that this transformer was fitted with, whose "
            f"fingerprint starts with {wanted[:12]}. Restore it, or fit again."
        )


@functools.lru_cache(_MODELS_KEPT_LOADED)
def _load_once(version: Path, fingerprint: str) -> SentenceEncoder:
    """Load a version once, keyed by its fingerprint too: a path can come to hold another model."""
    return load(version)


def _as_sentences(data: Any) -> np.ndarray:
    if isinstance(data, Mapping):
        raise SkipThoughtError("Expected one column of sentences. Received: a dict.")
    is_array_like = hasattr(data, "shape") or isinstance(data, str)
    if isinstance(data, Iterable) and not is_array_like:
        data = list(data)
    cells = np.asarray(data, dtype=object)
    if cells.shape[1:] not in ((), (1,)):
        raise SkipThoughtError(
            f"Expected one column of sentences. Received: shape {cells.shape}. "
            "Choose the column with a ColumnTransformer."
        )
    sentences = cells.reshape(-1)
    for row, sentence in enumerate(sentences):
        if not isinstance(sentence, str | bytes):
            raise SkipThoughtError(
                f"Row {row} must be a string. Received: {sentence!r}. Replace missing values by ''."
            )
    return sentences
