"""Rows for words that were not trained, from their pretrained vectors."""

from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.vocabulary import Vocabulary
from skipthought_tf.text.word_vectors import WordVectors

_HELD_OUT_EVERY = 10
FEWEST_SHARED_WORDS = 2 * _HELD_OUT_EVERY


class Mapped(NamedTuple):
    """Rows for new words, and how well the map predicts rows that it was not fitted to."""

    rows: np.ndarray
    shared_words: int
    r_squared: float


def can_map(vocabulary: Vocabulary, source: WordVectors) -> bool:
    """Whether the two share enough words to try `map_words`."""
    return sum(word in vocabulary for word in source.words) >= FEWEST_SHARED_WORDS


def map_words(
    table: np.ndarray, vocabulary: Vocabulary, source: WordVectors, words: list[str]
) -> Mapped:
    """Kiros et al.'s vocabulary expansion: a least-squares map from `source` to `table`'s space.

    Args:
        table: A row for each word of `vocabulary`. Rows of zeros stand for no vector.
        vocabulary: The words that have been trained.
        source: Pretrained vectors.
        words: The words of `source` to return rows for.
    """
    source_rows = {word: row for row, word in enumerate(source.words)}
    shared = [w for w, i in vocabulary.ids.items() if w in source_rows and table[i].any()]
    if len(shared) < FEWEST_SHARED_WORDS:
        raise SkipThoughtError(
            f"The word vectors share only {len(shared)} words with the model, and a map between "
            f"them needs at least {FEWEST_SHARED_WORDS}. Are they for the same language?"
        )
    x = source.vectors[[source_rows[word] for word in shared]]
    y = table[vocabulary.lookup(shared)]
    held_out = np.arange(len(shared)) % _HELD_OUT_EVERY == _HELD_OUT_EVERY - 1
    trial = LinearRegression().fit(x[~held_out], y[~held_out])
    r_squared = r2_score(y[held_out], trial.predict(x[held_out]), multioutput="variance_weighted")
    fitted = LinearRegression().fit(x, y)
    rows = source.vectors[[source_rows[word] for word in words]] @ fitted.coef_.T
    return Mapped(rows + fitted.intercept_, len(shared), float(r_squared))
