"""Tokenizes many texts at once with Arrow, which has RE2 built in."""

import itertools
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skipthought_tf.text.edits import Edit, Replace

# A plain word comes through any rules unchanged, so one can keep joined chunks apart.
_SEPARATOR = "zqj"


# The distinct words, the number of each token in turn, and where each text's tokens begin.
Numbered = tuple[list[str], np.ndarray, np.ndarray]


def batch_tokens(texts: Sequence[bytes], edits: Sequence[Edit]) -> Numbered:
    """Split valid UTF-8 at white space, and send each distinct chunk through the edits once."""
    chunks, which, offsets = _split(_as_arrow(texts))
    # Python is done with a string at a glance if all of it is ASCII, so those chunks go apart.
    is_ascii = pc.string_is_ascii(chunks)
    groups = chunks.filter(pc.invert(is_ascii)), chunks.filter(is_ascii)
    words, numbers, bounds = _edited(groups, edits)
    places = pc.array_sort_indices(pc.array_sort_indices(is_ascii))
    lists = pa.LargeListArray.from_arrays(_wrapped(bounds), _wrapped(numbers))
    tokens = lists.take(places).take(_wrapped(which))
    return words, np.from_dlpack(tokens.values), np.from_dlpack(tokens.offsets).take(offsets)


def _edited(groups: Sequence[pa.Array], edits: Sequence[Edit]) -> Numbered:
    """Edit each group as one string, since a call of RE2 costs more than reading a word."""
    count = sum(map(len, groups))
    for repeats in itertools.count(1):
        separator = _SEPARATOR * repeats
        texts = [f" {separator} ".join([*chunks.to_pylist(), ""]) for chunks in groups]
        for edit in edits:
            texts = _replaced(texts, edit) if isinstance(edit, Replace) else list(map(edit, texts))
        distinct, numbers, _ = _split(_as_arrow([text.encode() for text in texts]))
        words = distinct.to_pylist()
        marks = numbers == (words.index(separator) if count else -1)
        if np.count_nonzero(marks) == count:  # Or else the texts hold that very word.
            break
    is_word = ~marks & (numbers != (words.index("") if "" in words else -1))
    return words, numbers[is_word], np.append(0, is_word.cumsum()[marks])


def _replaced(texts: list[str], edit: Replace) -> list[str]:
    encoded = _as_arrow([text.encode() for text in texts])
    return pc.replace_substring_regex(encoded, edit.pattern, edit.rewrite).to_pylist()


def _split(texts: pa.Array) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """Return the distinct pieces, each occurrence's number, and each text's first occurrence."""
    pieces = pc.ascii_split_whitespace(texts)
    encoded = pieces.values.dictionary_encode()
    return encoded.dictionary, np.from_dlpack(encoded.indices), np.from_dlpack(pieces.offsets)


def _as_arrow(texts: Sequence[bytes]) -> pa.Array:
    offsets = np.cumsum([0, *map(len, texts)], dtype=np.int64)
    buffers = pa.py_buffer(offsets), pa.py_buffer(b"".join(texts))
    return pa.LargeStringArray.from_buffers(len(texts), *buffers)


def _wrapped(numbers: np.ndarray) -> pa.Array:
    """Wrap numbers as an Arrow array without `pa.array`, which would import pandas."""
    kind = pa.from_numpy_dtype(numbers.dtype)
    return pa.Array.from_buffers(kind, len(numbers), [None, pa.py_buffer(numbers)])
