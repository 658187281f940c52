"""Unicode's other spellings of a word, undone in the graph, where no op normalises them."""

import functools
import unicodedata
from typing import Any

import numpy as np
import tensorflow as tf

_CODE_POINTS = 0x110000
_LAST_COMPOSED_CODE_POINT = 0x1FFFF
# Polytonic Greek stacks three marks on a letter.
_MOST_MARKS = 3


def fold_forms(texts: tf.Tensor) -> tf.Tensor:
    """Turn "ﬁ" into "fi", "Ａ" into "A", and so on, in a batch of valid UTF-8 strings."""
    forms = _plain_forms()
    # Only text that has such a form pays for being taken apart.
    rows = tf.where(tf.strings.regex_full_match(texts, f"(?s).*[{''.join(forms)}].*"))

    def folded() -> tf.Tensor:
        listed = tf.constant([ord(form) for form in forms])
        codes = tf.strings.unicode_decode(tf.gather_nd(texts, rows), "UTF-8")
        entry = tf.minimum(tf.searchsorted(listed, codes.values), len(forms) - 1)
        characters = tf.where(
            tf.gather(listed, entry) == codes.values,
            tf.gather(list(forms.values()), entry),
            tf.strings.unicode_encode(codes.values[:, tf.newaxis], "UTF-8"),
        )
        joined = tf.strings.unsorted_segment_join(characters, codes.value_rowids(), codes.nrows())
        return tf.tensor_scatter_nd_update(texts, rows, joined)

    return tf.cond(tf.size(rows) > 0, folded, lambda: texts)


def compose_accents(texts: tf.Tensor) -> tf.Tensor:
    """Turn "e" + U+0301 into "é", and so on, in a batch of valid UTF-8 strings."""
    has_marks = tf.reduce_any(tf.strings.regex_full_match(texts, r"(?s)\PM*\pM.*"))
    return tf.cond(has_marks, lambda: _compose(texts), lambda: texts)


def character_tables() -> dict[str, Any]:
    """What the graph does to single characters, for a client whose Unicode data may differ."""
    codes = tf.range(_LAST_COMPOSED_CODE_POINT + 1)
    codes = codes[(codes > 0) & ((codes < 0xD800) | (codes > 0xDFFF))]  # No NUL or surrogate.
    letters = tf.strings.unicode_encode(codes[:, tf.newaxis], "UTF-8")
    lowered = zip(letters.numpy(), tf.strings.lower(letters, "utf-8").numpy(), strict=True)
    pairs = {
        "".join(map(chr, divmod(pair, _CODE_POINTS))): chr(composed)
        for pair, composed in zip(*_composition_table(), strict=True)
    }
    return {
        "fold_forms": _plain_forms(),
        "lowercase": {old.decode(): new.decode() for old, new in lowered if old != new},
        "compose_accents": {"pairs": pairs, "rounds": _MOST_MARKS},
    }


def _compose(texts: tf.Tensor) -> tf.Tensor:
    pairs, composed = map(tf.constant, _composition_table())
    # The leading space stops a text's first mark from joining the previous text's last letter.
    characters = tf.strings.unicode_decode(" " + texts, "UTF-8")
    codes, row_splits = tf.cast(characters.values, tf.int64), characters.row_splits
    for _ in range(_MOST_MARKS):
        with_next = codes * _CODE_POINTS + tf.roll(codes, -1, axis=0)
        entry = tf.minimum(tf.searchsorted(pairs, with_next), tf.size(pairs) - 1)
        joins_next = tf.equal(tf.gather(pairs, entry), with_next)
        kept = tf.where(~tf.roll(joins_next, 1, axis=0))[:, 0]
        codes = tf.gather(tf.where(joins_next, tf.gather(composed, entry), codes), kept)
        row_splits = tf.searchsorted(kept, row_splits, out_type=tf.int64)
    characters = tf.RaggedTensor.from_row_splits(
        tf.cast(codes, tf.int32), row_splits, validate=False
    )
    return tf.strings.unicode_encode(characters, "UTF-8")


@functools.cache
def _plain_forms() -> dict[str, str]:
    """NFKC's spelling of letters, digits and widths. It would also join "™" and "²" to a word."""
    return {
        form: unicodedata.normalize("NFKC", form)
        for form in map(chr, range(_LAST_COMPOSED_CODE_POINT + 1))
        if not unicodedata.is_normalized("NFKC", form)
        and (
            form.isalpha()
            or form.isdecimal()
            or unicodedata.decomposition(form).startswith(("<wide>", "<narrow>"))
        )
    }


@functools.cache
def _composition_table() -> tuple[np.ndarray, np.ndarray]:
    """The sorted (letter, mark) pairs that NFC joins, each as one number, and their results."""
    table = {}
    for code in range(_LAST_COMPOSED_CODE_POINT + 1):
        parts = unicodedata.decomposition(chr(code)).split()
        if len(parts) == 2 and parts[0][0] != "<" and unicodedata.is_normalized("NFC", chr(code)):
            table[int(parts[0], 16) * _CODE_POINTS + int(parts[1], 16)] = code
    pairs, composed = np.array(sorted(table.items()), np.int64).T
    return pairs, composed
