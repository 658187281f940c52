"""Finding a query's terms in a passage, without analysing all of it.

That would take longer than the search. So each term is looked for by its first letters, and only
the word that stands there is analysed.
"""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import regex

from skipthought_tf.search.spelling import word_terms
from skipthought_tf.text.analyser import UNSPACED, Analyser
from skipthought_tf.text.edits import translated_beyond_ascii

MOST_TRIES = 29  # For each term.

_CACHED_TERMS, _CACHED_WORDS = 1 << 12, 1 << 15

Occurrence = tuple[int, str, str]  # A position, the term that is there, and its word as written.
_Reader = Callable[[str, int], Any]


def _word_pattern(letter: str, upper: str, lower: str, not_upper: str) -> str:
    """Return a pattern with a group for an identifier's part, and one for a whole word."""
    starts = f"(?<!{letter})|(?<={lower})(?={upper})|(?={upper}{lower})"
    part = rf"{upper}{{2,}}(?:s\b|(?!{lower}))|.{not_upper}*"
    return f"(?:(?={starts})(?=({part}))|)(?:(?<!{letter})({letter}+)|)"


_LETTER = r"[[\pL\pM]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]]"
_WORD = regex.compile(
    _word_pattern(_LETTER, r"\p{Lu}", r"\p{Ll}", rf"[{_LETTER}--\p{{Lu}}]"), regex.V1
)
# `re` is three times faster, and serves wherever the word and its neighbours are ASCII.
_ASCII_WORD = re.compile(
    r"(?<![^\0-\x7f])(?=[A-Za-z]++(?![^\0-\x7f]))"
    + _word_pattern("[A-Za-z]", "[A-Z]", "[a-z]", "[a-z]")
)
_CODE = regex.compile(r"(?:(?<![0-9])([0-9]+(?:\.[0-9]+)+|[\p{Latin}0-9]+[+#]*|\X))?")


def occurrences(
    analyser: Analyser, terms: Iterable[str], text: str, plain: str, start: int, end: int
) -> list[Occurrence]:
    """Return where some terms are in a part of a text, of which `plain` is the `folded` form."""
    found, find, word_of = [], plain.find, _word_chooser(analyser)
    for term in terms:
        prefix, read, read_slowly = _prefix(term)
        at, tries = find(prefix, start, end), MOST_TRIES
        while at >= 0 and tries:
            if word := word_of(term, (read(text, at) or read_slowly(text, at)).groups()):
                found.append((at, term, word))
            at, tries = find(prefix, at + 1, end), tries - 1
    return found


def folded(text: str) -> str:
    """Return a text without case and accents, and with each character in its place."""
    return (text if text.isascii() else translated_beyond_ascii(text, _FOLD)).lower()


@functools.lru_cache(_CACHED_TERMS)
def _prefix(term: str) -> tuple[str, _Reader, _Reader]:
    """Return a term's prefix, a fast reader of its words that may fail, and one that cannot."""
    plain = folded(term)
    if UNSPACED.match(term):
        return plain, (read := re.compile(f"(?s)(.{{0,{len(term)}}})").match), read
    if term.isalpha():
        return plain[: max(3, len(plain) - 2)], _ASCII_WORD.match, _WORD.match
    return plain, _CODE.match, _CODE.match


@functools.cache
def _word_chooser(analyser: Analyser) -> Callable[[str, tuple[str | None, ...]], str | None]:
    """Return a function that gives the first of some words that has a term."""

    @functools.lru_cache(_CACHED_WORDS)
    def word_of(term: str, words: tuple[str | None, ...]) -> str | None:
        having = (w for w in words if w and (w == term or term in word_terms(analyser, w)))
        return next(having, None)

    return word_of


class _Folding(dict[int, str]):
    """A table for `str.translate` that removes case and accents, and moves no character."""

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, unicodedata.normalize("NFKD", chr(code))[0].lower()[0])


_FOLD = _Folding()
