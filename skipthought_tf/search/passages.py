"""Cuts a document into passages that a model reads whole."""

import bisect
import itertools
import math
import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder
from skipthought_tf.runtime.text_limits import one_job
from skipthought_tf.search.document import StoredDocument
from skipthought_tf.text.analyser import Analyser
from skipthought_tf.text.readers.formats import Outline
from skipthought_tf.text.sentences import break_if_too_long, split_document
from skipthought_tf.text.wordpiece import Role

_CHARACTERS_FOR_SENTENCE_MODELS = 500
# A model may read much more, but one vector of a whole book is near none of its pages.
_CHARACTERS_FOR_DOCUMENT_MODELS = 8000
_MOST_BYTES_PER_CHARACTER = 4
_HEADLINE = 200
# Best first: a paragraph's end, a sentence's, a word's.
_BREAKS = [re.compile(each) for each in (r"\n\s*\n", r"""[.!?…]["'”’»)]*\s|[。！？।]""", r"\s")]


class Passage(NamedTuple):
    """A row to store. Only a document's first passage carries its whole text.

    Attributes:
        outline: Its part of the document's, with lines counted from its own first.
    """

    document: StoredDocument
    number: int
    text: str
    outline: Outline = ()


def placed(document: StoredDocument, texts: Iterable[str]) -> Iterator[Passage]:
    """Yield consecutive parts of a document's text as passages, each with its own outline."""
    whole, at, line = document.text, 0, 0
    marks = document.outline or [(0, 1, "")]
    for number, text in enumerate(texts):
        found = max(at, whole.find(text, at))
        line += whole.count("\n", at, found)
        after = line + text.count("\n")
        first, last = (bisect.bisect(marks, n, key=lambda mark: mark[0]) for n in (line, after))
        own = [(mark[0] - line, *mark[1:]) for mark in marks[max(first - 1, 0) : last]]
        yield Passage(document, number, text, () if own == [(0, 1, "")] else own)
        at, line = found + len(text), after


def located(outline: Outline, line: int) -> tuple[int, str, int | None]:
    """Return the file's line, section and any page for a line of a passage."""
    if not (before := [mark for mark in outline if mark[0] <= line]):
        return line + 1, "", None
    start, source, section, *page = before[-1]
    return source + line - start, section, page[0] if page else None


def readable_text(passage: Passage, html_analyser: Analyser) -> str:
    """Return a passage's text without the tags of any cell that is written in HTML."""
    if (start := passage.document.html_start(passage.text)) is None:
        return passage.text
    return passage.text[:start] + html_analyser.visible(passage.text[start:])


def stored_keywords(
    analyser: Analyser, passages: Sequence[Passage], terms: Sequence[Sequence[str]]
) -> list[str]:
    """Return each passage's terms with spaces between them, and a line break after a headline's."""
    firsts = [row for row, each in enumerate(passages) if not each.number]
    texts, own = [passages[row].text for row in firsts], [terms[row] for row in firsts]
    lengths = dict(zip(firsts, headline_lengths(analyser, texts, own), strict=True))
    cuts = ((each, lengths.get(row, 0)) for row, each in enumerate(terms))
    return [f"{' '.join(each[:n])}\n{' '.join(each[n:])}".rstrip() for each, n in cuts]


def passage_size(encoder: SentenceEncoder) -> int:
    """Return the most characters in a passage, chosen so that the model never cuts one."""
    whole = encoder.reads_documents
    wanted = _CHARACTERS_FOR_DOCUMENT_MODELS if whole else _CHARACTERS_FOR_SENTENCE_MODELS
    return min(wanted, encoder.limits.tokens, encoder.limits.bytes // _MOST_BYTES_PER_CHARACTER)


def split_passages(text: str, size: int) -> Iterator[str]:
    """Yield consecutive parts of about equal length, as written but for the space around them."""
    start, stop = 0, len(text.rstrip())
    while start < stop:
        end = stop if stop - start <= size else _next_cut(text, start, stop, size)
        if passage := text[start:end].strip():
            yield passage
        start = end


def _next_cut(text: str, start: int, stop: int, size: int) -> int:
    # Aiming at an even share leaves no scrap for the last passage.
    share = math.ceil((stop - start) / math.ceil((stop - start) / size))
    for pattern in _BREAKS:
        if cuts := [cut.end() for cut in pattern.finditer(text, start + share // 2, start + size)]:
            return min(cuts, key=lambda cut: abs(cut - start - share))
    return start + share


def split_sentences(text: str, layout: str | None, language: str) -> list[str]:
    """Return a text's sentences, which are the passages of an index of sentences."""
    sentences = (each for paragraph in split_document(text, layout, language) for each in paragraph)
    return [piece for sentence in sentences for piece in break_if_too_long(sentence)]


def headline_lengths(
    analyser: Analyser, texts: Sequence[str], terms: Sequence[Sequence[str]]
) -> list[int]:
    """Return how many of each text's terms come from its first line, which may be its title."""
    lines = {row: text.lstrip().partition("\n")[0][:_HEADLINE] for row, text in enumerate(texts)}
    lines = {row: line for row, line in lines.items() if line != texts[row]}
    lengths = list(map(len, terms))
    for row, own in zip(lines, analyser.terms_of([*lines.values()]), strict=True):
        lengths[row] = sum(itertools.takewhile(bool, map(operator.eq, own, terms[row])))
    return lengths


def unit_vectors(
    encoder: SentenceEncoder, texts: Sequence[str], role: Role = "query"
) -> np.ndarray:
    """Return the texts' vectors at length 1, without a progress bar of their own."""
    encode = encoder.encode_query if role == "query" else encoder.encode_document
    with one_job():
        return unit_rows(encode(texts))
