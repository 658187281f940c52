"""Hashed character 4-grams, which match a word's other forms and the compounds that contain it."""

from collections.abc import Sequence

import numpy as np

_SPACE = ord(" ")
_ACCENTED = np.uint64(0x9E3779B97F4A7C15)


def character_ngrams(terms: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the hash of each 4-gram of some terms, and the number of the term that it is from.

    The space on either side of a term counts, so "cat" gives " cat" and "cat ". Indexes store
    these hashes, so they are part of the format.
    """
    joined = " ".join(["", *terms, "  "])
    codes = np.frombuffer(joined.encode("utf-32-le", "replace"), "<u4")
    first, second, third, fourth = (codes[n : len(codes) - 3 + n] for n in range(4))
    starts_term, continues = first == _SPACE, third != _SPACE
    kept = (second != _SPACE) & (starts_term | continues)
    halves = np.empty((len(first), 2), np.uint32)
    halves[:, 0], halves[:, 1] = (first << 16) + second, (third << 16) + fourth * continues
    hashes, owners = halves.view(np.uint64)[:, 0][kept], starts_term[kept].cumsum() - 1
    if not joined.isascii():
        # A word is indexed both with and without its accents. The accented term's n-grams get
        # hashes of their own, or those that the two share would count twice.
        hashes[np.array([not term.isascii() for term in terms])[owners]] ^= _ACCENTED
    return hashes, owners
