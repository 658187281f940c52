"""The search preset's encoder for a corpus: its terms, and its initial weights."""

from typing import Any

import keras
import numpy as np
import scipy.linalg
import scipy.sparse
import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.data.lexicon import Lexicon
from skipthought_tf.data.passages import Passages
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.layers.terms import Terms
from skipthought_tf.models.search.stem_bag import StemBag
from skipthought_tf.models.search.term_statistics import term_tables
from skipthought_tf.text.vocabulary import Vocabulary

LEARNT_TERMS = 28_000  # At 384 dimensions, this keeps an export under 50 MB.
_COUNTED_TOKENS = 8_000_000  # A larger corpus is sampled, so that memory is bounded.
_DECOMPOSED_PASSAGES = 10_000
_PASSAGES_PER_CALL = 500
_OVERSAMPLING = 10


def corpus_statistics(config: Config, vocabulary: Vocabulary, corpus: Corpus) -> dict[str, Any]:
    """Return the arrays that `build_stem_bag` needs, by the names under which a run stores them."""
    splits = list(map(corpus.split, config.learnt_splits))
    text = Passages(splits, vocabulary.training_ids(corpus.words), config.max_length)
    passages, documents = text.sample(_COUNTED_TOKENS)
    if corpus.has_few_documents:  # Each passage then counts as a document.
        documents = np.arange(len(passages))
    tables = term_tables(vocabulary, passages, documents, config.min_documents)
    terms = Terms(len(vocabulary), len(tables["rarity"]) - 1, len(tables["pairs"]))
    for name, table in tables.items():
        getattr(terms, name).assign(table)
    sample = passages[:: -(-len(passages) // _DECOMPOSED_PASSAGES)]
    start = _singular_vectors(terms, sample, config.embedding_dimension, config.seed)
    return {**tables, "start": start, "typical_length": np.median(list(map(len, passages)))}


def build_stem_bag(config: Config, lexicon: Lexicon, packed: bool) -> StemBag:
    """Return the untrained encoder."""
    found = lexicon.statistics
    if "start" not in found:
        raise SkipThoughtError("encoder=stems takes its terms from a corpus: pass `corpus`.")
    sizes = len(found["stems"]), len(found["rarity"]) - 1, len(found["pairs"])
    rows, width = found["start"].shape
    bag = StemBag(*sizes, rows, width, packed=packed, integers="int64")
    for weight in (*bag.terms.weights, bag.typical_length):
        weight.assign(found[weight.name])
    bag.embeddings.assign(found["start"].astype(np.float32))
    random = np.random.default_rng(config.seed)
    bag.places.assign(random.integers(2 * bag.hashed_width, size=bag.places.shape))
    return bag


def _singular_vectors(terms: Terms, passages: list[np.ndarray], width: int, seed: int) -> Any:
    """Return a row for each learnt term by latent semantic analysis, with a deviation of 1."""
    rows, blocks = min(terms.count, LEARNT_TERMS), []
    for start in range(0, len(passages), _PASSAGES_PER_CALL):
        ids = keras.utils.pad_sequences(
            passages[start : start + _PASSAGES_PER_CALL], padding="post"
        )
        found = terms.weigh(tf.constant(ids))
        texts, columns, weights = map(np.asarray, found.where(found.terms < rows))
        blocks.append(scipy.sparse.csr_array((weights, (texts, columns)), (len(ids), rows)))
    matrix = scipy.sparse.vstack(blocks, "csr")
    matrix.data /= np.sqrt(matrix.power(2).sum(axis=1)).repeat(np.diff(matrix.indptr)).clip(1e-12)
    vectors = _randomized_svd(matrix.T, min(width, *matrix.shape), seed) * np.sqrt(rows)
    return np.pad(vectors, [(0, 0), (0, width - vectors.shape[1])]).astype(np.float16)


def _randomized_svd(matrix: scipy.sparse.sparray, rank: int, seed: int) -> np.ndarray:
    """Return the leading left singular vectors, by one power iteration of Halko et al.'s method.

    scikit-learn's gives the same, but importing it would be a tenth of a small run's time.
    """
    probes = np.random.RandomState(seed).normal(size=(matrix.shape[1], rank + _OVERSAMPLING))
    sketch = matrix @ (matrix.T @ (matrix @ probes.astype(np.float32)))
    basis, _ = scipy.linalg.qr(sketch, mode="economic")
    return basis @ scipy.linalg.svd(basis.T @ matrix, full_matrices=False)[0][:, :rank]
