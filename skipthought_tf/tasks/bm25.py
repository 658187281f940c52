"""Keyword search, which vectors for finding documents ought to beat."""

import logging
import operator
import unicodedata
from collections.abc import Iterable, Iterator

import bm25s
import numpy as np
import regex

from skipthought_tf.text.stemming import stem_words

BM25 = "BM25"
DEFAULT_LANGUAGE = "en"

# bm25s sets its own logger to DEBUG, which would reach the handlers of whoever calls us.
logging.getLogger("bm25s").setLevel(logging.WARNING)

_UNSPACED_SCRIPTS = ("Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar")
_UNSPACED = "[" + "".join(rf"\p{{scx={script}}}" for script in _UNSPACED_SCRIPTS) + "]"
_UNSPACED_RUN = regex.compile(rf"[\w&&{_UNSPACED}]+", regex.VERSION1)
_WORD = regex.compile(r"\w+")


def terms(text: str, language: str) -> list[str]:
    """The stems of a text's words and, where a script sets no spaces, characters and their pairs.

    >>> terms("Retrying 東京都", "en")
    ['retri', '東', '京', '都', '東京', '京都']
    """
    text = unicodedata.normalize("NFKC", text).lower()
    runs = [] if text.isascii() else _UNSPACED_RUN.findall(text)
    found = stem_words(_WORD.findall(_UNSPACED_RUN.sub(" ", text) if runs else text), language)
    for run in runs:
        found += [*run, *map(operator.add, run, run[1:])]
    return found


def bm25_scores(
    queries: Iterable[str], documents: Iterable[str], language: str
) -> Iterator[np.ndarray]:
    """Each query's score for every document: minus infinity if they share no term."""
    numbers = {"": 0}
    # An index of no terms at all cannot be built, so a wordless document holds one, "".
    numbered = [
        [numbers.setdefault(term, len(numbers)) for term in terms(text, language)] or [0]
        for text in documents
    ]
    index = bm25s.BM25()
    index.index((numbered, numbers), show_progress=False)
    for query in queries:
        scores = index.get_scores_from_ids(index.get_tokens_ids(terms(query, language)))
        yield np.where(scores > 0, scores, -np.inf)
