"""Keyword search, which vectors for finding documents ought to beat."""

import logging
from collections.abc import Iterable, Iterator

import bm25s
import numpy as np

from skipthought_tf.text.analyser import Analyser

BM25 = "BM25"
DEFAULT_LANGUAGE = "en"

# bm25s sets its own logger to DEBUG, which would reach the handlers of whoever calls us.
logging.getLogger("bm25s").setLevel(logging.WARNING)


def bm25_scores(
    queries: Iterable[str], documents: Iterable[str], language: str
) -> Iterator[np.ndarray]:
    """Each query's score for every document: minus infinity if they share no term."""
    analyser, numbers = Analyser(language=language), {"": 0}
    # An index of no terms at all cannot be built, so a wordless document holds one, "".
    numbered = [
        [numbers.setdefault(term, len(numbers)) for term in terms] or [0]
        for terms in analyser.terms_of(list(documents))
    ]
    index = bm25s.BM25()
    index.index((numbered, numbers), show_progress=False)
    for terms in analyser.terms_of(list(queries)):
        scores = index.get_scores_from_ids(index.get_tokens_ids(terms))
        yield np.where(scores > 0, scores, -np.inf)
