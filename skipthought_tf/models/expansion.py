"""Changing a part's vocabulary, as in Kiros et al.'s vocabulary expansion."""

from typing import NamedTuple

import numpy as np

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.layers.weights import assign_weights, rebuilt, weight_values
from skipthought_tf.models.part import Part
from skipthought_tf.models.quick_thought.hashed_bag import HashedBag
from skipthought_tf.models.quick_thought.word_vector_bag import WordVectorBag
from skipthought_tf.models.search.stem_bag import StemBag
from skipthought_tf.text.vocabulary import UNKNOWN, Vocabulary, hash_bucket
from skipthought_tf.text.word_vectors import WordVectors

_HELD_OUT_EVERY = 10
_FEWEST_SHARED_WORDS = 2 * _HELD_OUT_EVERY
_ADDED_WORD_WEIGHT = 1.0  # In a bag, that of a word too rare to have been trained.


class Mapped(NamedTuple):
    """Rows for new words, and how well the map predicts rows that it was not fitted to."""

    rows: np.ndarray
    shared_words: int
    r_squared: float


def grown(part: Part, old: Vocabulary, new: Vocabulary) -> Part:
    """Return a copy for the ids of `new` that gives the same vectors.

    The words that `old` lacked still count as unknown, until `add_words` gives them a meaning.
    """
    values, rows = weight_values(part), old.lookup(new.words)
    tables = {name: values[name][rows] for name in part.word_tables}
    # The parts that hash unknown words must go on giving them the same buckets.
    if isinstance(part, HashedBag):
        tables["buckets"] = np.where(rows == UNKNOWN, hash_bucket(new.words), tables["buckets"])
    elif isinstance(part, StemBag):
        ids, stems = old.token_ids(new.words), values["terms.stems"]
        hashed = part.term_count + ids - len(old)
        tables["terms.stems"] = np.where(ids < len(old), stems.take(ids, mode="clip"), hashed)
    copy = rebuilt(part, vocabulary_size=len(new))
    assign_weights(copy, values | tables)
    return copy


def add_words(
    part: Part, old: Vocabulary, new: Vocabulary, source: WordVectors, words: list[str]
) -> Mapped | None:
    """Give a meaning to `words` of `new`, which `old` lacked, in a part that has rows for them.

    Returns:
        The map from `source` that was fitted, or None if the part reads no word vectors.
    """
    ids = new.lookup(words)
    if isinstance(part, StemBag):
        return None
    if isinstance(part, HashedBag):
        weights, buckets = part.word_weights.numpy(), part.buckets.numpy()
        weights[ids], buckets[ids] = _ADDED_WORD_WEIGHT, hash_bucket([new.stems[i] for i in ids])
        part.word_weights.assign(weights)
        part.buckets.assign(buckets)
        return None
    if isinstance(part, WordVectorBag):
        weights = part.word_weights.numpy()
        # A word that was counted, as in continued training, has a weight already.
        weights[ids] = np.where(weights[ids] == 0, _ADDED_WORD_WEIGHT, weights[ids])
        part.word_weights.assign(weights)
    table = part.word_vectors()
    mapped = map_words(table, old, source, words)
    table[ids] = mapped.rows
    part.embeddings.assign(table)
    return mapped


def vectors_in(vocabulary: Vocabulary, source: WordVectors) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids of the words that `source` has, and their vectors."""
    known = source.only(vocabulary)
    return vocabulary.lookup(known.words), known.vectors


def can_map(vocabulary: Vocabulary, source: WordVectors) -> bool:
    """Return whether the two share enough words to try `map_words`."""
    return sum(word in vocabulary for word in source.words) >= _FEWEST_SHARED_WORDS


def map_words(
    table: np.ndarray, vocabulary: Vocabulary, source: WordVectors, words: list[str]
) -> Mapped:
    """Fit a least-squares map from `source` to the space of `table`, and apply it to `words`.

    Args:
        table: A row for each word of `vocabulary`. Rows of zeros stand for no vector.
        vocabulary: The words that have been trained.
        source: Pretrained vectors.
        words: The words of `source` to return rows for.
    """
    source_rows = {word: row for row, word in enumerate(source.words)}
    shared = [w for w, i in vocabulary.ids.items() if w in source_rows and table[i].any()]
    if len(shared) < _FEWEST_SHARED_WORDS:
        raise SkipThoughtError(
            f"The word vectors share only {len(shared)} words with the model, and a map between "
            f"them needs at least {_FEWEST_SHARED_WORDS}. Are they for the same language?"
        )
    from sklearn.linear_model import LinearRegression  # It takes a second to import.
    from sklearn.metrics import r2_score

    x = source.vectors[[source_rows[word] for word in shared]]
    y = table[vocabulary.lookup(shared)]
    held_out = np.arange(len(shared)) % _HELD_OUT_EVERY == _HELD_OUT_EVERY - 1
    trial = LinearRegression().fit(x[~held_out], y[~held_out])
    r_squared = r2_score(y[held_out], trial.predict(x[held_out]), multioutput="variance_weighted")
    fitted = LinearRegression().fit(x, y)
    rows = source.vectors[[source_rows[word] for word in words]] @ fitted.coef_.T
    return Mapped(rows + fitted.intercept_, len(shared), float(r_squared))
