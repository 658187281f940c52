"""Hashed character 4-grams, which match a word's other forms and the compounds that contain it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_SPACE = ord(" ")
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Ngrams(NamedTuple):
    """The n-grams of several texts, in reading order.

    Attributes:
        hashes: Each n-gram's hash.
        texts: The number of the text that each is from.
        starts_term: Whether each is the first of its term.
    """

    hashes: np.ndarray
    texts: np.ndarray
    starts_term: np.ndarray

    def word_bigrams(self) -> "Ngrams":
        """Return the pairs of adjacent terms in the same texts."""
        starts = np.flatnonzero(self.starts_term)
        terms, texts = np.add.reduceat(self.hashes, starts), self.texts[starts]
        kept = texts[:-1] == texts[1:]
        return Ngrams(_mix(_mix(terms[:-1]) + terms[1:])[kept], texts[1:][kept], kept[kept])


def character_ngrams(texts: Sequence[str]) -> Ngrams:
    """Return the 4-grams of texts whose terms have white space between them.

    The space on either side of a term counts, so "cat" gives " cat" and "cat ".
    """
    joined = " ".join(["", *texts, " "]).replace("\n", " ")
    codes = np.frombuffer(joined.encode("utf-32-le", "replace"), "<u4")
    first, second, third, fourth = (codes[n : len(codes) - 3 + n] for n in range(4))
    starts_term, continues = first == _SPACE, third != _SPACE
    kept = (second != _SPACE) & (starts_term | continues)
    halves = (first << 16) + second, (third << 16) + fourth * continues
    hashes = np.stack(halves, axis=1).view(np.uint64)[:, 0][kept]
    if not joined.isascii():
        # A word is indexed both with and without its accents. The accented term's n-grams get
        # hashes of their own, or those that the two share would count twice.
        starts = np.flatnonzero(starts_term[kept])
        is_accented = np.logical_or.reduceat(((first | second | third) > 127)[kept], starts)
        hashes[np.repeat(is_accented, np.diff(starts, append=len(hashes)))] ^= _MULTIPLIER
    owners = np.repeat(np.arange(len(texts)), [len(text) + 1 for text in texts])[: len(kept)]
    return Ngrams(_mix(hashes), owners[kept], starts_term[kept])


def _mix(values: np.ndarray) -> np.ndarray:
    values = values * _MULTIPLIER
    return values ^ (values >> 29)
