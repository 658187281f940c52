"""Which stems and pairs of stems a corpus has, and how rare each is."""

from collections.abc import Iterator

import numpy as np

from skipthought_tf.data.corpus import Corpus
from skipthought_tf.data.passages import passage_bounds
from skipthought_tf.layers.terms import NO_TERM, pair_slot
from skipthought_tf.text.vocabulary import HASH_BUCKETS, SPECIAL_WORDS, Vocabulary

_SURVEYED_TOKENS = 8_000_000  # A larger corpus is sampled, so that memory is bounded.
_MOST_PAIRS = 200_000
_FEWEST_PASSAGES_WITH_PAIR = 2
_PAIR_WEIGHT = 0.5
_SLOTS_PER_PAIR = 3


def sampled_passages(corpus: Corpus, vocabulary: Vocabulary, longest: int) -> Iterator[np.ndarray]:
    """The ids of each passage of both splits, or of an even sample of them."""
    splits = [corpus.split("train"), corpus.split("validation")]
    stride = -(-sum(len(split.tokens) for split in splits) // _SURVEYED_TOKENS)
    word_ids = vocabulary.lookup(corpus.words)
    for split in splits:
        bounds, tokens = passage_bounds(split, longest), np.asarray(split.tokens)
        for start, end in zip(bounds[:-1:stride], bounds[1::stride], strict=True):
            yield word_ids[tokens[start:end]]


def survey_terms(vocabulary: Vocabulary, passages: list[np.ndarray]) -> dict[str, np.ndarray]:
    """The tables of a `Terms` layer. Terms are numbered from the one in the most passages."""
    stem_of_word = _number_stems(vocabulary)
    stem_count = int(stem_of_word.max()) + 1
    stems = stem_of_word[np.concatenate(passages)]
    rows = np.repeat(np.arange(len(passages), dtype=np.int32), list(map(len, passages)))

    holding = np.zeros(stem_count, np.int64)
    seen, counts = _passages_holding(stems, rows)
    holding[seen] = counts
    holding[NO_TERM] = len(passages) + 1  # So that it keeps its number.

    adjacent = (rows[:-1] == rows[1:]) & (stems[:-1] != NO_TERM) & (stems[1:] != NO_TERM)
    keys = (stems[:-1] * stem_count + stems[1:])[adjacent]
    keys, counts = _passages_holding(keys, rows[1:][adjacent])
    common = np.argsort(-counts, kind="stable")[:_MOST_PAIRS]
    common = common[counts[common] >= _FEWEST_PASSAGES_WITH_PAIR]
    holding = np.concatenate([holding, counts[common]])

    order = np.argsort(-holding, kind="stable")
    number = np.argsort(order)
    ranked = np.append(holding[order], 0)  # The last stands for every unknown word.
    rarity = np.log1p((len(passages) - ranked + 0.5) / (ranked + 0.5))
    rarity[number[stem_count:]] *= _PAIR_WEIGHT
    rarity[NO_TERM] = 0

    first, second = (number[side] for side in np.divmod(keys[common], stem_count))
    size = max(_SLOTS_PER_PAIR * len(common), len(number) + HASH_BUCKETS)
    # Where two pairs want one slot, the more common one has it.
    slots, kept = np.unique(pair_slot(first, second, size), return_index=True)
    pairs, pair_starts = np.zeros((2, size), np.int32)
    pairs[slots], pair_starts[slots] = number[stem_count:][kept], first[kept]
    return {
        "stems": number[stem_of_word].astype(np.int32),
        "pairs": pairs,
        "pair_starts": pair_starts,
        "rarity": rarity.astype(np.float32),
    }


def _number_stems(vocabulary: Vocabulary) -> np.ndarray:
    """Punctuation, which a corpus of sentences has, is no term."""
    numbers: dict[str, int] = {}
    return np.array(
        [
            numbers.setdefault(stem, len(numbers) + 1)
            if stem not in SPECIAL_WORDS and any(map(str.isalnum, stem))
            else NO_TERM
            for stem in vocabulary.stems
        ]
    )


def _passages_holding(keys: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct key, and the number of rows that it is in. `rows` ascend."""
    order = np.argsort(keys, kind="stable")
    keys, rows = keys[order], rows[order]
    is_new = (np.diff(keys, prepend=-1) != 0) | (np.diff(rows, prepend=-1) != 0)
    return np.unique(keys[is_new], return_counts=True)
