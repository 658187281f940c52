"""Recognises words that look like keys or passwords, which an exported model must not list.

The tests go by shape alone, and err towards hiding: a hidden word is still hashed, so it still
matches itself. A password that is an ordinary word cannot be recognised.
"""

import re

_SHORTEST_MIXED = 7  # Longer than sha256 or e4012.
_SHORTEST_NUMBER = 12  # Longer than a date, a ticket's number or a Unix time.
# Such as covid-19, 100th, 1.2b, or a build's timestamp.
_ORDINARY = re.compile(r"[^\W\d_]+-\d{1,4}s?|\d+[^\W\d_]{1,3}|.*[.,:].*|20\d\d[01]\d[0-3]\d{5,7}")
_LETTER, _DIGIT = re.compile(r"[^\W\d_]"), re.compile(r"\d")
_NO_VOWELS = re.compile(r"(?=[a-z]{16,}$).*[b-df-hj-np-tv-xz]{9}")
_RUN = re.compile(r"[A-Za-z0-9!@#$%^&*+?~_-]{8,}")
_LETTER_BESIDE_DIGIT = re.compile(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_SYMBOL = re.compile(r"[!@#$%^&*+?~]")
_CASE_CHANGE = re.compile(r"[a-z][A-Z]")


def looks_like_secret(token: str) -> bool:
    """Return whether a lower-case token is long and mixes letters with digits, or is no word.

    >>> [looks_like_secret(token) for token in ("hunter22", "sha256", "covid-19", "1,000,000")]
    [True, False, False, False]
    """
    if len(token) < _SHORTEST_MIXED:
        return False
    if not _DIGIT.search(token):
        return bool(_NO_VOWELS.match(token))
    if _ORDINARY.fullmatch(token):
        return False
    size = sum(map(str.isalnum, token))
    return size >= (_SHORTEST_MIXED if _LETTER.search(token) else _SHORTEST_NUMBER)


def holds_secret(chunk: str) -> bool:
    """Return whether a stretch of text without spaces, as it was written, holds a likely secret.

    The tokenizer breaks `Xk9#mQ2$vL7` into pieces that are each too short to be recognised.

    >>> holds_secret("password=Xk9#mQ2$vL7"), holds_secret("x86_64-linux-gnu")
    (True, False)
    """
    for run in _RUN.findall(chunk):
        mixes, case_changes = len(_LETTER_BESIDE_DIGIT.findall(run)), len(_CASE_CHANGE.findall(run))
        has_symbol = _SYMBOL.search(run) and _DIGIT.search(run) and _LETTER.search(run)
        if has_symbol or mixes >= 3 or (mixes and case_changes) or 4 * case_changes > len(run):
            return True
    return False
