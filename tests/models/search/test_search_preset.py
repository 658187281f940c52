"""The search preset's encoder, batches and loss, against plain Python and NumPy."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
import scipy.sparse
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as some
from scipy.special import log_softmax
from sklearn.utils.extmath import randomized_svd

import skipthought_tf as st
from skipthought_tf.models.search.build import _randomized_svd, corpus_statistics
from skipthought_tf.text.rules import TOKENIZERS
from skipthought_tf.text.terms import NO_TERM, pair_slot
from skipthought_tf.training.build import make_examples
from tests.support import NOUNS

RULES = TOKENIZERS["documents"]
CONFIG = st.preset("search", embedding_dimension=6, batch_size=8, max_length=40)
DOCUMENTS = [
    f"The {a} chases a {b}. " + f"Chasing {b}s tires the {a}. " * (i % 9)
    for i, (a, b) in enumerate(itertools.permutations(NOUNS[:7], 2))
]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return st.prepare_corpus(DOCUMENTS, tmp_path_factory.mktemp("search") / "corpus", rules=RULES)


@pytest.fixture(scope="module")
def model(corpus):
    return st.build_model(CONFIG, st.make_vocabulary(corpus, CONFIG), corpus)


def stems_of(text):
    return [{"chases": "chase", "chasing": "chase"}.get(w, w.rstrip("s")) for w in words_of(text)]


def words_of(text):
    return text.lower().replace(".", " ").split()


def terms_of(stems):
    return [*enumerate(stems), *enumerate(itertools.pairwise(stems), start=1)]


def expected_weights(text, emphasised):
    passages = []
    for stems in map(stems_of, DOCUMENTS):
        pieces = math.ceil(len(stems) / CONFIG.max_length)
        cuts = [i * len(stems) // pieces for i in range(pieces + 1)]
        passages += [
            Counter(t for _, t in terms_of(stems[a:b])) for a, b in itertools.pairwise(cuts)
        ]
    frequency = Counter(term for each in passages for term in each)
    frequency = Counter({t: n for t, n in frequency.items() if n > 1 or isinstance(t, str)})
    repeating = Counter(term for each in passages for term in each if each[term] > 1)

    def idf(term):
        return math.log(1 + (len(passages) - frequency[term] + 0.5) / (frequency[term] + 0.5))

    def term_weight(term):
        if not emphasised:
            return idf(term) * (1 if isinstance(term, str) else 0.5)
        alike = [each for each in frequency if type(each) is type(term)]
        usual = (sum(repeating[t] for t in alike) + 1) / (sum(frequency[t] for t in alike) + 1)
        topical = ((repeating[term] + 3 * usual) / (frequency[term] + 3) / usual) ** 0.25
        return topical * (
            idf(term) if isinstance(term, str) else 0.7 * (idf(term) - max(map(idf, term)))
        )

    counts = Counter()
    for position, term in terms_of(stems_of(text)):
        if isinstance(term, str) or term in frequency:
            counts[term] += 1 + 4 * math.exp(-position / 16)
    return sorted(term_weight(term) * n / (n + 2) for term, n in counts.items())


@pytest.mark.parametrize("emphasised", [False, True])
def test_terms_are_weighted_by_the_equations(model, emphasised):
    texts = ["The owl chases the cat, chasing cats", "", "zebra zebra the dog"]
    found = model.encoder.terms.weigh(model.backbone.tokenizer(tf.constant(texts)))
    found = model.encoder.terms.emphasised(found) if emphasised else found
    for row, text in enumerate(texts):
        weights = sorted(found.weights[(found.rows == row) & (found.weights != 0)].numpy())
        np.testing.assert_allclose(
            weights, expected_weights(text.replace(",", ""), emphasised), atol=1e-5
        )


def emphasis_of_terms(documents, text, tmp_path, **settings):
    config = CONFIG.updated(settings)
    corpus = st.prepare_corpus(documents, tmp_path / "corpus", rules=RULES)
    vocabulary = st.make_vocabulary(corpus, config)
    tables = corpus_statistics(config, vocabulary, corpus)
    first, second = tables["stems"][vocabulary.lookup(vocabulary.analyser.tokens(text))]
    slot = pair_slot(first, second, len(tables["pairs"]))
    pair = tables["pairs"][slot] if tables["pair_starts"][slot] == first else NO_TERM
    return tables["emphasis"][first], tables["emphasis"][pair] if pair != NO_TERM else None


@pytest.mark.parametrize("min_documents", [1, 2])
def test_a_pair_that_one_long_document_repeats_is_not_listed(min_documents, tmp_path):
    documents = [*DOCUMENTS, "Dear Owl Fox, thank you. " * 30]
    _, pair = emphasis_of_terms(documents, "owl fox", tmp_path, min_documents=min_documents)
    assert (pair is None) == (min_documents == 2)


def test_without_spaces_a_pair_counts_for_more_and_a_character_for_less(tmp_path):
    found = []
    for a, b in ("東京", "ab"):
        documents = [f"{a} {b} 1", f"{a} {b} 2", f"{a} 3", f"{b} 4", "5"]
        found.append(emphasis_of_terms(documents, f"{a} {b}", tmp_path / a))
    (character, pair), (word, pair_of_words) = found
    assert (character, pair) == pytest.approx((0.7 * word, pair_of_words + 0.3))


def test_the_vector_is_the_two_halves_and_the_length(model):
    part, ids = model.encoder, model.backbone.tokenizer(tf.constant(["A zebra chases the old cat"]))
    _, terms, weights = map(np.asarray, part.terms.weigh(ids))
    table, places = part.embeddings.numpy(), part.places.numpy()
    learnt = sum(w * table[t] for t, w in zip(terms, weights, strict=True) if t < len(table))
    weights = part.terms.emphasised(part.terms.weigh(ids)).weights.numpy()
    hashed = np.zeros(part.hashed_width)
    for term, weight in zip(terms, weights, strict=True):
        for place in places[term % 512] + places[512 + term // 512]:
            hashed[place % len(hashed)] += weight * (-1) ** (place // len(hashed))
    halves = [s**0.5 * v / np.linalg.norm(v) for s, v in ((0.3, learnt), (0.7, hashed))]
    expected = np.concatenate([*halves, [0.5 + 0.5 * 6 / (6 + part.typical_length.numpy())]])
    np.testing.assert_allclose(
        model.backbone(ids)[0], expected / np.linalg.norm(expected), atol=1e-5
    )


def test_the_loss_matches_runs_and_rests_both_ways_and_ignores_filler(model, corpus):
    examples = make_examples(corpus, model.backbone.vocabulary, CONFIG, "train")
    batch = examples.batch(examples.steps_per_epoch - 1)
    real = batch["passage"] >= 0
    assert 1 < real.sum() < len(real)
    runs, rests = (model.encoder(batch[key]).numpy()[real, :6] / 0.3**0.5 for key in ("run", "ids"))
    logits = runs @ rests.T / CONFIG.temperature
    expected = -np.trace(log_softmax(logits, 0) + log_softmax(logits, 1))
    loss = model.loss_sum({key: tf.constant(value) for key, value in batch.items()}, True)
    np.testing.assert_allclose(loss.total, expected, rtol=1e-4)


@given(longest=some.integers(4, 70), seed=some.integers(0, 99), hold_out=some.booleans())
def test_an_epochs_runs_and_rests_hold_each_token_once(corpus, longest, seed, hold_out):
    config = CONFIG.updated({"max_length": longest, "seed": seed, "hold_out": hold_out})
    vocabulary = st.make_vocabulary(corpus, config)
    examples, seen = make_examples(corpus, vocabulary, config, "train"), Counter()
    for step in range(examples.steps_per_epoch):
        batch = examples.batch(step)
        assert batch["ids"].shape == (config.batch_size, longest)
        np.testing.assert_equal(
            examples.batch(step, slice(4, 8)), {k: v[4:] for k, v in batch.items()}
        )
        np.testing.assert_equal(batch["run"][:, 0] != 0, batch["passage"] >= 0)
        seen.update(np.hstack([batch["run"], batch["ids"]]).ravel().tolist())
    del seen[0]
    tokens = np.concatenate([corpus.split(name).tokens for name in config.learnt_splits])
    assert seen == Counter(vocabulary.lookup(corpus.words)[tokens].tolist())


def test_a_corpus_holds_the_visible_words_and_its_boilerplate_unmarked(tmp_path):
    dressed = "<p style='font: Arial'>Caf&eacute; sign</p>\n- [x] readMe"
    corpus = st.prepare_corpus([dressed, "The sign"], tmp_path / "corpus", rules=RULES)
    assert sorted(corpus.words) == ["cafe", "me", "read", "readme", "sign", "the", "x"]


def test_the_initial_vectors_are_scikit_learns_up_to_their_signs():
    matrix = scipy.sparse.random_array((90, 40), density=0.2, dtype=np.float32, random_state=1)
    expected = randomized_svd(matrix.T.tocsr(), 5, n_iter=1, random_state=3)[2]
    products = expected @ _randomized_svd(matrix.tocsc(), 5, seed=3)
    np.testing.assert_allclose(np.abs(products), np.eye(5), atol=1e-3)
