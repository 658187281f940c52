"""Corpora, runs and exports in format versions 2 and 3. Never regenerate them."""

import json
import shutil
from pathlib import Path

import keras
import numpy as np
import pytest

import skipthought_tf as st
from skipthought_tf.runtime.model_folder import open_export
from skipthought_tf.training.run_folder import Run
from skipthought_tf.training.sample import sample_of
from tests.stored_runs import state_the_fixtures_width


@pytest.fixture
def stored(tmp_path, version):
    shutil.unpack_archive(Path(__file__).parent / "fixtures" / f"model-v{version}.zip", tmp_path)
    return tmp_path


def assert_golden(encode, stored, name, texts=slice(None)):
    golden = json.loads((stored / "vectors.json").read_text())
    np.testing.assert_allclose(encode(golden["sentences"][texts]), golden[name][texts], atol=1e-4)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("name", ["default", "search", "int8"])
def test_the_export_gives_its_vectors_and_is_rebuilt_from_its_weights(name, stored):
    model = st.load(stored / name)
    assert_golden(model.encode, stored, name)
    backbone = st.load_backbone(model)
    assert_golden(backbone, stored, name)
    assert backbone.fingerprint() == model.fingerprint


@pytest.mark.parametrize("version", [2])
def test_a_search_model_that_is_exported_again_keeps_its_vectors_and_runs_in_numpy(stored, caplog):
    old, new = st.load(stored / "search"), st.load(st.export_model(stored / "search"))
    assert new.manifest["numpy"] and not old.manifest["numpy"]
    assert (new.fingerprint, new.analyser) == (old.fingerprint, old.analyser)
    assert_golden(new.encode, stored, "search")
    assert "lists words that only one document holds" in caplog.text


@pytest.mark.parametrize(
    ("version", "name"),
    [
        (2, "default"),
        (2, "search"),
        pytest.param(3, "default", marks=pytest.mark.slow),
        (3, "search"),
    ],
)
def test_the_keras_file_loads_and_the_run_resumes_from_its_corpus(name, stored):
    run = state_the_fixtures_width(stored / name / "training")
    # The last text has a word that only the export added.
    assert_golden(keras.saving.load_model(run / "model.keras"), stored, name, slice(3))
    resumed = st.train(run / "corpus", stored / name, steps=3, learning_rate=1e-9)
    assert resumed.manifest["card"]["training"]["steps"] == 3
    assert_golden(resumed.encode, stored, name)


@pytest.mark.parametrize("version", [2])
def test_tuning_on_pairs_resumes(stored):
    files = stored / "default", stored / "pairs.csv", stored / "tuned"
    resumed = st.finetune(*files, epochs=2, learning_rate=1e-9)
    assert resumed.manifest["card"]["fine_tuning"]["steps"] == 2
    assert_golden(resumed.encode, stored, "tuned")


def test_a_taught_run_resumes_without_its_teacher(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "fixtures" / "taught-run-v2.zip", tmp_path)
    run = state_the_fixtures_width(tmp_path / "taught" / "training")
    assert_golden(keras.saving.load_model(run / "model.keras"), tmp_path, "taught", slice(3))
    resumed = st.train(run / "corpus", run.parent, steps=3, learning_rate=1e-9)
    assert resumed.manifest["card"]["training"]["steps"] == 3
    assert_golden(resumed.encode, tmp_path, "taught")


@pytest.mark.parametrize("version", [2])
def test_a_tuned_model_keeps_its_sample_when_it_is_exported_again(stored):
    sample = sample_of(open_export(stored / "tuned"))
    assert sample and sample_of(open_export(st.export_model(stored / "tuned"))) == sample


@pytest.mark.parametrize("version", [3])
def test_a_released_run_has_the_hashed_width_of_its_release(stored):
    assert Run.find(stored / "default").config.hashed_width == 600
    assert st.load(stored / "default").card.settings["hashed_width"] == 600
