"""Traces each token of a text back to the characters that it was made from."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from skipthought_tf.text.edit_chain import EditChain
from skipthought_tf.text.edits import Replace, Respell

_TOKEN = re.compile(rb"\S+")
_SURROGATE = re.compile(r"[\ud800-\udfff]")

Located = tuple[str, int, int]
# From one byte to another, and what takes their place: new bytes, or a span that is copied.
Change = tuple[int, int, list[bytes | tuple[int, int]]]


def without_surrogates(text: str) -> str:
    """Return valid Unicode that has as many characters as the text."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def located_tokens(text: str, *chains: EditChain) -> list[Located]:
    """Return each token, with the start and end of the characters that it was made from."""
    origins = np.repeat(np.arange(len(text))[:, np.newaxis] + [0, 1], _sizes(text), axis=0)
    for chain in chains:
        for edit, edited in chain.changes(text):
            if isinstance(edit, Replace):
                origins = _moved(origins, _replaced(edit, text.encode()))
            elif isinstance(edit, Respell):
                origins = _moved(origins, _respelt(edit, text))
            elif not text.isascii():
                sizes = _sizes(text)
                grown = [len(edit(letter).encode()) for letter in text]
                origins = np.repeat(origins[sizes.cumsum() - sizes], grown, axis=0)
            text = edited
    starts, ends = origins.T.tolist()
    return [
        (found[0].decode(), min(starts[slice(*found.span())]), max(ends[slice(*found.span())]))
        for found in _TOKEN.finditer(text.encode())
    ]


def _replaced(edit: Replace, encoded: bytes) -> Iterator[Change]:
    for match in edit.compiled.finditer(encoded):
        pieces = [match.span(each) if isinstance(each, int) else each for each in edit.pieces]
        yield match.start(), match.end(), pieces


def _respelt(edit: Respell, text: str) -> Iterator[Change]:
    offsets = [0, *_sizes(text).cumsum().tolist()]
    for match in edit.pattern().finditer(text):
        yield offsets[match.start()], offsets[match.end()], [edit.spelling(match).encode()]


def _moved(origins: np.ndarray, changes: Iterable[Change]) -> np.ndarray:
    """Return the origins after some changes. A new byte's is the whole span that it replaces."""
    firsts, lasts, done = [], [], 0
    for start, end, pieces in [*changes, (len(origins), len(origins), [])]:
        for piece in [(done, start), *pieces]:
            if isinstance(piece, bytes):
                firsts += [start] * len(piece)
                lasts += [end - 1] * len(piece)
            else:
                firsts += range(*piece)
                lasts += range(*piece)
        done = end
    return np.stack([origins[firsts, 0], origins[lasts, 1]], axis=1)


def _sizes(text: str) -> np.ndarray:
    """Return each character's size in UTF-8."""
    codes = np.frombuffer(text.encode("utf-32-le"), "<u4")
    return np.searchsorted([0, 0x80, 0x800, 0x10000], codes, side="right")
