"""What every part and objective must do. A new one needs a line in `CASES`."""

import random

import keras
import numpy as np
import pytest
import tensorflow as tf

import skipthought_tf as st
from skipthought_tf.config import RULES
from skipthought_tf.export.int8 import int8_tables, reading
from skipthought_tf.layers.weights import copied, named_weights, weight_values
from skipthought_tf.training.estimate import count_parameters
from tests.models.fitting import fitted
from tests.support import TINY, first_is_quick

CASES = {
    "default": ("default", {"bidirectional": False}),
    "two decoders, conv": ("bi-skip", {"encoder": "conv", "connection": "average-max"}),
    "search": ("search", {}),
}
TEXTS = ["The cat saw the old dog.", "", "A griffin met E4012 and E4012, then a hen!", "owl"]


def config_of(case, **changes):
    name, settings = CASES[case]
    return st.preset(name, **{**TINY, "batch_size": 32, **settings, **changes})


@pytest.fixture(scope="module", params=CASES)
def trained(request, corpus, vector_file):
    config = config_of(request.param)
    vocabulary = st.make_vocabulary(corpus, config)
    model = st.build_model(config, vocabulary, corpus, st.read_word_vectors(vector_file))
    model.compile(st.build_optimizer(config))
    before = weight_values(model)
    model.fit(st.make_dataset(corpus, vocabulary, config).take(2), verbose=0, shuffle=False)
    return config, model, before


def test_the_cases_cover_every_encoder_and_every_objectives_class():
    configs = [config_of(case) for case in CASES]
    assert {config.encoder for config in configs} == set(RULES["encoder"].choices)
    others = set(RULES["objective"].choices) - {config.objective for config in configs}
    assert all(st.Config(objective=name).decodes for name in others)


def test_every_part_that_learns_is_moved_by_fit(trained):
    _, model, before = trained
    moved = [key for key, value in weight_values(model).items() if (value != before[key]).any()]
    for index, part in enumerate(model.backbone.parts):
        own = [key for key in moved if key.startswith(f"backbone.parts.{index}.encoder.")]
        assert bool(own) == part.encoder.learns


def test_strings_and_ids_give_the_same_vectors_whatever_the_padding_and_layout(trained):
    backbone = trained[1].backbone
    vectors, ids = backbone(TEXTS), backbone.tokenizer(tf.constant(TEXTS)).numpy()
    assert vectors.shape == (len(TEXTS), backbone.dimension)
    assert [bool(np.any(row)) for row in vectors] == [bool(text) for text in TEXTS]
    padded = backbone.with_parts(lambda part: copied(part, packed=False))
    for model in (backbone, padded):
        np.testing.assert_allclose(model(np.pad(ids, [(0, 0), (0, 3)])), vectors, atol=1e-5)
        np.testing.assert_allclose(model(ids[3:, :1]), vectors[3:], atol=1e-5)


def test_other_words_leave_the_vectors_alone(trained):
    backbone = trained[1].backbone
    words = backbone.vocabulary
    grown = backbone.grown(words.with_words(["e4012", *reversed(words.words), "griffin"]))
    np.testing.assert_allclose(grown(TEXTS), backbone(TEXTS), atol=1e-5)


def test_the_keras_file_and_the_export_hold_what_was_trained(trained, tmp_path):
    _, model, _ = trained
    texts = [text.replace("griffin", "wren") for text in TEXTS]  # The export may add "griffin".
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_equal(weight_values(loaded), weight_values(model))
    assert loaded.backbone.fingerprint() == model.backbone.fingerprint()
    assert loaded.optimizer.iterations == 2
    st.export_encoder(model.backbone, model.backbone.vocabulary, tmp_path / "model")
    for found in (loaded(texts), st.load(tmp_path / "model").encode(texts)):
        np.testing.assert_allclose(found, model.backbone(texts), atol=1e-5)


def test_its_word_tables_can_be_read_in_int8(trained):
    backbone = trained[1].backbone
    tables = int8_tables(backbone)
    with reading(backbone, tables):
        found = backbone(TEXTS).numpy()
    # Against the float path, given the same rounded values.
    rounded = backbone.with_parts(copied)
    for name, table in tables.items():
        named_weights(rounded)[name].assign(table.numpy())
    np.testing.assert_allclose(found, rounded(TEXTS), atol=1e-6)
    assert (found != backbone(TEXTS).numpy()).any()


def test_the_summary_has_shapes_and_the_count_covers_what_is_trained(trained):
    config, model, _ = trained
    lines = []
    model.backbone.summary(print_fn=lines.append, line_length=120)
    assert f"(None, {model.backbone.dimension})" in "".join(lines)
    trainable = sum(np.prod(w.shape) for w in model.trainable_weights if len(w.shape) > 1)
    assert 0 < trainable <= count_parameters(config, len(model.backbone.vocabulary))


@pytest.mark.parametrize("case", first_is_quick(*CASES))
def test_one_and_two_replicas_take_the_same_update(case, corpus, mirrored):
    def sgd(config):
        return keras.optimizers.SGD(0.5)

    config = config_of(case, clip_value=0.0, train_embeddings=True)
    start, one = fitted(config, corpus, tf.distribute.get_strategy(), sgd)
    _, two = fitted(config, corpus, mirrored, sgd, start)
    for key, value in one.items():
        np.testing.assert_allclose(two[key], value, atol=2e-4, err_msg=key)
    assert max(np.abs(one[key] - start[key]).max() for key in one) > 2e-3


@pytest.mark.parametrize(
    ("case", "has_corpus"), [*((case, True) for case in CASES), ("two decoders, conv", False)]
)
def test_the_seed_fixes_the_start_and_leaves_the_callers_generators(
    case, has_corpus, corpus, vector_file
):
    config, vectors = config_of(case), st.read_word_vectors(vector_file)
    vocabulary, starts = st.make_vocabulary(corpus, config), []
    for _ in range(2):
        random.random()
        states = random.getstate(), np.random.get_state()[1].tolist()
        model = st.build_model(config, vocabulary, corpus if has_corpus else None, vectors)
        starts.append(weight_values(model))
        assert states == (random.getstate(), np.random.get_state()[1].tolist())
    np.testing.assert_equal(*starts)
