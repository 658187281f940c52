"""Excerpts and highlighted words, which show why a passage was found."""

import bisect
import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

import regex

from skipthought_tf.search.queries import ParsedQuery, query_words
from skipthought_tf.search.spelling import word_terms
from skipthought_tf.text.analyser import UNSPACED, Analyser

_LENGTH, _LEAD = 240, 80  # Characters in all, and before the match.
_MOST_TRIES = 30  # For each term. After those, it is looked for only near the rarest one.
_FEW_WORDS = 4  # For a query of no more, a match that is slow to find is worth finding.
_LINES = re.compile(r"(?:.*\S.*(?:\n\s*|$)){1,4}")
_SENTENCE_END, _SPACE = re.compile(r"[.!?]\s+|[。！？]"), re.compile(r"\s+")
_LETTER = r"[[\pL\pM]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]]"
# A word, or a part of an identifier.
_WORD = regex.compile(
    rf"(?V1)(?:(?<!{_LETTER})|(?<=\p{{Ll}})(?=\p{{Lu}})|(?=\p{{Lu}}\p{{Ll}}))"
    rf"(?:\p{{Lu}}{{2,}}(?:s\b|(?!\p{{Ll}}))|.[{_LETTER}--\p{{Lu}}]*)"
)
_WHOLE_WORD = regex.compile(rf"(?V1)(?<!{_LETTER}){_LETTER}+")
_CODE = regex.compile(r"(?<![0-9])(?:[0-9]+(?:\.[0-9]+)+|[\p{Latin}0-9]+[+#]*|\X)")


def marks(analyser: Analyser, text: str, matched: Iterable[str]) -> list[tuple[int, int]]:
    """Return the spans of a text that hold any form of these words. Touching spans are joined."""
    wanted: set[str] = set()
    for word in matched:
        terms = word_terms(analyser, word)
        # An identifier is marked only as a whole.
        wanted.update(
            (each.terms[0] for each in query_words(word, analyser)) if terms[1:] else terms
        )
    found: list[tuple[int, int]] = []
    for start, end in sorted(span[1:] for span in analyser.spans(text) if span.term in wanted):
        if found and start <= found[-1][1]:
            found[-1] = found[-1][0], max(end, found[-1][1])
        else:
            found.append((start, end))
    return found


class Excerpt(NamedTuple):
    """A few lines of a passage, around its best match.

    Attributes:
        matched: The words that matched anywhere in the passage.
        line: The number of the passage's lines before the best match.
    """

    text: str
    matched: tuple[str, ...]
    line: int


class Excerpts:
    """Makes the excerpts for one query's hits.

    Analysing whole passages would take longer than finding them. So each term is looked for by
    its first letters, and only the word that stands there is analysed.
    """

    def __init__(self, analyser: Analyser, query: ParsedQuery) -> None:
        self._analyser = analyser
        self._terms_of = functools.cache(functools.partial(word_terms, analyser))
        common = [] if query.is_report else [term for term in query.terms if len(term) > 3]
        weights = dict.fromkeys([*common, *query.compounds], 1.0) | query.keywords
        self._weights = {term: weights[term] for term in _without_single_characters(weights)}
        self._phrases, self._prefixes = query.phrases, list(map(_prefix, self._weights))
        self._has_few_words = 0 < len(query.words) <= _FEW_WORDS

    def __call__(self, passage: str, title: str, keywords: str) -> Excerpt:
        """Return a passage's excerpt. It leaves out the title, which is shown beside it.

        Args:
            keywords: The passage's terms, as the table stores them.
        """
        start = len(title) if passage.startswith(title) and passage != title else 0
        visible = passage
        if "<" in passage or "&" in passage:
            visible = passage[:start] + self._analyser.visible(passage[start:])
        expected = self._weights.keys() & keywords.split() if self._has_few_words else set()
        matches = self._matches(visible, expected)
        at = self._best_position(visible, matches, start)
        excerpt, matched = _around(visible, at, start), {w.lower(): w for _, _, w in matches[::-1]}
        if visible.count("\n") != passage.count("\n"):
            visible = passage
            at = self._best_position(passage, self._matches(passage, expected), start)
        return Excerpt(excerpt, tuple(matched.values())[::-1], visible.count("\n", 0, at))

    def _matches(self, text: str, expected: set[str]) -> list[tuple[int, str, str]]:
        """Return the position, the term and the word of each match, in order.

        The whole text is analysed only if an expected term is not spelt as it begins, as when
        "earlybird" is written early_bird.
        """
        plain = text.lower() if text.isascii() else text.translate(_FOLD)
        matches = set(self._matches_by_prefix(text, plain, 0, len(text)))
        if len(matches) >= _MOST_TRIES - 1:
            counts = Counter(term for _, term, _ in matches)
            _, at = min((counts[term], at) for at, term, _ in matches)
            matches.update(self._matches_by_prefix(text, plain, max(at - _LENGTH, 0), at + _LENGTH))
        if missed := expected - {term for _, term, _ in matches}:
            spans = (span for span in self._analyser.spans(text) if span.term in missed)
            matches.update((start, term, text[start:end]) for term, start, end in spans)
        return sorted(matches)

    def _matches_by_prefix(
        self, text: str, plain: str, start: int, end: int
    ) -> Iterator[tuple[int, str, str]]:
        for term, prefix, patterns in self._prefixes:
            at, tries = plain.find(prefix, start, end), _MOST_TRIES
            while at >= 0 and (tries := tries - 1):
                for found in filter(None, (each.match(text, at) for each in patterns)):
                    if found[0] == term or term in self._terms_of(found[0]):
                        yield at, term, found[0]
                        break
                at = plain.find(prefix, at + 1, end)

    def _best_position(self, text: str, matches: list[tuple[int, str, str]], start: int) -> int:
        """Return where a phrase is, or else where an excerpt would cover the most IDF."""
        for pattern in self._phrases:
            if found := regex.search(pattern, text[start:]):
                return start + found.start(1)
        matches = [match for match in matches if match[0] >= start]

        def weight(first: int) -> float:
            at = matches[first][0]
            lines = _LINES.match(text, at, at + _LENGTH - _LEAD)
            end = bisect.bisect(matches, (lines.end() if lines else at + 1,))
            return sum(map(self._weights.__getitem__, sorted({p[1] for p in matches[first:end]})))

        if matches:
            return matches[max(range(len(matches)), key=weight)][0]
        return len(text) - len(text[start:].lstrip())


def _prefix(term: str) -> tuple[str, str, list[Any]]:
    """Return a term, the prefix that its words share, and the patterns of such a word."""
    plain = term.translate(_FOLD)
    if UNSPACED.match(term):
        return term, plain, [re.compile("." * len(term))]
    if term.isalpha():
        return term, plain[: max(3, len(plain) - 2)], [_WORD, _WHOLE_WORD]
    return term, plain, [_CODE]


def _around(text: str, at: int, start: int) -> str:
    """Return the text around a position, starting at a line, sentence or word."""
    earliest = max(start, at - _LEAD)
    line = max(start, text.rfind("\n", 0, at) + 1)
    if line >= earliest:
        start = line
    else:
        cuts = [*_SENTENCE_END.finditer(text, earliest, at)][-1:]
        cut = cuts[0] if cuts else _SPACE.search(text, earliest, at)
        start = cut.end() if cut else earliest
    shown = text[start : start + _LENGTH]
    if start + _LENGTH < len(text) and (space := shown.rfind(" ")) > _LENGTH - _LEAD // 2:
        shown = shown[:space]
    lines = _LINES.match(shown.strip())
    return lines[0].rstrip() if lines else ""


def _without_single_characters(terms: Collection[str]) -> set[str]:
    """Drop each character that is in a bigram, as in Chinese. Alone it would mark too much."""
    paired = {each for term in terms if len(term) == 2 and UNSPACED.match(term) for each in term}
    return set(terms) - paired


class _Folding(dict[int, str]):
    """A table for `str.translate` that removes case and accents, and moves no character."""

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, unicodedata.normalize("NFKD", chr(code))[0].lower()[0])


_FOLD = _Folding()
