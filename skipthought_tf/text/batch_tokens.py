"""Tokenizes many texts at once with Arrow, which has RE2 built in."""

import itertools
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skipthought_tf.text.edit_chain import EditChain
from skipthought_tf.text.edits import Edit, Replace, valid_text

# A plain word comes through any rules unchanged, so one can keep joined chunks apart.
_SEPARATOR = "zqj"


# The distinct words, the number of each token in turn, and where each text's tokens begin.
Numbered = tuple[list[str], np.ndarray, np.ndarray]


def batch_tokens(
    texts: Sequence[str | bytes],
    most_bytes: int | None,
    text_edits: EditChain,
    word_edits: Sequence[Edit],
) -> Numbered:
    """Split texts at white space, and send each distinct chunk through the word edits once."""
    chunks, which, offsets = _chunks(_without_markup(texts, most_bytes, text_edits))
    # Python is done with a string at a glance if all of it is ASCII, so those chunks go apart.
    is_ascii = pc.string_is_ascii(chunks)
    groups = chunks.filter(pc.invert(is_ascii)), chunks.filter(is_ascii)
    words, numbers, bounds = _edited(groups, word_edits)
    places = np.from_dlpack(pc.array_sort_indices(pc.array_sort_indices(is_ascii))).astype(np.intp)
    # Each occurrence of a chunk becomes that chunk's run of `numbers`.
    sizes = np.diff(bounds).take(places).astype(np.int32).take(which)
    starts = np.zeros(len(which) + 1, np.int64)
    sizes.cumsum(out=starts[1:])
    shifts = bounds.take(places).take(which)
    shifts -= starts[:-1]
    sources = shifts.repeat(sizes)
    sources += np.arange(len(sources))
    return words, numbers.take(sources), starts.take(offsets)


def _without_markup(
    texts: Sequence[str | bytes], most_bytes: int | None, edits: EditChain
) -> list[bytes]:
    """Return the texts' first bytes as valid UTF-8, after the edits that need a whole text."""
    encoded = [
        text[:most_bytes] if isinstance(text, bytes) else valid_text(text, most_bytes).encode()
        for text in texts
    ]
    try:
        (array := _as_arrow(encoded)).validate(full=True)
    except pa.ArrowInvalid:
        array = _as_arrow(encoded := [valid_text(text).encode() for text in encoded])
    if not edits:
        return encoded
    # The one edit of a whole text that is not a `Replace` decodes entities.
    patterns = (edit.pattern if isinstance(edit, Replace) else "&#?\\w+;" for edit in edits)
    has_markup = pc.match_substring_regex(array, "|".join(f"(?:{each})" for each in patterns))
    for row in pc.indices_nonzero(has_markup).to_pylist():
        encoded[row] = edits(encoded[row].decode()).encode()
    return encoded


def _edited(groups: Sequence[pa.Array], edits: Sequence[Edit]) -> Numbered:
    """Edit each group as one string, since a call of RE2 costs more than reading a word."""
    count = sum(map(len, groups))
    for repeats in itertools.count(1):
        separator = _SEPARATOR * repeats
        texts = [f"{separator} ".join([*chunks.to_pylist(), ""]) for chunks in groups]
        for edit in edits:
            texts = _replaced(texts, edit) if isinstance(edit, Replace) else list(map(edit, texts))
        pieces = pc.ascii_split_whitespace(_as_arrow([text.encode() for text in texts]))
        distinct, numbers = _numbered(pieces.values)
        words = distinct.to_pylist()
        marks = numbers == (words.index(separator) if count else -1)
        if np.count_nonzero(marks) == count:  # Or else the texts hold that very word.
            break
    is_word = ~marks & (numbers != (words.index("") if "" in words else -1))
    return words, numbers[is_word], np.append(0, is_word.cumsum()[marks])


def _replaced(texts: list[str], edit: Replace) -> list[str]:
    encoded = _as_arrow([text.encode() for text in texts])
    return pc.replace_substring_regex(encoded, edit.pattern, edit.rewrite).to_pylist()


def _chunks(texts: list[bytes]) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """Return the distinct chunks, each occurrence's number, and each text's first occurrence.

    A chunk keeps the white space that ends it, so that no text has to be copied piece by piece.
    """
    joined = b" ".join([*texts, b""])
    codes = np.frombuffer(joined, np.uint8)
    (ends,) = ((codes == ord(" ")) | (codes == ord("\n"))).nonzero()
    edges = np.append(0, ends + 1)
    chunks = pa.LargeStringArray.from_buffers(len(ends), pa.py_buffer(edges), pa.py_buffer(joined))
    return *_numbered(chunks), edges.searchsorted(np.cumsum([0, *(len(t) + 1 for t in texts)]))


def _numbered(pieces: pa.Array) -> tuple[pa.Array, np.ndarray]:
    encoded = pieces.dictionary_encode()
    return encoded.dictionary, np.from_dlpack(encoded.indices)


def _as_arrow(texts: Sequence[bytes]) -> pa.Array:
    """Make an Arrow array without `pa.array`, which would import pandas."""
    offsets = np.cumsum([0, *map(len, texts)], dtype=np.int64)
    buffers = pa.py_buffer(offsets), pa.py_buffer(b"".join(texts))
    return pa.LargeStringArray.from_buffers(len(texts), *buffers)
