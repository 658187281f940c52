"""The one way in which text becomes words, for vectors, keywords, excerpts and baselines."""

import dataclasses
import functools
import importlib.metadata
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import Stemmer

from skipthought_tf.text.edit_chain import EditChain
from skipthought_tf.text.edits import Edit, valid_text
from skipthought_tf.text.markup import FAINT
from skipthought_tf.text.rules import DOCUMENTS, SENTENCES, Rules
from skipthought_tf.text.spans import Located, located_tokens, without_surrogates

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, where the rules make a token of each character.
UNSPACED = re.compile(
    "[\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
    "\U00020000-\U0003ffff]"
)
_TEXTS_PER_BATCH = 10_000
_SMALL_BATCH = 10_000  # Characters. Arrow compiles each pattern again for each batch.
_CHUNK = re.compile(r"\S+", re.ASCII)
_REMEMBERED, _LONGEST_REMEMBERED = 2**15, 48
T = TypeVar("T")


class Tokens(NamedTuple):
    """Text `i` is `words[n]` for each `n` of `numbers[offsets[i]:offsets[i + 1]]`."""

    words: list[str]
    numbers: np.ndarray
    offsets: np.ndarray

    def lists(self) -> list[list[str]]:
        """Return each text's tokens."""
        tokens = np.array(self.words, object)[self.numbers].tolist()
        return [tokens[a:b] for a, b in itertools.pairwise(self.offsets.tolist())]

    def first(self, most: int) -> "Tokens":
        """Return only the first `most` tokens of each text."""
        if len(self.numbers) <= most or (lengths := np.diff(self.offsets)).max() <= most:
            return self
        kept = np.arange(len(self.numbers)) - np.repeat(self.offsets[:-1], lengths) < most
        return Tokens(self.words, self.numbers[kept], np.append(0, lengths.clip(max=most).cumsum()))


class Span(NamedTuple):
    """A term, and the characters `text[start:end]` that it was made of."""

    term: str
    start: int
    end: int


@dataclass(frozen=True)
class Analyser:
    """Runs rules in Python. The graph's tokenizer gives the same `tokens`.

    >>> Analyser().terms("Retrying readFile in 東京")
    ['retri', 'read', 'file', 'readfil', 'in', '東', '京', '東京']

    Attributes:
        rules: By default, those for documents.
        language: Whose Snowball stemmer applies. Where there is none, a word is its own stem.
    """

    rules: Rules = DOCUMENTS
    language: str = "en"

    def to_json(self) -> dict[str, Any]:
        """Return the JSON values to store beside anything that holds this analyser's terms."""
        return {"rules": self.rules.to_json(), "language": self.language}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Undo `to_json`."""
        return cls(Rules.from_json(stored["rules"]), stored["language"])

    def literal(self) -> Self:
        """Return an analyser that reads tags as words, for text that is not written in HTML."""
        return dataclasses.replace(self, rules=dataclasses.replace(self.rules, markup=()))

    def tokens(self, text: str | bytes) -> list[str]:
        """Return the tokens that a model reads from a text."""
        return self._tokens.run(text, self.rules.max_bytes)[: self.rules.max_tokens]

    def tokenize(self, texts: Sequence[str | bytes]) -> Tokens:
        """Return the `tokens` of many texts, far faster than one by one."""
        return self._tokens.run_all(texts, self.rules.max_bytes).first(self.rules.max_tokens)

    def visible(self, text: str) -> str:
        """Return a text without its markup."""
        return self._keywords.text_edits(valid_text(text))

    def words(self, text: str) -> list[str]:
        """Return a whole text's unstemmed words in reading order, without case and accents."""
        return list(map(self._unaccented, self._keywords.run(text)))

    def stems(self, words: Sequence[str]) -> list[str]:
        """Return the stem of each of some `words`."""
        return _stems(self.language, words)

    def terms(self, text: str) -> list[str]:
        """Return the terms that keyword search matches, however long the text is.

        First the stem of each of its `words`. Then each word that has accents, as it is spelt,
        and, in a script without spaces, each pair of adjacent characters.
        """
        spelt = self._keywords.run(text)
        return self._stems_of(spelt) + [term for term, _, _ in self._further_terms(spelt)]

    def terms_of(self, texts: Sequence[str]) -> Iterator[list[str]]:
        """Yield the `terms` of many texts, far faster than one by one."""
        for start in range(0, len(texts), _TEXTS_PER_BATCH):
            found = self._keywords.run_all(texts[start : start + _TEXTS_PER_BATCH])
            stemmed = found._replace(words=self.stems(list(map(self._unaccented, found.words))))
            for spelt, stems in zip(found.lists(), stemmed.lists(), strict=True):
                yield stems + [term for term, _, _ in self._further_terms(spelt)]

    def spans(self, text: str) -> list[Span]:
        """Return `terms` with their places. An identifier's span covers those of its parts."""
        located = self._keywords.locate(text)
        spelt = [token for token, _, _ in located]
        stems = ((stem, at, at) for at, stem in enumerate(self._stems_of(spelt)))
        return [
            Span(term, located[first][1], located[last][2])
            for term, first, last in itertools.chain(stems, self._further_terms(spelt))
        ]

    def __hash__(self) -> int:
        return hash(self.language)  # Caches look an analyser up often, and its rules are long.

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.rules, self.language)  # Without the compiled programs.

    @functools.cached_property
    def _tokens(self) -> "_Program":
        return _program(self.rules)

    @functools.cached_property
    def _keywords(self) -> "_Program":
        return _keyword_program(self.rules)

    @property
    def _unaccented(self) -> Edit:
        return _FOLD_ACCENTS if self.rules.fold_accents else str

    def _stems_of(self, spelt: list[str]) -> list[str]:
        return list(map(_word_stemmer(self.language, self._unaccented), spelt))

    def _further_terms(self, spelt: list[str]) -> Iterator[tuple[str, int, int]]:
        """Yield accented words and character pairs, each with its first and last word's place."""
        if "".join(spelt).isascii():
            return
        unspaced, unaccented = -2, self._unaccented
        for at, word in enumerate(spelt):
            if UNSPACED.match(word):
                if unspaced == at - 1:
                    yield spelt[unspaced] + word, unspaced, at
                unspaced = at
            elif unaccented(word) != word:
                yield word, at, at


@functools.cache
def stemmer_version() -> str:
    """Return the installed stemmer's version. Another version may stem some words differently."""
    return importlib.metadata.version("PyStemmer")


def tokenize_texts(texts: Sequence[str], rules: Rules = SENTENCES) -> list[list[str]]:
    """Return each text's tokens.

    >>> tokenize_texts(["Don’t retry E4012!"])
    [['do', "n't", 'retry', 'e4012', '!']]
    """
    if isinstance(texts, str):
        raise TypeError(f"Expected a sequence of texts, received the single string {texts!r}.")
    return Analyser(rules).tokenize(texts).lists()


class _Program:
    """Rules, ready to run.

    Word edits never look across white space. So a text is edited chunk by chunk, and the results
    for recent chunks are kept.
    """

    def __init__(self, rules: Rules) -> None:
        self.text_edits, self.word_edits = map(EditChain, (rules.text_steps(), rules.word_steps()))
        self._tokens_of, self._located_in = _remembering(self._split), _remembering(self._locate)

    def run(self, text: str | bytes, most_bytes: int | None = None) -> list[str]:
        chunks = self.text_edits(valid_text(text, most_bytes)).encode().split()
        return list(itertools.chain.from_iterable(map(self._tokens_of, chunks)))

    def locate(self, text: str) -> list[Located]:
        text = without_surrogates(text)
        if self.text_edits(text) != text:
            return located_tokens(text, self.text_edits, self.word_edits)
        return [
            (token, chunk.start() + start, chunk.start() + end)
            for chunk in _CHUNK.finditer(text)
            for token, start, end in self._located_in(chunk[0])
        ]

    def run_all(self, texts: Sequence[str | bytes], most_bytes: int | None = None) -> Tokens:
        if sum(map(len, texts)) < _SMALL_BATCH:
            lists = [self.run(text, most_bytes) for text in texts]
            words = list(itertools.chain.from_iterable(lists))
            offsets = np.array([0, *itertools.accumulate(map(len, lists))])
            return Tokens(words, np.arange(len(words)), offsets)
        from skipthought_tf.text.batch_tokens import batch_tokens  # A query need not load Arrow.

        return Tokens(*batch_tokens(texts, most_bytes, self.text_edits, self.word_edits))

    def _split(self, chunk: bytes) -> list[str]:
        return [token.decode() for token in self.word_edits(chunk.decode()).encode().split()]

    def _locate(self, chunk: str) -> list[Located]:
        if self._tokens_of(chunk.encode()) == [word := chunk.lower()]:
            return [(word, 0, len(chunk))]
        return located_tokens(chunk, self.word_edits)


_program = functools.cache(_Program)


@functools.cache
def _keyword_program(rules: Rules) -> _Program:
    """Return the program for keywords, which keeps accents and leaves boilerplate to the IDF."""
    unmarked = ((FAINT, " "),)
    return _Program(dataclasses.replace(rules, boilerplate=unmarked, fold_accents=False))


def _stems(language: str, words: Sequence[str]) -> list[str]:
    try:
        return Stemmer.Stemmer(language, 0).stemWords(words)
    except KeyError:
        return list(words)


@functools.cache
def _word_stemmer(language: str, unaccented: Edit) -> Callable[[str], str]:
    return _remembering(lambda word: _stems(language, [unaccented(word)])[0])


def _remembering(function: Callable[[Any], T]) -> Callable[[Any], T]:
    """Keep a function's results for recent short strings, in a bounded amount of memory."""
    cached = functools.lru_cache(_REMEMBERED)(function)
    return lambda text: cached(text) if len(text) <= _LONGEST_REMEMBERED else function(text)


(_FOLD_ACCENTS,) = EditChain([{"step": "fold_accents"}])
