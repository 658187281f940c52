"""What the rules do to single characters. Every run of the rules reads these same tables.

Stored rules name a table and do not hold it, so another spelling needs a step of its own.
"""

import functools
import unicodedata
from collections.abc import Callable
from typing import Any

from skipthought_tf.text.edits import MOST_MARKS
from skipthought_tf.text.markup import ENTITIES

LAST_CODE_POINT = 0x1FFFF  # No table has a later one.
_LATIN_AND_GREEK = (range(0xC0, 0x250), range(0x386, 0x3D5), range(0x1E00, 0x2000))
# Unicode does not take these apart. Cyrillic's й is a letter of its own, and stays.
_OTHER_SPELLINGS = dict(zip("øłđðħıёς", "olddhiеσ", strict=True)) | {
    "ß": "ss",
    "æ": "ae",
    "œ": "oe",
    "þ": "th",
}


@functools.cache
def character_table(step: str) -> dict[str, Any]:
    """Return the table of the step with this name. Some take a twentieth of a second to make."""
    return _TABLES[step]()


def _plain_forms() -> dict[str, str]:
    """Return NFKC's forms of letters, digits and widths only. Others would join "™" to a word."""
    return {
        form: unicodedata.normalize("NFKC", form)
        for form in _decomposable()
        if not unicodedata.is_normalized("NFKC", form)
        and (
            form.isalpha()
            or form.isdecimal()
            or unicodedata.decomposition(form).startswith(("<wide>", "<narrow>"))
        )
    }


def _compositions() -> dict[str, Any]:
    """Return the pairs of a letter and a mark that NFC joins."""
    pairs = {}
    for letter in _decomposable():
        parts = unicodedata.decomposition(letter).split()
        if len(parts) == 2 and parts[0][0] != "<" and unicodedata.is_normalized("NFC", letter):
            pairs["".join(chr(int(part, 16)) for part in parts)] = letter
    return {"pairs": pairs, "rounds": MOST_MARKS}


def _unaccented() -> dict[str, str]:
    letters = (chr(code) for block in _LATIN_AND_GREEK for code in block)
    bases = {letter: unicodedata.normalize("NFD", letter)[0] for letter in letters}
    return _OTHER_SPELLINGS | {
        letter: _OTHER_SPELLINGS.get(base, base)
        for letter, base in bases.items()
        if base != letter and letter.isalpha()
    }


@functools.cache
def _decomposable() -> list[str]:
    return list(filter(unicodedata.decomposition, map(chr, range(LAST_CODE_POINT + 1))))


_TABLES: dict[str, Callable[[], dict[str, Any]]] = {
    "decode_entities": lambda: ENTITIES,
    "fold_forms": _plain_forms,
    "compose_accents": _compositions,
    "fold_accents": _unaccented,
}
TABLE_NAMES = tuple(_TABLES)
