"""Cutting a document into passages that a model reads whole."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder
from skipthought_tf.runtime.text_limits import one_job
from skipthought_tf.text.sentences import break_if_too_long, split_document

_CHARACTERS_FOR_SENTENCE_MODELS = 500
# A model may read much more, but one vector of a whole book is near none of its pages.
_CHARACTERS_FOR_DOCUMENT_MODELS = 8000
_MOST_BYTES_PER_CHARACTER = 4
# Best first: a paragraph's end, a sentence's, a word's.
_BREAKS = [re.compile(each) for each in (r"\n\s*\n", r"""[.!?…]["'”’»)]*\s|[。！？।]""", r"\s")]


def passage_size(encoder: SentenceEncoder) -> int:
    """The most characters in a passage. A token takes at least one, so the model cuts nothing."""
    whole = reads(encoder) == "documents"
    wanted = _CHARACTERS_FOR_DOCUMENT_MODELS if whole else _CHARACTERS_FOR_SENTENCE_MODELS
    return min(wanted, encoder.limits.tokens, encoder.limits.bytes // _MOST_BYTES_PER_CHARACTER)


def split_passages(text: str, size: int) -> Iterator[str]:
    """Consecutive parts of about equal length, exactly as written but for the space around them."""
    start, stop = 0, len(text.rstrip())
    while start < stop:
        end = stop if stop - start <= size else _next_cut(text, start, stop, size)
        if passage := text[start:end].strip():
            yield passage
        start = end


def _next_cut(text: str, start: int, stop: int, size: int) -> int:
    # Aiming at an even share leaves no scrap for the last passage.
    share = math.ceil((stop - start) / math.ceil((stop - start) / size))
    for pattern in _BREAKS:
        if cuts := [cut.end() for cut in pattern.finditer(text, start + share // 2, start + size)]:
            return min(cuts, key=lambda cut: abs(cut - start - share))
    return start + share


def split_sentences(text: str, layout: Any, language: str) -> list[str]:
    """The passages of an index of sentences."""
    sentences = (each for paragraph in split_document(text, layout, language) for each in paragraph)
    return [piece for sentence in sentences for piece in break_if_too_long(sentence)]


def unit_vectors(encoder: SentenceEncoder, texts: Sequence[str]) -> np.ndarray:
    """The vectors, without a progress bar of their own."""
    with one_job():
        return unit_rows(encoder.encode(texts))


def reads(encoder: SentenceEncoder | None) -> str:
    """What a model is made for: "sentences" or "documents"."""
    return encoder.manifest.get("reads", "sentences") if encoder else "sentences"
