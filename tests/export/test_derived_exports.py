import shutil

import numpy as np
import pytest

import skipthought_tf
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.projection import projection_matrix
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
    projected = unseen @ projection_matrix(sample, 100)
    assert (projected**2).sum() == pytest.approx(0.8**2 * (unseen**2).sum(), rel=0.1)


@pytest.mark.parametrize("dimension", [0, 5000])
def test_an_impossible_dimension_is_refused(default_model, dimension, tmp_path, capsys):
    assert run("export", default_model, "--dimension", dimension, "--out", tmp_path / "out") == 1
    assert f"Received: {dimension}" in capsys.readouterr().err
