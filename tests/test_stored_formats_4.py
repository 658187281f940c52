"""Runs and exports in format 4, and an index of one with a base. Never regenerate them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import skipthought_tf as st
from tests.support import first_is_quick


@pytest.fixture
def golden(tmp_path, monkeypatch):
    archive = Path(__file__).parent / "fixtures" / "model-v4.tar.xz"
    shutil.unpack_archive(archive, tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("vectors.json").read_text())


def assert_golden(model, golden, name):
    # The base runs in int8, whose kernels round differently from one CPU to another.
    tolerance = 2e-2 if name == "search" else 1e-4
    np.testing.assert_allclose(model.encode(golden["sentences"]), golden[name], atol=tolerance)


@pytest.mark.parametrize("name", ["default", "whole", "search"])
def test_the_export_gives_its_vectors(name, golden):
    assert_golden(st.load(name), golden, name)


def test_the_decoder_gives_its_probabilities(golden):
    texts = golden["sentences"]
    found = st.log_probability("whole", texts[0], texts)
    np.testing.assert_allclose(found, golden["log_probabilities"], atol=1e-3)
    assert st.load("whole").card.masked


def test_the_index_answers_and_finds_its_source_unchanged(golden):
    index = st.DocumentIndex("search", "index")
    assert index.search("owl", 1, mode="vectors")[0][0].document_id == golden["hits"][0]
    assert index.sync("stories", source="stories").unchanged == 4


@pytest.mark.parametrize("name", first_is_quick("default", "search"))
def test_the_run_knows_its_export_and_resumes(name, golden):
    first = st.train("stories", name, steps=2)
    resumed = st.train("stories", name, steps=3, learning_rate=1e-9)
    assert (first.path.name, resumed.path.name) == ("1", "2")
    assert resumed.card.training.run == first.card.training.run
    assert_golden(resumed, golden, name)
