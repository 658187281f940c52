import keras
import numpy as np
import pytest
import tensorflow as tf

import skipthought_tf as st
from skipthought_tf.data.datasets import untuned
from tests.models.small_models import VOCABULARY, small
from tests.numpy_reference import randomise
from tests.streams import as_dataset
from tests.support import TINY, first_is_quick

PAIRS = [("a b", "c z d"), ("e", "f " * 12), ("", "g"), ("g a", "b"), ("d d", "e c")]
FIRST, SECOND = map(list, zip(*PAIRS, strict=True))
SLICES = tf.data.Dataset.from_tensor_slices


@pytest.fixture(scope="module")
def trimmed():
    model = small("bi-T-skip", embeddings="random")
    model.compile("adam", run_eagerly=True)  # Tracing would take longer than these few steps.
    return model


@pytest.mark.parametrize("name", ["default", *first_is_quick("bi-skip", "bi-T-skip")])
def test_a_pair_counts_as_a_document_of_two_sentences(name):
    model, config = small(name, embeddings="random"), st.preset(name, **TINY)
    model.compile("adam", run_eagerly=True)
    expected = model.evaluate(st.make_dataset(as_dataset(PAIRS), VOCABULARY, config), verbose=0)
    assert model.evaluate(SLICES((FIRST, SECOND)).batch(8), verbose=0) == pytest.approx(expected)


def test_pairs_come_in_any_usual_form(trimmed):
    expected = trimmed.evaluate(SLICES((FIRST, SECOND)).batch(8), verbose=0)
    forms = [SLICES(np.array(PAIRS)).batch(8)], [PAIRS], [FIRST, SECOND], [(FIRST, SECOND)]
    for arguments in (*forms, [np.array(FIRST), np.array(SECOND)]):
        assert trimmed.evaluate(*arguments, verbose=0) == pytest.approx(expected)


@pytest.mark.parametrize("name", first_is_quick("default", "bi-T-skip-fast", "bi-skip"))
@pytest.mark.slow
def test_two_replicas_learn_from_pairs_as_one_does(name, mirrored):
    settings = {**TINY, "embeddings": "random", "softmax": "full", "precision": "float32"}
    weights = []
    for strategy in (tf.distribute.get_strategy(), mirrored):
        with strategy.scope():
            model = st.build_model(st.preset(name, **settings), VOCABULARY)
            model.compile(keras.optimizers.SGD(0.01))
        before = randomise(model).get_weights()
        # The last batch has one pair, so one replica gets none.
        model.fit(untuned(SLICES((FIRST, SECOND)).batch(4)), verbose=0)
        weights.append(np.concatenate([each.ravel() for each in model.get_weights()]))
    assert np.abs(weights[0] - np.concatenate([each.ravel() for each in before])).max() > 1e-3
    np.testing.assert_allclose(*weights, atol=1e-5)


@pytest.mark.slow
def test_a_reloaded_model_trains_on_whole_sentences(trimmed, tmp_path):
    trimmed.save(tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras")
    history = model.fit(PAIRS, validation_data=PAIRS, epochs=2, verbose=0).history
    assert history["val_loss"][1] < history["val_loss"][0]


@pytest.mark.parametrize(
    ("data", "received", "advice"),
    [
        (lambda: SLICES(FIRST), r"string\[\]", r"make_dataset\(text"),
        (lambda: SLICES(FIRST).batch(4), r"string\[None\]", r"make_dataset\(text"),
        (lambda: FIRST, r"string\[5\]", r"make_dataset\(text"),
        (lambda: SLICES((FIRST, SECOND)), r"\(string\[\], string\[\]\)", r"pairs\.batch"),
        (lambda: SLICES((FIRST, [1] * 5)).batch(4), r"\(string\[None\], int32\[None\]\)", "use"),
        (lambda: SLICES({"a": FIRST}).batch(4), r"{'a': string\[None\]}", r"rows\.map"),
        (lambda: np.ones((4, 3), "int32"), r"int32\[4, 3\]", "use"),
        (lambda: {"ids": np.ones((4, 3), "int32")}, r"{'ids': int32\[4, 3\]}", "settings"),
        (
            lambda: st.make_dataset(as_dataset(PAIRS), VOCABULARY, st.preset("bi-skip")),
            r".*int32\[128, 2, 30\]}",
            "settings",
        ),
    ],
)
def test_a_wrong_batch_is_shown_beside_the_right_one(data, received, advice, trimmed):
    right = r"'targets': int\[batch, 1, time\].*\(string\[batch\], string\[batch\]\)"
    with pytest.raises(st.SkipThoughtError, match=f"{right}. Received: {received}.*{advice}"):
        trimmed.fit(data(), verbose=0)


def test_a_step_checks_its_batch_too(trimmed):
    with pytest.raises(st.SkipThoughtError, match=r"Received: \(int32\[1\], int32\[1\]\)"):
        trimmed.test_step((tf.constant([1]), tf.constant([2])))


def test_strings_need_a_vocabulary_and_no_xla():
    bare = st.SkipThought(st.Encoder(len(VOCABULARY), 4, units=4), decoder_units=4)
    compiled = small("bi-T-skip", embeddings="random", xla=True)
    for model, xla, message in ((bare, False, "no tokenizer"), (compiled, True, "XLA")):
        model.compile("adam", jit_compile=xla)
        with pytest.raises(st.SkipThoughtError, match=message):
            model.fit(SLICES((FIRST, SECOND)).batch(4), verbose=0)


def test_a_text_without_pairs_is_not_fitted_in_silence(trimmed):
    config = st.preset("bi-T-skip", **TINY)
    with pytest.raises(st.SkipThoughtError, match="no batch"):
        trimmed.fit(st.make_dataset(as_dataset([["a"], ["b"]]), VOCABULARY, config), verbose=0)
