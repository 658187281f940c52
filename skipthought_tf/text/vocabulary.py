"""The mapping from tokens to ids."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import farmhash
import numpy as np

from skipthought_tf.text.analyser import Analyser
from skipthought_tf.text.rules import END_MARK, RELEASED, Rules
from skipthought_tf.text.word_lists import words_to_bytes

PADDING, UNKNOWN, END = 0, 1, 2
# The tokenizer splits at angle brackets, so no text can produce these.
SPECIAL_WORDS = ("<pad>", "<unk>", END_MARK)
HASH_FACTORS = (251, 241)  # Coprime, so the two remainders tell all buckets apart.
HASH_BUCKETS = HASH_FACTORS[0] * HASH_FACTORS[1]
_RELEASED_STEM_LETTERS = 4


class Vocabulary:
    """Words by id: padding, the unknown word, the end of a sentence, then the real words.

    A token outside it has the id `len(vocabulary) + hash_bucket(token)`. An encoder reads all
    of those as the unknown word, unless it hashes words.

    Args:
        words: The real words.
        rules: The tokenizer's rules that made them.
        language: Whose stemmer applies. None for a model of format 1, which had no stemmer.
    """

    def __init__(
        self, words: Iterable[str], rules: Rules = RELEASED, language: str | None = None
    ) -> None:
        self.words = list(dict.fromkeys([*SPECIAL_WORDS, *words]))
        self.rules = rules
        self.language = language

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self.ids

    @cached_property
    def ids(self) -> dict[str, int]:
        """Each word's id."""
        return {word: index for index, word in enumerate(self.words)}

    @property
    def analyser(self) -> Analyser:
        """What makes tokens of a text for these words."""
        return Analyser(self.rules, self.language or "en")

    @cached_property
    def stems(self) -> list[str]:
        """Each word's stem. Format 1 took its first letters."""
        if self.language:
            return self.analyser.stems(self.words)
        return [word[:_RELEASED_STEM_LETTERS] if word.isalpha() else word for word in self.words]

    def with_words(self, words: Iterable[str]) -> "Vocabulary":
        """Other words under the same rules."""
        return Vocabulary(words, self.rules, self.language)

    def spelling(self) -> dict[str, Any]:
        """Everything but the words, as JSON values."""
        return {"rules": self.rules.to_json(), "language": self.language}

    @classmethod
    def spelt(cls, words: Iterable[str], spelling: Mapping[str, Any]) -> "Vocabulary":
        """Words under a stored `spelling`."""
        return cls(words, Rules.from_json(spelling["rules"]), spelling["language"])

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        """The ids of `words`, with `UNKNOWN` for those outside the vocabulary."""
        return np.fromiter((self.ids.get(word, UNKNOWN) for word in words), np.int32, len(words))

    def token_ids(self, tokens: Sequence[str]) -> np.ndarray:
        """The ids that the graph gives: a hashed one for each token outside the vocabulary."""
        ids = np.fromiter(map(self.ids.get, tokens, itertools.repeat(-1)), np.int32, len(tokens))
        outside = np.flatnonzero(ids < 0)
        ids[outside] = len(self) + hash_bucket([tokens[at] for at in outside.tolist()])
        return ids

    def save(self, path: Path) -> None:
        """Write one word per line, so that a line's number, from 0, is its id."""
        path.write_bytes(words_to_bytes(self.words))


def hash_bucket(tokens: Sequence[str]) -> np.ndarray:
    """FarmHash's Fingerprint64 of each token, modulo `HASH_BUCKETS`."""
    hashes = np.fromiter(map(farmhash.fingerprint64, tokens), np.uint64, len(tokens))
    return (hashes % HASH_BUCKETS).astype(np.int32)
