"""Correcting a query's typos, and completing its last word, from the words of the index."""

import functools
from collections.abc import Container
from dataclasses import dataclass

from spellchecker import SpellChecker

from skipthought_tf.search.table.word_counts import WordCounts
from skipthought_tf.text.analyser import Analyser

_SHORTEST_FOR_TWO_EDITS = 9
# One edit turns a short word into many others, so it is corrected only to a frequent one.
_SHORTEST_FOR_RARE_WORDS, _FREQUENT_WORD_COUNT = 5, 20
_RARE = 2  # An indexed word that occurs no more often may be a typo, or half of a word.
# How much more frequent a correction must be than an indexed word, if the dictionary confirms it
# and if it does not.
_CONFIRMED_RATIO, _UNCONFIRMED_RATIO = 5, 50
_COMMONEST_TYPO_SHARE = 0.005  # Of the passages.
_MOST_COMPLETIONS = 30
_CACHED_WORDS = 1 << 15


@dataclass(frozen=True)
class Speller:
    """Suggests indexed words for a typed one. A word of the language's dictionary is no typo."""

    analyser: Analyser
    counts: WordCounts

    def is_real(self, word: str) -> bool:
        """Return whether the dictionary has a word. Some languages have no dictionary."""
        return word.lower() in _dictionary(self.analyser.language)

    def frequency(self, word: str) -> int:
        """Return the number of passages that hold some form of a word."""
        terms = word_terms(self.analyser, word)
        return self.counts.document_frequency.get(terms[-1], 0) if terms else 0

    def correction(self, word: str, compounds: int = 0) -> str | None:
        """Return the word that was probably meant, if this one is a typo.

        Args:
            word: As it was typed.
            compounds: How many passages hold it as a part of a longer word.
        """
        own, lower = self._most_passages(word), word.lower()
        is_short = len(word) < _SHORTEST_FOR_RARE_WORDS
        if own > _RARE and (is_short or _is_name(word) or self._is_established(lower, own)):
            return None
        least = max(compounds, _FREQUENT_WORD_COUNT * is_short)
        edits = 1 + (len(word) >= _SHORTEST_FOR_TWO_EDITS)
        for near, count in self.counts.similar_words(lower, edits):
            # The counts also hold what is never searched, such as the words of markup.
            if count <= least or len(near) <= 3 or not (passages := self.frequency(near)):
                continue
            if own:
                is_confirmed = not (is_short or _is_name(word)) and self.is_real(near)
                if not (
                    (is_confirmed and passages >= _CONFIRMED_RATIO * own)
                    or (own <= _RARE and count > _UNCONFIRMED_RATIO * own + compounds)
                ):
                    continue
            return None if self.is_real(word) else near
        return None

    def completions(self, word: str) -> list[str]:
        """Return the indexed words that a half-typed one begins, the most frequent first.

        A word that the index has is taken to be whole, unless it is both rare and no real word.
        """
        lower, times = word.lower(), self.counts.times_written
        if times(lower) > _RARE:
            return []
        longer = self.counts.words_starting_with(lower)[:_MOST_COMPLETIONS]
        longer = [each for each in longer if self.frequency(each)]
        if not longer or times(longer[0]) < _CONFIRMED_RATIO * times(lower):
            return []
        if self._most_passages(word) and self.is_real(word):
            return []
        # A typo may begin another typo, as "recieve" begins "recieved".
        near = self.correction(word)
        is_typo = (
            near
            and not near.startswith(lower[:-1])
            and times(near) > sum(map(times, longer))
            and not any(map(self.is_real, longer))
        )
        return [] if is_typo else longer

    def _most_passages(self, word: str) -> int:
        """Return the number of passages of the word's most frequent term, which may be a part."""
        frequency = self.counts.document_frequency
        return max((frequency.get(term, 0) for term in word_terms(self.analyser, word)), default=0)

    def _is_established(self, word: str, passages: int) -> bool:
        """Return whether a word is too common to be a typo, which spares a search for others."""
        most = max(_FREQUENT_WORD_COUNT, _COMMONEST_TYPO_SHARE * self.counts.passages)
        return passages > most or self.is_real(word)


@functools.lru_cache(_CACHED_WORDS)
def word_terms(analyser: Analyser, word: str) -> tuple[str, ...]:
    """Return a word's terms. A plain word needs only stemming, which is a hundred times faster."""
    is_plain = word.isascii() and word.isalpha() and (word[1:].islower() or word.isupper())
    return tuple(analyser.stems([word.lower()]) if is_plain else analyser.terms(word))


def _is_name(word: str) -> bool:
    """Return whether a word has a capital after its first letter, as acronyms and brands do."""
    return word[1:] != word[1:].lower()


@functools.cache
def _dictionary(language: str) -> Container[str]:
    if language not in SpellChecker.languages():
        return frozenset()
    return frozenset(SpellChecker(language))
