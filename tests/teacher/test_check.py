"""How far a model heeds its teacher."""

import numpy as np

import skipthought_tf as st
from tests.teacher.stand_in import StandIn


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
