"""Keyword search, which vectors for finding documents ought to beat."""

import logging
from collections.abc import Iterable, Iterator

import bm25s
import numpy as np

from skipthought_tf.text.keywords import terms

BM25 = "BM25"
DEFAULT_LANGUAGE = "en"

# bm25s sets its own logger to DEBUG, which would reach the handlers of whoever calls us.
logging.getLogger("bm25s").setLevel(logging.WARNING)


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
