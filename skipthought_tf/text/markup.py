"""What is taken out of a document before it is read, as RE2 patterns and their rewrites.

Only HTML's own lower-case tags count, so that `a < b` and `List<String>` stay.
"""

_TAGS = (
    "a|article|b|blockquote|body|br|code|div|em|font|footer|h[1-6]|head|header|hr|html|i|img|li|"
    "link|main|meta|nav|ol|p|pre|section|small|span|strong|sub|sup|table|tbody|td|th|thead|title|"
    "tr|tt|u|ul"
)
_ATTRIBUTE = r"""\s+[\w:-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'<>]+)"""
_HIDDEN = r"<!--.*?-->|<!(?i:doctype)[^>]*>|<style\b[^>]*>.*?</style>|<script\b[^>]*>.*?</script>"

MARKUP = (
    (rf"(?s){_HIDDEN}|</?(?:{_TAGS})(?:{_ATTRIBUTE})*\s*/?>", "\n"),
    (r"&(?:apos|rsquo|#0?39|#x27);", "'"),
    (r"&gt;", ">"),
    (r"&(?:lt|amp|quot|nbsp|[lr]dquo|[mn]dash|hellip|#34|#160);", " "),
    (r"(?m)^[ \t]*[-*] \[[ xX]\] .*", ""),  # The checklist of an issue's template.
    # An e-mail's quoted tail and its signature, if any text comes before them.
    (r"(\S)[ \t\r]*\n\s*(?:[^>\s].*wrote:\s*)?(?:>(?:>?[ \t\r].*)?(?:\n\s*|$))+$", r"\1"),
    (r"(\S)\s*\n-- ?\r?(?:\n+.*){1,8}\s*$", r"\1"),
)
