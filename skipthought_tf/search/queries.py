"""Parsing a query, which is a few words with their typos, ids and phrases, or a whole report."""

import itertools
import math
import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from skipthought_tf.search.document import StoredDocument
from skipthought_tf.search.passages import headline_lengths
from skipthought_tf.search.query_syntax import PHRASE, URL, phrase_words
from skipthought_tf.search.spelling import Speller, word_terms
from skipthought_tf.search.table.word_counts import WordCounts
from skipthought_tf.text.analyser import UNSPACED, Analyser

_LONGEST_QUERY = 200  # Characters. Anything longer, or with several lines, is a report.
_LONGEST_WITH_URLS = 1000
_MOST_WORDS_BESIDE_PHRASES = 8
_WORD = re.compile(r"(?<![\w'’./@=?&-])[^\W\d_]{3,}(?![\w'’/@]|[.-]\w|://)")
_PHRASE_OR_WORD = re.compile(f"{PHRASE.pattern}|{_WORD.pattern}")
# A term is a stop word if it is in over this share of the passages, and in over this many.
_STOP_WORD_SHARE, _FEW_PASSAGES = 0.25, 50
_MOST_KEYWORDS = 32
_MOST_WORDS_WITH_COMPOUNDS = 4
_SHORTEST_PART = 4
_PLAIN_WORD = re.compile(r"""(?<!\S)["'(]?[A-Za-z'-]+["'),.:;!?]*(?!\S)""")
_BETWEEN_CHUNKS = re.compile(rf"[\s、。・]+|(?<={UNSPACED.pattern})[,.]+")
_BETWEEN_WORDS = re.compile(r'[-\s!"$%&()*,./:;<=>?@\[\]]+')
_MOST_LOG_LINES, _FIRST_LOG_LINES = 10, 3


class QueryWord(NamedTuple):
    """A word of a query. A document holds it if it has one of the terms, or all of the parts."""

    terms: tuple[str, ...]
    parts: tuple[str, ...] = ()


@dataclass
class ParsedQuery:
    """A query in the form that the ranking needs.

    Attributes:
        text: The text that is searched. It has the corrected and completed words, and also the
            typed ones that the index has. Of a pasted report's long log, it has only the ends.
        words: What a document must hold in order to match. A report has none.
        terms: The analyser's terms of that text.
        typed_terms: The terms as they were typed, if a document could contain them all. For a
            report, those of its whole text.
        headline: The terms of the first line.
        keywords: The terms that are worth looking up, each with its IDF.
        compounds: Longer indexed terms that contain one of the query's words, or complete it.
        phrases: The words of each phrase that a hit's text must have.
        in_phrases: Words that any text with the phrases holds.
        with_phrases: If it has phrases, whether each row of the table has them all.
        named: The numbers of the documents that the query names by their ids.
        vector: The text's vector, of length 1, or zeros.
        date: When a report was filed. A pasted one is later than all others.
        may_be_question: Whether it is taken for a report only because it is long.
        own_rows: If the query is a stored document, its rows, which are never hits.
        bare_text: The whole text without its white space, by which a copy of it is known.
        corrected: The query with its spelling corrected, if any word was.
        completed: The query with its last word completed, if it was.
        has_unquoted_words: Whether it has words besides its phrases.
        quotes_ignored: Whether it has quotes that count as ordinary text.
    """

    text: str
    is_report: bool = False
    terms: Sequence[str] = ()
    typed_terms: Sequence[str] = ()
    headline: Sequence[str] = ()
    keywords: dict[str, float] = field(default_factory=dict)
    compounds: Sequence[str] = ()
    phrases: Sequence[Sequence[str]] = ()
    in_phrases: Sequence[QueryWord] = ()
    with_phrases: np.ndarray | None = None
    named: list[int] = field(default_factory=list)
    vector: np.ndarray = field(default_factory=lambda: np.zeros(1))
    date: Any = math.inf
    may_be_question: bool = False
    own_rows: frozenset[int] = frozenset()
    bare_text: str = ""
    words: Sequence[QueryWord] = ()
    corrected: str | None = None
    completed: str | None = None
    has_unquoted_words: bool = False
    quotes_ignored: bool = False


def is_report(text: str) -> bool:
    """Return whether a text is a pasted report, as opposed to a few typed words."""
    if len(text := text.strip()) > _LONGEST_WITH_URLS or "\n" in text:
        return True
    return len(URL.sub("", text).strip()) > _LONGEST_QUERY


def parse_literally(text: str, analyser: Analyser, counts: WordCounts) -> ParsedQuery:
    """Parse a query without phrases, ids or spelling correction."""
    terms = analyser.terms(text)
    (length,) = headline_lengths(analyser, [text], [terms])
    keywords = _without_stop_words(terms, counts)
    rarest = sorted(keywords, key=lambda term: (-keywords[term], term))[:_MOST_KEYWORDS]
    chosen = {term: keywords[term] for term in [*terms[:length], *rarest] if term in keywords}
    return ParsedQuery(
        text, is_report(text), terms, terms, terms[:length], chosen, bare_text=_bare(text)
    )


def parse_report(text: str, analyser: Analyser, counts: WordCounts) -> ParsedQuery:
    """Parse a pasted report. A long stack trace or log would drown its words, so it is cut."""
    lines = text.strip().split("\n")
    logged = [n for n, line in enumerate(lines) if n and _is_log_line(line)]
    cut = set(logged[_FIRST_LOG_LINES:-1] if len(logged) > _MOST_LOG_LINES else ())
    kept = "\n".join(line for n, line in enumerate(lines) if n not in cut) if cut else text
    query = parse_literally(kept, analyser, counts)
    query.is_report = True
    if cut:
        query.typed_terms, query.bare_text = analyser.terms(text), _bare(text)
    return query


def bare_text(document: StoredDocument) -> str:
    """Return a document's text without white space, and without a title that is its file's name."""
    return _bare("".join(document.parts) if document.is_untitled else document.text)


def _bare(text: str) -> str:
    return "".join(text.split())


def _is_log_line(line: str) -> bool:
    """Return whether most of a line is paths, numbers and code, and not plain words."""
    return line.isascii() and 2 * len("".join(_PLAIN_WORD.findall(line))) < len(_bare(line))


def parse_query(
    text: str, analyser: Analyser, counts: WordCounts, correct: bool = True
) -> ParsedQuery:
    """Parse a query. In a short one, find phrases and compounds.

    If `correct`, also correct its spelling and complete its last word.
    """
    if is_report(text):
        query = parse_report(text, analyser, counts)
        query.may_be_question = True
        return query
    pieces = PHRASE.split(text)
    unquoted, speller = " ".join(pieces[::2]), Speller(analyser, counts)
    words = [word for word in dict.fromkeys(_WORD.findall(unquoted)) if not UNSPACED.search(word)]
    words = [word for word in words if word_terms(analyser, word)]
    compounds = {word: _compounds(word, len(words), speller) for word in words}

    last = next((each[0] for each in _WORD.finditer(text) if each.end() == len(text)), "")
    completions = speller.completions(last) if correct and last in words else []
    whole = [word for word in words if not (completions and word == last)]
    corrections = _corrections(whole, compounds, speller) if correct else {}
    corrected = _PHRASE_OR_WORD.sub(lambda found: corrections.get(found[0], found[0]), text)
    meant = corrected.removesuffix(last) + completions[0] if completions else corrected
    replaced = corrections | ({last: completions[0]} if completions else {})

    # A replaced word is searched too if documents have it, or if it is a word of its own.
    indexed = [word for word in replaced if counts.times_written(word.lower())]
    kept = [
        word for word in replaced if word in indexed or (word == last and speller.is_real(word))
    ]
    query = parse_literally(" ".join([meant, *kept]), analyser, counts)
    query.is_report, meant_terms = False, analyser.terms(meant) if kept else query.terms
    query.typed_terms = analyser.terms(text) if indexed else meant_terms
    query.corrected = corrected if corrections else None
    query.completed = meant if completions else None

    # Besides a word's own term, these count as holding it.
    variants = {word: [] if speller.frequency(word) else [*compounds[word]] for word in words}
    for word in replaced:
        forms = [word, *(completions if word == last else ())]
        variants[word] += [word_terms(analyser, form)[-1] for form in forms]
    by_term = {
        term: variants[word]
        for word in words
        for term in word_terms(analyser, replaced.get(word, word))
    }
    query.words = [
        QueryWord(tuple(dict.fromkeys([term, *by_term.get(term, ())])), parts)
        for (term,), parts in query_words(meant, meant_terms, analyser)
    ]
    others = (term for word in words for term in (*compounds[word], *variants[word]))
    query.compounds = [term for term in dict.fromkeys(others) if term not in query.terms]

    if phrases := [each for each in map(phrase_words, pieces[1::2]) if each]:
        beside = len(analyser.words(unquoted))
        query.has_unquoted_words = beside > 0
        query.quotes_ignored = beside > _MOST_WORDS_BESIDE_PHRASES
        if not query.quotes_ignored:
            query.phrases = phrases
            quoted = " ".join(pieces[1::2])
            quoted_terms = analyser.terms(quoted)
            query.keywords |= {term: counts.idf(term) for term in quoted_terms}
            # A number may be a part of a longer one, whose terms are others.
            plain = (each for each in _BETWEEN_WORDS.split(quoted) if not re.search(r"\d", each))
            needed = [word for each in plain for word in _needed_words(each, analyser)]
            query.in_phrases = needed or [QueryWord(tuple(quoted_terms))]
    return query


def _needed_words(quoted: str, analyser: Analyser) -> list[QueryWord]:
    """Return the words that a text must hold in order to have a piece of a phrase."""
    terms = analyser.terms(quoted)
    if terms and UNSPACED.search(quoted):  # A sign such as ー joins the token that follows it.
        return [QueryWord(tuple(terms))]
    return query_words(quoted, terms, analyser)


def query_words(text: str, terms: Sequence[str], analyser: Analyser) -> list[QueryWord]:
    """Return the words of a text that has these terms.

    An identifier is one word, and so is a pair of Chinese characters.
    """
    chunks = _BETWEEN_CHUNKS.split(analyser.visible(text))
    words = [word for chunk in chunks for word in _words_of(analyser, chunk)]
    if not {word.terms[0] for word in words}.issubset(terms):  # Format 1 has other terms.
        return [QueryWord((term,)) for term in dict.fromkeys(terms)]
    return list(dict.fromkeys(words))


def _words_of(analyser: Analyser, chunk: str) -> list[QueryWord]:
    words: list[QueryWord] = []
    for is_unspaced, run in itertools.groupby(analyser.words(chunk), _is_unspaced):
        tokens = list(run)
        if is_unspaced:
            pairs = list(map(operator.add, tokens, tokens[1:]))
            words += [QueryWord((each,)) for each in pairs or tokens]
        else:
            words += _whole_words(tokens, analyser.stems(tokens))
    return words


def _is_unspaced(token: str) -> bool:
    return bool(UNSPACED.match(token))


def _whole_words(tokens: list[str], stems: list[str]) -> list[QueryWord]:
    """Return the words of some tokens, in which an identifier or a version follows its parts."""
    words, end = [], len(tokens)
    while end:
        whole, start, end = tokens[end - 1], end - 1, end - 1
        while start and len("".join(tokens[start:end])) < len(whole):
            start -= 1
        is_identifier = end - start > 1 and "".join(tokens[start:end]) == whole
        words.append(QueryWord((stems[end],), tuple(stems[start:end]) if is_identifier else ()))
        if is_identifier:
            end = start
        elif end and "." in tokens[end - 1] and whole.startswith(f"{tokens[end - 1]}."):
            end -= 1
    return words[::-1]


def _compounds(word: str, words_in_query: int, speller: Speller) -> list[str]:
    """Return the terms that contain an unknown word, or a rare one of a query of few words."""
    terms, counts = word_terms(speller.analyser, word), speller.counts
    frequency = max(counts.document_frequency.get(term, 0) for term in terms)
    is_rare = words_in_query <= _MOST_WORDS_WITH_COMPOUNDS and frequency < _FEW_PASSAGES
    is_wanted = (is_rare or not frequency) and len(terms[0]) >= _SHORTEST_PART + bool(frequency)
    return counts.compounds(terms[0]) if is_wanted else []


def _corrections(
    words: Sequence[str], compounds: dict[str, list[str]], speller: Speller
) -> dict[str, str]:
    """Map each typo among some words to its correction."""
    frequency, corrections, unknown = speller.counts.document_frequency, {}, 0
    for word in words:
        in_compounds = sum(frequency[term] for term in compounds[word])
        if correction := speller.correction(word, in_compounds):
            corrections[word] = correction
        else:
            unknown += not (in_compounds or frequency.keys() & word_terms(speller.analyser, word))
    # If the index lacks most of the words, it lacks the subject, and a similar word is an accident.
    return corrections if 2 * unknown <= len(words) else {}


def _without_stop_words(terms: Sequence[str], counts: WordCounts) -> dict[str, float]:
    """Return the IDF of the indexed terms. Stop words count only in a query of nothing else."""
    frequency = {term: counts.document_frequency.get(term, 0) for term in terms}
    most = max(_STOP_WORD_SHARE * counts.passages, _FEW_PASSAGES)
    if all(count > most for count in frequency.values()):
        return {term: counts.idf(term) for term in frequency}
    return {term: counts.idf(term) for term, count in frequency.items() if 0 < count <= most}
