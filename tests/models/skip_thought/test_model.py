import numpy as np
import pytest
import tensorflow as tf

from skipthought_tf.text.vocabulary import END
from tests.models.small_models import IDS, RUNS, TARGETS, small
from tests.numpy_reference import decoder_log_probabilities, log_softmax, sentence_vector


@pytest.mark.parametrize("layout", ["packed", "padded"])
@pytest.mark.parametrize(
    ("name", "settings", "decoders"),
    [
        ("bi-T-skip", {}, 1),
        ("uni-N-skip", {"decoder_layers": 2}, 1),
        ("kiros-bi-skip", {}, 2),
        ("bi-T-skip", {"layer_norm": True}, 1),
    ],
)
def test_decoder_losses_follow_the_equations(name, settings, decoders, layout):
    model = small(name, layout=layout, **settings)
    targets = TARGETS[:, -len(model.offsets) :]
    expected = 0.0
    for ids, neighbours in zip(IDS, targets, strict=True):
        for k, target in enumerate(neighbours):
            if words := [word for word in target if word]:
                z, decoder = sentence_vector(model.encoder, ids), model.decoders[k % decoders]
                log_p = decoder_log_probabilities(model, decoder, z, words)
                expected -= log_p[range(len(words)), words].sum()
    loss = model.loss_sum({"ids": IDS, "targets": tf.constant(targets)}, training=True)
    assert len(model.decoders) == decoders
    assert float(loss.total) == pytest.approx(expected, rel=1e-5)
    assert int(loss.predictions) == np.count_nonzero(targets)


@pytest.mark.parametrize("layer_norm", [False, True])
def test_the_decoders_gradient_is_the_same_packed_and_padded(layer_norm):
    gradients = []
    for layout in ("packed", "padded"):
        model = small("bi-skip", layout=layout, decoder_layers=2, layer_norm=layer_norm)
        with tf.GradientTape() as tape:
            loss = model.loss_sum({"ids": IDS, "targets": tf.constant(TARGETS)}, training=True)
        found = tape.gradient(loss.total, model.trainable_weights)
        gradients.append(np.concatenate([np.ravel(tf.convert_to_tensor(g)) for g in found]))
    np.testing.assert_allclose(*gradients, atol=5e-5, rtol=1e-4)


def test_a_decoders_contrastive_loss_follows_the_equations_and_is_not_reported():
    plain, model = small("bi-T-skip"), small("bi-T-skip", contrast_weight=3.0, temperature=0.2)
    vectors = np.array([sentence_vector(model.encoder, row) for row in RUNS["ids"][:5]])
    vectors -= vectors.mean(axis=0)
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    log_p = log_softmax(unit @ unit.T / 0.2 - np.diag([1e9] * 5))
    expected = -sum(log_p[[i, j], [j, i]].sum() for i, j in [(0, 1), (1, 2), (3, 4)])
    batch = {key: tf.constant(value) for key, value in RUNS.items()}
    batch["targets"] = tf.roll(batch["ids"], -1, 0)[:, None]
    loss = model.loss_sum(batch, training=True)
    assert float(loss.unreported) == pytest.approx(3 * expected, rel=1e-4)
    assert float(loss.total) == pytest.approx(float(plain.loss_sum(batch, training=True).total))


def test_the_recall_loss_follows_the_equations():
    model = small("bi-T-skip", recall_weight=3.0)
    sentences = [row[row > 0] for row in RUNS["ids"][:5]]
    vectors = np.array([sentence_vector(model.encoder, row) for row in sentences])
    words = np.unique(np.concatenate(sentences))
    queries = (vectors - vectors.mean(axis=0)) @ model.recall_kernel.numpy()
    log_p = log_softmax(queries @ model.encoder.embeddings.numpy()[words].T)
    expected = -sum(log_p[i, words.searchsorted(row)].sum() for i, row in enumerate(sentences))
    batch = {"ids": tf.constant(RUNS["ids"]), "targets": tf.constant(RUNS["ids"][:, None])}
    assert float(model.loss_sum(batch, True).unreported) == pytest.approx(3 * expected, rel=1e-4)
    assert model.loss_sum(batch, False).unreported == 0


def test_greedy_decoding_takes_the_likeliest_word_and_sampling_is_seeded():
    model = small("bi-skip")
    z = sentence_vector(model.encoder, IDS[0])
    words = model.generate(IDS[:1], offset=1, max_length=4)[0]
    log_p = decoder_log_probabilities(model, model.decoders[1], z, [*words, END])
    assert (log_p[:, END:].argmax(axis=1) + END).tolist()[:4] == [*words, END][:4]
    samples = [model.generate(IDS, temperature=2.0, seed=seed) for seed in (1, 1, 2)]
    assert samples[0] == samples[1] != samples[2]


def test_decode_step_gives_each_words_log_probability_and_its_states_can_be_reordered():
    model, words = small("bi-skip", decoder_layers=2), [5, 3, END]
    z = model.encoder(IDS[:2])
    expected = decoder_log_probabilities(model, model.decoders[0], z[1].numpy(), words)
    states = model.start_decoding(z, offset=-1)
    states = tf.nest.map_structure(lambda each: tf.gather(each, [1]), states)
    for previous, row in zip([0, *words], expected, strict=False):
        log_p, states = model.decode_step(tf.constant([previous]), states, offset=-1)
        np.testing.assert_allclose(log_p[0], row, atol=1e-5)


def test_hashed_ids_count_as_the_unknown_word_on_both_sides():
    model = small("bi-T-skip", recall_weight=1.0)

    def losses(word):
        ids = tf.constant([[3, word, 0], [word, 4, 5]])
        loss = model.loss_sum({"ids": ids, "targets": ids[::-1, None]}, training=True)
        return float(loss.total), float(loss.unreported)

    assert losses(23591) == losses(1) != losses(6)


def test_a_custom_loop_draws_a_new_sample_of_words_without_compile():
    model = small("bi-skip", softmax="sampled", sampled_words=3)
    batch = {"ids": tf.constant(IDS), "targets": tf.constant(TARGETS)}
    losses = {float(model.loss_sum(batch, training=True).total) for _ in range(5)}
    assert len(losses) > 1 and np.isfinite(list(losses)).all()
