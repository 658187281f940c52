"""The terms of every passage, by passage and by term.

A term's number is its place among the sorted terms. Each commit writes these arrays anew, so they
depend only on the stored passages, and hold nothing of a removed one.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from skipthought_tf.search.table.arrays import Lists, looked_up, starts_of

_K1, _B = 1.2, 0.75  # BM25's saturation of term frequency, and its length normalisation.


class TermLists(NamedTuple):
    """Some passages' terms in reading order, as places in a `dictionary` of their own."""

    dictionary: pa.Array
    tokens: np.ndarray
    lengths: np.ndarray
    headline_lengths: np.ndarray

    @classmethod
    def parsed(cls, keywords: Sequence[str]) -> "TermLists":
        """Read texts that have spaces between their terms, and a line break after a headline's."""
        texts = pc.ascii_trim_whitespace(pa.array(keywords, pa.large_string()))
        lists = pc.ascii_split_whitespace(pc.if_else(pc.equal(texts, ""), None, texts))
        terms = lists.flatten().dictionary_encode()
        headlines = np.array([len(each.partition("\n")[0].split()) for each in keywords], np.int32)
        return cls(terms.dictionary, terms.indices.to_numpy(), np.diff(lists.offsets), headlines)


class InvertedIndex:
    """One version's terms and postings.

    Attributes:
        passages: The number of passages.
        tokens: Each passage's terms, in reading order.
        headline_lengths: How many of each passage's first terms are its document's first line.
        headline_weights: The summed IDF of each headline's distinct terms.
        postings: Each term's passages, in ascending order.
        ngram_idf: The IDF of each of the terms' character n-grams.
        ngrams_of: Each term's n-grams.
        terms_with: Each n-gram's terms.
    """

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        def lists(name: str) -> Lists:
            return Lists(arrays[name], arrays[f"{name}.starts"])

        self._terms, self._bm25 = arrays["terms"], arrays["bm25"]
        self.tokens, self.postings = lists("tokens"), lists("postings")
        self.headline_lengths = arrays["headline_lengths"]
        self.headline_weights = arrays["headline_weights"]
        self._ngrams, self.ngram_idf = arrays["ngrams"], arrays["ngram_idf"]
        self.ngrams_of, self.terms_with = lists("ngrams_of"), lists("terms_with")
        self.passages = len(self.headline_lengths)
        self.mean_length = _mean_length(self.tokens)

    @cached_property
    def terms(self) -> list[str]:
        """Every term, sorted."""
        return self._terms.to_pylist()

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each term's number."""
        return dict(zip(self.terms, itertools.count()))

    @cached_property
    def ngram_numbers(self) -> dict[str, int]:
        """Each character n-gram's number."""
        return dict(zip(self._ngrams.to_pylist(), itertools.count()))

    @cached_property
    def frequencies(self) -> np.ndarray:
        """The number of passages that hold each term."""
        return np.diff(self.postings.starts)

    def rows_with(self, term: str) -> np.ndarray:
        """Return the passages that hold a term, in ascending order."""
        number = self.numbers.get(term)
        return self.postings.values[slice(0) if number is None else self.postings.span(number)]

    def holding_any(self, terms: Iterable[str]) -> np.ndarray:
        """Return whether each passage holds one of some terms."""
        holds = np.zeros(self.passages, bool)
        for term in terms:
            holds[self.rows_with(term)] = True
        return holds

    def terms_in(self, row: int) -> list[str]:
        """Return a passage's terms, in reading order."""
        tokens = self.tokens.values[self.tokens.span(row)]
        return list(map(self.terms.__getitem__, tokens.tolist()))

    def terms_among(self, terms: Iterable[str], rows: Sequence[int]) -> list[list[str]]:
        """Return, for each of a few passages, those of these terms that it holds."""
        held: list[list[str]] = [[] for _ in rows]
        wanted = np.array(rows, np.int32)
        for term in terms:
            _, found = looked_up(wanted, self.rows_with(term))
            for own in itertools.compress(held, found.tolist()):
                own.append(term)
        return held

    def bm25(self, weights: Iterable[tuple[str, float]]) -> np.ndarray:
        """Return every passage's BM25 score for some terms, each with a weight."""
        scores = np.zeros(self.passages, np.float32)
        for term, weight in weights:
            if (number := self.numbers.get(term)) is not None:
                span = self.postings.span(number)
                added = self._bm25[span] if weight == 1 else self._bm25[span] * np.float32(weight)
                np.add.at(scores, self.postings.values[span], added)
        return scores

    def kept(self, is_kept: np.ndarray) -> TermLists:
        """Return the terms of the passages that stay."""
        lengths = np.diff(self.tokens.starts)
        tokens = self.tokens.values[is_kept.repeat(lengths)]
        return TermLists(self._terms, tokens, lengths[is_kept], self.headline_lengths[is_kept])


def character_ngrams(term: str) -> list[str]:
    """Return a term's 4-grams, which match its other forms and the compounds that contain it.

    >>> character_ngrams("cats")
    [' cat', 'cats', 'ats ']
    """
    # A word is indexed both with and without its accents. The accented term's n-grams are marked,
    # or those that the two share would count twice.
    spaced, mark = f" {term} ", "" if term.isascii() else "'"
    return [spaced[at : at + 4] + mark for at in range(len(term) - 1 or 1)]


def idf(frequency: Any, passages: int) -> Any:
    """Return the inverse document frequency, as BM25 defines it."""
    return np.log1p((passages - frequency + 0.5) / (frequency + 0.5))


def inverted_arrays(parts: Sequence[TermLists]) -> dict[str, Any]:
    """Return the arrays of an `InvertedIndex` of consecutive groups of passages."""
    used = pa.concat_arrays([part.dictionary.filter(_is_used(part)) for part in parts]).unique()
    terms = used.take(pc.sort_indices(used))
    renumbered = [
        pc.index_in(part.dictionary, terms).fill_null(0).to_numpy()[part.tokens] for part in parts
    ]
    lengths = np.concatenate([part.lengths for part in parts])
    tokens = Lists(np.concatenate(renumbered), starts_of(lengths))
    del renumbered

    postings, counts = _inverted(tokens, len(terms))
    frequencies = np.diff(postings.starts)
    idfs = idf(frequencies, len(lengths))
    norms = (_K1 * (1 - _B + _B * lengths / _mean_length(tokens))).astype(np.float32)
    counts /= counts + norms[postings.values]
    counts *= ((_K1 + 1) * idfs).astype(np.float32).repeat(frequencies)

    headline_lengths = np.concatenate([part.headline_lengths for part in parts])
    headlines = tokens.joined(np.arange(len(lengths)), headline_lengths)
    with_term, _ = _inverted(Lists(headlines, starts_of(headline_lengths)), len(terms))
    weights = np.bincount(with_term.values, idfs.repeat(np.diff(with_term.starts)), len(lengths))
    return {
        "terms": terms,
        **_named("tokens", tokens),
        **_named("postings", postings),
        "bm25": counts,
        "headline_lengths": headline_lengths,
        "headline_weights": weights.astype(np.float32),
        **_ngram_arrays(terms.to_pylist(), frequencies, len(lengths)),
    }


def _ngram_arrays(terms: list[str], frequencies: np.ndarray, passages: int) -> dict[str, Any]:
    lists = pa.array(map(character_ngrams, terms), pa.list_(pa.large_string()), size=len(terms))
    found, owners = lists.flatten().dictionary_encode(), lists.value_parent_indices().to_numpy()
    known, numbers = found.dictionary, found.indices.to_numpy()
    ngrams_of = Lists(numbers, lists.offsets.to_numpy())
    # The terms that contain an n-gram are taken to fall on the passages independently.
    expected = np.bincount(numbers, frequencies[owners], len(known)) / max(passages, 1)
    return {
        "ngrams": known,
        "ngram_idf": idf(-passages * np.expm1(-expected), passages).astype(np.float32),
        **_named("ngrams_of", ngrams_of),
        **_named("terms_with", _inverted(ngrams_of, len(known))[0]),
    }


def _inverted(lists: Lists, distinct: int) -> tuple[Lists, np.ndarray]:
    """Return the lists that hold each value, and how often each of them does."""
    from scipy.sparse import csr_matrix  # It is slow to import, and a query needs none of it.

    ones, shape = np.ones(len(lists.values), np.float32), (len(lists.starts) - 1, distinct)
    matrix = csr_matrix((ones, *lists), shape).tocsc()
    matrix.sum_duplicates()
    holders = Lists(matrix.indices.astype(np.int32, copy=False), matrix.indptr.astype(np.int64))
    return holders, matrix.data


def _is_used(part: TermLists) -> np.ndarray:
    is_used = np.zeros(len(part.dictionary), bool)
    is_used[part.tokens] = True
    return is_used


def _named(name: str, lists: Lists) -> dict[str, np.ndarray]:
    return {name: lists.values, f"{name}.starts": lists.starts}


def _mean_length(tokens: Lists) -> float:
    return max(len(tokens.values) / max(len(tokens.starts) - 1, 1), 1)
