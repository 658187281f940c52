"""Model folders in format version 1. Never regenerate them: later releases must open them."""

import json
import shutil
from pathlib import Path

import keras
import numpy as np
import pytest

import skipthought_tf
from skipthought_tf import compat
from skipthought_tf.layers.weights import weight_values
from skipthought_tf.training.checkpoints import compile_for_checkpoints
from skipthought_tf.training.run_folder import Run
from tests.stored_runs import state_the_fixtures_width
from tests.support import run

STORED = Path(__file__).parent / "fixtures" / "model-v1"
GOLDEN = json.loads((STORED / "vectors.json").read_text())


def assert_golden(model, name, atol=1e-5):
    found = skipthought_tf.load(model).encode(GOLDEN["sentences"])
    np.testing.assert_allclose(found, GOLDEN[name], atol=atol)


@pytest.mark.parametrize("name", ["default", "trimmed", "tuned"])
def test_the_export_gives_its_vectors_and_can_be_exported_again(name, tmp_path):
    model = shutil.copytree(STORED / name, tmp_path / "model")
    assert run("export", model) == 0
    for version in ("1", "2"):
        assert_golden(model / version, name)
    old, new = (skipthought_tf.load(model / version).manifest for version in ("1", "2"))
    assert (new["fingerprint"], new["tokenizer"]) == (old["fingerprint"], old["tokenizer"])


@pytest.mark.parametrize("name", ["default", "trimmed"])
def test_the_keras_file_loads_with_the_checkpoints_weights(name):
    model = keras.saving.load_model(STORED / name / "training" / "model.keras")
    with np.load(STORED / name / "training" / "checkpoints" / "step-000000002.npz") as stored:
        for key, value in weight_values(model).items():
            np.testing.assert_array_equal(value, stored[key])


def test_an_old_model_keeps_its_rules_beside_a_new_one(trimmed_model, tmp_path, capsys):
    assert run("export", trimmed_model, STORED / "trimmed", "--out", tmp_path / "both") == 0
    assert "older member's tokenizer" in capsys.readouterr().err
    texts = ["The cat saw the ｏｌｄ dog."]
    old = skipthought_tf.load(STORED / "trimmed").encode(texts)
    both = skipthought_tf.load(tmp_path / "both").encode(texts)
    np.testing.assert_allclose(both[:, -old.shape[1] :], old, atol=1e-6)


@pytest.mark.parametrize("name", ["default", "trimmed"])
def test_the_run_resumes_from_its_checkpoint(name, tmp_path):
    model = shutil.copytree(STORED / name, tmp_path / "model")
    state_the_fixtures_width(model / "training")
    flags = ("--steps", 3, "--set", "learning_rate=1e-9")
    assert run("train", STORED / "corpus", "--out", model, *flags) == 0
    assert Run.find(model).checkpoints.steps() == [3, 2]
    assert_golden(model, name, atol=1e-4)
    old, new = (skipthought_tf.load(model / version).manifest for version in ("1", "2"))
    assert new["tokenizer"] == old["tokenizer"]


def test_a_run_that_is_given_other_text_names_its_own_corpus(stories, tmp_path, capsys):
    model = shutil.copytree(STORED / "trimmed", tmp_path / "model")
    corpus = shutil.copytree(STORED / "corpus", model / "training" / "corpus")
    assert run("train", stories, "--out", model, "--steps", 3) == 1
    assert f"train on {corpus}" in capsys.readouterr().err


def test_adams_moments_follow_their_weights_out_of_an_old_checkpoint():
    stored = Run.find(STORED / "default")
    model = stored.untrained_model()
    compile_for_checkpoints(model, skipthought_tf.build_optimizer(stored.config))
    stored.checkpoints.restore(model)
    gru = model.encoder.stack[0][0]
    with np.load(stored.folder / "checkpoints" / "step-000000002.npz") as arrays:
        for weight, name in (
            (model.learners()[1].embeddings, "bag.embeddings"),
            (gru.gate_bias, "encoder.stack.0.0.gate_bias"),
        ):
            index = compat.variable_index(model.optimizer, weight)
            np.testing.assert_array_equal(model.optimizer.means[index], arrays[f"adam.mean.{name}"])
    assert model.optimizer.iterations == 2


def test_the_fine_tuned_and_projected_model_predicts_and_resumes(tmp_path):
    model = shutil.copytree(STORED / "tuned", tmp_path / "model")
    flags = ("--out", model, "--epochs", 2, "--learning-rate", 1e-9)
    assert run("finetune", STORED / "trimmed", STORED / "labelled.csv", *flags) == 0
    stored, resumed = (skipthought_tf.load(model / version) for version in ("1", "2"))
    assert [each.manifest["card"]["fine_tuning"]["steps"] for each in (stored, resumed)] == [1, 2]
    for each in (stored, resumed):
        found = each.predict_proba(GOLDEN["sentences"])
        np.testing.assert_allclose(found, GOLDEN["probabilities"], atol=1e-4)
