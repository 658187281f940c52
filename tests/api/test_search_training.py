"""`train --preset search`, as a user meets it."""

import random
import shutil

import numpy as np
import pandas as pd
import pytest

import skipthought_tf as st
from skipthought_tf.runtime.model_card import outcome
from tests.support import NOUNS, VERBS, run

# A dimension for each topic. With more, the two sets of words would get their own.
SETTINGS = {"embedding_dimension": 30, "batch_size": 64, "max_length": 32}


def tickets(count=520):
    """Each topic has two sets of words, which only the longer tickets use together."""
    draw = random.Random(0)
    rows = []
    for number in range(count):
        topic = draw.choice(NOUNS)
        title = f"{topic}berry {draw.choice(VERBS)} code{number}"
        body = f"The {topic}wood {draw.choice(VERBS)} code{number}. It is {topic}ville."
        rows.append((title, body if number % 5 else ""))
    return pd.DataFrame(rows, columns=["title", "body"])


def train(out, **more):
    return st.train(
        tickets(), out, preset="search", text_column=["title", "body"], **SETTINGS, **more
    )


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return train(tmp_path_factory.mktemp("search") / "model", steps=30)


def nearest(encoder, query, texts):
    return texts[encoder.similarity(encoder.encode(query), encoder.encode(texts)).argmax()]


def test_it_finds_a_topic_by_other_words_and_an_unseen_word_by_itself(encoder):
    woods = [f"{topic}wood" for topic in NOUNS]
    assert [nearest(encoder, f"{topic}berry", woods) for topic in NOUNS] == woods
    texts = [f"The catberry saw E{number}" for number in range(50)]
    assert nearest(encoder, "e17", texts) == texts[17]


def test_it_ends_with_the_command_that_measures_it(encoder):
    assert (encoder.manifest["reads"], encoder.manifest["language"]) == ("documents", "en")
    shown = outcome(encoder)
    assert "30 steps on 520 documents" in shown
    assert f"skipthought evaluate {encoder.path.parent} --retrieval INPUT --pairs" in shown
    assert "Summary:" not in shown


def test_the_end_of_a_long_document_is_read_and_a_longer_one_is_counted(encoder, caplog):
    texts = ["the cat " * 5000 + end for end in ("owlwood", "foxwood")]
    assert nearest(encoder, "foxwood", texts) == texts[1]
    assert not caplog.text
    encoder.encode(["a " * 40_000, "short"])
    assert "1 text reached the model's limit of 32,768 tokens" in caplog.text


@pytest.mark.slow
def test_a_resumed_run_ends_where_a_whole_one_does(encoder, tmp_path):
    train(tmp_path / "model", steps=11)
    texts = tickets(9).title
    resumed = train(tmp_path / "model", steps=30).encode(texts)
    np.testing.assert_allclose(resumed, encoder.encode(texts), atol=1e-5)


def test_every_document_is_learnt(encoder):
    assert "validation_loss" not in encoder.manifest["card"]["training"]
    # "is" stands in four of five tickets, so its rarity tells how many were counted.
    backbone = st.load_backbone(encoder)
    terms = backbone.parts[0].encoder.terms
    rarity = terms.rarity.numpy()[terms.stems.numpy()[backbone.vocabulary.ids["is"]]]
    assert rarity == pytest.approx(np.log1p(104.5 / 416.5), abs=1e-5)


def test_rows_of_one_sentence_train_and_it_stops_by_itself(tmp_path):
    model = st.train(tickets(60).title, tmp_path / "model", preset="search", **SETTINGS)
    assert model.manifest["card"]["training"]["steps"] == 20


@pytest.mark.parametrize("format", ["tflite", "onnx"])
@pytest.mark.slow
def test_it_is_projected_and_converted(encoder, format, tmp_path):
    pytest.importorskip({"tflite": "ai_edge_litert", "onnx": "tf2onnx"}[format])
    out = st.export_model(encoder, tmp_path / format, format=format, dimension=64)
    assert (out / f"model-float.{format}").is_file()  # It is published only if it agrees.


def test_what_cannot_work_is_refused(encoder, vector_file, tmp_path):
    with pytest.raises(st.SkipThoughtError, match="start_from= cannot carry it"):
        train(tmp_path / "model", start_from=encoder)
    with pytest.raises(st.SkipThoughtError, match="needs objective=cloze"):
        train(tmp_path / "model", objective="quick-thought")
    with pytest.raises(st.SkipThoughtError, match="always holds text out"):
        st.train(tickets(), tmp_path / "model", preset="bi-T-skip", hold_out=False)
    with pytest.raises(st.SkipThoughtError, match="reads no word vectors"):
        train(tmp_path / "model", vectors=vector_file)
    with pytest.raises(st.SkipThoughtError, match="no part that reads pretrained"):
        st.export_model(
            shutil.copytree(encoder.path, tmp_path / "1"), tmp_path / "b", expand=vector_file
        )
    with pytest.raises(st.SkipThoughtError, match="pass `corpus`"):
        st.build_model(st.preset("search"), st.load_backbone(encoder).vocabulary)


def test_the_default_preset_suggests_it_for_many_short_documents(tmp_path, capsys, monkeypatch):
    def stop(*arguments):
        raise st.SkipThoughtError("before the long work")

    monkeypatch.setattr("skipthought_tf.training.start.make_lexicon", stop)
    tickets(700).to_csv(path := tmp_path / "tickets.csv")
    assert run("train", path, "--text-column", "body", "--out", tmp_path / "model") == 1
    assert "--preset search finds them" in capsys.readouterr().err


def test_newer_text_makes_the_next_version_and_the_index_follows_when_told(
    encoder, tmp_path, capsys
):
    model, path = shutil.copytree(encoder.path.parent, tmp_path / "model"), tmp_path / "index"
    reader = st.DocumentIndex.build(st.load(model), tickets(40), path)
    before = reader.search("catberry", mode="vectors")
    newer = st.train(tickets(560), model, steps=5)
    assert (newer.path.name, newer.manifest["card"]["training"]["preset"]) == ("2", "search")
    assert newer.manifest["card"]["data"]["documents"] == 560  # Titles alone count, as before.
    assert st.train(tickets(560), model, steps=5).path == newer.path
    assert run("search", model, path, "--remove", "39") == 0
    assert "answers from version 1" in capsys.readouterr().err
    assert st.DocumentIndex(newer, path).search("catberry", 1, mode="vectors")[0] == before[0][:1]
    shutil.rmtree(model / "1")
    assert run("search", model, path, "--query", "catberry") == 1
    assert "--reindex" in capsys.readouterr().err
    assert run("search", model, path, "--reindex") == 0
    hits = reader.search("catberry", mode="vectors")[0]
    scores, texts = [hit.score for hit in hits], [hit.text for hit in hits]
    old, new = (
        each.similarity(each.encode("catberry"), each.encode(texts))[0] for each in (encoder, newer)
    )
    assert scores == pytest.approx(new, abs=1e-3) and scores != pytest.approx(old, abs=1e-3)
