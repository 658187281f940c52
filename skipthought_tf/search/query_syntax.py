"""What a short query may hold besides words: "quoted phrases", and documents' ids."""

import functools
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import unquote

import regex

PHRASE = re.compile(r'(?<![0-9A-Za-z])["“„«]([^"“”„«»]*[^\s"“”„«»][^"“”„«»]*)["”“»](?![0-9A-Za-z])')
URL = re.compile(r"\b(?:https?://|www\.)\S+", re.IGNORECASE)

# A phrase's words. "C++" keeps its signs, and a script without spaces may break anywhere.
_PHRASE_WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{So}]|\b\pL(?:\+\+|#)|"
    r"(?:(?![\p{Han}\p{Hiragana}\p{Katakana}])[\pL\pN\pM])+"
)
# Digits, and the Latin, Greek and Cyrillic letters with their accents. Anything else ends a word.
_SPACED = "0-9A-Za-zªµº\xc0-\xd6\xd8-\xf6\xf8-\u052f\u1e00-\u1fff"
_SPACED_LETTER = re.compile(f"[{_SPACED}]")
_GAP = r"[^\pL\pN\pM]"
_ACCENTS = "[\u0300-\u036f]"

_KEY = re.compile(r"(?=\S*\d)(?=\S*[^\W\d])\w\S*\w")
# A short number is more often an error code or a year, unless something says that it is an id.
_NUMBER = re.compile(
    r"(?i)(?:#|\b(?:bug|issue|ticket|case|id|pr|no|nr)\b[\s.:#]*)(\d+)\b|(?<![\w.-])(\d{5,})\b"
)
_PUNCTUATION = "\"'“”‘’()[]<>{},.;:!?"


def phrase_words(phrase: str) -> list[str]:
    """Return what must stand in a text, in this order, for it to have a phrase."""
    return _PHRASE_WORD.findall(unicodedata.normalize("NFC", phrase))


def phrase_pattern(words: Sequence[str]) -> str:
    """Return an RE2 pattern of a phrase's words.

    Case, accents and whatever stands between the words make no difference.
    """
    pattern = _with_any_accents(words[0])
    for before, word in itertools.pairwise(words):
        needs_gap = _SPACED_LETTER.match(before[-1]) and _SPACED_LETTER.match(word)
        pattern += _GAP + ("+" if needs_gap else "*") + _with_any_accents(word)
    start = f"(?:^|[^{_SPACED}])" if _SPACED_LETTER.match(words[0]) else ""
    end = f"(?:$|[^{_SPACED}])" if _SPACED_LETTER.match(words[-1][-1]) else ""
    return f"(?i){start}{pattern}{end}"


def possible_ids(text: str) -> list[str]:
    """Return the ids that a query may be naming, on their own, in a sentence or in a URL."""
    whole, prose = text.strip().strip('"'), URL.sub(" ", text)
    names = [whole, whole.strip(_PUNCTUATION)] if " " not in whole or "." in whole else []
    names += _KEY.findall(prose) + ["".join(groups) for groups in _NUMBER.findall(prose)]
    for url in URL.findall(text):
        names += _ids_in_url(url.rstrip(_PUNCTUATION))
    return list(dict.fromkeys(each for n in names if n for each in (n, n.upper(), n.lower())))


def _ids_in_url(url: str) -> list[str]:
    """Return the URL, the ends of its path, and those of its parts that could be a ticket's id."""
    address, _, parameters = url.partition("#")[0].partition("?")
    steps = unquote(address).rstrip("/").split("//")[-1].split("/")[1:]
    paths = ["/".join(steps[start:]) for start in range(len(steps))]
    keys = [step for step in steps if _KEY.fullmatch(step)]
    numbers = [step for step in steps if step.isdigit()][-1:]
    values = []
    for name, _, value in (unquote(each).partition("=") for each in parameters.split("&")):
        if _KEY.fullmatch(value) or re.search("(?i)id$|bug|issue|ticket|key", name):
            values.append(value)
    return [url, *values, *paths, *keys, *numbers]


def _with_any_accents(word: str) -> str:
    pattern = ""
    for letter in re.sub(_ACCENTS, "", word):
        if forms := _accented_forms().get(unicodedata.normalize("NFD", letter.lower())[0]):
            pattern += f"[{forms}]{_ACCENTS}*"
        else:
            pattern += re.escape(letter)
    return pattern


@functools.cache
def _accented_forms() -> dict[str, str]:
    """Map each Latin, Greek or Cyrillic letter that takes accents to all of its forms."""
    forms: dict[str, str] = defaultdict(str)
    for letter in map(chr, [*range(0xC0, 0x530), *range(0x1E00, 0x2000)]):
        if letter.islower() and (base := unicodedata.normalize("NFD", letter)[0]) != letter:
            forms[base] += letter
    return {base: base + accented for base, accented in forms.items()}
