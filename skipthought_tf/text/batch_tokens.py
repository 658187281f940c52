"""The tokens of many texts at once. Arrow does the work, with the RE2 that it has inside."""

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
    words, numbers, bounds = _edited(chunks, edits)
    places, ends = _ranges(bounds[which], np.diff(bounds)[which])
    return words, numbers[places], ends[offsets]


def _edited(chunks: pa.Array, edits: Sequence[Edit]) -> Numbered:
    """As one string, since a call of RE2 costs more than reading a word."""
    for repeats in itertools.count(1):
        separator = _SEPARATOR * repeats
        text = f" {separator} ".join([*chunks.to_pylist(), ""])
        for edit in edits:
            text = _replaced(text, edit) if isinstance(edit, Replace) else edit(text)
        distinct, numbers, _ = _split(_as_arrow([text.encode()]))
        words = distinct.to_pylist()
        marks = numbers == (words.index(separator) if len(chunks) else -1)
        if np.count_nonzero(marks) == len(chunks):  # Or else the texts hold that very word.
            break
    is_word = ~marks & (numbers != (words.index("") if "" in words else -1))
    return words, numbers[is_word], np.append(0, is_word.cumsum()[marks])


def _replaced(text: str, edit: Replace) -> str:
    whole = _as_arrow([text.encode()])
    return pc.replace_substring_regex(whole, edit.pattern, edit.rewrite)[0].as_py()


def _split(texts: pa.Array) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """The distinct pieces, the number of each piece in turn, and where each text's begin."""
    pieces = pc.ascii_split_whitespace(texts)
    encoded = pieces.values.dictionary_encode()
    return encoded.dictionary, np.from_dlpack(encoded.indices), np.from_dlpack(pieces.offsets)


def _as_arrow(texts: Sequence[bytes]) -> pa.Array:
    # `pa.array` would import pandas.
    offsets = np.cumsum([0, *map(len, texts)], dtype=np.int64)
    buffers = pa.py_buffer(offsets), pa.py_buffer(b"".join(texts))
    return pa.LargeStringArray.from_buffers(len(texts), *buffers)


def _ranges(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of some ranges, end to end, and where each range begins among them."""
    offsets = np.append(0, lengths.cumsum())
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1]), offsets
