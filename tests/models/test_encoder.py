import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from skipthought_tf import Encoder
from skipthought_tf.layers.weights import copied
from tests.numpy_reference import randomise, sentence_vector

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
