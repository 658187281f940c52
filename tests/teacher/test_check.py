"""How far a model heeds its teacher."""

import numpy as np
import pytest

import skipthought_tf as st
from skipthought_tf.text.rules import TOKENIZERS
from tests.teacher.stand_in import StandIn

CONFIG = st.preset("search", embedding_dimension=16, max_length=16)


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    """Both sentences of a document have its two codes, which no other has."""
    texts = [f"Saw a{n} and b{n}. Saw b{n} and a{n}." for n in range(80)]
    place = tmp_path_factory.mktemp("collection") / "corpus"
    corpus = st.prepare_corpus(texts, place, rules=TOKENIZERS["documents"])
    return corpus, st.make_vocabulary(corpus, CONFIG)


def start_of(collection, *teaching):
    corpus, vocabulary = collection
    return st.build_model(CONFIG, vocabulary, corpus, *teaching).encoder.embeddings.numpy()


def test_a_teacher_that_knows_the_words_is_heeded(collection, monkeypatch, caplog):
    StandIn(monkeypatch, dimension=256)
    vectors, targets = st.ask_teacher("any", *collection, CONFIG)
    assert targets.weight > 0.9
    assert "Warning" not in caplog.text
    assert np.abs(start_of(collection, vectors, targets) - start_of(collection)).max() > 1


def test_one_to_whom_all_texts_are_alike_changes_nothing_and_is_named(
    collection, monkeypatch, caplog
):
    StandIn(monkeypatch).meaning = lambda word: np.ones(24)
    vectors, targets = st.ask_teacher("any", *collection, CONFIG)
    assert targets.weight == pytest.approx((1 / 80) ** 3)
    assert "0% of its weight" in caplog.text
    np.testing.assert_allclose(
        start_of(collection, vectors, targets), start_of(collection), atol=1e-4
    )


def test_the_default_preset_tests_its_teacher_on_passages_of_one_book(
    tmp_path, monkeypatch, caplog
):
    book = " ".join(f"So a{n // 20} met b{n // 20} at c{n}." for n in range(2000))
    corpus, config = st.prepare_corpus([book], tmp_path / "corpus"), st.preset(teacher_texts=9)
    stand_in, student = StandIn(monkeypatch, 256), (corpus, st.make_vocabulary(corpus, config))
    vectors, targets = st.ask_teacher("any", *student, config)
    assert targets.weight > 0.5 and "Warning" not in caplog.text
    # Pieces that may be fragments come after every word of the corpus.
    assert vectors.words[-2:] == ["grif", "uni"]
    # Each of the c's occurs once, so an export must not list it.
    assert set(corpus.words) - set(vectors.words) == {f"c{n}" for n in range(2000)}
    stand_in.meaning = lambda word: np.ones(256)
    assert st.ask_teacher("any", *student, config)[1].weight < 0.01
    assert "0% of its weight" in caplog.text
