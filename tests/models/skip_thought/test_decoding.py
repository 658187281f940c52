"""Decoding, against brute force on a vocabulary of three words."""

import itertools
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf

import skipthought_tf as st
from skipthought_tf.layers import sequences
from skipthought_tf.layers.weights import seeded
from skipthought_tf.models.skip_thought import decoding
from skipthought_tf.text.vocabulary import END
from tests.models.own_layers import MaxOnly

WORDS, LENGTH, ROWS = (3, 4, 5), 3, 12
SENTENCES = [list(s) for n in range(LENGTH + 1) for s in itertools.product(WORDS, repeat=n)]
Z = np.random.default_rng(1).normal(size=(ROWS, 8)).astype(np.float32)


@pytest.fixture(scope="module")
def model():
    """Large weights make each word depend on those before it."""
    with seeded(0):
        model = st.SkipThought(st.Encoder(6, 4, units=2), decoder_units=5, decoder_depth=2)
    random = np.random.default_rng(0)
    model.set_weights([1.5 * random.normal(size=each.shape) for each in model.get_weights()])
    return model


def start(model, z=Z):
    return model.decode_step, model.start_decoding(tf.constant(z))


@pytest.fixture(scope="module")
def brute_force(model):
    """Each sentence's log-probability for each row, from the training loss's own path."""
    targets = np.array([[*s, END, *[0] * (LENGTH - len(s))] for s in SENTENCES], np.int32)
    targets, z = np.tile(targets, (ROWS, 1)), Z.repeat(len(SENTENCES), axis=0)
    x, mask = model._embed_previous(np.pad(targets[:, :-1], [(0, 0), (1, 0)])), targets != 0
    for cell in model.decoders[0].cells:
        x = sequences.run_cell(cell, x, mask, False, condition=tf.constant(z))
    scores = tf.nn.log_softmax(model.softmax(tf.reshape(x, [-1, 5]))).numpy()
    chosen = scores[np.arange(targets.size), targets.ravel()].reshape(targets.shape)
    return (chosen * mask).sum(axis=1).reshape(ROWS, -1)


def test_a_wide_beam_finds_the_likeliest_sentence_where_greedy_decoding_does_not(
    model, brute_force
):
    best = [SENTENCES[each] for each in brute_force.argmax(axis=1)]
    greedy = decoding.sample(*start(model), LENGTH)
    assert decoding.beam_search(*start(model), LENGTH, width=50) == best != greedy
    assert decoding.beam_search(*start(model), LENGTH, width=1) == greedy


def test_a_beam_keeps_each_candidates_own_history():
    """A table stands for a decoder that ends late, and whose words depend on all before them."""
    logits = 2 * np.random.default_rng(0).normal(size=(ROWS, 6**LENGTH, 6))
    logits[:, :6, END] -= 8
    table = tf.nn.log_softmax(logits).numpy()

    def step(words, states):
        rows, history = map(np.asarray, states[0])
        history = np.where(words == END, 0, history * 6 + words) % 6**LENGTH
        return table[rows, history], [[rows, history]]

    def total(row, sentence):
        histories = itertools.accumulate(sentence, lambda code, word: code * 6 + word, initial=0)
        return sum(table[row, h, word] for h, word in zip(histories, [*sentence, END], strict=True))

    best = [max(SENTENCES, key=lambda sentence: total(row, sentence)) for row in range(ROWS)]
    states = [[np.arange(ROWS), np.zeros(ROWS, int)]]
    assert decoding.beam_search(step, states, LENGTH, width=40) == best
    assert {2, 3} <= set(map(len, best))


def test_a_row_leaves_the_batch_when_its_sentence_has_ended():
    """Row i of this decoder writes the word 3 for i steps."""
    sizes = []

    def step(words, states):
        ((left,),) = states
        sizes.append(len(words))
        return 50 * np.eye(6, dtype=np.float32)[np.where(left > 0, 3, END)], [[left - 1]]

    states, expected = [[np.array([2, 0, 3, 1])]], [[3, 3], [], [3, 3, 3], [3]]
    assert decoding.sample(step, states, 9) == expected
    assert decoding.sample(step, states, 9, temperature=1e-60, top_p=0.5) == expected
    assert sizes == [4, 3, 2, 1] * 2
    assert decoding.beam_search(step, states, 9, width=1) == expected
    assert sizes[8:] == [4, 3, 2, 1]


@pytest.mark.parametrize("rows", [1, 1000])
def test_the_fast_step_gives_the_logits_for_few_rows_and_for_many(model, rows):
    step, states = start(model)
    words = np.arange(ROWS) % 6
    logits, _ = model.compiled_decoding().step(1, rows)(words, states)
    np.testing.assert_allclose(tf.nn.log_softmax(logits), step(words, states)[0], atol=1e-5)


def test_decoding_follows_new_weights_and_a_replaced_layer():
    model, ids = st.SkipThought(st.Encoder(6, 4, units=2), decoder_units=5), np.array([[3, 4]])
    for word in (3, 4):
        model.softmax.bias.assign(100 * np.eye(6)[word])
        assert model.generate(ids, max_length=2) == [[word, word]]
    model.encoder.pooling = MaxOnly()
    assert model.compiled_decoding().encode(tf.constant(ids, tf.int32)).shape == (1, 4)


def test_a_sentences_log_probability_is_the_sum_over_its_words_and_its_end(model, brute_force):
    ids = np.array([[*s, *[0] * (LENGTH - len(s))] for s in SENTENCES])
    found = decoding.sentence_log_probabilities(*start(model, Z[:1].repeat(len(ids), 0)), ids)
    np.testing.assert_allclose(found, brute_force[0], atol=1e-4)


@pytest.mark.parametrize(
    ("top_p", "expected"), [(0.4, [1, 0, 0]), (0.7, [5, 3, 0]), (1, [5, 3, 2])]
)
def test_top_p_draws_from_the_fewest_words_that_reach_it(top_p, expected):
    def step(words, states):
        return np.log([[0.9, 0.9, 1e-30, 0.5, 0.3, 0.2]]).repeat(len(words), axis=0), states

    drawn = Counter(row[0] for row in decoding.sample(step, [[np.zeros(4000)]], 1, 1.0, top_p))
    shares = [drawn[word] / 4000 for word in WORDS]
    np.testing.assert_allclose(shares, np.divide(expected, sum(expected)), atol=0.025)
