"""What a run knows about words before it trains: which to learn, their counts and vectors."""

import itertools
import json
import logging
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from skipthought_tf import migrations
from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.data.distillation_targets import DistillationTargets
from skipthought_tf.data.word_counts import WordCounts
from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.storage import staged_file
from skipthought_tf.text.vocabulary import (
    END,
    SPECIAL_WORDS,
    UNKNOWN,
    Vocabulary,
    words_from_bytes,
    words_to_bytes,
)
from skipthought_tf.text.word_vectors import WordVectors, read_word_vectors, train_word_vectors

logger = logging.getLogger(__name__)

# word2vec reads about this many tokens: many epochs of a small corpus, a sample of a large one.
WORD2VEC_TOKENS = 60_000_000
_MOST_WORD2VEC_EPOCHS = 20
_SMALL_CORPUS_TOKENS = 1_000_000
_RARE = 3e-5
_GUESSED_COMMONEST = 1_000_000
_STATISTICS, _TARGETS = "survey.", "lessons."  # The prefixes of their arrays' stored names.


@dataclass(frozen=True)
class Lexicon:
    """A run's words. It is stored, so that exporting needs neither corpus nor vector file.

    Attributes:
        vocabulary: The words that are trained.
        vectors: Pretrained vectors, for these words and for those that expansion may add.
        counts: How often each of those words occurs. The unknown word counts all other tokens,
            and the end mark counts sentences.
        statistics: What the search preset has measured on the corpus.
        targets: A teacher's vectors for some of the corpus's texts.
    """

    vocabulary: Vocabulary
    vectors: WordVectors | None
    counts: Counter[str]
    statistics: dict[str, np.ndarray] = field(default_factory=dict)
    targets: DistillationTargets | None = None

    @classmethod
    def guessed(cls, vocabulary: Vocabulary, vectors: WordVectors | None = None) -> "Lexicon":
        """Guess the counts by Zipf's law, since a vocabulary is in order of frequency."""
        ranked = enumerate(vocabulary.words[END:], start=1)
        return cls(vocabulary, vectors, Counter({w: _GUESSED_COMMONEST // r for r, w in ranked}))

    def frequencies(self) -> np.ndarray:
        """Return each word's share of the text, with all others counted as the unknown word."""
        counts = np.array([self.counts[word] for word in self.vocabulary.words], float)
        counts[UNKNOWN] += self.counts.total() - counts.sum()
        return counts / counts.sum()

    def word_weights(self) -> np.ndarray:
        """Return weights like IDF: from near 0 for "the" to 1 for a word that is rare or unseen."""
        weights = (np.log(self.frequencies() + _RARE) / np.log(_RARE)) ** 2
        weights[UNKNOWN] = 0  # Two unknown words have nothing in common.
        return weights

    def log_unigram(self) -> np.ndarray:
        """Return the log-probabilities of a model that ignores context, with add-one smoothing."""
        counts = self.frequencies() * self.counts.total() + 1
        return np.log(counts / counts.sum())

    def save(self, path: Path) -> None:
        """Write a .npz file."""
        vectors = self.vectors or WordVectors([], np.zeros((0, 0), np.float32))
        targets = self.targets.arrays() if self.targets else {}
        with staged_file(path) as staging:
            np.savez(
                staging,
                allow_pickle=False,
                vocabulary=_pack(self.vocabulary.words),
                spelling=np.array(json.dumps(self.vocabulary.spelling())),
                vector_words=_pack(vectors.words),
                vectors=vectors.vectors,
                counted_words=_pack(list(self.counts)),
                counts=np.array(list(self.counts.values())),
                **{_STATISTICS + name: array for name, array in self.statistics.items()},
                **{_TARGETS + name: array for name, array in targets.items()},
            )

    @classmethod
    def load(cls, path: Path) -> "Lexicon":
        """Read what `save` wrote."""
        try:
            with np.load(path, allow_pickle=False) as stored:
                words = _unpack(stored["vector_words"])
                counts = zip(
                    _unpack(stored["counted_words"]), stored["counts"].tolist(), strict=True
                )
                spelling = migrations.lexicon_spelling(stored)
                vocabulary = Vocabulary.spelt(_unpack(stored["vocabulary"]), spelling)
                targets = _under(_TARGETS, stored)
                return cls(
                    vocabulary,
                    WordVectors(words, stored["vectors"]) if words else None,
                    Counter(dict(counts)),
                    _under(_STATISTICS, stored),
                    DistillationTargets.from_arrays(targets) if targets else None,
                )
        except (zipfile.BadZipFile, KeyError, ValueError) as error:
            raise SkipThoughtError(f"{path} is damaged ({error}).") from error


def count_words(
    corpus: Corpus | WordCounts, vocabulary: Vocabulary, vectors: WordVectors | None
) -> Counter[str]:
    """Count, in the training split, the words of the vocabulary and those that have vectors."""
    wanted = {*vocabulary.words, *(vectors.words if vectors else ())}
    pairs = zip(corpus.words, corpus.counts.tolist(), strict=True)
    counts = Counter({word: count for word, count in pairs if word in wanted})
    counts[SPECIAL_WORDS[UNKNOWN]] = int(corpus.counts.sum()) - counts.total()
    sentences = len(corpus.split("train")) if isinstance(corpus, Corpus) else corpus.sentences
    counts[SPECIAL_WORDS[END]] = sentences
    return counts


def read_vectors_for(path: Path, vocabulary: Vocabulary, config: Config) -> WordVectors:
    """Read the vectors of the vocabulary, and of as many more words as expansion may add."""
    vectors = read_word_vectors(path, limit=config.expansion_size, keep=vocabulary.words)
    found = sum(word in vocabulary for word in vectors.words)
    if not found:
        raise SkipThoughtError(
            f"{path} has a vector for none of the corpus's words. Is it for the same language? "
            f"Without {option('vectors')}, word vectors are trained on the corpus."
        )
    logger.info(
        f"Word vectors: {vectors.vectors.shape[1]} dimensions, for {found:,} of "
        f"{len(vocabulary) - len(SPECIAL_WORDS):,} vocabulary words; "
        f"{vectors.skipped_rows:,} malformed rows skipped"
    )
    return vectors


def learn_vectors(corpus: Corpus | WordCounts, config: Config) -> WordVectors:
    """Train word2vec on the training split, for users who have no vector file."""
    if isinstance(corpus, Corpus):
        split = corpus.split("train")
        text, bounds = split.tokens, split.offsets[split.document_offsets]
    else:
        text, bounds = corpus.tokens, corpus.document_bounds
    tokens = len(text)
    epochs = int(np.clip(round(WORD2VEC_TOKENS / tokens), 1, _MOST_WORD2VEC_EPOCHS))
    logger.info(f"No word vectors were given, so training word2vec on the corpus ({epochs} epochs)")
    vectors = train_word_vectors(
        _Passages(corpus.words, text, bounds, stride=max(1, tokens // WORD2VEC_TOKENS)),
        dimension=config.embedding_dimension,
        epochs=epochs,
        seed=config.seed,
        deterministic=config.deterministic,
        min_count=1 if tokens < _SMALL_CORPUS_TOKENS else 5,
    )
    vectors = vectors.only(
        set(itertools.compress(corpus.words, corpus.listable(config.min_documents)))
    )
    kept = config.vocabulary_size + config.expansion_size
    return WordVectors(vectors.words[:kept], vectors.vectors[:kept])


class _Passages:
    """Yields every `stride`th stretch of the documents. gensim is faster on long ones."""

    _TOKENS = 1000

    def __init__(
        self, words: list[str], tokens: np.ndarray, bounds: np.ndarray, stride: int
    ) -> None:
        self._words, self._tokens = np.array(words, object), tokens
        spans = [
            (start, min(start + self._TOKENS, end))
            for first, end in itertools.pairwise(bounds)
            for start in range(first, end, self._TOKENS)
        ]
        # Shuffled, or the vectors would lean towards the last documents.
        self._spans = np.random.default_rng(0).permutation(spans[::stride])

    def __iter__(self) -> Iterator[list[str]]:
        for start, end in self._spans:
            yield self._words[self._tokens[start:end]].tolist()


def _under(prefix: str, stored: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): stored[name] for name in stored if name.startswith(prefix)}


def _pack(words: list[str]) -> np.ndarray:
    return np.frombuffer(words_to_bytes(words), np.uint8)


def _unpack(packed: np.ndarray) -> list[str]:
    return words_from_bytes(packed.tobytes())
