"""Traces each token of a text back to the characters that it was made from."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from skipthought_tf.text.edits import Edit, Replace, Respell

_TOKEN = re.compile(rb"\S+")
_SURROGATE = re.compile(r"[\ud800-\udfff]")

# From one byte to another, and what takes their place: new bytes, or a span that is copied.
Change = tuple[int, int, list[bytes | tuple[int, int]]]


def located_tokens(text: str, edits: Iterable[Edit]) -> list[tuple[str, int, int]]:
    """Return each token, with the start and end of the characters that it was made from."""
    text = _SURROGATE.sub("\ufffd", text)
    origins = np.repeat(np.arange(len(text))[:, np.newaxis] + [0, 1], _sizes(text), axis=0)
    for edit in edits:
        if isinstance(edit, Replace | Respell):
            encoded = text.encode()
            changes = (
                _replaced(edit, encoded) if isinstance(edit, Replace) else _respelt(edit, text)
            )
            text, origins = _changed(encoded, origins, changes)
        elif (edited := edit(text)) != text:
            if not text.isascii():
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
    if not edit.settled(text):
        offsets = [0, *_sizes(text).cumsum().tolist()]
        for match in edit.pattern().finditer(text):
            yield offsets[match.start()], offsets[match.end()], [edit.spelling(match).encode()]


def _changed(
    encoded: bytes, origins: np.ndarray, changes: Iterable[Change]
) -> tuple[str, np.ndarray]:
    """Apply changes. A new byte's origin is the whole span that it replaces."""
    parts, firsts, lasts, done = [], [], [], 0
    for start, end, pieces in [*changes, (len(encoded), len(encoded), [])]:
        for piece in [(done, start), *pieces]:
            if isinstance(piece, bytes):
                parts.append(piece)
                firsts += [start] * len(piece)
                lasts += [end - 1] * len(piece)
            else:
                parts.append(encoded[slice(*piece)])
                firsts += range(*piece)
                lasts += range(*piece)
        done = end
    if len(parts) > 1:
        origins = np.stack([origins[firsts, 0], origins[lasts, 1]], axis=1)
    return b"".join(parts).decode(), origins


def _sizes(text: str) -> np.ndarray:
    """Return each character's size in UTF-8."""
    codes = np.frombuffer(text.encode("utf-32-le"), "<u4")
    return np.searchsorted([0, 0x80, 0x800, 0x10000], codes, side="right")
