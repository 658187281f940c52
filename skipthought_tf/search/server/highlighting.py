"""Marking a hit's words in a text, and finding the place at which its document opens."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from markupsafe import Markup, escape

Span = tuple[int, int]

_NEAR = (
    240  # Characters. An excerpt of short lines may end before the words that it was chosen for.
)


class Match(NamedTuple):
    """What a search found in a document.

    Attributes:
        words: The words to mark.
        passage: The passage that holds the excerpt.
        is_sentence: Whether the excerpt itself is to be marked.
    """

    words: Sequence[str] = ()
    excerpt: str = ""
    passage: str = ""
    is_sentence: bool = False

    def span_in(self, shown: str, stored: str) -> Span | None:
        """Return where the excerpt is in a text as it is shown, whose spacing may differ.

        If the excerpt repeats, the stored text tells how many of its copies precede the passage.
        """
        # The shown text may have more between two lines, such as an image's description.
        for excerpt in filter(str.strip, (self.excerpt, self.excerpt.partition("\n")[0])):
            pattern = re.compile(r"\s*".join(map(re.escape, "".join(excerpt.split()))))
            earlier = len(pattern.findall(stored, 0, max(stored.find(self.passage), 0)))
            if found := list(islice(pattern.finditer(shown), earlier + 1)):
                return found[-1].span()
        return None


class Highlighter:
    """Writes parts of one text as HTML, with its marks. The place to open at has the id `match`.

    Args:
        text: The whole text.
        marks: Its sorted, disjoint spans to mark.
        excerpt: The span to open at. The id goes to the mark in or just after it that is rarest in
            the text. If it has no marks, its start gets the id.
    """

    def __init__(self, text: str, marks: Sequence[Span], excerpt: Span | None = None) -> None:
        self._text, self._marks, self._target = text, list(marks), None
        if excerpt:
            start, end = excerpt
            words = {mark: text[slice(*mark)].lower() for mark in marks}
            counts = Counter(words.values())
            near = [mark for mark in marks if mark[1] > start and mark[0] < max(end, start + _NEAR)]
            self._target = min(near, key=lambda mark: counts[words[mark]], default=(start, start))
            self._marks = sorted({*marks, self._target})

    def html(self, start: int = 0, end: int | None = None) -> Markup:
        """Return a part of the text, escaped and marked."""
        return Markup().join(self._pieces(start, len(self._text) if end is None else end))

    def _pieces(self, start: int, end: int) -> Iterator[Markup]:
        # The first mark that ends after the start, or the empty one that stands at it.
        first = bisect_left(self._marks, (start, start), key=lambda mark: mark[::-1])
        for number in range(first, len(self._marks)):
            if (mark := self._marks[number])[0] >= end:
                break
            opening, closing = max(mark[0], start), min(mark[1], end)
            tag = "mark" if opening < closing else "span"
            name = ' id="match"' if mark == self._target and opening == mark[0] else ""
            yield escape(self._text[start:opening])
            if name or opening < closing:
                yield Markup(f"<{tag}{name}>{{}}</{tag}>").format(self._text[opening:closing])
            start = closing
        yield escape(self._text[start:end])
