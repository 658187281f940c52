"""Unicode normalisation and HTML entities in core TensorFlow ops, which have neither built in."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from skipthought_tf.text.characters import character_table
from skipthought_tf.text.markup import ENTITY

_CODE_POINTS = 0x110000
_NOT_UTF8 = b"\xff"
_ENTITY_DIGITS = 7


def translate(texts: tf.Tensor, table_name: str) -> tf.Tensor:
    """Replace each character that a table lists, in a batch of valid UTF-8 strings."""
    letters, spellings = zip(*sorted(character_table(table_name).items()), strict=True)

    def translated(texts: tf.Tensor) -> tf.Tensor:
        listed = tf.constant(list(map(ord, letters)))
        splits, codes = _decoded(texts)
        entry = tf.minimum(tf.searchsorted(listed, codes), len(letters) - 1)
        is_listed = tf.gather(listed, entry) == codes
        characters = tf.where(is_listed, tf.gather(list(spellings), entry), _characters(codes))
        rows = tf.searchsorted(splits[1:], _places(codes), side="right")
        return tf.strings.unsorted_segment_join(characters, rows, tf.size(texts))

    return _where_found(f"[{''.join(letters)}]", translated, texts)


def decode_entities(texts: tf.Tensor) -> tf.Tensor:
    """Turn "&eacute;", "&#233;" and "&#xE9;" into "é", and so on."""

    def decoded(texts: tf.Tensor) -> tf.Tensor:
        marked = tf.strings.regex_replace(texts, ENTITY, _NOT_UTF8 + rb"\1" + _NOT_UTF8)
        places, pieces, _ = tf.raw_ops.StringSplitV2(input=marked, sep=_NOT_UTF8)
        entities = tf.where(places[:, 1] % 2 == 1)
        names, which = tf.unique(tf.gather_nd(pieces, entities))
        characters = tf.gather(_characters(_entity_codes(names)), which)
        pieces = tf.tensor_scatter_nd_update(pieces, entities, characters)
        return tf.strings.unsorted_segment_join(pieces, places[:, 0], tf.size(texts))

    return _where_found(ENTITY, decoded, texts)


def compose_accents(texts: tf.Tensor) -> tf.Tensor:
    """Turn "e" + U+0301 into "é", and so on, in a batch of valid UTF-8 strings."""
    table = character_table("compose_accents")
    listed = [(ord(a) * _CODE_POINTS + ord(b), ord(c)) for (a, b), c in table["pairs"].items()]
    pairs, composed = map(tf.constant, np.array(sorted(listed), np.int64).T)

    def accented(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
        pair = first * _CODE_POINTS + second
        entry = tf.minimum(tf.searchsorted(pairs, pair), len(listed) - 1)
        return tf.where(tf.gather(pairs, entry) == pair, tf.gather(composed, entry), 0)

    return _where_found(r"\pM", lambda texts: _joined(texts, accented, table["rounds"]), texts)


def compose_hangul(texts: tf.Tensor) -> tf.Tensor:
    """Join jamo into syllables, by the arithmetic of the Unicode standard's section 3.12."""

    def syllable(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
        lead, vowel, tail = first - 0x1100, second - 0x1161, second - 0x11A7
        opens = (lead >= 0) & (lead < 19) & (vowel >= 0) & (vowel < 21)
        is_open = (first >= 0xAC00) & (first <= 0xD7A3) & ((first - 0xAC00) % 28 == 0)
        closed = tf.where(is_open & (tail > 0) & (tail < 28), first + tail, 0)
        return tf.where(opens, 0xAC00 + (lead * 21 + vowel) * 28, closed)

    return _where_found(r"[\x{1161}-\x{11C2}]", lambda texts: _joined(texts, syllable, 2), texts)


def _where_found(
    pattern: str, change: Callable[[tf.Tensor], tf.Tensor], texts: tf.Tensor
) -> tf.Tensor:
    """Apply `change` only to the texts that match `pattern`, since it is slow."""
    rows = tf.where(tf.strings.regex_full_match(texts, f"(?s).*(?:{pattern}).*"))
    return tf.cond(
        tf.size(rows) > 0,
        lambda: tf.tensor_scatter_nd_update(texts, rows, change(tf.gather_nd(texts, rows))),
        lambda: texts,
    )


# These call the ops directly. Ragged tensors would add many more, to trace and to skip.


def _decoded(texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return where each text starts and ends, and all their code points."""
    return tuple(tf.raw_ops.UnicodeDecode(input=texts, input_encoding="UTF-8"))


def _encoded(splits: tf.Tensor, codes: tf.Tensor) -> tf.Tensor:
    return tf.raw_ops.UnicodeEncode(
        input_values=codes, input_splits=splits, output_encoding="UTF-8"
    )


def _characters(codes: tf.Tensor) -> tf.Tensor:
    return _encoded(_places(codes, 1), codes)


def _places(codes: tf.Tensor, extra: int = 0) -> tf.Tensor:
    return tf.range(tf.size(codes, tf.int64) + extra)


def _entity_codes(names: tf.Tensor) -> tf.Tensor:
    known, codes = map(list, zip(*character_table("decode_entities").items(), strict=True))
    named = tf.reduce_max(tf.where(names[:, tf.newaxis] == known, codes, 0), axis=1)

    padded = tf.strings.regex_replace(names, "^#[xX]?|^", "0" * _ENTITY_DIGITS)
    text = tf.strings.substr(padded, -_ENTITY_DIGITS, _ENTITY_DIGITS)
    letters = tf.cast(tf.reshape(tf.io.decode_raw(text, tf.uint8), [-1, _ENTITY_DIGITS]), tf.int32)
    digits = letters % 16 + 9 * (letters // 64)  # In ASCII, this reads 0-9, a-f and A-F.
    powers = np.arange(_ENTITY_DIGITS, dtype=np.int32)[::-1]
    is_hex = tf.strings.regex_full_match(names, "#[xX].*")[:, tf.newaxis]
    numbered = tf.reduce_sum(digits * tf.where(is_hex, 16**powers, 10**powers), axis=1)
    return tf.where(named > 0, named, numbered)


def _joined(texts: tf.Tensor, join: Callable[..., tf.Tensor], rounds: int) -> tf.Tensor:
    """Merge adjacent code points. `join` gives the one that two make, or 0 to leave them."""
    # The leading space stops a text's first mark from joining the previous text's last letter.
    row_splits, codes = _decoded(" " + texts)
    codes = tf.cast(codes, tf.int64)
    for _ in range(rounds):
        with_next = join(codes, tf.roll(codes, -1, axis=0))
        kept = tf.where(tf.roll(with_next == 0, 1, axis=0))[:, 0]
        codes = tf.gather(tf.where(with_next > 0, with_next, codes), kept)
        row_splits = tf.searchsorted(kept, row_splits, out_type=tf.int64)
    return _encoded(row_splits, tf.cast(codes, tf.int32))
