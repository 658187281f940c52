"""Excerpts and highlighted words, which show why a passage was found."""

import bisect
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from skipthought_tf.search.occurrences import MOST_TRIES, Occurrence, folded, occurrences
from skipthought_tf.search.queries import ParsedQuery, query_words
from skipthought_tf.search.spelling import word_terms
from skipthought_tf.text.analyser import UNSPACED, Analyser

_LENGTH, _LEAD = 240, 80  # Characters in all, and before the match.
_FEW_WORDS = 4  # For a query of no more, a match that is slow to find is worth finding.
_MOST_LINES = 4
_LINES = re.compile(rf"(?:.*\S.*(?:\n\s*|$)){{1,{_MOST_LINES}}}")
_SENTENCE_END, _SPACE = re.compile(r"[.!?]\s+|[。！？]"), re.compile(r"\s+")


def marks(analyser: Analyser, text: str, matched: Iterable[str]) -> list[tuple[int, int]]:
    """Return the spans of a text that hold any form of these words. Touching spans are joined."""
    wanted: set[str] = set()
    for word in matched:
        terms = word_terms(analyser, word)
        # An identifier is marked only as a whole.
        wanted.update(
            (each.terms[0] for each in query_words(word, terms, analyser)) if terms[1:] else terms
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
    """Makes the excerpts for one query's hits."""

    def __init__(self, query: ParsedQuery) -> None:
        common = [] if query.is_report else [term for term in query.terms if len(term) > 3]
        weights = dict.fromkeys([*common, *query.compounds], 1.0) | query.keywords
        self._weights = {term: weights[term] for term in _without_single_characters(weights)}
        self._phrases = list(map(_folded_pattern, query.phrases))
        self._has_few_words = 0 < len(query.words) <= _FEW_WORDS

    @property
    def terms(self) -> Collection[str]:
        """The terms whose words are looked for."""
        return self._weights.keys()

    def __call__(self, analyser: Analyser, passage: str, title: str, held: list[str]) -> Excerpt:
        """Return a passage's excerpt. It leaves out the title, which is shown beside it.

        Args:
            held: Those of `terms` that the passage holds.
        """
        start = len(title) if passage.startswith(title) and passage != title else 0
        visible = passage
        if "<" in passage or "&" in passage:
            visible = passage[:start] + analyser.visible(passage[start:])
        matches = self._matches(analyser, visible, held)
        at = self._best_position(visible, matches, start)
        excerpt, matched = _around(visible, at, start), {w.lower(): w for _, _, w in matches[::-1]}
        if len(visible) != len(passage) and visible.count("\n") != passage.count("\n"):
            visible = passage
            at = self._best_position(passage, self._matches(analyser, passage, held), start)
        return Excerpt(excerpt, tuple(matched.values())[::-1], visible.count("\n", 0, at))

    def _matches(self, analyser: Analyser, text: str, held: list[str]) -> list[Occurrence]:
        """Return the matches, in order.

        The whole text is analysed only if a term is not spelt as it begins, as when "earlybird" is
        written early_bird.
        """
        plain = folded(text)
        matches = occurrences(analyser, held, text, plain, 0, len(text))
        if len(matches) >= MOST_TRIES:  # Later ones are looked for only near the rarest term.
            counts = Counter(term for _, term, _ in matches)
            _, at = min((counts[term], at) for at, term, _ in matches)
            near = max(at - _LENGTH, 0), at + _LENGTH
            matches = [*{*matches, *occurrences(analyser, held, text, plain, *near)}]
        if self._has_few_words and (missed := set(held) - {term for _, term, _ in matches}):
            spans = (span for span in analyser.spans(text) if span.term in missed)
            matches += {(start, term, text[start:end]) for term, start, end in spans}
        return sorted(matches)

    def _best_position(self, text: str, matches: list[Occurrence], start: int) -> int:
        """Return where a phrase is, or else where an excerpt would cover the most IDF."""
        for pattern in self._phrases:
            if found := pattern.search(folded(text), start):
                return found.start()
        if not (matches := matches[bisect.bisect(matches, (start,)) :]):
            return len(text) - len(text[start:].lstrip())
        places, terms, _ = zip(*matches, strict=True)
        weights, distinct = self._weights.__getitem__, len(set(terms))
        best, best_weight = places[0], 0.0
        for first, at in enumerate(places):
            covered = {*terms[first : bisect.bisect_left(places, end := at + _LENGTH - _LEAD)]}
            if (weight := math.fsum(map(weights, covered))) <= best_weight:
                continue
            if text.count("\n", at, end) >= _MOST_LINES and (lines := _LINES.match(text, at, end)):
                covered = {*terms[first : bisect.bisect_left(places, lines.end())]}
                weight = math.fsum(map(weights, covered))
            if weight > best_weight:
                best, best_weight = at, weight
            if len(covered) == distinct:
                break
        return best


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


def _folded_pattern(phrase: Sequence[str]) -> re.Pattern[str]:
    """Return a pattern that finds a phrase in a folded text. It compiles far faster than RE2's."""
    pattern = r"[\W_]*".join(re.escape(folded(word)) for word in phrase)
    return re.compile(pattern if UNSPACED.search(pattern) else rf"(?<![^\W_]){pattern}(?![^\W_])")
