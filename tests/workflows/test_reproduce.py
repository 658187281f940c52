import json

import pytest

from skipthought_tf.export.bundle import Bundle
from skipthought_tf.inference.model_folder import versions
from skipthought_tf.workflows import reproduce
from tests.support import NOUNS, run, tiny_arguments, write_vectors
from tests.tasks.toy_data import write_benchmarks

pytestmark = pytest.mark.slow

ROWS = ("uni-T-skip/random", "C-T-skip/random")


@pytest.fixture
def command(corpus, tmp_path):
    flags = ("--data", write_benchmarks(tmp_path / "eval"), "--tasks", "trec", "--quick")
    return ["reproduce", *tiny_arguments(corpus.path, tmp_path / "table", *flags)[1:]]


def test_an_interrupted_table_resumes_and_repeats_nothing(command, tmp_path, monkeypatch, capsys):
    trained, real_train = [], reproduce.train

    def train_but_stop_once(request, cluster):
        trained.append(request.preset)
        if len(trained) == 2:
            raise KeyboardInterrupt
        return real_train(request, cluster)

    monkeypatch.setattr(reproduce, "train", train_but_stop_once)
    table, command = tmp_path / "table", [*command, "--rows", ",".join(ROWS)]
    assert run(*command, "--steps", 1) == 130
    first = json.loads((table / "results.json").read_text())
    assert list(first) == [ROWS[0]]

    assert run(*command, "--steps", 1) == 0
    results = json.loads((table / "results.json").read_text())
    assert trained == ["uni-T-skip", "bi-T-skip", "bi-T-skip"]
    assert results[ROWS[0]] == first[ROWS[0]]
    assert [len(versions(model)) for model in (table / "models").iterdir()] == [1, 1, 1]
    accuracy = results[ROWS[1]]["scores"]["trec"]["accuracy"]
    shown = capsys.readouterr().out
    assert f"| {ROWS[1]} | ours | {accuracy:.1f} |" in shown
    assert shown == (table / "results.md").read_text()

    assert run(*command, "--steps", 2) == 1
    assert "was begun with budget" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("row", "message"), [("tri-skip/random", "Unknown row"), ("bi-T-skip/glove", "needs --glove")]
)
def test_a_wrong_row_is_refused_before_any_work(command, row, message, tmp_path, capsys):
    assert run(*command, "--rows", row) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "table").exists()


def test_a_glove_row_starts_from_glove_and_is_expanded_from_word2vec(
    command, vector_file, tmp_path
):
    glove = write_vectors(tmp_path / "glove.txt", [*NOUNS, "yeti"])
    flags = ("--rows", "uni-T-skip/glove", "--glove", glove, "--vectors", vector_file, "--steps", 1)
    model = tmp_path / "table" / "models" / "uni-T-skip-glove"
    for _ in range(2):
        assert run(*command, *flags) == 0
        assert len(versions(model)) == 2
    bundle = Bundle.restore(model)
    assert bundle.card["data"]["word_vectors"] == "glove.txt"
    assert [word in bundle.model.vocabulary for word in ("griffin", "yeti")] == [True, False]
