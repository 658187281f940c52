"""What a text asks for: a few words, with their typos, ids and phrases, or a whole report."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from skipthought_tf.search.document import Document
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
_COMMON_SHARE, _FEW = 0.25, 50
_MOST_KEYWORDS = 32
_MOST_WORDS_WITH_COMPOUNDS = 4
_SHORTEST_PART = 4
_MOST_TYPISTS = 2  # Who may have made the same typo in a document.
# By a word's length: one slip makes a short word into many others.
_SHORTEST_FOR_RARE_WORDS, _SHORTEST_FOR_TWO_SLIPS, _OFTEN = 5, 9, 20


@dataclass
class ParsedQuery:
    """What is asked.

    Attributes:
        text: As it is searched. It has the mended words, and a typo that documents have too.
        typed: The terms without mending, if a document may hold them all.
        headline: The terms of its first line.
        keywords: Those of its terms that are worth looking up, with their rarity.
        compounds: Longer terms that hold one of them.
        phrases: Patterns that a hit's text must match.
        ids: Those that it may be naming.
        vector: Of length 1, or zeros.
        date: When a report was filed: for a pasted one, after all others.
        own_rows: Those of the stored document that it is.
        text_digest: That of a document which is a copy of it.
    """

    text: str
    is_report: bool = False
    terms: Sequence[str] = ()
    typed: Sequence[str] = ()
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
    """Whether a text was pasted and not typed."""
    return len(text := text.strip()) > _LONGEST_QUERY or "\n" in text


def parse_literally(text: str, analyser: Analyser, counts: WordCounts) -> ParsedQuery:
    """Every character is only text."""
    terms = analyser.terms(text)
    (length,) = headline_lengths(analyser, [text], [terms])
    keywords = _telling(terms, counts)
    rarest = sorted(keywords, key=lambda term: (-keywords[term], term))[:_MOST_KEYWORDS]
    chosen = {term: keywords[term] for term in [*terms[:length], *rarest] if term in keywords}
    digest = Document("", "", [text], {}).text_digest
    return ParsedQuery(
        text, is_report(text), terms, terms, terms[:length], chosen, text_digest=digest
    )


def parse_query(text: str, analyser: Analyser, counts: WordCounts) -> ParsedQuery:
    """With the phrases, ids, typos and parts of compounds that a short query may have."""
    if is_report(text):
        return parse_literally(text, analyser, counts)
    pieces = _PHRASE.split(text)
    loose = " ".join(pieces[::2])
    words = {word: word_terms(analyser, word) for word in _WORD.findall(loose)}
    words = {word: terms for word, terms in words.items() if terms and not UNSPACED.search(word)}
    compounds, mended, stored_too, lost = [], {}, [], 0
    for word, terms in words.items():
        holders, own = max(counts.holders.get(term, 0) for term in terms), []
        is_wanted = not holders or (len(words) <= _MOST_WORDS_WITH_COMPOUNDS and holders < _FEW)
        if is_wanted and len(terms[0]) >= _SHORTEST_PART + bool(holders):
            compounds += (own := counts.compounds(terms[0]))
        if holders <= _MOST_TYPISTS:
            least = _FEW * holders + sum(counts.holders[each] for each in own)
            if meant := _meant(word, least, analyser, counts):
                mended[word] = meant
                stored_too += [word] * bool(holders)
            lost += not (meant or least)

    # Where most words are strange to the index, so is the subject, and a near word is chance.
    if mended and 2 * lost <= len(words):
        corrected = _PHRASE_OR_WORD.sub(lambda found: mended.get(found[0], found[0]), text)
        query = parse_literally(" ".join([corrected, *stored_too]), analyser, counts)
        query.corrected, query.is_report = corrected, False
        query.typed = analyser.terms(text) if stored_too else query.typed
    else:
        query = parse_literally(text, analyser, counts)
    query.compounds = compounds
    if pieces[1:] and len(analyser.words(loose)) <= _MOST_WORDS_BESIDE_PHRASES:
        query.phrases = list(map(_pattern, pieces[1::2]))
        query.keywords |= counts.rarity(analyser.terms(" ".join(pieces[1::2])))
    whole = text.strip().strip('"')
    names = [whole] * (" " not in whole or "." in whole) + _ID.findall(whole)
    query.ids = list(dict.fromkeys(each for n in names if n for each in (n, n.upper(), n.lower())))
    return query


def word_terms(analyser: Analyser, word: str) -> list[str]:
    """A word's `terms`. A plain one needs only stemming, which takes a hundredth of the time."""
    is_plain = word.isascii() and word.isalpha() and (word[1:].islower() or word.isupper())
    return analyser.stems([word.lower()]) if is_plain else analyser.terms(word)


def _telling(terms: Sequence[str], counts: WordCounts) -> dict[str, float]:
    """The stored terms but the commonest, which count only in a query of nothing else."""
    holders = {term: counts.holders.get(term, 0) for term in terms}
    most = max(_COMMON_SHARE * counts.passages, _FEW)
    if all(count > most for count in holders.values()):
        return counts.rarity(holders)
    return counts.rarity(term for term, count in holders.items() if 0 < count <= most)


def _meant(word: str, least: int, analyser: Analyser, counts: WordCounts) -> str | None:
    """A stored word that is a slip away, and commoner than `least`."""
    least = max(least, _OFTEN if len(word) < _SHORTEST_FOR_RARE_WORDS else 0)
    for near, count in counts.near(word.lower(), 1 + (len(word) >= _SHORTEST_FOR_TWO_SLIPS)):
        # The counts also hold what is never searched, such as the words of markup.
        if count > least and len(near) > 3 and counts.holders.keys() & analyser.terms(near):
            return near
    return None


def _pattern(phrase: str) -> str:
    """For Python and for Lance: these very words, in any case and with any space between them."""
    words = (re.sub("['’]", "['’]", re.escape(word)) for word in phrase.split())
    before, after = (bool(re.match(r"[0-9A-Za-z\xc0-\u052f]", phrase.strip()[n])) for n in (0, -1))
    return (
        "(?i)" + r"(?:^|[\W_])" * before + "(" + r"\s+".join(words) + ")" + r"(?:$|[\W_])" * after
    )
