import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from skipthought_tf import Encoder
from skipthought_tf.layers import fast
from skipthought_tf.layers.weights import copied
from tests.numpy_reference import gru_states, randomise, sentence_vector

IDS = np.array(
    [[3, 4, 0, 0, 0], [5, 3, 3, 6, 7], [0, 0, 0, 0, 0], [8, 0, 0, 0, 0], [4, 9, 0, 0, 0]]
)
SHAPES = [
    {},
    {"bidirectional": False, "connection": "plain"},
    {"variant": "kiros", "connection": "plain", "depth": 2},
    {"layer_norm": True},
    {"layer_norm": True, "depth": 2},
    {"layer_norm": True, "variant": "kiros", "bidirectional": False},
    {"kind": "conv", "depth": 2},
]


def small(**settings):
    return randomise(Encoder(10, embedding_dimension=3, units=4, **settings))


@pytest.mark.parametrize("packed", [True, False])
@pytest.mark.parametrize("settings", SHAPES, ids=str)
def test_vectors_follow_the_equations(settings, packed):
    encoder = small(packed=packed, **settings)
    expected = [sentence_vector(encoder, row) for row in IDS]
    for training in (False, True):
        np.testing.assert_allclose(encoder(IDS, training=training), expected, atol=1e-5)


@pytest.mark.parametrize("settings", [*SHAPES[:-1], {"variant": "kiros"}], ids=str)
def test_the_hand_written_gradient_and_the_stock_gru_match_autodiff(settings):
    packed = small(**settings)
    padded = copied(packed, packed=False)
    direction = np.random.default_rng(1).normal(size=(len(IDS), packed.dimension))

    def gradients(encoder, training):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(encoder(IDS, training=training) * direction)
        return [tf.convert_to_tensor(g) for g in tape.gradient(loss, encoder.trainable_weights)]

    plain = gradients(padded, training=False)
    for encoder, training in ((packed, True), (packed, False), (padded, True)):
        for actual, expected in zip(gradients(encoder, training), plain, strict=True):
            np.testing.assert_allclose(actual, expected, atol=2e-5)


@pytest.mark.parametrize("settings", SHAPES[:3], ids=str)
def test_the_plain_path_follows_the_equations_too(settings, monkeypatch):
    monkeypatch.setattr(fast, "supports", lambda *_: False)
    encoder = small(**settings)
    expected = [sentence_vector(encoder, row) for row in IDS]
    np.testing.assert_allclose(encoder(IDS), expected, atol=1e-5)


def test_states_are_both_directions_in_the_words_order_and_zero_at_the_padding():
    encoder = small()
    states = encoder.states(np.array([[3, 23591, 5, 0], [0, 0, 0, 0]])).numpy()
    words, (forward, backward) = encoder.embeddings.numpy()[[3, 1, 5]], encoder.stack[0]
    expected = np.hstack([gru_states(forward, words), gru_states(backward, words[::-1])[::-1]])
    np.testing.assert_allclose(states[0, :3], expected, atol=1e-5)
    assert not states[0, 3].any() and not states[1].any()


@pytest.mark.parametrize("settings", [{}, {"packed": False}, {"kind": "conv"}], ids=str)
def test_dropout_differs_for_each_word_and_call_and_only_in_training(settings):
    encoder, twice = small(dropout=0.5, **settings), np.array([[5, 3, 6, 7]] * 2)
    np.testing.assert_allclose(encoder(twice)[0], sentence_vector(encoder, twice[0]), atol=1e-5)
    first, second = (encoder(twice, training=True).numpy() for _ in range(2))
    assert not np.allclose(first[0], first[1]) and not np.allclose(first, second)
    assert copied(encoder).dropout == 0.5


def test_a_dropout_rate_outside_its_range_is_named():
    with pytest.raises(ValueError, match="dropout=1"):
        small(dropout=1)


def test_a_traced_call_outside_training_has_a_gradient_too():
    encoder = small()

    def gradient(ids):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(encoder(ids))
        return tape.gradient(loss, encoder.stack[0][1].gate_recurrent_kernel)

    np.testing.assert_allclose(tf.function(gradient)(tf.constant(IDS)), gradient(IDS), atol=1e-5)


@pytest.fixture(scope="module", params=SHAPES, ids=str)
def traced(request):
    encoder = small(**request.param)
    return tf.function(encoder, input_signature=[tf.TensorSpec([None, None], tf.int32)])


@given(
    st.lists(st.lists(st.integers(1, 15), max_size=9), min_size=1, max_size=5), st.integers(1, 4)
)
def test_a_vector_depends_on_neither_its_batch_nor_its_padding(traced, sentences, spare):
    width = max(map(len, sentences)) + spare
    together = traced([row + [0] * (width - len(row)) for row in sentences])
    alone = [traced([[*row, 0]])[0] for row in sentences]
    np.testing.assert_allclose(together, alone, atol=1e-5)
