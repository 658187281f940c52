"""`train --teacher`, with a stand-in for the transformer."""

import dataclasses
import importlib.util
import itertools
import shutil

import numpy as np
import pytest

import skipthought_tf as st
from skipthought_tf.data.lexicon import Lexicon
from skipthought_tf.scoring import held_out
from skipthought_tf.scoring.held_out import HeldOutScores
from skipthought_tf.teacher import teacher as teacher_module
from skipthought_tf.training import baselines, publish
from skipthought_tf.training.run_folder import Run
from tests.support import NOUNS, TINY, run, tiny_arguments
from tests.teacher.stand_in import StandIn

SETTINGS = {**TINY, "decoder_units": st.Config.decoder_units, "embedding_dimension": 20}


def skip_held_out_scores(patch):
    """They take a third of a tiny run, and know nothing of teachers."""
    patch.setattr(baselines, "run_baselines", lambda run: {})
    patch.setattr(
        held_out, "score_held_out", lambda *arguments: HeldOutScores("too little text", 0, 1)
    )


@pytest.fixture
def stand_in(monkeypatch):
    skip_held_out_scores(monkeypatch)
    return StandIn(monkeypatch)


@pytest.fixture(scope="module")
def taught(corpus, tmp_path_factory):
    """A model folder, whose teacher was a folder beside it."""
    home = tmp_path_factory.mktemp("taught")
    (home / "private-place").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        StandIn(patch)
        skip_held_out_scores(patch)
        st.train(corpus, home / "model", teacher=home / "private-place", steps=6, **SETTINGS)
    return home / "model"


def nearest(encoder, query, texts):
    return texts[encoder.similarity(encoder.encode(query), encoder.encode(texts)).argmax()]


def test_it_knows_the_teachers_synonyms_even_outside_the_corpus(taught):
    encoder = st.load(taught)
    assert [nearest(encoder, word, NOUNS) for word in ("griffin", "unicorn")] == ["cat", "dog"]


def test_the_export_has_only_the_teachers_name_and_revision(taught):
    assert st.load(taught).manifest["card"]["data"]["teacher"] == "stand-in, revision abc123"
    files = [path for path in (taught / "1").rglob("*") if path.is_file()]
    assert not any(b"private-place" in path.read_bytes() for path in files)
    assert not (taught / "training" / "teacher").exists()


@pytest.mark.slow
def test_an_interrupted_teacher_and_a_resumed_run_ask_nothing_twice(
    taught, corpus, stand_in, tmp_path, monkeypatch
):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    def train(**more):
        return st.train(corpus, tmp_path / "model", **SETTINGS, **more)

    stand_in.fails_after = 300
    with pytest.raises(KeyboardInterrupt):
        train(teacher="stand-in", steps=2)
    stand_in.fails_after = None
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(publish.Bundle, "served", interrupt)  # After training, before the export.
        train(teacher="stand-in", steps=2)
    resumed = train(steps=6)
    lexicon = Run.find(tmp_path / "model").lexicon
    assert len(stand_in.shown) == len(lexicon.vectors.words) + len(lexicon.targets)
    np.testing.assert_allclose(resumed.encode(NOUNS), st.load(taught).encode(NOUNS), atol=1e-5)


@pytest.mark.slow
def test_the_teacher_has_half_of_the_minutes_and_they_count(
    corpus, stand_in, tmp_path, monkeypatch
):
    clock = itertools.count(0, 1000)  # So that each call of the teacher takes 1,000 seconds.
    monkeypatch.setattr(teacher_module, "time", type("Time", (), {"monotonic": clock.__next__}))
    monkeypatch.setattr("skipthought_tf.training.loop.time", teacher_module.time)
    encoder = st.train(corpus, tmp_path / "model", teacher="stand-in", minutes=100, **SETTINGS)
    targets = Run.find(tmp_path / "model").lexicon.targets
    assert (targets.seconds, len(targets)) == (3000, 256)  # Loading, the words, and one group.
    assert encoder.manifest["card"]["training"]["steps"] == 3


@pytest.mark.slow
def test_it_goes_on_to_new_text_without_the_teacher(taught, corpus, tmp_path, monkeypatch):
    skip_held_out_scores(monkeypatch)
    encoder = st.train(corpus, tmp_path / "model", start_from=taught, steps=1)
    assert nearest(encoder, "griffin", NOUNS) == "cat"
    assert "stand-in" in encoder.manifest["card"]["data"]["teacher"]


def test_an_earlier_releases_taught_search_run_goes_on_and_forgets_its_targets(
    taught, tmp_path, caplog
):
    texts = [f"A {first}. The {second}." for first, second in itertools.permutations(NOUNS[:8], 2)]
    settings = {"preset": "search", "embedding_dimension": 8, "batch_size": 16, "max_length": 16}
    before = st.train(texts, tmp_path / "model", steps=2, **settings).encode(texts)
    run, lessons = Run.find(tmp_path / "model"), Run.find(taught).lexicon
    origin = dataclasses.replace(run.origin, teacher="their-teacher")
    lexicon = dataclasses.replace(run.lexicon, vectors=lessons.vectors, targets=lessons.targets)
    dataclasses.replace(run, origin=origin).save(lexicon)
    assert Lexicon.load(run.folder / "lexicon.npz").targets

    after = st.train(texts, tmp_path / "model", steps=3, learning_rate=1e-9)
    np.testing.assert_allclose(after.encode(texts), before, atol=1e-5)
    assert Lexicon.load(run.folder / "lexicon.npz").targets is None
    assert "base='their-teacher'" in caplog.text


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--preset", "bi-T-skip"], "as in the papers"),
        (["--preset", "C-T-skip"], "as in the papers"),
        (["--preset", "search"], "Give it that model with --base"),
        (["--vectors", __file__], "choose one"),
        (["--teacher", ""], "name is empty"),
    ],
)
def test_what_cannot_be_taught_is_refused_at_once(flags, cause, stories, tmp_path, capsys):
    assert run(*tiny_arguments(stories, tmp_path / "model", "--teacher", "any", *flags)) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "model").exists()


def test_a_run_keeps_its_teacher_or_its_lack_of_one(taught, default_model, corpus, tmp_path):
    for model, cause in ((taught, "has the teacher"), (default_model, "has no teacher")):
        copy = shutil.copytree(model, tmp_path / model.name)
        with pytest.raises(st.SkipThoughtError, match=cause):
            st.train(corpus, copy, teacher="another")


@pytest.mark.skipif(bool(importlib.util.find_spec("sentence_transformers")), reason="It is there.")
def test_a_missing_extra_is_named_before_the_text_is_read(stories, tmp_path):
    with pytest.raises(st.SkipThoughtError, match=r"pip install '.\[teacher\]'"):
        st.train(stories, tmp_path / "model", teacher="any")
    assert not (tmp_path / "model").exists()


def test_a_teachers_setting_is_named_where_there_is_none(corpus, caplog):
    config = st.preset(**SETTINGS, teacher_texts=5)
    st.build_model(config, st.make_vocabulary(corpus, config))
    assert "teacher_texts=5 has no effect without a teacher" in caplog.text
