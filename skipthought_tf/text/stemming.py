"""Word stems, by Snowball. It needs no TensorFlow."""

from collections.abc import Sequence

import Stemmer


def stem_words(words: Sequence[str], language: str) -> list[str]:
    """The stem of each lower-case word. Where Snowball lacks the language, a word is its own stem.

    >>> stem_words(["retries", "retrying"], "en")
    ['retri', 'retri']
    """
    try:
        return Stemmer.Stemmer(language).stemWords(words)
    except KeyError:
        return list(words)
