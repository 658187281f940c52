"""The steps of the rules, each as a function of a string.

The ONNX client ships with this file's code, so it imports nothing from the package.
"""

import dataclasses
import functools
import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

import re2

Edit = Callable[[str], str]
Tables = Callable[[str], Mapping[str, Any]]  # By a step's name; asked only once a text needs it.

MOST_MARKS = 3  # Polytonic Greek stacks so many on a letter.
_BEYOND_ASCII = re.compile(r"[^\0-\x7f]+")
_JAMO = re.compile("[\u1100-\u1112][\u1161-\u1175][\u11a8-\u11c2]?|[\uac00-\ud7a3][\u11a8-\u11c2]")


class Replace:
    """Does what RE2's GlobalReplace does, which `tf.strings.regex_replace` calls."""

    def __init__(self, pattern: str, rewrite: str) -> None:
        self.pattern, self.rewrite = pattern, rewrite
        # A number is a group: 0 is the whole match, and a group that took no part is empty.
        self.pieces: list[int | bytes] = [
            int(digit) if digit else backslash or plain
            for digit, backslash, plain in re.findall(rb"\\(\d)|\\(\\)|([^\\]+)", rewrite.encode())
        ]

    @functools.cached_property
    def compiled(self) -> Any:
        return re2.compile(self.pattern.encode())

    def __call__(self, text: str) -> str:
        encoded, parts, end = text.encode(), [], 0
        for match in self.compiled.finditer(encoded):
            parts.append(encoded[end : match.start()])
            parts += [match[p] or b"" if isinstance(p, int) else p for p in self.pieces]
            end = match.end()
        return b"".join([*parts, encoded[end:]]).decode() if parts else text


@dataclasses.dataclass
class Respell:
    """Replaces each match of a Python pattern, which is made only if a text is not `settled`."""

    settled: Callable[[str], bool]
    pattern: Callable[[], re.Pattern[str]]
    spelling: Callable[[re.Match[str]], str]

    def __call__(self, text: str) -> str:
        return text if self.settled(text) else self.pattern().sub(self.spelling, text)


def edits_of(step: Mapping[str, Any], tables: Tables) -> list[Edit]:
    """Return a step's edits. One that is not a `Replace` or `Respell` works letter by letter."""
    match step["step"]:
        case "replace_all":
            return [Replace(step["pattern"], step["rewrite"])]
        case "decode_entities":
            return [_entity_decoder(step["pattern"], tables)]
        case "compose_hangul":
            return [Respell(_is_in_form("NFC"), lambda: _JAMO, _syllable)]
        case "fold_forms":
            return [_translator("fold_forms", tables, _is_in_form("NFKC"))]
        case "lowercase":
            return [str.lower]
        case "compose_accents":
            return _composers(tables)
        case "fold_accents":
            return [_translator("fold_accents", tables, str.isascii)]
    raise ValueError(f"Unknown step {step['step']!r}: a later release wrote these rules.")


def valid_text(text: str | bytes, most_bytes: int | None = None) -> str:
    """Return a text's first bytes, with U+FFFD for whatever is not UTF-8."""
    if isinstance(text, str):
        if text.isascii():
            return text[:most_bytes]
        text = text[:most_bytes].encode(errors="surrogatepass")
    return text[:most_bytes].decode(errors="replace")


def translated_beyond_ascii(text: str, table: Mapping[int, Any]) -> str:
    """Translate only what is not ASCII, which is far faster if most of the text is."""
    return _BEYOND_ASCII.sub(lambda run: run[0].translate(table), text)


def _is_in_form(form: Any) -> Callable[[str], bool]:
    return functools.partial(unicodedata.is_normalized, form)


def _syllable(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFC", match[0])


def _translator(name: str, tables: Tables, settled: Callable[[str], bool]) -> Edit:
    table = functools.cache(lambda: str.maketrans(dict(tables(name))))

    def translate(text: str) -> str:
        return text if settled(text) else translated_beyond_ascii(text, table())

    return translate


def _entity_decoder(pattern: str, tables: Tables) -> Edit:
    def character(match: re.Match[str]) -> str:
        name = match[1]
        if name[0] != "#":
            return chr(tables("decode_entities")[name])
        code = int(name[2:], 16) if name[1] in "xX" else int(name[1:])
        return chr(code) if code < 0xD800 or 0xE000 <= code <= 0x10FFFF else "\ufffd"

    return Respell(lambda text: "&" not in text, lambda: re.compile(pattern), character)


def _composers(tables: Tables) -> list[Edit]:
    @functools.cache
    def pattern() -> re.Pattern[str]:
        letters, marks = zip(*tables("compose_accents")["pairs"], strict=True)
        return re.compile("[{}][{}]".format(*("".join(set(each)) for each in (letters, marks))))

    def composed(match: re.Match[str]) -> str:
        return tables("compose_accents")["pairs"].get(match[0], match[0])

    return [Respell(_is_in_form("NFC"), pattern, composed)] * MOST_MARKS
