"""The terms that keyword search matches. It needs no TensorFlow."""

import operator
import unicodedata

import regex

from skipthought_tf.text.stemming import stem_words

_UNSPACED_SCRIPTS = ("Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar")
_UNSPACED = "[" + "".join(rf"\p{{scx={script}}}" for script in _UNSPACED_SCRIPTS) + "]"
_UNSPACED_RUN = regex.compile(rf"[\w&&{_UNSPACED}]+", regex.VERSION1)
_WORD = regex.compile(r"\w+")


def terms(text: str, language: str) -> list[str]:
    """The stems of a text's words and, where a script sets no spaces, characters and their pairs.

    >>> terms("Retrying 東京都", "en")
    ['retri', '東', '京', '都', '東京', '京都']
    """
    text = unicodedata.normalize("NFKC", text).lower()
    runs = [] if text.isascii() else _UNSPACED_RUN.findall(text)
    found = stem_words(_WORD.findall(_UNSPACED_RUN.sub(" ", text) if runs else text), language)
    for run in runs:
        found += [*run, *map(operator.add, run, run[1:])]
    return found
