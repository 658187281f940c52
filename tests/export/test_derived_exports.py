import shutil

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import skipthought_tf
from skipthought_tf import storage
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.int8 import Int8Table
from skipthought_tf.export.portable.conversion import CONVERSION_KIND
from skipthought_tf.export.projection import projection_matrix
from skipthought_tf.export.rounding import rounded
from skipthought_tf.export.session_check import serve
from skipthought_tf.text.word_vectors import WordVectors
from tests.support import run, train_tiny

TEXTS = ["The cat saw a dog.", "a unicorn and E4012", "", "the old griffin"]


def vectors_of(model):
    return skipthought_tf.load(model).encode(TEXTS)


def test_expansion_recovers_a_linear_map_within_the_cap_and_keeps_trained_rows(trimmed_model):
    bundle = Bundle.restore(trimmed_model)
    table = bundle.model.parts[0].encoder.embeddings.numpy()
    random = np.random.default_rng(0)
    wanted = random.normal(size=(3, 8))
    rows = np.vstack([table[3:], wanted]) @ random.normal(size=(8, 8)) + 1
    source = WordVectors([*bundle.model.vocabulary.words[3:], "new", "newer", "newest"], rows)

    expanded, fit = bundle.model.expanded(source, limit=2)
    grown = expanded.parts[0].encoder.embeddings.numpy()
    assert expanded.vocabulary.words == [*bundle.model.vocabulary.words, "new", "newer"]
    np.testing.assert_array_equal(grown[: len(table)], table)
    np.testing.assert_allclose(grown[len(table) :], wanted[:2], atol=1e-3)
    assert fit["held_out_r_squared"] == pytest.approx(1, abs=1e-3)


def test_expanded_words_live_in_the_next_version(trimmed_model, vector_file, tmp_path):
    model = shutil.copytree(trimmed_model, tmp_path / "model")
    assert run("export", model, "--expand", vector_file) == 0
    shutil.rmtree(model / "training")
    before, after = (
        skipthought_tf.load(model / n).encode(["griffin", "unicorn", "cat"]) for n in "12"
    )
    np.testing.assert_array_equal(before[0], before[1])
    assert not np.allclose(after[0], after[1])
    np.testing.assert_allclose(after[2], before[2], atol=1e-6)


@pytest.mark.slow
def test_a_word_is_added_alike_by_train_and_by_export(default_model, corpus, vector_file, tmp_path):
    flags = ("--vectors", vector_file, "--steps", 5)
    model = train_tiny(corpus.path, tmp_path / "model", *flags, expansion_size=0)
    assert not np.allclose(vectors_of(model), vectors_of(default_model), atol=1e-2)
    assert run("export", model, "--expand", vector_file) == 0
    np.testing.assert_allclose(vectors_of(model), vectors_of(default_model), atol=1e-4)


def test_vectors_for_another_language_are_refused(trimmed_model, tmp_path, capsys):
    (tmp_path / "fr.txt").write_text("chat 1 2\nchien 3 4\n")
    out = tmp_path / "out"
    assert run("export", trimmed_model, "--expand", tmp_path / "fr.txt", "--out", out) == 1
    assert "share only 0 words" in capsys.readouterr().err
    assert not out.exists()


def test_a_combined_model_is_its_members_side_by_side(trimmed_model, default_model, tmp_path):
    assert run("export", trimmed_model, default_model, "--out", tmp_path / "both") == 0
    expected = np.hstack([vectors_of(trimmed_model), vectors_of(default_model)])
    np.testing.assert_allclose(vectors_of(tmp_path / "both"), expected, atol=1e-5)


def test_a_projected_export_is_small_of_unit_length_and_close(default_model, stories, tmp_path):
    assert run("export", default_model, "--dimension", 128, "--out", tmp_path / "small") == 0
    texts = (stories / "story-00.txt").read_text().split("\n\n")
    small = skipthought_tf.load(tmp_path / "small").encode(texts)
    full = skipthought_tf.load(default_model).encode(texts)
    assert small.shape == (len(texts), 128)
    np.testing.assert_allclose(np.linalg.norm(small, axis=1), 1, atol=1e-5)
    pairs = np.triu_indices(len(texts), 1)
    assert np.corrcoef((small @ small.T)[pairs], (full @ full.T)[pairs])[0, 1] > 0.8


def test_the_projection_keeps_directions_that_the_sample_lacks():
    random = np.random.default_rng(0)
    sample = np.pad(random.normal(size=(500, 200)), [(0, 0), (0, 200)])
    unseen = np.pad(random.normal(size=(50, 200)), [(0, 0), (200, 0)])
    projected = unseen @ projection_matrix(sample.T @ sample, 100)
    assert (projected**2).sum() == pytest.approx(0.8**2 * (unseen**2).sum(), rel=0.1)


@pytest.mark.parametrize("dimension", [0, 5000])
def test_an_impossible_dimension_is_refused(default_model, dimension, tmp_path, capsys):
    assert run("export", default_model, "--dimension", dimension, "--out", tmp_path / "out") == 1
    assert f"Received: {dimension}" in capsys.readouterr().err


@pytest.mark.slow
def test_a_new_size_and_an_outdated_conversion_are_named(trimmed_model, tmp_path, capsys):
    model = shutil.copytree(trimmed_model, tmp_path / "model")
    converted = {"runtime": "onnx", "fingerprint": skipthought_tf.load(model).fingerprint}
    storage.write_manifest(model / "onnx", CONVERSION_KIND, 1, converted)
    assert run("export", model) == 0
    assert capsys.readouterr().err == ""
    assert run("export", model, "--dimension", 4) == 0
    size, conversion = capsys.readouterr().err.splitlines()
    assert f"has 4 dimensions and {model / '2'} has 24" in size
    assert f"{model / 'onnx'} holds an older model" in conversion


@pytest.mark.slow
def test_wildcards_in_a_folders_name_stop_nothing(corpus, tmp_path):
    model = tmp_path / "runs [old]" / "m*?"
    train_tiny(corpus.path, model, "--preset", "uni-T-skip", "--steps", 1, embeddings="random")
    assert run("export", model) == 0
    np.testing.assert_array_equal(vectors_of(model / "2"), vectors_of(model / "1"))


@given(arrays(np.float32, (5, 7), elements=st.floats(-1e6, 1e6, width=32, allow_subnormal=False)))
def test_int8_keeps_each_entry_within_half_a_step_and_is_stable(table):
    table[np.abs(table) < 1e-30] = 0
    once = Int8Table(table).numpy()
    step = np.abs(table).max(axis=1, keepdims=True) / 127
    assert (np.abs(once - table) <= 0.501 * step).all()
    np.testing.assert_array_equal(Int8Table(once).numpy(), once)


@pytest.mark.slow
def test_an_int8_export_stores_no_float_table_and_stays_as_it_is(default_model, tmp_path):
    model = tmp_path / "model"
    assert run("export", default_model, "--int8", "--out", model) == 0
    full, small = skipthought_tf.load(default_model), skipthought_tf.load(model)
    stored = tf.train.load_checkpoint(str(small.path / "variables" / "variables"))
    shapes, types = stored.get_variable_to_shape_map(), stored.get_variable_to_dtype_map()
    table = [small.manifest["vocabulary_size"], 8]
    assert [types[key] for key in shapes if shapes[key] == table] == [tf.int8] * 2
    cosines = small.similarity_pairwise(small.encode(TEXTS), full.encode(TEXTS))
    assert (cosines[[bool(text) for text in TEXTS]] > 0.999).all()
    np.testing.assert_allclose(serve(str(small.path), TEXTS), small.encode(TEXTS), atol=1e-6)
    np.testing.assert_allclose(Bundle.restore(model).encode(TEXTS), small.encode(TEXTS), atol=1e-6)

    assert run("export", model) == 0
    again = skipthought_tf.load(model)
    assert again.fingerprint == small.fingerprint != full.fingerprint
    assert again.manifest["weights"] == small.manifest["weights"] != full.manifest["weights"]


def test_int8_is_refused_if_it_moves_the_vectors(trimmed_model):
    bundle = Bundle.restore(trimmed_model)
    encoder = bundle.model.parts[0].encoder
    # One huge column, which the cells ignore, leaves no precision for the others.
    encoder.embeddings.assign(encoder.embeddings.numpy() + 100 * np.eye(8)[0])
    for weight in encoder.stack[0][0].weights + encoder.stack[0][1].weights:
        if weight.shape[0] == 8:
            weight.assign(weight.numpy() * (1 - np.eye(8)[0])[:, np.newaxis])
    with pytest.raises(skipthought_tf.SkipThoughtError, match="Export without int8=True"):
        rounded(bundle, TEXTS)
