"""Parsing a query, which is a few words with their typos, ids and phrases, or a whole report."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from skipthought_tf.search.document import StoredDocument
from skipthought_tf.search.passages import headline_lengths
from skipthought_tf.search.word_counts import WordCounts
from skipthought_tf.text.analyser import UNSPACED, Analyser

_LONGEST_QUERY = 200  # Characters. Anything longer, or with several lines, is a report.
_MOST_WORDS_BESIDE_PHRASES = 8
_PHRASE = re.compile(
    r'(?<![0-9A-Za-z])["“„«]([^"“”„«»]*[^\s"“”„«»][^"“”„«»]*)["”“»](?![0-9A-Za-z])'
)
_WORD = re.compile(r"(?<![\w'’./@-])[^\W\d_]{3,}(?![\w'’/@]|[.-]\w)")
_PHRASE_OR_WORD = re.compile(f"{_PHRASE.pattern}|{_WORD.pattern}")
_ID = re.compile(r"(?=\S*\d)(?=\S*[^\W\d])\w\S*\w|(?<=#)\d+")
# A term is a stop word if it is in over this share of the passages, and in over this many.
_STOP_WORD_SHARE, _FEW_PASSAGES = 0.25, 50
_MOST_KEYWORDS = 32
_MOST_WORDS_WITH_COMPOUNDS = 4
_SHORTEST_PART = 4
_MOST_PASSAGES_WITH_TYPO = 2  # A word that is in more is taken to be spelt rightly.
_SHORTEST_FOR_TWO_EDITS = 9
# One edit turns a short word into many others, so it is corrected only to a frequent one.
_SHORTEST_FOR_RARE_WORDS, _FREQUENT_WORD_COUNT = 5, 20


@dataclass
class ParsedQuery:
    """A query in the form that the ranking needs.

    Attributes:
        text: The text that is searched. It has the corrected words, and any typo that the index
            has too.
        terms: The analyser's terms of that text.
        typed_terms: The terms as they were typed, if a document could contain them all.
        headline: The terms of the first line.
        keywords: The terms that are worth looking up, each with its IDF.
        compounds: Longer indexed terms that contain one of the query's.
        phrases: Regular expressions that a hit's text must match.
        ids: The document ids that the query may be naming.
        vector: The text's vector, of length 1, or zeros.
        date: When a report was filed. A pasted one is later than all others.
        own_rows: If the query is a stored document, its rows, which are never hits.
        text_digest: The digest that a stored copy of the text would have.
        corrected: The query with its spelling corrected, if any word was.
    """

    text: str
    is_report: bool = False
    terms: Sequence[str] = ()
    typed_terms: Sequence[str] = ()
    headline: Sequence[str] = ()
    keywords: dict[str, float] = field(default_factory=dict)
    compounds: Sequence[str] = ()
    phrases: Sequence[str] = ()
    ids: Sequence[str] = ()
    vector: np.ndarray = field(default_factory=lambda: np.zeros(1))
    date: float = math.inf
    own_rows: frozenset[int] = frozenset()
    text_digest: int = -1
    corrected: str | None = None


def is_report(text: str) -> bool:
    """Return whether a text is a pasted report, as opposed to a few typed words."""
    return len(text := text.strip()) > _LONGEST_QUERY or "\n" in text


def parse_literally(text: str, analyser: Analyser, counts: WordCounts) -> ParsedQuery:
    """Parse a query without phrases, ids or spelling correction."""
    terms = analyser.terms(text)
    (length,) = headline_lengths(analyser, [text], [terms])
    keywords = _without_stop_words(terms, counts)
    rarest = sorted(keywords, key=lambda term: (-keywords[term], term))[:_MOST_KEYWORDS]
    chosen = {term: keywords[term] for term in [*terms[:length], *rarest] if term in keywords}
    digest = StoredDocument("", "", [text], {}).text_digest
    return ParsedQuery(
        text, is_report(text), terms, terms, terms[:length], chosen, text_digest=digest
    )


def parse_query(text: str, analyser: Analyser, counts: WordCounts) -> ParsedQuery:
    """Parse a query. In a short one, find phrases, ids and compounds, and correct its spelling."""
    if is_report(text):
        return parse_literally(text, analyser, counts)
    pieces = _PHRASE.split(text)
    unquoted = " ".join(pieces[::2])
    words = {word: word_terms(analyser, word) for word in _WORD.findall(unquoted)}
    words = {word: terms for word, terms in words.items() if terms and not UNSPACED.search(word)}
    compounds, corrections, indexed_typos, unknown = [], {}, [], 0
    for word, terms in words.items():
        frequency, own = max(counts.document_frequency.get(term, 0) for term in terms), []
        is_wanted = not frequency or (
            len(words) <= _MOST_WORDS_WITH_COMPOUNDS and frequency < _FEW_PASSAGES
        )
        if is_wanted and len(terms[0]) >= _SHORTEST_PART + bool(frequency):
            compounds += (own := counts.compounds(terms[0]))
        if frequency <= _MOST_PASSAGES_WITH_TYPO:
            least = _FEW_PASSAGES * frequency + sum(counts.document_frequency[each] for each in own)
            if correction := _correction(word, least, analyser, counts):
                corrections[word] = correction
                indexed_typos += [word] * bool(frequency)
            unknown += not (correction or least)

    # If the index lacks most of the words, it lacks the subject, and a similar word is an accident.
    if corrections and 2 * unknown <= len(words):
        corrected = _PHRASE_OR_WORD.sub(lambda found: corrections.get(found[0], found[0]), text)
        query = parse_literally(" ".join([corrected, *indexed_typos]), analyser, counts)
        query.corrected, query.is_report = corrected, False
        query.typed_terms = analyser.terms(text) if indexed_typos else query.typed_terms
    else:
        query = parse_literally(text, analyser, counts)
    query.compounds = compounds
    if pieces[1:] and len(analyser.words(unquoted)) <= _MOST_WORDS_BESIDE_PHRASES:
        query.phrases = list(map(_phrase_pattern, pieces[1::2]))
        quoted_terms = analyser.terms(" ".join(pieces[1::2]))
        query.keywords |= {term: counts.idf(term) for term in quoted_terms}
    whole = text.strip().strip('"')
    names = [whole] * (" " not in whole or "." in whole) + _ID.findall(whole)
    query.ids = list(dict.fromkeys(each for n in names if n for each in (n, n.upper(), n.lower())))
    return query


def word_terms(analyser: Analyser, word: str) -> list[str]:
    """Return a word's terms. A plain word needs only stemming, which is a hundred times faster."""
    is_unmodified = word.isascii() and word.isalpha() and (word[1:].islower() or word.isupper())
    return analyser.stems([word.lower()]) if is_unmodified else analyser.terms(word)


def _without_stop_words(terms: Sequence[str], counts: WordCounts) -> dict[str, float]:
    """Return the IDF of the indexed terms. Stop words count only in a query of nothing else."""
    frequency = {term: counts.document_frequency.get(term, 0) for term in terms}
    most = max(_STOP_WORD_SHARE * counts.passages, _FEW_PASSAGES)
    if all(count > most for count in frequency.values()):
        return {term: counts.idf(term) for term in frequency}
    return {term: counts.idf(term) for term, count in frequency.items() if 0 < count <= most}


def _correction(word: str, least: int, analyser: Analyser, counts: WordCounts) -> str | None:
    """Return the nearest indexed word that is written more than `least` times, if there is one."""
    least = max(least, _FREQUENT_WORD_COUNT if len(word) < _SHORTEST_FOR_RARE_WORDS else 0)
    for near, count in counts.similar_words(
        word.lower(), 1 + (len(word) >= _SHORTEST_FOR_TWO_EDITS)
    ):
        # The counts also hold what is never searched, such as the words of markup.
        if (
            count > least
            and len(near) > 3
            and counts.document_frequency.keys() & analyser.terms(near)
        ):
            return near
    return None


def _phrase_pattern(phrase: str) -> str:
    """Return a regex, for Python and Lance, of these words in any case and with any spacing."""
    words = (re.sub("['’]", "['’]", re.escape(word)) for word in phrase.split())
    before, after = (bool(re.match(r"[0-9A-Za-z\xc0-\u052f]", phrase.strip()[n])) for n in (0, -1))
    return (
        "(?i)" + r"(?:^|[\W_])" * before + "(" + r"\s+".join(words) + ")" + r"(?:$|[\W_])" * after
    )
