"""Ngrams of four letters, which match a word's other forms and the compounds that hold it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_SPACE = ord(" ")
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Ngrams(NamedTuple):
    """Hashes in reading order, each with the number of its text."""

    runs: np.ndarray
    texts: np.ndarray
    opens_term: np.ndarray

    def pairs(self) -> "Ngrams":
        """Adjacent terms, in place of the runs."""
        starts = np.flatnonzero(self.opens_term)
        terms, texts = np.add.reduceat(self.runs, starts), self.texts[starts]
        kept = texts[:-1] == texts[1:]
        return Ngrams(_mixed(_mixed(terms[:-1]) + terms[1:])[kept], texts[1:][kept], kept[kept])


def character_ngrams(texts: Sequence[str]) -> Ngrams:
    """Of terms with white space between them. A term's edges count: " cat" and "cat "."""
    joined = " ".join(["", *texts, " "]).replace("\n", " ")
    codes = np.frombuffer(joined.encode("utf-32-le", "replace"), "<u4")
    first, second, third, fourth = (codes[n : len(codes) - 3 + n] for n in range(4))
    opens, goes_on = first == _SPACE, third != _SPACE
    kept = (second != _SPACE) & (opens | goes_on)
    halves = (first << 16) + second, (third << 16) + fourth * goes_on
    hashes = np.stack(halves, axis=1).view(np.uint64)[:, 0][kept]
    if not joined.isascii():
        # A word with accents is a term twice, and its plain runs must not count twice.
        starts = np.flatnonzero(opens[kept])
        is_accented = np.logical_or.reduceat(((first | second | third) > 127)[kept], starts)
        hashes[np.repeat(is_accented, np.diff(starts, append=len(hashes)))] ^= _MIXER
    owners = np.repeat(np.arange(len(texts)), [len(text) + 1 for text in texts])[: len(kept)]
    return Ngrams(_mixed(hashes), owners[kept], opens[kept])


def _mixed(values: np.ndarray) -> np.ndarray:
    values = values * _MIXER
    return values ^ (values >> 29)
