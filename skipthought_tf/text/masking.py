"""Replaces e-mail addresses and long numbers, however they are encoded in a text."""

import html
import re
import unicodedata
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

import regex

from skipthought_tf.text.markup import INLINE_TAG

_Span = tuple[int, int, str]  # Its start and end, and the placeholder that replaces it.

# In a script without spaces, the words beside an address are not part of it.
_UNSPACED = r"\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W{_UNSPACED}]"
_LOCAL = rf"(?:{_LETTER}|[.%+-])"
PLACEHOLDERS = ("EMAIL_ADDRESS", "LONG_NUMBER")
_EMAIL_ADDRESS = re.compile(
    rf"(?:(?<!{_LOCAL}){_LOCAL}++(?:['’]{_LOCAL}++){{0,3}}|(?<![{_UNSPACED}])[{_UNSPACED}]++)@"
    rf"(?:(?:[\w-]++\.)+(?:(?!\d){_LETTER}(?:{_LETTER}|-(?=\w))*|[{_UNSPACED}]+)"
    r"|\d{1,3}(?:\.\d{1,3}){3})"
)
# Seven digits or more, perhaps in groups as in a telephone or card number.
_LONG_NUMBER = re.compile(r"[+(]{0,2}\d(?:[ ().\u2010-\u2013-]{0,2}\d){6,}")

_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0?[1-9]|1[0-2])", r"(?:0?[1-9]|[12]\d|3[01])"
_GAP = r"(?:[/-]|\. ?)"
_DATE = (
    rf"{_YEAR}{_GAP}{_MONTH}{_GAP}{_DAY}|(?:{_DAY}{_GAP}{_MONTH}|{_MONTH}{_GAP}{_DAY}){_GAP}{_YEAR}"
    rf"|{_YEAR}\d{{4}}T\d{{4,6}}"
)
_TIME = r"[0-2]?\d:[0-5]\d(?::[0-5]\d(?:[.,]\d{1,9})?)?(?: ?[+-][01]\d:?[0-5]\d)?"
_BYTE = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_IP_ADDRESS = rf"{_BYTE}(?:\.{_BYTE}){{3}}(?!\d)"
_VERSION = (
    r"(?<=\b[vV])\d{1,4}(?:\.\d{1,6}){1,3}|"
    rf"(?!{_IP_ADDRESS})(?:0|[1-9]\d{{0,2}}|{_YEAR})\.\d\d?(?:\.\d{{1,6}}){{0,2}}"
)
_DIALLING_CODE = r"(?:\+\d{1,3}|(?<![\w:./-])0\d{1,4})[ )/]{1,2}(?:\d{1,4} )?"
_DATE_OR_VERSION = regex.compile(
    rf"(?<![\d+]|\d\.)(?:{_TIME}|(?<!\d-)"
    rf"(?:{_DATE}|(?<!{_DIALLING_CODE})(?:{_VERSION}|{_YEAR}[–-]{_YEAR})))(?!\.?\d|-\d{{3}})"
)

# An inline tag or a comment, an entity, percent escapes, a backslash escape, or a character that
# may be invisible or have a plainer form.
_ENCODED = re.compile(
    rf"{INLINE_TAG}|<!--[^<>]*-->|&(?:#\d{{1,7}};?|#[xX][0-9a-fA-F]{{1,6}};?|\w{{2,16}};)"
    r"|%[0-7][0-9a-fA-F]|(?:%[89a-fA-F][0-9a-fA-F])+|\\u[0-9a-fA-F]{4}|\\[@._+-]"
    r"|[\xa0\xad\u2000-\u200f\u202a-\u202f\u2060-\u2069\u3000\ufe50-\ufe6b\ufeff-\uff5e]"
)
_MOST_DECODINGS = 3  # As in %2540 or &amp;#64;.


def mask_private(text: str) -> str:
    """Return the text with a placeholder for each e-mail address and long number.

    They are also found behind HTML entities, inline tags, percent escapes and full-width forms.
    The rest of the text stays as it was written, and so do dates, times and versions.

    >>> mask_private("Ask ann&#64;example.org about 10.0.19045, or call 555 010 9999.")
    'Ask EMAIL_ADDRESS about 10.0.19045, or call LONG_NUMBER.'
    """
    pieces: list[str] = []
    done = 0
    for start, end, placeholder in sorted(_private_spans(text), key=lambda s: (s[0], -s[1])):
        if start >= done:
            pieces += text[done:start], placeholder
        done = max(done, end)
    return "".join([*pieces, text[done:]]) if pieces else text


def _private_spans(text: str, decodings: int = _MOST_DECODINGS) -> Iterator[_Span]:
    """Yield the spans at each depth of decoding, since a tag may itself hold an address."""
    if "@" in text:
        yield from ((*found.span(), "EMAIL_ADDRESS") for found in _EMAIL_ADDRESS.finditer(text))
    if _LONG_NUMBER.search(text):
        rest = _DATE_OR_VERSION.sub(lambda found: "_" * len(found[0]), text)
        yield from ((*found.span(), "LONG_NUMBER") for found in _LONG_NUMBER.finditer(rest))
    if decodings and (decoded := _ENCODED.sub(_decoded, text)) != text:
        spans = list(_private_spans(decoded, decodings - 1))
        starts, ends = _origins(text) if spans else ((), ())
        yield from ((starts[start], ends[end - 1], name) for start, end, name in spans)


def _decoded(found: re.Match[str]) -> str:
    code = found[0]
    match code[0]:
        case "<":
            return ""
        case "&":
            return html.unescape(code)
        case "%":
            return unquote(code)
        case "\\":
            return chr(int(code[2:], 16)) if code[2:] else code[1]
    return "" if unicodedata.category(code) == "Cf" else unicodedata.normalize("NFKC", code)


def _origins(text: str) -> tuple[Sequence[int], Sequence[int]]:
    """Return where in `text` each character of its decoded form starts and ends."""
    starts: list[int] = []
    ends: list[int] = []
    done = 0
    for found in _ENCODED.finditer(text):
        size = len(_decoded(found))
        starts += [*range(done, found.start()), *[found.start()] * size]
        ends += [*range(done + 1, found.start() + 1), *[found.end()] * size]
        done = found.end()
    return [*starts, *range(done, len(text))], [*ends, *range(done + 1, len(text) + 1)]
