import numpy as np
import pytest

import skipthought_tf as st
from skipthought_tf.text.word_vectors import WordVectors
from skipthought_tf.training.build import make_examples
from tests.support import NOUNS

SMALL = st.preset("bi-T-skip", embedding_dimension=100, encoder_units=2, decoder_units=2)
ROWS = np.random.default_rng(0).normal(size=(len(NOUNS), 100)).astype(np.float32)
UNIT_ROWS = ROWS / np.linalg.norm(ROWS, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("rows", "scale", "factor", "is_said"),
    [(UNIT_ROWS, 0, 1.7, True), (UNIT_ROWS, 0.1, 1, False), (ROWS / 10, 0, 1, False)],
)
def test_only_rows_of_length_one_are_rescaled(rows, scale, factor, is_said, corpus, caplog):
    config = SMALL.updated({"embedding_scale": scale})
    vocabulary, vectors = st.make_vocabulary(corpus, config), WordVectors(NOUNS, rows)
    built = st.build_model(config, vocabulary, corpus, vectors).encoder
    assert ("multiplied by 1.70" in caplog.text) == is_said
    by_hand = st.Encoder(len(vocabulary), 100, units=2)
    st.set_word_vectors(by_hand, vocabulary, vectors, scale)
    ids = [vocabulary.words.index(noun) for noun in NOUNS]
    for encoder in (built, by_hand):
        np.testing.assert_allclose(encoder.embeddings.numpy()[ids], factor * rows, atol=1e-6)


def test_the_seed_shuffles_training_but_not_validation(corpus):
    vocabulary = st.make_vocabulary(corpus, SMALL)

    def is_shared(split):
        configs = (SMALL.updated({"seed": seed, "batch_size": 8}) for seed in (1, 2))
        batches = (make_examples(corpus, vocabulary, each, split).batch(0) for each in configs)
        return np.array_equal(*(batch["ids"] for batch in batches))

    assert is_shared("validation") and not is_shared("train")


def test_the_output_matrix_can_start_with_the_angles_between_the_words(corpus):
    config = SMALL.updated({"decoder_units": 120, "output_start": "embeddings"})
    vocabulary, vectors = st.make_vocabulary(corpus, config), WordVectors(NOUNS, ROWS)
    model, again = (st.build_model(config, vocabulary, corpus, vectors) for _ in range(2))
    rows, kernel = model.encoder.embeddings.numpy(), model.softmax.kernel.numpy()
    rows -= rows.mean(axis=0)
    rows *= 2 / np.linalg.norm(rows, axis=1).mean()
    np.testing.assert_allclose(kernel @ kernel.T, rows @ rows.T, atol=1e-4)
    np.testing.assert_array_equal(again.softmax.kernel, kernel)


def test_condition_scale_shrinks_only_what_reads_the_sentence_vector(corpus):
    config = SMALL.updated({"objective": "skip-thought", "embeddings": "random"})
    vocabulary = st.make_vocabulary(corpus, config)
    plain, scaled = (
        st.build_model(config.updated({"condition_scale": scale}), vocabulary, corpus)
        for scale in (1, 0.1)
    )
    factors = [0.1 if "condition_kernel" in weight.name else 1 for weight in plain.weights]
    assert factors.count(0.1) == 4
    for factor, before, after in zip(factors, plain.weights, scaled.weights, strict=True):
        np.testing.assert_allclose(after.numpy(), factor * before.numpy(), rtol=1e-6)
