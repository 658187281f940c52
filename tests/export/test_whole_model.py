"""An export with its decoder is enough to generate and to train further, however it was made."""

import os
import shutil

import numpy as np
import pytest
import yaml

import skipthought_tf as st
from skipthought_tf.layers.weights import weight_values
from skipthought_tf.training.run_folder import Run
from tests.support import run, write_stories

TEXTS = ["The cat saw a dog.", "The owl met the old hen."]


@pytest.fixture(scope="module")
def shared(trimmed_model, tmp_path_factory):
    """A version alone, as someone else would receive it."""
    folder = tmp_path_factory.mktemp("whole")
    assert run("export", trimmed_model, "--out", folder / "model", "--with-decoder") == 0
    return (folder / "model" / "1").rename(folder / "received")


def test_it_decodes_as_its_run_does_from_texts_and_from_vectors(shared, trimmed_model):
    sampled = {"top_p": 0.9, "max_length": 6, "seed": 3}
    expected = st.generate(trimmed_model, TEXTS, **sampled)
    vectors = st.load(shared).encode(TEXTS)
    assert st.generate(shared, TEXTS, **sampled) == expected and any(expected)
    assert st.generate(shared, vectors, **sampled) == expected
    by_text, by_vector = (st.log_probability(shared, x, TEXTS) for x in (TEXTS[0], vectors[0]))
    np.testing.assert_allclose(by_text, by_vector, atol=1e-4)
    assert by_text[1] < by_text[0] < 0


def test_a_run_that_was_never_exported_is_built_once(trimmed_model, tmp_path, monkeypatch):
    model = shutil.copytree(trimmed_model, tmp_path / "model", ignore=shutil.ignore_patterns("1"))
    built, build = [], Run.untrained_model
    monkeypatch.setattr(Run, "untrained_model", lambda run: built.append(run) or build(run))
    assert (st.export_model(model, with_decoder=True) / "assets.extra" / "model.keras").is_file()
    assert len(built) == 1


def test_it_holds_no_text_and_has_a_page_for_the_hub(shared, stories):
    sentence = (stories / "story-00.txt").read_text().partition(".")[0].encode()
    assert not any(sentence in path.read_bytes() for path in shared.rglob("*") if path.is_file())
    _, front_matter, page = (shared / "README.md").read_text().split("---\n", 2)
    assert yaml.safe_load(front_matter)["pipeline_tag"] == "sentence-similarity"
    assert "st.generate(encoder" in page and "- decoder: included" in page


def test_it_is_loaded_from_the_hub_by_name(shared, tmp_path, monkeypatch):
    def snapshot_download(repository, **options):
        """Lay the files out as the Hub's cache does, as links to blobs."""
        assert repository == "someone/tang"
        snapshot = tmp_path / "snapshots" / "0123abc"
        if not snapshot.exists():
            shutil.copytree(shared, snapshot, copy_function=os.symlink)
        return snapshot

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    np.testing.assert_array_equal(
        st.load("hf://someone/tang").encode(TEXTS), st.load(shared).encode(TEXTS)
    )
    assert st.generate("hf://someone/tang", TEXTS) == st.generate(shared, TEXTS)


@pytest.mark.slow
def test_a_model_of_your_own_fit_generates_and_is_continued(corpus, tmp_path):
    config = st.preset("bi-T-skip", batch_size=16, max_length=8)
    vocabulary = st.make_vocabulary(corpus, config)
    model = st.SkipThought(
        st.Encoder(len(vocabulary), 6, units=3, bidirectional=False), (-1, 1), False, 5
    )
    model.compile("adam")
    batches = st.make_dataset(corpus, vocabulary, config.updated({"objective": "skip-thought"}))
    model.fit(batches.take(2), shuffle=False, verbose=0)
    version = st.export_encoder(model, vocabulary, tmp_path / "mine", with_decoder=True)
    ids = np.array([vocabulary.lookup(["the", "cat"])], np.int32)
    expected = [vocabulary.words[word] for word in model.generate(ids, -1, 4)[0]]
    assert st.generate(version, "The cat", offset=-1, max_length=4) == [" ".join(expected)]

    text = write_stories(tmp_path / "text", 6, nouns=["cat", "yeti"])
    st.train(text, tmp_path / "next", start_from=version, steps=1, learning_rate=1e-9)
    child = Run.find(tmp_path / "next")
    assert child.lexicon.vocabulary.words == [*vocabulary.words, "yeti"]
    after = weight_values(child.trained_model()[0])
    for name, before in weight_values(model).items():
        stored = after[name.replace("encoder.", "backbone.parts.0.encoder.", 1)]
        np.testing.assert_allclose(stored[: len(before)], before, atol=1e-6, err_msg=name)


@pytest.mark.slow
def test_an_export_that_needs_no_decoder_is_continued_alone(default_model, stories, tmp_path):
    version = shutil.copytree(default_model / "1", tmp_path / "received")
    child = st.train(stories, tmp_path / "next", start_from=version, steps=1, learning_rate=1e-9)
    texts = [*TEXTS, "The griffin saw a cat."]  # Only expansion gave it that word.
    cosines = child.similarity_pairwise(child.encode(texts), st.load(version).encode(texts))
    assert cosines.min() > 0.98 and child.unknown_word_rate(["griffin"]) == 0


@pytest.mark.slow
def test_a_derived_export_keeps_the_decoder(shared, tmp_path):
    small = st.export_model(shared, tmp_path / "small", dimension=4, sample=[*TEXTS, "An owl fed."])
    assert st.generate(small, TEXTS, temperature=1) == st.generate(shared, TEXTS, temperature=1)
    with pytest.raises(st.SkipThoughtError, match="Projected or combined vectors"):
        st.generate(small, st.load(small).encode(TEXTS))


def test_what_has_no_decoder_says_how_to_get_one(trimmed_model, default_model, stories, tmp_path):
    version = shutil.copytree(trimmed_model / "1", tmp_path / "received")
    with pytest.raises(st.SkipThoughtError, match="Export the model with with_decoder=True"):
        st.generate(version, TEXTS)
    with pytest.raises(st.SkipThoughtError, match="Export the model with with_decoder=True"):
        st.train(stories, tmp_path / "next", start_from=version)
    with pytest.raises(st.SkipThoughtError, match="has no decoder"):
        st.export_model(default_model, tmp_path / "whole", with_decoder=True)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"beam_width": 0}, "1 or more"),
        ({"top_p": 1.5}, "up to 1"),
        ({"beam_width": 2, "top_p": 0.5}, "does not sample"),
    ],
)
def test_impossible_decoding_is_refused(asked, message, shared):
    with pytest.raises(st.SkipThoughtError, match=message):
        st.generate(shared, TEXTS, **asked)
