"""Models that are trained on real text must reach scores that no broken one would.

Every other test uses toy data, on which a model can be far worse and still pass. The scores here
are on validation data, and each floor lies between the measured score and that of a known fault.
"""

import numpy as np
import pytest

import skipthought_tf as st
from skipthought_tf.text.readers.documents import read_sentences


@pytest.fixture(scope="module")
def search_ndcg(shared_data, tmp_path_factory):
    """The nDCG@10 of each ranking, for the recipe of docs/retrieval.md on 2,304 paragraphs."""
    collection = shared_data / "retrieval" / "jsquad-ja"
    model = st.train(
        collection / "corpus.jsonl",
        tmp_path_factory.mktemp("floors") / "model",
        preset="search",
        text_column=["title", "text"],
        language="ja",
    )
    report = st.evaluate(model, retrieval=collection, split="validation")
    return {name: each["retrieval"]["ndcg10"].value for name, each in report.estimates.items()}


def test_the_search_presets_vectors_beat_their_untrained_start(search_ndcg):
    """Measured: 93.3. The untrained model has 92.3, and one without pairs of terms 86.0."""
    assert search_ndcg["model"] > 92.8


def test_the_index_beats_both_its_vectors_and_its_keywords(search_ndcg):
    """Measured: 95.0. Without character n-grams it has 94.2, and BM25 has 93.2."""
    assert search_ndcg["index"] > 94.5
    assert search_ndcg["index"] > max(search_ndcg["model"], search_ndcg["BM25"]) + 0.5


@pytest.fixture(scope="module")
def tang(shared_data, tmp_path_factory):
    """A small bi-T-skip, trained for 300 steps on eight novels."""
    novels = sorted((shared_data / "books" / "train").glob("arthur-conan-doyle--*"))[:8]
    return st.train(
        novels,
        tmp_path_factory.mktemp("floors") / "model",
        preset="bi-T-skip",
        steps=300,
        embeddings="random",
        vocabulary_size=2000,
        embedding_dimension=32,
        encoder_units=32,
        decoder_units=64,
        max_length=20,
        batch_size=64,
        learning_rate=0.01,
        validation_examples=512,
    )


def test_tangs_decoder_learns_more_than_word_frequencies(tang):
    """Measured: a perplexity of 46, where word frequencies alone give 161."""
    training = tang.card.training
    # A decoder that could see the word it has to predict would come close to 1.
    assert 20 < training.validation_perplexity < training.unigram_perplexity / 3


@pytest.mark.slow
def test_tangs_encoder_helps_its_decoder(tang, shared_data):
    """A decoder that ignored the encoder could reach that perplexity, but would score 50% here.

    Measured: 71% of an unseen novel's sentences are likelier after their own predecessor.
    """
    novel = shared_data / "books" / "valid" / "arthur-conan-doyle--the-lost-world.txt"
    sentences = [sentence for _, sentence in read_sentences([novel])][:2001]
    previous, following = sentences[:-1], sentences[1:]
    shuffled = np.random.default_rng(0).permutation(previous).tolist()
    own, other = (st.log_probability(tang, each, following) for each in (previous, shuffled))
    assert np.mean(own > other) > 0.6
