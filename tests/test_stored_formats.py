"""A model folder as format version 1 wrote it. Never regenerate it: later releases must open it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import skipthought_tf
from skipthought_tf.training.run_folder import Run
from tests.support import run

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(params=["default", "trimmed"])
def stored(request, tmp_path):
    model = shutil.copytree(FIXTURES / "model-v1" / request.param, tmp_path / "model")
    golden = json.loads((FIXTURES / "model-v1" / "vectors.json").read_text())
    return model, golden["sentences"], np.array(golden[request.param])


def test_the_export_gives_its_vectors_and_can_be_exported_again(stored):
    model, sentences, vectors = stored
    assert run("export", model) == 0
    for version in ("1", "2"):
        found = skipthought_tf.load(model / version).encode(sentences)
        np.testing.assert_allclose(found, vectors, atol=1e-5)


def test_the_run_resumes_from_its_checkpoint(stored, monkeypatch):
    # As when the fixture was written, to keep it tiny.
    monkeypatch.setattr("skipthought_tf.export.hashed_bag._HASHED_DIMENSION", 8)
    model, sentences, vectors = stored
    flags = ("--steps", 3, "--set", "learning_rate=1e-9")
    assert run("train", FIXTURES / "model-v1" / "corpus", "--out", model, *flags) == 0
    assert Run.find(model).checkpoints.steps() == [3, 2]
    found = skipthought_tf.load(model).encode(sentences)
    np.testing.assert_allclose(found, vectors, atol=1e-4)
