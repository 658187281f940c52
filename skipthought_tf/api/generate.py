"""`skipthought generate`: what the decoder expects next to a sentence, and how likely that is."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from skipthought_tf.api import Model, export_path
from skipthought_tf.config import Config
from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.export.whole_model import read_whole_model, require_decoder
from skipthought_tf.layers.tokenizer import Tokenizer
from skipthought_tf.models.objective import Objective
from skipthought_tf.models.skip_thought import decoding
from skipthought_tf.models.skip_thought.decoder import States
from skipthought_tf.models.skip_thought.model import SkipThought
from skipthought_tf.runtime.batching import Texts, as_bytes
from skipthought_tf.training.run_folder import Run
from skipthought_tf.training.trained import find_trained, missing_decoder

_ROWS_PER_STEP = 256  # Of the decoder's batch, which in a beam search holds every candidate.


def generate(
    model: Model | SkipThought,
    sentences: Texts | ArrayLike,
    *,
    offset: int = 1,
    beam_width: int = 1,
    temperature: float | None = None,
    top_p: float | None = None,
    max_length: int | None = None,
    seed: int = 0,
) -> list[str]:
    """Return the sentence that the decoder expects at `offset` from each of `sentences`.

    By default it decodes greedily, as the paper does.

    Args:
        model: A model that `train` made with a decoder, an export that has its decoder, or a
            `SkipThought` around a `Backbone`.
        sentences: One text or several, or their vectors, as `encode` gives them.
        offset: 1 for the next sentence, -1 for the previous.
        beam_width: Above 1, a beam search with so many candidates looks for the likeliest sentence.
        temperature: Above 0, words are sampled at this temperature. With `top_p` it defaults to 1.
        top_p: Words are sampled from the fewest likeliest whose probabilities sum to this.
        max_length: The most words in a sentence. The default is the length that the model was
            trained on, or 30 for a Keras model in memory.
        seed: The seed for sampling.

    Example:
        >>> len(st.generate("model", ["The cat saw a dog.", "The owl met a hen."], beam_width=4))
        2
        >>> between = st.load("model").encode(["The cat saw a dog.", "An owl fed."]).mean(axis=0)
        >>> len(st.generate("model", between, top_p=0.9))
        1
    """
    if temperature is None:
        temperature = 0.0 if top_p is None else 1.0
    _check_decoding(beam_width, temperature, top_p, max_length, seed)
    decoder = _open(model, offset, "generate")
    length, decoded = max_length or decoder.max_length, list[list[int]]()
    for step, states in decoder.starts(sentences, beam_width):
        if beam_width > 1:
            decoded += decoding.beam_search(step, states, length, beam_width)
        else:
            draws = temperature, top_p or 1.0, seed + len(decoded)
            decoded += decoding.sample(step, states, length, *draws)
    words = decoder.tokenizer.vocabulary.words
    return [" ".join(words[word] for word in row) for row in decoded]


def log_probability(
    model: Model | SkipThought,
    sentences: Texts | ArrayLike,
    continuations: Texts,
    *,
    offset: int = 1,
) -> np.ndarray:
    """Return the natural logarithm of the probability that each continuation follows its sentence.

    It is the sum over the continuation's words and its end mark, so longer ones score lower. A word
    that the decoder was not trained on counts as the unknown word.

    Args:
        model: As for `generate`.
        sentences: Texts or their vectors: one for each continuation, or one for them all.
        continuations: The texts to score.
        offset: 1 if they follow the sentences, -1 if they precede them.

    Example:
        >>> scores = st.log_probability("model", "The cat saw a dog.", ["The dog fed.", "Fed the."])
        >>> scores.shape, bool((scores < 0).all())
        ((2,), True)
    """
    given, texts = _texts_or_vectors(sentences), as_bytes(continuations)
    if len(given) == 1:
        given = given.repeat(len(texts), axis=0)
    if len(given) != len(texts):
        raise SkipThoughtError(
            f"Give one sentence, or one for each continuation. Received: {len(given)} sentences "
            f"and {len(texts)} continuations."
        )
    decoder, scores = _open(model, offset, "log_probability"), list[float]()
    for step, states in decoder.starts(given):
        ids = decoder.ids(texts[len(scores) : len(scores) + _ROWS_PER_STEP])
        scores.extend(decoding.sentence_log_probabilities(step, states, ids))
    return np.array(scores)


@dataclass(frozen=True)
class _Decoder:
    """One of a model's decoders, with what turns texts and vectors into its first states."""

    model: SkipThought
    tokenizer: Tokenizer
    offset: int
    max_length: int

    def ids(self, texts: Any) -> np.ndarray:
        return self.tokenizer(tf.constant(texts, tf.string)).numpy()

    def starts(self, sentences: Any, width: int = 1) -> Iterator[tuple[decoding.Step, States]]:
        """Yield the step and the first states of each batch, with room for `width` candidates."""
        given = _texts_or_vectors(sentences)
        if given.ndim == 2:
            self._check_size(given.shape[1])
        compiled = self.model.compiled_decoding()
        step = compiled.step(self.offset, len(given) * width)
        batch_size = max(1, _ROWS_PER_STEP // width)
        for start in range(0, len(given), batch_size):
            rows = given[start : start + batch_size]
            z = tf.constant(rows) if rows.ndim == 2 else compiled.encode(self.ids(rows))
            yield step, self.model.start_decoding(z, self.offset)

    def _check_size(self, given: int) -> None:
        size = self.model.compiled_decoding().encode(self.ids([""])).shape[1]
        if given != size:
            raise SkipThoughtError(
                f"The decoder reads its encoder's own vectors, which have {size} dimensions, and "
                f"these have {given}. Projected or combined vectors cannot be decoded."
            )


def _open(model: Model | SkipThought, offset: int, purpose: str) -> _Decoder:
    max_length, tokenizer = Config.max_length, None
    if isinstance(model, Objective):
        whole = require_decoder(model)
    else:
        path = export_path(model)
        found = find_trained(path, purpose)
        settings = found.settings if isinstance(found, Run) else found.card.settings
        max_length = settings.get("max_length", max_length)
        if settings and not Config().updated(settings).decodes:
            require_decoder(None, path)
        if isinstance(found, Run):
            whole = require_decoder(found.trained_model()[0], path)
        elif found.has_decoder:
            whole, tokenizer = read_whole_model(found), Tokenizer(found.read_vocabulary())
        else:
            raise missing_decoder(found, purpose)
    if offset not in whole.offsets:
        raise SkipThoughtError(
            f"The model predicts the sentences at offsets {list(whole.offsets)}, not {offset}."
        )
    if (tokenizer := whole.backbone.tokenizer if whole.backbone else tokenizer) is None:
        raise SkipThoughtError(
            "This model has no vocabulary, since it was not built around a `Backbone`. Export it "
            "with export_encoder(model, vocabulary, out, with_decoder=True), and name that folder."
        )
    return _Decoder(whole, tokenizer, offset, max_length)


def _texts_or_vectors(given: Any) -> np.ndarray:
    """Return texts as an array of bytes `[texts]`, or vectors as floats `[vectors, size]`."""
    if not isinstance(given, str | bytes) and not hasattr(given, "shape"):
        given = list(given)
    first = np.asarray(given[:1] if isinstance(given, list) else given)
    if not (first.size and first.dtype.kind in "fiu"):
        return np.array(as_bytes(given), object)
    vectors = np.atleast_2d(np.asarray(given, np.float32))
    if vectors.ndim != 2 or not np.isfinite(vectors).all():
        raise SkipThoughtError(
            f"Vectors must be finite, with the shape [count, size]. Received: {vectors.shape}."
        )
    return vectors


def _check_decoding(
    beam_width: int, temperature: float, top_p: float | None, max_length: int | None, seed: int
) -> None:
    for name, value, is_valid, expected in (
        ("beam_width", beam_width, beam_width >= 1, "1 or more"),
        ("temperature", temperature, 0 <= temperature < math.inf, "0 or more"),
        ("top_p", top_p, top_p is None or 0 < top_p <= 1, "above 0, up to 1"),
        ("max_length", max_length, max_length is None or max_length >= 1, "1 or more"),
        ("seed", seed, seed >= 0, "0 or more"),
    ):
        if not is_valid:
            raise SkipThoughtError(f"{option(name, value)} is out of range: give {expected}.")
    if beam_width > 1 and (temperature or top_p):
        raise SkipThoughtError(
            f"A beam search does not sample: give {option('beam_width')}, or else "
            f"{option('temperature')} and {option('top_p')}."
        )
