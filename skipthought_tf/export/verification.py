"""Checking a SavedModel the way that it will be served, before it is published."""

import itertools
from pathlib import Path

import numpy as np
import tensorflow as tf

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.stock_serving import served_vectors
from skipthought_tf.models.backbone import Backbone
from skipthought_tf.models.own_encoder import tolerance
from skipthought_tf.runtime.export import Export
from skipthought_tf.runtime.sentence_encoder import load
from skipthought_tf.text.vocabulary import SPECIAL_WORDS

_PROBES = (
    "",
    "It was late, and she didn’t answer.",
    "Error E4012 again",
    "<p>C++ reads HTTPServer 4.7.2 at the caf&eacute; in 東京 👍</p>\n- [x] Done\n-- \nAnn",
)
_INT8_TOLERANCE = 0.4  # A cosine of 0.92, for the worst of some very odd texts.


def verify(folder: Path, bundle: Bundle) -> None:
    """Refuse an export unless stock TensorFlow gets the right vectors from it.

    They must be finite, and equal to the Keras model's, to the NumPy runtime's and to those of the
    very object that was trained.
    """
    sentences = list(_PROBES)
    for model in filter(None, (bundle.model, bundle.trained)):
        words = model.vocabulary.words[len(SPECIAL_WORDS) :]
        sentences += [" ".join(words[:20]), " ".join(words[-20:]), *words[:: len(words) // 4 + 1]]
    sentences = list(dict.fromkeys(sentences))
    served = served_vectors(folder, sentences)
    if not np.isfinite(served).all():
        raise SkipThoughtError("The export gives vectors that are not finite; it is not published.")
    _compare(served, bundle.model, sentences, "its Keras model")
    if Export.open(folder).numpy:
        light, base = load(folder).encode(sentences), bundle.model.base
        exact = slice(None, -base.dimension if base else None)
        if not (base and bundle.model.projected_dimension):
            _require_close(served[:, exact], light[:, exact], 1e-4, sentences, "its NumPy runtime")
        if base:
            _require_close(served, light, _INT8_TOLERANCE, sentences, "its ONNX runtime")
    if bundle.trained:
        shared = ~_gained_words(bundle.trained, bundle.model, sentences)
        texts = list(itertools.compress(sentences, shared))
        _compare(served[shared], bundle.trained, texts, "the model that was trained")


def _compare(served: np.ndarray, model: Backbone, sentences: list[str], name: str) -> None:
    # Eagerly, since a trace could go wrong as the export's did. A recent GPU rounds products.
    with tf.device("CPU"):
        expected = model(tf.constant(sentences)).numpy()
    _require_close(served, expected, tolerance(model), sentences, name)


def _require_close(
    served: np.ndarray, expected: np.ndarray, share: float, sentences: list[str], name: str
) -> None:
    errors, lengths = (np.linalg.norm(each, axis=1) for each in (served - expected, expected))
    if (wrong := ~(errors <= share * lengths + 1e-5)).any():
        raise SkipThoughtError(
            f"The export disagrees with {name}, so it is not published. For "
            f"{sentences[wrong.argmax()][:60]!r}, a vector of length {lengths[wrong][0]:.3g} "
            f"moves by {errors[wrong][0]:.3g}."
        )


def _gained_words(trained: Backbone, served: Backbone, sentences: list[str]) -> np.ndarray:
    """Tell which sentences have a word that only expansion gave a meaning."""
    before, after = (
        model.tokenizer(tf.constant(sentences)).numpy() >= len(model.vocabulary)
        for model in (trained, served)
    )
    return (before & ~after).any(axis=1)
