"""Model folders in format version 1. Never regenerate them: later releases must open them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import skipthought_tf
from skipthought_tf.training.run_folder import Run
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


@pytest.mark.parametrize("name", ["default", "trimmed"])
def test_the_run_resumes_from_its_checkpoint(name, tmp_path, monkeypatch):
    # As when the fixture was written, to keep it tiny.
    monkeypatch.setattr("skipthought_tf.export.hashed_bag._HASHED_DIMENSION", 8)
    model = shutil.copytree(STORED / name, tmp_path / "model")
    flags = ("--steps", 3, "--set", "learning_rate=1e-9")
    assert run("train", STORED / "corpus", "--out", model, *flags) == 0
    assert Run.find(model).checkpoints.steps() == [3, 2]
    assert_golden(model, name, atol=1e-4)


def test_the_fine_tuned_and_projected_model_predicts_and_resumes(tmp_path):
    model = shutil.copytree(STORED / "tuned", tmp_path / "model")
    flags = ("--out", model, "--epochs", 2, "--learning-rate", 1e-9)
    assert run("finetune", STORED / "trimmed", STORED / "labelled.csv", *flags) == 0
    stored, resumed = (skipthought_tf.load(model / version) for version in ("1", "2"))
    assert [each.manifest["card"]["fine_tuning"]["steps"] for each in (stored, resumed)] == [1, 2]
    for each in (stored, resumed):
        found = each.predict_proba(GOLDEN["sentences"])
        np.testing.assert_allclose(found, GOLDEN["probabilities"], atol=1e-4)
