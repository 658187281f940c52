"""`train --base`, and an index of a model that has a base."""

import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

import skipthought_tf as st
from skipthought_tf.export import session_check
from skipthought_tf.runtime import base as runtime_base
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.search.base_vectors import journal_path
from skipthought_tf.training import base as training_base
from skipthought_tf.training.base_share import share_for
from skipthought_tf.training.run_folder import Run
from tests.models.transformer.tiny_bert import WIDTH, expected_vectors, write_tiny_bert
from tests.support import NOUNS, run, tiny_arguments

SEARCH = {"preset": "search", "embedding_dimension": 8, "batch_size": 16, "steps": 2}
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
PROMPTS = {"query": "query: ", "passage": "passage: "}


def documents(count, words=NOUNS):
    """Both sentences of a document have the same four words."""
    random = np.random.default_rng(0)
    rows = [random.choice(words, 4, replace=False) for _ in range(count)]
    return [f"The {' '.join(row)}. The {' '.join(row[::-1])}." for row in rows]


TEXTS = documents(200)
ROWS = [{"id": f"n{number}", "text": text} for number, text in enumerate(TEXTS)]


@pytest.fixture(scope="module")
def based(tmp_path_factory):
    """A search model and its base. Copy it before changing it."""
    home = tmp_path_factory.mktemp("based")
    source = write_tiny_bert(home / "bert", prompts=PROMPTS)
    st.train(TEXTS, home / "model", base=source, **SEARCH)
    return home / "model", source


@pytest.fixture
def encoded(monkeypatch):
    """The ids of each text that the light runtime gives the transformer."""

    class Calls(list):
        fails_after = None

    def counting(path):
        def call(ids):
            if len(calls) == calls.fails_after:
                raise KeyboardInterrupt
            calls.append(ids)
            return session(ids)

        session = real(path)
        return call

    calls, real = Calls(), runtime_base.open_session
    monkeypatch.setattr(runtime_base, "open_session", counting)
    monkeypatch.setattr("skipthought_tf.runtime.batching.CORES", 1)
    return calls


def test_the_vector_joins_both_parts_by_the_share_on_the_card(based):
    encoder, texts = st.load(based[0]), ["The cat saw a dog.", "<p>The <b>owl</b> &amp; a hen</p>"]
    share, served = encoder.card.base["share"], session_check.serve(str(encoder.path), [*texts, ""])
    assert 0.1 < share < 0.9 and "mean reciprocal rank" in encoder.card.base["reason"]
    expected = expected_vectors(based[1], [texts[0], "The owl & a hen"])
    np.testing.assert_allclose(served[:2, -WIDTH:], share**0.5 * expected, atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(served, axis=1), [1, 1, 0], atol=1e-5)
    np.testing.assert_allclose(encoder.encode([*texts, ""]), served, atol=0.02)
    for name, prompt in PROMPTS.items():
        found = unit_rows(encoder.encode(texts[0], prompt_name=name)[:, -WIDTH:])
        np.testing.assert_allclose(
            found, expected_vectors(based[1], [prompt + texts[0]]), atol=0.02
        )


def test_a_vector_does_not_depend_on_its_batch(based):
    encoder = st.load(based[0])
    np.testing.assert_allclose(encoder.encode(TEXTS[:9])[4], encoder.encode(TEXTS[4])[0], atol=1e-7)


def test_searching_imports_neither_tensorflow_nor_pytorch(based, tmp_path):
    program = f"""
import sys, skipthought_tf as st
index = st.DocumentIndex.build({str(based[0])!r}, {ROWS[:20]!r}, {str(tmp_path / "index")!r})
assert index.search({TEXTS[3]!r})[0][0].document_id == "n3"
assert not {{"tensorflow", "keras", "torch"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_neither_a_sync_nor_a_retraining_runs_the_transformer_again(
    based, encoded, tmp_path, monkeypatch
):
    model = shutil.copytree(based[0], tmp_path / "model")
    index = st.DocumentIndex.build(model, ROWS, tmp_path / "index")
    assert len(encoded) == len(ROWS)
    rows = [*ROWS[1:], {"id": "new", "text": "The owl fed."}]
    index.sync(rows)
    assert len(encoded) == len(ROWS) + 1

    monkeypatch.setattr(training_base, "_encoder", None)  # The share is not measured again.
    newer = st.train([row["text"] for row in rows], model, **SEARCH)
    assert newer.path.name == "2" and newer.card.base == st.load(based[0]).card.base
    encoded.clear()
    index.reindex()
    st.DocumentIndex.build(model, rows, tmp_path / "index")
    assert not encoded
    (hit,) = index.search(TEXTS[7], top=1, mode="vectors")[0]
    fresh = newer.encode_query(TEXTS[7]) @ newer.encode_document(hit.text).T
    assert hit.score == pytest.approx(fresh.item(), abs=1e-3)


def test_an_older_search_run_loses_its_teacher_and_is_pointed_to_a_base(based, tmp_path, caplog):
    model = shutil.copytree(based[0], tmp_path / "model")
    old = Run.find(model)
    replace(old, origin=replace(old.origin, teacher="some/teacher")).save()
    (notes := old.folder / "teacher").mkdir()
    st.train(TEXTS, model, **SEARCH)
    assert "no longer has a teacher" in caplog.text and "some/teacher" in caplog.text
    assert Run.find(model).origin == old.origin and not notes.exists()


def test_a_stopped_build_resumes_and_leaves_no_journal(based, encoded, tmp_path):
    encoded.fails_after, journal = 150, journal_path(tmp_path / "index")
    with pytest.raises(KeyboardInterrupt):
        st.DocumentIndex.build(based[0], ROWS, tmp_path / "index")
    journal.write_bytes(journal.read_bytes()[:-5])  # As if the power had failed.
    encoded.clear()
    encoded.fails_after = None
    index = st.DocumentIndex.build(based[0], ROWS, tmp_path / "index")
    assert len(encoded) == len(ROWS) - 127
    assert [path.name for path in tmp_path.iterdir()] == ["index"]
    whole = st.DocumentIndex.build(based[0], ROWS, tmp_path / "whole")
    assert index.search("owl hen cat") == whole.search("owl hen cat")


def test_a_removal_erases_the_journal_of_a_stopped_sync(based, encoded, tmp_path):
    index = st.DocumentIndex.build(based[0], ROWS[:5], tmp_path / "index")
    encoded.fails_after = 100
    with pytest.raises(KeyboardInterrupt):
        index.sync(ROWS)
    assert journal_path(tmp_path / "index").exists()
    index.remove("n0")
    assert not journal_path(tmp_path / "index").exists()


@pytest.mark.slow
@pytest.mark.parametrize("count", [20, 80])
def test_a_base_that_does_not_know_the_language_gets_no_share(count, tiny_bert, tmp_path, caplog):
    words = [first + second for first in "αβγδε" for second in "ζηθικλ"]
    encoder = st.train(documents(count, words), tmp_path / "model", base=tiny_bert, **SEARCH)
    assert encoder.card.base["share"] == 0 and "gets no share" in caplog.text
    assert encoder.onnx_base is None and "encode_ids" in encoder.manifest["signatures"]


def test_the_share_grows_with_merit_and_makes_up_for_narrow_cosines():
    assert 0 == share_for(0.5, 0.1, True) < share_for(0.8, 0.1, True) < share_for(1.1, 0.1, True)
    wide, narrow = (share_for(1, spread, True) for spread in (0.1, 0.025))
    assert narrow / (1 - narrow) == pytest.approx(4 * wide / (1 - wide), rel=0.05)


@pytest.mark.slow
def test_a_trained_default_model_takes_a_base_without_more_training(
    default_model, corpus, tiny_bert, tmp_path
):
    model = shutil.copytree(default_model, tmp_path / "model")
    own, texts = st.load(default_model), ["The cat saw a dog.", "A griffin fed the owl."]
    joined = st.train(corpus, model, base=tiny_bert, steps=5)
    share = joined.card.base["share"]
    parts = [
        (1 - share) ** 0.5 * own.encode(texts),
        share**0.5 * expected_vectors(tiny_bert, texts),
    ]
    np.testing.assert_allclose(joined.encode(texts), np.hstack(parts), atol=1e-5)
    assert joined.card.scores.startswith("Without the base")
    assert st.train(corpus, model, steps=5).path == joined.path

    backbone = st.load_backbone(model, trainable=True)
    np.testing.assert_allclose(backbone(texts), np.hstack(parts), atol=1e-5)
    assert backbone.trainable_weights and not backbone.base.trainable_weights
    with pytest.raises(st.SkipThoughtError, match="give it strings"):
        backbone(tf.constant([[3, 4]]))


@pytest.mark.slow
def test_projection_and_int8_keep_the_base(based, tmp_path):
    full = st.load(based[0])
    small = st.export_model(
        full, tmp_path / "out", dimension=full.dimension, sample=TEXTS, int8=True
    )
    centred = unit_rows(full.encode(TEXTS[:20]) - full.encode(TEXTS).mean(axis=0))
    vectors = st.load(small).encode(TEXTS[:20])
    np.testing.assert_allclose(vectors @ vectors.T, centred @ centred.T, atol=0.1)
    assert st.load(small).onnx_base.columns is None


def test_what_cannot_keep_a_base_refuses_it(based, stories, tmp_path, capsys):
    model, out = based[0], ("--out", tmp_path / "out")
    refusals = {
        ("export", model, "--format", "onnx", *out): "not available for a model with a base",
        ("export", model, model, *out): "Combining is not available",
        ("finetune", model, __file__, *out): "holds a pretrained transformer",
        (*tiny_arguments(stories, out[1], "--preset", "bi-T-skip", "--base", "a/b"),): "papers",
        (*tiny_arguments(stories, out[1], "--base", "nowhere"),): "neither a folder nor a name",
    }
    for arguments, cause in refusals.items():
        assert run(*arguments) == 1
        assert cause in capsys.readouterr().err
        assert not out[1].exists()


def test_with_minilm_an_index_beats_both_parents_on_questions_in_other_words(shared_data, tmp_path):
    """This downloads MiniLM. Measured: about 80, where it has 72.5 alone and our vector 66."""
    faq = shared_data / "retrieval" / "faq-covid"
    model = st.train(faq / "corpus.jsonl", tmp_path / "model", preset="search", base=MINILM)
    report = st.evaluate(model, retrieval=faq, split="validation")
    scores = {name: each["retrieval"]["ndcg10"].value for name, each in report.estimates.items()}
    assert min(scores["model"], scores["index"]) > 77
