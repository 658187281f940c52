import keras
import numpy as np
import pytest
import tensorflow as tf

from skipthought_tf import build_model, build_optimizer, preset
from skipthought_tf.layers.weights import weight_values
from skipthought_tf.text.vocabulary import END, Vocabulary
from tests.models.fitting import fitted
from tests.numpy_reference import decoder_log_probabilities, log_softmax, randomise, sentence_vector
from tests.support import TINY, first_is_quick

VOCABULARY = Vocabulary("abcdefg")
IDS = np.array([[3, 4, 0], [5, 3, 6], [7, 0, 0], [0, 0, 0]], "int32")
TARGETS = np.array(
    [
        [[0, 0, 0], [5, 3, 6]],
        [[3, 4, END], [7, END, 0]],
        [[5, 3, 6], [0, 0, 0]],
        [[0, 0, 0], [0, 0, 0]],
    ],
    "int32",
)
RUNS = {
    "ids": np.array([[3, 4], [5, 0], [6, 7], [8, 3], [9, 9], [0, 0]], "int32"),
    "document": np.array([0, 0, 0, 1, 1, -1]),
    "position": np.array([0, 1, 2, 3, 4, -1]),
}
SIDE_LOSSES = {"contrast_weight": 2.0, "recall_weight": 1.0}


def small(name, **settings):
    return randomise(build_model(preset(name, **{**TINY, **settings}), VOCABULARY))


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


def test_the_contrastive_loss_follows_the_equations_within_documents():
    model = small("default")
    ids = RUNS["ids"][:5]
    vectors = np.array([sentence_vector(model.encoder, row) for row in ids])
    table = model.bag.embeddings.numpy() * model.bag.word_weights.numpy()[:, None]
    bags = np.array([table[row[row > 0]].sum(axis=0) for row in ids])
    expected = 0.0
    for view, floor in ((vectors - vectors.mean(axis=0), 0), (bags, 0.1**0.5)):
        unit = view / np.maximum(np.linalg.norm(view, axis=1, keepdims=True), floor)
        logits = unit @ unit.T / 0.1
        np.fill_diagonal(logits, -np.inf)
        # Sentences 2 and 3 are adjacent in the corpus, but in different documents.
        expected -= sum(
            log_softmax(logits)[[i, j], [j, i]].sum() for i, j in [(0, 1), (1, 2), (3, 4)]
        )
    loss = model.loss_sum({key: tf.constant(value) for key, value in RUNS.items()}, training=True)
    assert float(loss.total) == pytest.approx(expected, rel=1e-4)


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


def sgd(config):
    return keras.optimizers.SGD(0.5)


@pytest.mark.parametrize(
    ("name", "settings", "optimizer"),
    first_is_quick(
        ("uni-T-skip", {"clip_value": 0.02}, sgd),
        ("uni-T-skip", {"clip_value": 0.0, "clip_norm": 0.1, **SIDE_LOSSES}, sgd),
        (
            "uni-T-skip",
            {"softmax": "sampled", "sampled_words": 9, "clip_value": 0.02},
            build_optimizer,
        ),
    ),
)
def test_one_and_two_devices_take_the_same_update(name, settings, optimizer, corpus, mirrored):
    config = preset(name, **{**TINY, "batch_size": 32, **settings})
    start, one = fitted(config, corpus, tf.distribute.get_strategy(), optimizer)
    _, two = fitted(config, corpus, mirrored, optimizer, start)
    for key, value in one.items():
        np.testing.assert_allclose(two[key], value, atol=1e-4, err_msg=key)
    moved = np.concatenate([np.ravel(one[key] - start[key]) for key in one])
    assert np.abs(moved).max() > 2e-3
    if optimizer is sgd and config.clip_value:
        assert np.abs(moved).max() == pytest.approx(3 * 0.5 * config.clip_value, rel=1e-3)
    if config.clip_norm:
        assert np.linalg.norm(moved) <= 3 * 0.5 * config.clip_norm + 1e-5


@pytest.mark.parametrize(
    ("losses", "settings", "tolerance"),
    [(SIDE_LOSSES, {"xla": True}, 1e-4), ({}, {"precision": "mixed_bfloat16"}, 0.05)],
)
@pytest.mark.slow
def test_the_gpu_options_train_alike_on_a_cpu(losses, settings, tolerance, corpus):
    config = preset("kiros-uni-skip", **{**TINY, "batch_size": 32, "objective": "trimmed"})
    config = config.updated(losses)
    strategy = tf.distribute.get_strategy()
    start, plain = fitted(config, corpus, strategy, sgd)
    _, fast = fitted(config.updated({"layout": "padded", **settings}), corpus, strategy, sgd, start)
    change = np.concatenate([np.ravel(plain[key] - start[key]) for key in plain])
    error = np.concatenate([np.ravel(plain[key] - fast[key]) for key in plain])
    assert np.linalg.norm(error) < tolerance * np.linalg.norm(change)


@pytest.mark.parametrize("clipping", [{"clip_value": 0.02}, {"clip_value": 0.0, "clip_norm": 0.1}])
def test_a_scaled_loss_is_unscaled_before_it_is_clipped(clipping, corpus):
    config = preset("uni-T-skip", **{**TINY, "batch_size": 32, **clipping})
    strategy = tf.distribute.get_strategy()
    start, plain = fitted(config, corpus, strategy, sgd)
    _, scaled = fitted(
        config, corpus, strategy, lambda c: keras.optimizers.LossScaleOptimizer(sgd(c)), start
    )
    for key, value in plain.items():
        np.testing.assert_allclose(scaled[key], value, atol=1e-5, err_msg=key)


def test_a_regulariser_adds_its_gradient():
    steps = []
    for regulariser in (None, keras.regularizers.L2(0.25)):
        model = small("uni-T-skip", clip_value=0.0)
        weight = model.softmax.kernel
        weight.regularizer, start = regulariser, weight.numpy()
        model.compile(keras.optimizers.SGD(1.0), run_eagerly=True)
        model.train_step({"ids": IDS, "targets": tf.constant(TARGETS[:, 1:])})
        steps.append(start - weight.numpy())
    np.testing.assert_allclose(steps[1] - steps[0], 0.5 * start, atol=1e-5)


def test_no_weight_is_missed_wherever_a_layer_keeps_it():
    layer = keras.layers.Layer()
    layer.by_name, layer._private = {"a": keras.layers.LayerNormalization()}, keras.layers.Dense(2)
    for each in (layer.by_name["a"], layer._private):
        each.build((None, 3))
    assert len(weight_values(layer)) == len(layer.weights) == 4
