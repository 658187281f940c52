"""What a document holds beside its own words, as RE2 patterns and their rewrites."""

from html.entities import html5, name2codepoint

# Stands on both sides of text that may be boilerplate. Any other rules read it as a space.
FAINT = "\ue000"


def _any_of(names: str) -> str:
    """In small letters or in capitals, so that `List<Table>` is no tag."""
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
