"""Splits a document into paragraphs, and paragraphs into sentences."""

import itertools
import re
import statistics
from collections.abc import Iterator

import sentencex

from skipthought_tf.text.limits import MAX_SENTENCE_BYTES, MAX_TOKENS

PARAGRAPH_BREAK = re.compile(r"\n\s*\n")

_SAMPLED_LINES = 500
_WINDOW_CHARACTERS = 2000
_ENDS_SENTENCE = re.compile(r"""[.!?…。！？।॥؟۔։።။។]["'”’»)_ ]*$""")
_HAS_SENTENCE_END = re.compile(r"[.!?](?![^\W_])|[。।॥؟۔։።။។]")
_INNER_LONE_STOP = re.compile(r"\w \. +\w")
_STOP_BEFORE_WORD = re.compile(r"\.(?<=\w{3}\.) (\w)")
_ENDS_TOKENISED_SENTENCE = re.compile(r""" (?:[.!?]|''|\.\.\.)$""")
# A quotation mark or an emphasis mark at the edge of a word, so never the apostrophe of "don't".
_QUOTATION_MARK = re.compile(r"""["„“”«»'‘’`_](?:(?![^\W_])|(?<![^\W_].))""")
_NOT_SPACE = re.compile(r"\S")
# About what the tokenizer makes a token of, erring towards more.
_TOKEN = re.compile(
    r"[\u0e00-\u0eff\u1000-\u17ff\u3040-\u9fff]|(?:[^\W_\u0e00-\u9fff]|[\u0900-\u0dff])+|\S"
)
_TOKENS_IN_PIECE = 24
_MOST_CHARACTERS_IN_PIECE = 1000


def split_document(
    text: str, layout: str | None = None, language: str | None = None
) -> list[list[str]]:
    """Return a document's paragraphs, each a list of sentences with single spaces between words.

    In the "prose" layout a blank line ends a paragraph, and in "lines" each line is a sentence.
    "auto" tells them apart, and also knows text that has a whole paragraph on each line.
    """
    if layout in (None, "auto"):
        layout = _detect_layout(text)
    blocks = PARAGRAPH_BREAK.split(text) if layout == "prose" else text.split("\n")
    paragraphs = filter(None, (" ".join(block.split()) for block in blocks))
    if layout == "lines":
        return [[line] for line in paragraphs]
    return [_split_paragraph(paragraph, language or "en") for paragraph in paragraphs]


def break_if_too_long(sentence: str) -> list[str]:
    """Return the sentence or, if the tokenizer would cut it, pieces of an ordinary length."""
    if len(sentence) <= MAX_TOKENS:
        return [sentence]
    tokens = len(_TOKEN.findall(sentence))
    if tokens <= MAX_TOKENS and len(sentence.encode()) <= MAX_SENTENCE_BYTES:
        return [sentence]
    width = min(_TOKENS_IN_PIECE * len(sentence) // tokens, _MOST_CHARACTERS_IN_PIECE)
    return re.findall(rf"\S.{{0,{width}}}(?= |$)|\S{{{width}}}", sentence)


def _detect_layout(text: str) -> str:
    lines = text.split("\n")
    # Sampled throughout, because a book opens with a title page and a table of contents.
    # The step is odd, so that it cannot land on only the blank lines of double-spaced text.
    sampled = range(0, len(lines), len(lines) // _SAMPLED_LINES | 1)
    filled = [i for i in sampled if lines[i].strip()]
    ends = {i: lines[i].rstrip()[-8:] for i in filled}
    if sum(bool(_ENDS_TOKENISED_SENTENCE.search(end)) for end in ends.values()) > len(ends) * 0.7:
        several = sum(bool(_INNER_LONE_STOP.search(lines[i])) for i in filled) / len(filled)
        return "prose" if len(ends) == 1 else "unwrapped" if several > 0.3 else "lines"
    continued = [i for i in filled if i + 1 < len(lines) and lines[i + 1].strip()]
    if not continued:
        return "prose"
    # Hard wrapping breaks lines in mid-sentence, and at about the same width.
    unfinished = sum(not _ENDS_SENTENCE.search(ends[i]) for i in continued) / len(continued)
    widths = sorted(len(lines[i].rstrip()) for i in continued)
    is_even = statistics.median(widths) >= 0.7 * widths[len(widths) * 9 // 10]
    has_sentence_ends = _HAS_SENTENCE_END.search(text)
    return "prose" if unfinished >= 0.5 and is_even and has_sentence_ends else "unwrapped"


def _split_paragraph(paragraph: str, language: str) -> list[str]:
    # The splitter's time can grow with the square of the length, so it sees a window at a time.
    cuts, start = [0], 0
    while start + _WINDOW_CHARACTERS < len(paragraph):
        window = paragraph[start : start + _WINDOW_CHARACTERS]
        # Near the window's end, the word that decides on a cut may itself be cut.
        starts = _sentence_starts(window, language)
        cuts += [start + cut for cut in starts if cut < len(window) * 0.9]
        start = max(cuts[-1], start + _WINDOW_CHARACTERS // 2)
    cuts += [start + cut for cut in _sentence_starts(paragraph[start:], language)]
    cuts.append(len(paragraph))
    return [text for a, b in itertools.pairwise(cuts) if (text := paragraph[a:b].strip())]


def _is_typed_without_capitals(paragraph: str) -> bool:
    starts = [paragraph[:1], *_STOP_BEFORE_WORD.findall(paragraph)]
    lower = sum(map(str.islower, starts))
    return paragraph.islower() or (lower > 1 and lower > len(starts) / 2)


def _sentence_starts(paragraph: str, language: str) -> Iterator[int]:
    # sentencex never splits inside quotation marks, which would make one sentence of a whole
    # speech. So it is shown the text with spaces in their place.
    unquoted = _QUOTATION_MARK.sub(" ", paragraph)
    end, is_casual = 0, _is_typed_without_capitals(paragraph)
    for segment in sentencex.segment(language, unquoted)[:-1]:
        segment = segment.strip()
        if not segment or (start := unquoted.find(segment, end)) < 0:
            continue
        end = start + len(segment)
        if not (following := _NOT_SPACE.search(unquoted, end)):
            return
        gap = paragraph[end : following.start()]
        # "Stop!" she said. Oh! what a day. But some people type with no capitals at all.
        if following[0].islower() and (gap.strip() or not (is_casual or segment.endswith(" ."))):
            continue
        if language == "de" and segment.endswith("str."):  # Any street's name may be cut so.
            continue
        if " " in gap:
            yield end + gap.rindex(" ")
        elif not segment[-1].isascii():  # Chinese and Japanese put no space after a full stop.
            yield following.start()
