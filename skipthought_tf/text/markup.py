"""Recognises markup and boilerplate in a document, mostly as RE2 patterns and their rewrites."""

import re
from html.entities import html5, name2codepoint

# Stands on both sides of text that may be boilerplate. Any other rules read it as a space.
FAINT = "\ue000"


def _any_of(names: str) -> str:
    """Match names in lower case or in capitals only, so that `List<Table>` is not a tag."""
    return f"(?:{names}|{names.upper()})"


_INLINE = _any_of("abbr|b|big|em|font|i|mark|small|span|strike|strong|sub|sup|tt|u|wbr")
_BLOCK = _any_of(
    "a|article|aside|blockquote|body|br|caption|center|code|col|colgroup|dd|details|div|dl|dt|"
    "figcaption|figure|footer|h[1-6]|head|header|hr|html|img|kbd|li|link|main|meta|nav|o:p|ol|p|"
    "pre|section|summary|table|tbody|td|tfoot|th|thead|title|tr|ul"
)
# Bare, as in "the <select> is empty" or "--out <path>", these are more often words than tags.
_ALSO_WORDS = _any_of(
    "audio|button|circle|cite|del|form|g|iframe|input|ins|label|legend|option|path|picture|q|rect|"
    "s|select|source|svg|textarea|time|video"
)
_VALUE = r"""\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'<>]+)"""
# Any name may follow a quoted value. Elsewhere it could be prose, as in "a <b and c> d".
_ATTRIBUTE = (
    rf"""\s+(?:[\w:-]+(?:{_VALUE}|="[^"]*"(?:\s+[\w:-]+)+)|(?:data|aria)-[\w-]+|"""
    r"(?i:allowfullscreen|checked|controls|disabled|hidden|nowrap|open|required|selected))"
)
_HIDDEN = r"(?is:<!--.*?-->|<!doctype[^>]*>|<style\b[^>]*>.*?</style>|<script\b[^>]*>.*?</script>)"
# A tag that a browser shows inside a word, as in "<b>ann</b>@example.org".
INLINE_TAG = rf"</?(?:{_INLINE}|{_any_of('a|code')})(?:\s[^<>]*)?/?>"

MARKUP = (
    (
        rf"{_HIDDEN}|</?{_BLOCK}(?:{_ATTRIBUTE})*\s*/?>|"
        rf"<{_ALSO_WORDS}(?:{_ATTRIBUTE})+\s*/?>|</{_ALSO_WORDS}>",
        "\n",
    ),
    # Tags that meet part two things; one tag may stand inside a word, as in H<sub>2</sub>O.
    (rf"</{_INLINE}>(<{_INLINE}[\s>])", r" \1"),
    (rf"</?{_INLINE}(?:{_ATTRIBUTE})*\s*/?>", ""),
)

# HTML 4's, and HTML 5's letters. Its other names would swallow code such as "p = &target;".
ENTITIES = {"apos": ord("'"), **name2codepoint} | {
    name.removesuffix(";"): ord(text)
    for name, text in html5.items()
    if len(text) == 1 and text.isalpha() and text <= "\u052f"
}
ENTITY = rf"&(#[0-9]{{1,7}}|#[xX][0-9a-fA-F]{{1,6}}|{'|'.join(sorted(ENTITIES))});"

_QUOTE = r"[ \t\r]*\n\s*(?:[^>\s].*wrote:\s*)?(?:>(?:>?[ \t\r].*)?(?:\n\s*|$))+"
_SIGNATURE = r"\s*\n-- ?\r?(?:\n+.*){1,8}"

BOILERPLATE = (
    (FAINT, " "),
    (r"(?m)^[ \t]*[-*] \[[ xX]\] .*", rf" {FAINT} \0 {FAINT}"),  # An issue template's checklist.
    # An e-mail's signature and its quoted tail, if any text comes before them.
    (rf"(\S)((?:{_SIGNATURE}\s*|(?:{_SIGNATURE})?{_QUOTE})$)", rf"\1 {FAINT} \2"),
)

_TAG = rf"(?:{_BLOCK}|{_INLINE}|{_ALSO_WORDS})"
_PAGE_START = re.compile(
    r"(?s)\s*(?:<!--.*?-->\s*|<\?xml[^<>]*>\s*)*+"
    rf"(?:(?P<whole>(?i:<!doctype html|<html[\s>]))|<(?:{_TAG}|style)[\s/>])"
)
_PAGE_END = re.compile(rf"(?:</{_TAG}>|<(?i:br|hr|img)\b[^<>]*>)$")
_BREAK_AFTER_TEXT = re.compile(r"(?i)\S(?:<br ?/?>|</p>|</div>)")


def is_html_page(text: str) -> bool:
    """Return whether a text is written in HTML, as opposed to prose that mentions or quotes some.

    It is if tags open and close it, or if it is one line that tags break into several.

    >>> is_html_page("<p>It <b>jams</b>.</p>"), is_html_page('<table border="1"> is too wide.')
    (True, False)
    """
    if "<" not in text:
        return False
    if (start := _PAGE_START.match(text)) and _PAGE_END.search(text[-2000:].rstrip()):
        return True
    if start and start["whole"]:
        return "</" in text
    return "\n" not in text.strip() and len(_BREAK_AFTER_TEXT.findall(text)) > 1
