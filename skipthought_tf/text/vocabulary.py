"""The mapping from tokens to ids."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import farmhash
import numpy as np

from skipthought_tf.text.analyser import Analyser
from skipthought_tf.text.rules import END_MARK, SENTENCES, Rules

PADDING, UNKNOWN, END = 0, 1, 2
# The tokenizer splits at angle brackets, so no text can produce these.
SPECIAL_WORDS = ("<pad>", "<unk>", END_MARK)
HASH_FACTORS = (251, 241)  # Coprime, so the two remainders tell all buckets apart.
HASH_BUCKETS = HASH_FACTORS[0] * HASH_FACTORS[1]
_STEM_LETTERS = 4
_MOST_ENDINGS = 80


class Vocabulary:
    """Words by id: padding, the unknown word, the end of a sentence, then the real words.

    A token outside it loses its ending, if it has one, and takes the id of a word with that root.
    Failing that, its id is `len(vocabulary) + hash_bucket(root)`. An encoder reads all of those
    as the unknown word, unless it hashes words.

    Args:
        words: The real words.
        rules: The tokenizer's rules that made them.
        language: Whose stemmer applies. With None, a stem is a word's first letters.
        endings: They stand in for the stemmer, which no graph can run.
    """

    def __init__(
        self,
        words: Iterable[str],
        rules: Rules = SENTENCES,
        language: str | None = "en",
        endings: Iterable[str] = (),
    ) -> None:
        self.words = list(dict.fromkeys([*SPECIAL_WORDS, *words]))
        self.rules = rules
        self.language = language
        self.endings = list(endings)

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self.ids

    @cached_property
    def ids(self) -> dict[str, int]:
        """Each word's id."""
        return {word: index for index, word in enumerate(self.words)}

    @cached_property
    def analyser(self) -> Analyser:
        """What makes tokens of a text for these words."""
        return Analyser(self.rules, self.language or "en")

    @cached_property
    def stems(self) -> list[str]:
        """Each word's stem."""
        if self.language:
            return self.analyser.stems(self.words)
        return [word[:_STEM_LETTERS] if word.isalpha() else word for word in self.words]

    @cached_property
    def ending_pattern(self) -> str | None:
        """A pattern, for RE2 or Python, whose group is the root of a word that has an ending."""
        return f"^([^0-9]{{4,}}?)(?:{'|'.join(self.endings)})$" if self.endings else None

    @cached_property
    def root_ids(self) -> dict[str, int]:
        """For each root, the id of its most frequent word."""
        roots = self._roots(self.words) if self.endings else []
        return dict(zip(reversed(roots), reversed(range(len(roots))), strict=True))

    def with_endings(self) -> "Vocabulary":
        """Return a copy with the endings that the stemmer most often takes off these words."""
        pairs = zip(self.words, self.stems, strict=True)
        endings = Counter(word[len(stem) :] for word, stem in pairs if word.startswith(stem))
        common = [ending for ending, _ in endings.most_common() if ending.isalpha()]
        return Vocabulary(self.words, self.rules, self.language, common[:_MOST_ENDINGS])

    def with_words(self, words: Iterable[str]) -> "Vocabulary":
        """Return a vocabulary of other words under the same rules."""
        return Vocabulary(words, self.rules, self.language, self.endings)

    def spelling(self) -> dict[str, Any]:
        """Return everything but the words, as JSON values. A fingerprint covers it."""
        endings = {"endings": self.endings} if self.endings else {}
        return {"rules": self.rules.to_json(), "language": self.language, **endings}

    @classmethod
    def spelt(cls, words: Iterable[str], spelling: Mapping[str, Any]) -> "Vocabulary":
        """Return a vocabulary of words under a stored `spelling`."""
        rules = Rules.from_json(spelling["rules"])
        return cls(words, rules, spelling["language"], spelling.get("endings", ()))

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        """Return the ids of `words`, with `UNKNOWN` for those outside the vocabulary."""
        return np.fromiter((self.ids.get(word, UNKNOWN) for word in words), np.int32, len(words))

    def token_ids(self, tokens: Sequence[str]) -> np.ndarray:
        """Return the ids that the graph gives."""
        ids = _found(tokens, self.ids)
        (outside,) = (ids < 0).nonzero()
        if len(outside):
            roots = self._roots([tokens[at] for at in outside.tolist()])
            found = _found(roots, self.root_ids)
            ids[outside] = np.where(found < 0, len(self) + hash_bucket(roots), found)
        return ids

    def training_ids(self, tokens: Sequence[str]) -> np.ndarray:
        """Return `token_ids`, with `UNKNOWN` in place of the hashed ones."""
        ids = self.token_ids(tokens)
        return np.where(ids < len(self), ids, UNKNOWN)

    def save(self, path: Path) -> None:
        """Write one word per line, so that a line's number, from 0, is its id."""
        path.write_bytes(words_to_bytes(self.words))

    def _roots(self, words: list[str]) -> list[str]:
        if self.ending_pattern is None:
            return words
        matches = map(re.compile(self.ending_pattern).match, words)
        return [match[1] if match else word for word, match in zip(words, matches, strict=True)]


def _found(keys: Sequence[str], ids: Mapping[str, int]) -> np.ndarray:
    return np.fromiter(map(ids.get, keys, itertools.repeat(-1)), np.int32, len(keys))


def hash_bucket(tokens: Sequence[str]) -> np.ndarray:
    """Return FarmHash's Fingerprint64 of each token, modulo `HASH_BUCKETS`."""
    hashes = np.fromiter(map(farmhash.Fingerprint64, tokens), np.uint64, len(tokens))
    return (hashes % HASH_BUCKETS).astype(np.int32)


def words_to_bytes(words: Iterable[str]) -> bytes:
    """Encode words as UTF-8, one on each line."""
    return "".join(f"{word}\n" for word in words).encode()


def words_from_bytes(data: bytes) -> list[str]:
    """Decode what `words_to_bytes` wrote."""
    # Not `splitlines`, which also breaks at U+0085 and U+2028.
    return data.decode().split("\n")[:-1]
