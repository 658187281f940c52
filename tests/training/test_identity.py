"""Each export records its run, step and settings, and every decision compares those."""

import random
import shutil
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import skipthought_tf as st
from skipthought_tf.export import verification
from skipthought_tf.runtime.model_folder import open_export, versions
from skipthought_tf.text.rules import TOKENIZERS
from skipthought_tf.training.plan import prepared
from skipthought_tf.training.reporter import Reporter
from skipthought_tf.training.run_folder import Run
from skipthought_tf.training.sample import sample_of
from skipthought_tf.training.text_source import TextSource
from tests.support import NOUNS, VERBS, first_is_quick, write_stories

SEARCH = {"preset": "search", "embedding_dimension": 8, "batch_size": 16, "max_length": 16}
TEXTS = ["The cat saw a dog.", "An owl fed the old hen."]


def notes(seed):
    draw = random.Random(seed)
    nouns = draw.sample(NOUNS, 20)
    sentences = (f"The {draw.choice(nouns)} {draw.choice(VERBS)} it." for _ in range(160))
    return pd.Series([f"{each} {next(sentences)} Signed zanzibar." for each in sentences])


@contextmanager
def interrupted(owner, name):
    with mock.patch.object(owner, name, side_effect=KeyboardInterrupt):  # noqa: SIM117
        with pytest.raises(KeyboardInterrupt):
            yield


def stored_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return st.train(notes(0), tmp_path_factory.mktemp("identity") / "m", steps=2, **SEARCH)


@pytest.fixture
def model(finished, tmp_path):
    return shutil.copytree(finished.path.parent, tmp_path / "model")


def test_new_settings_are_exported_after_an_interrupted_export(default_model, corpus, tmp_path):
    model = shutil.copytree(default_model, tmp_path / "model")
    with interrupted(verification, "verify"):
        st.train(corpus, model, steps=5, hashed_share=0.1)
    again = st.train(corpus, model, steps=5, hashed_share=0.1)
    assert (again.path.name, again.card.settings["hashed_share"]) == ("2", 0.1)
    # The baseline of the first version keeps the share that it was exported with.
    assert Run.of(open_export(model / "1")).config.hashed_share == st.preset().hashed_share


def test_each_export_of_an_interrupted_run_builds_on_the_last(tmp_path):
    model = tmp_path / "model"
    with interrupted(verification, "verify"):
        st.train(notes(0), model, steps=2, **SEARCH)
    st.export_model(model, dimension=4)
    assert st.load(st.export_model(model, int8=True)).dimension == 4


def test_export_follows_a_return_to_earlier_settings(finished, model):
    st.train(notes(0), model, steps=2, learning_rate=0.5)
    with interrupted(verification, "verify"):
        st.train(notes(0), model, steps=2, learning_rate=finished.card.settings["learning_rate"])
    assert Run.find(model).has_unexported_training()


def test_a_corpus_that_another_preset_left_is_not_reused(tmp_path):
    model, rules = tmp_path / "model", TOKENIZERS["documents"]
    text = TextSource.of(notes(0), st.ReadingOptions())
    with prepared(text, model, TOKENIZERS["sentences"]) as left:
        assert left.rules != rules
    with prepared(text, model, rules) as corpus:
        assert corpus.rules == rules
    newer = TextSource.of(notes(1), st.ReadingOptions())
    with prepared(newer, model, rules, has_run=True) as other:
        assert other.fingerprint != corpus.fingerprint == st.Corpus.open(corpus.path).fingerprint


def test_a_version_is_not_scored_against_the_baseline_of_a_later_run(model):
    assert "untrained" in st.model_baselines(model / "1")
    st.train(notes(1), model, steps=2)
    assert "untrained" in st.model_baselines(model / "2")
    assert st.model_baselines(model / "1") == {}


def test_an_export_does_not_take_the_sample_of_the_folder_that_it_lies_in(
    default_model, trimmed_model, tmp_path
):
    model = shutil.copytree(default_model, tmp_path / "model")
    shutil.copytree(trimmed_model / "1", model / "2")
    assert sample_of(open_export(model / "1")) and Run.of(open_export(model / "1"))
    (model / "training" / "sample.txt").write_text("Another text.\nAnd another.\n")
    assert sample_of(open_export(model / "1")) == []
    assert Run.of(open_export(model / "2")) is None


@pytest.mark.parametrize("killed", [False, True])
def test_one_run_survives_a_stop_between_the_two_renames(killed, finished, model):
    replace = Path.replace

    def stop_at_the_second(source, target):
        if source.name == ".partial-training":
            raise KeyboardInterrupt
        return replace(source, target)

    if killed:
        (model / "training").rename(model / ".replaced-training")
        assert st.train(notes(0), model, steps=2).path == model / "1"
    else:
        with mock.patch.object(Path, "replace", stop_at_the_second):  # noqa: SIM117
            with pytest.raises(KeyboardInterrupt):
                st.train(notes(1), model, steps=2)
    assert Run.find(model).origin.id == finished.card.training.run
    assert sorted(path.name for path in model.iterdir()) == ["1", "manifest.json", "training"]


def test_a_finished_search_run_keeps_no_text_and_is_still_projected(finished, tmp_path):
    training = finished.path.parent / "training"
    assert b"Signed zanzibar" not in stored_bytes(finished.path.parent)
    assert not (training / "corpus").exists()
    small = st.load(st.export_model(finished, tmp_path / "small", dimension=32))
    vectors = finished.encode(notes(0))
    vectors -= vectors.mean(axis=0)
    expected, found = (finished.similarity(v, v) for v in (vectors, small.encode(notes(0))))
    assert np.corrcoef(expected.ravel(), found.ravel())[0, 1] > 0.8


def test_what_derives_from_a_masked_model_is_masked(tmp_path):
    def with_addresses(folder, seed):
        for story in write_stories(folder, documents=6, seed=seed).iterdir():
            story.write_text(story.read_text() + "\nWrite to zelda@hyrule.example today.\n")
        return folder

    tiny = {"embedding_dimension": 4, "encoder_units": 2, "decoder_units": 2, "batch_size": 8}
    first, second = with_addresses(tmp_path / "a", 0), with_addresses(tmp_path / "b", 1)
    made, recipe = tmp_path / "made", {"preset": "uni-T-skip", "embeddings": "random", **tiny}
    parent = st.train(first, made / "parent", steps=1, mask=True, **recipe)
    child = st.train(second, made / "child", steps=1, start_from=parent)
    rows = [(f"Ask zelda@hyrule.example of {n} {k}", k) for n in NOUNS for k in ("cat", "owl")]
    labelled = pd.DataFrame(rows, columns=["text", "label"])
    tuned = st.finetune(parent, labelled, made / "tuned", epochs=1)
    assert (parent.card.masked, child.card.masked, tuned.card.masked) == (True, True, True)
    assert b"hyrule" not in stored_bytes(made)

    unmasked = st.prepare_corpus(second, tmp_path / "corpus")
    for asked in ({"start_from": parent}, {"mask": True, **recipe}):
        with pytest.raises(st.SkipThoughtError, match="is to be masked"):
            st.train(unmasked, made / "refused", steps=1, **asked)


class Story:
    """Random work on one search model, beside a record of what the folder should hold."""

    def __init__(self, model):
        self.model, self.seed, self.steps, self.rate = (
            model,
            0,
            2,
            st.preset("search").learning_rate,
        )
        self.is_exported, self.dimension = True, st.load(model).dimension
        self.full_dimension = self.dimension

    def train(self):
        return st.train(notes(self.seed), self.model, steps=self.steps, learning_rate=self.rate)

    def finish(self):
        before = versions(self.model)
        encoder = self.train()
        assert len(versions(self.model)) == len(before) + (not self.is_exported)
        self.exported(encoder)

    def extend_and_interrupt_the_export(self):
        self.steps, self.is_exported = self.steps + 1, False
        with interrupted(verification, "verify"):
            self.train()

    def change_a_setting_and_interrupt_the_export(self):
        self.rate, self.is_exported = self.rate / 2, False
        with interrupted(verification, "verify"):
            self.train()

    def retrain_and_interrupt_the_first_step(self):
        self.seed, self.is_exported = self.seed + 1, False
        with interrupted(Reporter, "step"):
            self.train()
        self.finish()

    def project(self):
        self.is_exported, self.dimension = True, 6
        self.exported(st.load(st.export_model(self.model, dimension=6)))

    def export(self):
        self.exported(st.load(st.export_model(self.model)))

    def exported(self, encoder):
        if not self.is_exported:
            self.is_exported, self.dimension = True, self.full_dimension
        card, run = encoder.card, Run.find(self.model)
        assert encoder.path == versions(self.model)[-1]
        assert (card.training.run, card.training.steps) == (run.origin.id, self.steps)
        assert (card.settings["learning_rate"], encoder.dimension) == (self.rate, self.dimension)
        if not card.projection:
            checkpoint = run.trained_model()[0].backbone(TEXTS)
            np.testing.assert_allclose(encoder.encode(TEXTS), checkpoint, atol=1e-5)


@pytest.mark.parametrize("seed", first_is_quick(1, 2, 3))
def test_any_order_of_training_interrupting_and_exporting_gives_what_was_asked(seed, model):
    story, fingerprints = Story(model), {}
    steps = [
        *(story.extend_and_interrupt_the_export, story.change_a_setting_and_interrupt_the_export),
        *(story.retrain_and_interrupt_the_first_step, story.project, story.export, story.finish),
    ]
    for step in [*random.Random(seed).sample(steps, len(steps)), story.finish]:
        step()
        for version in versions(model):
            found = open_export(version).fingerprint
            assert fingerprints.setdefault(version, found) == found
    assert b"Signed zanzibar" not in stored_bytes(model)
