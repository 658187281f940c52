"""Provides the baselines that need no training: averaged word vectors, TF-IDF and BM25."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence

import bm25s
import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.scoring.representations import (
    EncodedSentences,
    Encoder,
    Representation,
    Vectorizer,
)
from skipthought_tf.text.analyser import Analyser, tokenize_texts
from skipthought_tf.text.word_vectors import WordVectors

MODEL = "model"
TF_IDF = "TF-IDF"
BM25 = "BM25"
CHANCE = "chance"
INDEX, UNTRAINED_INDEX = "index", "index, untrained"

# bm25s sets its own logger to DEBUG, which would reach the handlers of whoever calls us.
logging.getLogger("bm25s").setLevel(logging.WARNING)


class AveragedVectors:
    """Encodes a sentence as the mean of its word vectors, or as zero if it has no known word."""

    def __init__(self, word_vectors: WordVectors) -> None:
        self._vectors = word_vectors.vectors
        self._rows: dict[str, int] = {}
        # Tokens are lower case: "Paris" stands in for "paris" unless that has its own vector.
        for row, word in enumerate(word_vectors.words):
            if word == word.lower() or word.lower() not in self._rows:
                self._rows[word.lower()] = row

    def encode(self, sentences: Sequence[str]) -> np.ndarray:
        """Return float32 vectors of shape `[len(sentences), dimension]`."""
        means = np.zeros((len(sentences), self._vectors.shape[1]), np.float32)
        for mean, tokens in zip(means, tokenize_texts(sentences), strict=True):
            if rows := [self._rows[token] for token in tokens if token in self._rows]:
                mean[:] = self._vectors[rows].mean(axis=0)
        return means


class TfIdf:
    """Gives unit-length TF-IDF rows, with document frequencies from the training sentences.

    A word that training never saw gets the highest weight, so that two sentences which share
    it are still close.
    """

    def __init__(self, sentences: Iterable[str]) -> None:
        self._rows = {sentence: row for row, sentence in enumerate(dict.fromkeys(sentences))}
        self._counter = CountVectorizer(analyzer=list, dtype=np.float32)
        # The last row keeps the vocabulary from being empty.
        tokenized = [*tokenize_texts(list(self._rows)), [""]]
        self._counts = sparse.csr_array(self._counter.fit_transform(tokenized))

    def fit(self, training: Sequence[str]) -> Vectorizer:
        weighting = TfidfTransformer(sublinear_tf=True).fit(self._counts_of(training))
        return lambda sentences: sparse.csr_array(weighting.transform(self._counts_of(sentences)))

    def _counts_of(self, sentences: Sequence[str]) -> sparse.csr_array:
        if all(sentence in self._rows for sentence in sentences):
            return self._counts[[self._rows[sentence] for sentence in sentences]]
        return sparse.csr_array(self._counter.transform(tokenize_texts(sentences)))


def bm25_scores(
    queries: Iterable[str], documents: Iterable[str], language: str
) -> Iterator[np.ndarray]:
    """Yield each query's score for every document, which is minus infinity if no term matches."""
    analyser, numbers = Analyser(language=language), {"": 0}
    # An index of no terms at all cannot be built, so a wordless document holds one, "".
    numbered = [
        [numbers.setdefault(term, len(numbers)) for term in terms] or [0]
        for terms in analyser.terms_of(list(documents))
    ]
    index = bm25s.BM25()
    index.index((numbered, numbers), show_progress=False)
    for terms in analyser.terms_of(list(queries)):
        scores = index.get_scores_from_ids(index.get_tokens_ids(terms))
        yield np.where(scores > 0, scores, -np.inf)


def is_untrained(name: str) -> bool:
    """Return whether a report's column is a built-in one, which has no training run of its own."""
    built_in = (TF_IDF, BM25, INDEX, UNTRAINED_INDEX)
    return name in built_in or name.startswith(("untrained", "averaged "))


def check_names(baselines: Iterable[str], keyword_baseline: str) -> None:
    """Refuse a baseline whose scores would overwrite those of a built-in row."""
    if taken := {MODEL, keyword_baseline, CHANCE, INDEX, UNTRAINED_INDEX} & set(baselines):
        raise SkipThoughtError(f"The name {min(taken)!r} is reserved; give the baseline another.")


def represent(
    sentences: Sequence[str], model: Encoder, baselines: Mapping[str, Encoder], *, tf_idf: bool
) -> Iterator[tuple[str, Representation]]:
    """Yield the model's vectors and then each baseline's, computing them only when asked."""
    check_names(baselines, TF_IDF)
    yield MODEL, EncodedSentences(model, sentences, MODEL)
    if tf_idf:
        yield TF_IDF, TfIdf(sentences)
    for name, encoder in baselines.items():
        yield name, EncodedSentences(encoder, sentences, name)
