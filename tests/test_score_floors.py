"""Models that are trained on real text must reach scores that no broken one would.

Every other test uses toy data, on which a model can be far worse and still pass. The scores here
are on validation data, and each floor lies between the measured score and that of a known fault.
"""

import pytest

import skipthought_tf as st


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
    """Measured: 93.4. The untrained model has 92.3, and one without pairs of terms 86.0."""
    assert search_ndcg["model"] > 92.8


def test_the_index_beats_both_its_vectors_and_its_keywords(search_ndcg):
    """Measured: 95.2. Without character n-grams it has 94.2, and by its vectors alone 93.4."""
    assert search_ndcg["index"] > 94.5
    assert search_ndcg["index"] > max(search_ndcg["model"], search_ndcg["BM25"]) + 0.5


def test_a_short_run_of_tangs_model_learns_to_predict_the_next_sentence(shared_data, tmp_path):
    """Measured: a perplexity of 46, where word frequencies alone give 161."""
    novels = sorted((shared_data / "books" / "train").glob("arthur-conan-doyle--*"))[:8]
    model = st.train(
        novels,
        tmp_path / "model",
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
    training = model.card.training
    # A decoder that could see the word it has to predict would come close to 1.
    assert 20 < training.validation_perplexity < training.unigram_perplexity / 3
