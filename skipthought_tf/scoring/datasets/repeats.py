"""Finds texts that repeat each other, so that none is both trained on and scored."""

import html
import re
import unicodedata
from collections.abc import Hashable, Iterable

import numpy as np

_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_NOT_A_LETTER_OR_DIGIT = re.compile(r"[\W_]+")


def repeat_key(text: str) -> str:
    """Return a key that ignores a text's case, accents, spacing, punctuation and HTML."""
    plain = unicodedata.normalize("NFKD", html.unescape(_TAG.sub("", text))).casefold()
    return _NOT_A_LETTER_OR_DIGIT.sub("", plain) or "".join(text.split())


def group_numbers(keys: Iterable[Hashable]) -> np.ndarray:
    """Return a number for each key. Equal keys share one, and numbers rise from 0 as keys come."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)
