"""The reference page is current and whole, and the examples in all docstrings run."""

import doctest
import importlib
import runpy
import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

import skipthought_tf as st
from tests.tickets import write_tickets

ROOT = Path(__file__).parents[1]
MAKER = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
MODULES = sorted(
    ".".join(file.relative_to(ROOT).with_suffix("").parts)
    for file in (ROOT / "skipthought_tf").rglob("*.py")
    if ">>> " in file.read_text()
)


def test_the_page_is_what_the_docstrings_say():
    assert MAKER["PAGE"].read_text() == MAKER["render"](), "Run `make reference`."


def test_every_public_name_is_there_with_an_example():
    assert sorted(" ".join(MAKER["GROUPS"].values()).split()) == sorted(st.__all__)
    assert [name for name in st.__all__ if ">>> " not in getattr(st, name).__doc__] == []


@pytest.fixture(scope="module")
def folder(stories, trimmed_model, vector_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    shutil.copytree(stories, folder / "books")
    shutil.copytree(trimmed_model, folder / "model")
    shutil.copy(vector_file, folder / "vectors.txt")
    write_tickets(folder)
    rows = (f"Did you see room {n}?,question\nShe was in room {n}.,statement\n" for n in range(20))
    (folder / "labelled.csv").write_text("text,label\n" + "".join(rows))
    return folder


@pytest.fixture(scope="module")
def names(corpus):
    small = {"embedding_dimension": 8, "encoder_units": 8, "decoder_units": 8}
    config = st.preset("bi-T-skip", embeddings="random", **small)
    vocabulary = st.make_vocabulary(corpus, config)
    batches = st.make_dataset(corpus, vocabulary, config)
    made = {"corpus": corpus, "config": config, "vocabulary": vocabulary, "batches": batches}
    return {"st": st, "np": np, "tf": tf, "keras": keras, **made}


@pytest.mark.parametrize("module", MODULES)
def test_the_examples_hold(module, folder, names, monkeypatch):
    monkeypatch.chdir(folder)
    failed, attempted = doctest.testmod(
        importlib.import_module(module), extraglobs=names, optionflags=doctest.ELLIPSIS
    )
    assert attempted and not failed
