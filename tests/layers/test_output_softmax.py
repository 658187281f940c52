import numpy as np
import pytest
import tensorflow as tf

from skipthought_tf.layers.output_softmax import OutputSoftmax, inclusion_probabilities
from tests.numpy_reference import log_softmax, randomise

STATES = np.random.default_rng(0).normal(size=(4, 3)).astype("float32")
TARGETS = tf.constant([0, 3, 30, 59])


@pytest.mark.parametrize(("words", "sampled"), [(20_003, 1024), (60, 59), (60, 1), (10, 50)])
def test_chances_are_probabilities_that_sum_to_the_sample_size(words, sampled):
    chances = inclusion_probabilities(words, sampled)
    assert chances.sum() == pytest.approx(min(words, sampled))
    assert chances.min() > 0
    assert chances.max() <= 1


def test_a_sample_of_every_word_is_the_full_softmax():
    layer = randomise(OutputSoftmax(60, 3, sampled_words=60))
    sampled = layer.sampled_losses(STATES, TARGETS, [0, 0])
    np.testing.assert_allclose(sampled, layer.exact_losses(STATES, TARGETS), atol=1e-5)


def test_the_sampled_normaliser_is_unbiased():
    layer = randomise(OutputSoftmax(60, 3, sampled_words=15))
    draw = tf.function(lambda seed: tf.exp(layer.sampled_losses(STATES, TARGETS, seed)))
    draws = np.array([draw(tf.constant([0, step])) for step in range(600)])
    assert draws.std(axis=0).min() > 0
    exact = np.exp(layer.exact_losses(STATES, TARGETS))
    np.testing.assert_allclose(draws.mean(axis=0), exact, rtol=0.04)


@pytest.mark.parametrize("sampled_words", [1, 15])
def test_the_sampled_softmax_and_its_gradient_follow_the_equations(sampled_words):
    layer = randomise(OutputSoftmax(60, 3, sampled_words))
    # Every word is a target, so some are in the sample and the others are not.
    states = tf.constant(np.random.default_rng(1).normal(size=(60, 3)), tf.float32)
    with tf.GradientTape() as tape:
        tape.watch(states)
        losses = layer.sampled_losses(states, tf.range(60), [0, 7])
    found = map(tf.convert_to_tensor, tape.gradient(losses, [states, layer.kernel, layer.bias]))

    chances = inclusion_probabilities(60, sampled_words)
    offset = tf.random.stateless_uniform([], [0, 7], dtype=tf.float64).numpy()
    drawn = np.diff(np.floor(np.cumsum([0, *chances]) - offset))
    assert drawn.sum() == sampled_words
    h, kernel = states.numpy().astype(float), layer.kernel.numpy()
    terms = np.exp(h @ kernel.T + layer.bias.numpy()) * np.where(np.eye(60), 1, drawn / chances)
    p = terms / terms.sum(axis=1, keepdims=True)
    errors = p - np.eye(60)
    np.testing.assert_allclose(losses, -np.log(np.diag(p)), atol=1e-4)
    for value, expected in zip(found, (errors @ kernel, errors.T @ h, errors.sum(0)), strict=True):
        np.testing.assert_allclose(value, expected, atol=1e-4)


def test_a_replica_with_no_words_has_no_sampled_loss():
    layer = randomise(OutputSoftmax(60, 3, sampled_words=15))
    with tf.GradientTape() as tape:
        losses = layer.sampled_losses(STATES[:0], TARGETS[:0], [0, 0])
    assert losses.shape == [0]
    assert not np.any(tf.convert_to_tensor(tape.gradient(losses, layer.kernel)))


def test_the_full_softmax_and_its_gradient_follow_the_equations_even_for_large_logits():
    layer = randomise(OutputSoftmax(60, 3))
    layer.bias.assign(layer.bias + 200)
    states, shares = tf.constant(STATES), np.arange(1, len(TARGETS) + 1, dtype="float32")
    with tf.GradientTape() as tape:
        tape.watch(states)
        losses = layer.exact_losses(states, TARGETS)
        total = tf.reduce_sum(shares * losses)
    found = tape.gradient(total, [states, layer.kernel, layer.bias])

    h, kernel = states.numpy().astype(float), layer.kernel.numpy()
    log_p, chosen = log_softmax(h @ kernel.T + layer.bias.numpy()), np.eye(60)[np.array(TARGETS)]
    errors = shares[:, np.newaxis] * (np.exp(log_p) - chosen)
    np.testing.assert_allclose(losses, -(log_p * chosen).sum(axis=1), atol=1e-4)
    for value, expected in zip(found, (errors @ kernel, errors.T @ h, errors.sum(0)), strict=True):
        np.testing.assert_allclose(value, expected, atol=1e-4)


@pytest.mark.parametrize("policy", ["mixed_bfloat16", "mixed_float16"])
@pytest.mark.parametrize("sampled", [False, True])
def test_sixteen_bits_lose_little_over_a_whole_vocabulary(policy, sampled):
    # Added up in 16 bits, this many similar terms would stop counting after a few hundred.
    words, random = 20_003, np.random.default_rng(0)
    layer = OutputSoftmax(words, 3, sampled_words=words, dtype=policy)
    layer.kernel.assign(random.normal(0, 0.3, (words, 3)))
    layer.bias.assign(random.normal(-10, 0.3, words))
    states = tf.cast(STATES, layer.compute_dtype)
    with tf.GradientTape() as tape:
        if sampled:
            losses = layer.sampled_losses(states, TARGETS, [0, 0])
        else:
            losses = layer.exact_losses(states, TARGETS)
    d_bias = tf.convert_to_tensor(tape.gradient(losses, layer.bias))

    log_p = log_softmax(states.numpy().astype(float) @ layer.kernel.numpy().T + layer.bias.numpy())
    np.testing.assert_allclose(losses, -log_p[range(4), TARGETS], atol=0.01)
    errors = np.exp(log_p).sum(axis=0) - np.bincount(TARGETS, minlength=words)
    np.testing.assert_allclose(d_bias, errors, rtol=0.1)
