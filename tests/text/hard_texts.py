"""Texts that meet every rule, in many scripts and with invalid bytes."""

import dataclasses
import unicodedata

from hypothesis import strategies as st

from skipthought_tf.text.rules import RELEASED, TOKENIZERS

RULES = {
    **TOKENIZERS,
    "released": RELEASED,
    "cased and short": dataclasses.replace(RELEASED, lowercase=False, max_tokens=9, max_bytes=50),
}
BLOCKS = {
    "ASCII": (0x0, 0x7F),
    "Latin and combining marks": (0x80, 0x36F),
    "Greek, Cyrillic and Armenian": (0x370, 0x58F),
    "Hebrew and Arabic": (0x590, 0x6FF),
    "Indic": (0x900, 0xDFF),
    "Thai to Myanmar": (0xE00, 0x109F),
    "Georgian and jamo": (0x10A0, 0x11FF),
    "Vietnamese, Greek and punctuation": (0x1E00, 0x218F),
    "kana and Han": (0x3000, 0x4FFF),
    "Hangul": (0xAC00, 0xAD00),
    "ligatures and widths": (0xFB00, 0xFFFF),
    "mathematics and emoji": (0x1D400, 0x1FAFF),
}
PIECES = [
    *(" ", "\n", "The cat", "DON’T", "cannot", "gonna", "_so_", "1,000.5", "ERR_X-4", "...", "--"),
    *("ΟΔΟΣ", "Σ", "İ", "e\u0323\u0302", "\u0dd9\u0dcf\u0dca", "ｶﾞ", "\x1b[31m", "\ufeff", "``"),
    *("<p>", "</b>", "<a href='x'>", "&amp;", "&#39;", "[a](https://b.example/c)", "**", "{code}"),
    *("&eacute;", "&#x1F44D;", "&#55296;", "&#0;", "&#9999999;", "&nope;", "<B>", "<!--", "-->"),
    *("readXMLFile", "a_b", "C++", "c#", "4.7.2", ".", "_", "-", "ß", "🇩🇪", "\ue000", "zqj"),
    *("\n- [x] ", "\n-- \n", "\n> ", "Ann wrote:", "\u1112\u1161", "\u11ab", "가", "각"),
]


def is_assigned(text):
    """Python, ICU and RE2 learn of new characters at different times."""
    return all(unicodedata.category(character) != "Cn" for character in text)


FRAGMENTS = (
    st.one_of(
        *(
            st.text(st.characters(min_codepoint=a, max_codepoint=b), max_size=6)
            for a, b in BLOCKS.values()
        ),
        *[st.sampled_from(PIECES)] * 6,
        st.text(max_size=3),
    )
    .filter(is_assigned)
    .map(lambda text: text.encode(errors="surrogatepass"))
)
TEXTS = st.lists(FRAGMENTS | st.binary(max_size=3), max_size=12).map(b"".join)


def every_character():
    characters = list(filter(is_assigned, map(chr, range(0x20000))))
    starts = range(0, len(characters), 100)
    return ["A".join(characters[at : at + 100]).encode(errors="surrogatepass") for at in starts]
