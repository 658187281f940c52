"""Which stems and pairs of stems a corpus has, and the IDF of each."""

import numpy as np
import regex

from skipthought_tf.text.analyser import UNSPACED
from skipthought_tf.text.terms import NO_TERM, pair_slot
from skipthought_tf.text.vocabulary import HASH_BUCKETS, SPECIAL_WORDS, Vocabulary

_MOST_PAIRS = 200_000
_FEWEST_PASSAGES_WITH_PAIR = 2
_PAIR_WEIGHT, _EXACT_PAIR_WEIGHT = 0.5, 0.7
# In a script without spaces, a pair is nearer to a word than a character is.
_CHARACTER_EMPHASIS, _CHARACTER_PAIR_GAIN = 0.7, 0.3
_REPETITION_POWER = 0.25
_PRIOR_PASSAGES = 3
_SLOTS_PER_PAIR, _MOST_SLOTS = 10, 500_000
_MEANINGFUL = regex.compile(r"[\pL\pN\p{So}\p{Extended_Pictographic}]")


def term_tables(
    vocabulary: Vocabulary, passages: list[np.ndarray], documents: np.ndarray, min_documents: int
) -> dict[str, np.ndarray]:
    """Return the tables of a `Terms` layer. Terms are numbered by falling document frequency.

    A pair can be read back from the tables and may be a name, so it is left out unless it occurs
    in `min_documents` documents.
    """
    stem_of_word = _number_stems(vocabulary)
    stem_count = int(stem_of_word.max()) + 1
    stems = stem_of_word[np.concatenate(passages)]
    rows = np.repeat(np.arange(len(passages), dtype=np.int32), list(map(len, passages)))

    frequency, repeating = np.zeros((2, stem_count), np.int64)
    seen, frequency[seen], repeating[seen] = _count_passages(stems, rows)
    adjacent = (rows[:-1] == rows[1:]) & (stems[:-1] != NO_TERM) & (stems[1:] != NO_TERM)
    keys = (stems[:-1] * stem_count + stems[1:])[adjacent]
    is_shared = _count_passages(keys, documents[rows[1:][adjacent]])[1] >= min_documents
    keys, pair_frequency, pair_repeating = _count_passages(keys, rows[1:][adjacent])
    common = np.flatnonzero(is_shared & (pair_frequency >= _FEWEST_PASSAGES_WITH_PAIR))
    common = common[np.argsort(-pair_frequency[common], kind="stable")[:_MOST_PAIRS]]
    sides, pair_frequency = np.divmod(keys[common], stem_count), pair_frequency[common]

    idf, pair_idf = _idf(frequency, len(passages)), _idf(pair_frequency, len(passages))
    # An exact match of a pair counts for what it tells beyond its rarer stem: "the virus" little.
    beyond = 1 - np.maximum(*(idf[side] for side in sides)) / pair_idf
    beyond *= (
        _EXACT_PAIR_WEIGHT / _PAIR_WEIGHT * _topicality(pair_frequency, pair_repeating[common])
    )
    is_character = np.zeros(stem_count, bool)
    is_character[stem_of_word] = [bool(UNSPACED.match(word)) for word in vocabulary.words]
    beyond += _CHARACTER_PAIR_GAIN * (is_character[sides[0]] & is_character[sides[1]])
    single = _topicality(frequency, repeating) * np.where(is_character, _CHARACTER_EMPHASIS, 1)
    emphasis = np.concatenate([single, beyond])
    idf = np.concatenate([idf, _PAIR_WEIGHT * pair_idf])
    idf[NO_TERM], frequency[NO_TERM] = 0, len(passages) + 1  # It keeps its number.
    order = np.argsort(-np.concatenate([frequency, pair_frequency]), kind="stable")
    number = np.argsort(order)

    first, second = (number[side] for side in sides)
    size = max(min(_SLOTS_PER_PAIR * len(common), _MOST_SLOTS), len(number) + HASH_BUCKETS)
    # Where two pairs want one slot, the more common one has it.
    slots, kept = np.unique(pair_slot(first, second, size), return_index=True)
    pairs, pair_starts = np.zeros((2, size), np.int32)
    pairs[slots], pair_starts[slots] = number[stem_count:][kept], first[kept]
    return {
        "stems": number[stem_of_word].astype(np.int32),
        "pairs": pairs,
        "pair_starts": pair_starts,
        # The last entries stand for every unknown word.
        "rarity": np.append(idf[order], _idf(np.zeros(1), len(passages))),
        "emphasis": np.append(emphasis[order], 1),
    }


def _number_stems(vocabulary: Vocabulary) -> np.ndarray:
    """Return the number of each word's stem. Punctuation gets `NO_TERM`."""
    numbers: dict[str, int] = {}
    return np.array(
        [
            numbers.setdefault(stem, len(numbers) + 1)
            if stem not in SPECIAL_WORDS and _MEANINGFUL.search(stem)
            else NO_TERM
            for stem in vocabulary.stems
        ]
    )


def _idf(frequency: np.ndarray, passages: int) -> np.ndarray:
    """Return BM25's inverse document frequency."""
    return np.log1p((passages - frequency + 0.5) / (frequency + 0.5))


def _topicality(frequency: np.ndarray, repeating: np.ndarray) -> np.ndarray:
    """Return a factor that is above 1 for a term that passages tend to repeat, like a topic."""
    usual = (repeating.sum() + 1) / (frequency.sum() + 1)
    own = (repeating + _PRIOR_PASSAGES * usual) / (frequency + _PRIOR_PASSAGES)
    return (own / usual) ** _REPETITION_POWER


def _count_passages(keys: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each distinct key, how many rows have it, and how many repeat it. `rows` ascend."""
    order = np.argsort(keys, kind="stable")
    keys, rows = keys[order], rows[order]
    starts = np.flatnonzero((np.diff(keys, prepend=-1) != 0) | (np.diff(rows, prepend=-1) != 0))
    distinct, which, frequency = np.unique(keys[starts], return_inverse=True, return_counts=True)
    return distinct, frequency, np.bincount(which, np.diff(starts, append=len(keys)) > 1)
