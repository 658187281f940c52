import json

import pytest

from skipthought_tf.cli.main import main
from tests.scoring.toy_data import (
    BagOfWords,
    Constant,
    chained_documents,
    write_benchmarks,
    write_collection,
)


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    """Run the command on a stand-in for an export."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("skipthought_tf.load", lambda model: BagOfWords())
    monkeypatch.setattr(
        "skipthought_tf.training.baselines.model_baselines",
        lambda model, vectors: {"untrained": Constant()},
    )
    write_benchmarks(tmp_path / "eval")
    return lambda options: main(["evaluate", "model", "--quick", *options.split()])


def test_the_report_is_printed_and_stored(evaluate, tmp_path, capsys):
    assert evaluate("--data eval --tasks trec --json out/r.json --html out/r.html") == 0
    report = json.loads((tmp_path / "out/r.json").read_text())
    assert report["scores"] == {"trec": {"accuracy": 100}}
    assert list(report["baselines"]) == ["TF-IDF", "untrained"]
    assert "<img" in (tmp_path / "out/r.html").read_text()
    printed = capsys.readouterr()
    assert printed.out.splitlines()[2].split()[:3] == ["trec", "accuracy", "100.0"]
    assert "instead of the standard 500" in printed.err


def test_a_report_replaces_an_earlier_one_but_no_input(evaluate, tmp_path, capsys):
    for _ in range(2):
        assert evaluate("--data eval --tasks stsb --json eval/r.json --html eval/r.html") == 0
    (tmp_path / "p.csv").write_text("id,duplicate_of\n")
    (tmp_path / "link.csv").symlink_to("p.csv")
    for options in (
        "--retrieval eval --pairs p.csv --json eval/../p.csv",
        "--labelled p.csv --html link.csv",
        "--data eval --json eval/TREC/TREC_10.label",
    ):
        assert evaluate(options) == 1
        assert "which is input" in capsys.readouterr().err
    assert (tmp_path / "p.csv").read_text() == "id,duplicate_of\n"


def test_own_files_alone_need_no_benchmarks(evaluate, tmp_path):
    rows = [f"{team} {team} n{number},{team},x" for number in range(20) for team in ("a", "b")]
    (tmp_path / "tickets.csv").write_text("\n".join(["subject,team,day", *rows]))
    (document,) = chained_documents(1, 50)
    (tmp_path / "book.txt").write_text("\n\n".join(f"So {line} ." for line in document))
    options = "--labelled tickets.csv --text-column subject --label-column team --held-out book.txt"
    assert evaluate(f"{options} --no-baselines --json r.json") == 0
    report = json.loads((tmp_path / "r.json").read_text())
    assert list(report["scores"]) == ["labelled", "next_sentence"]
    assert report["scores"]["next_sentence"]["r1"] > 20
    assert report["baselines"] == {}


def test_a_table_in_another_code_page_is_read_with_the_flag_that_the_error_names(
    evaluate, tmp_path, capsys
):
    rows = [f"{word} {word} n{number},{word}" for number in range(20) for word in ("утро", "вечер")]
    (tmp_path / "tickets.csv").write_bytes("\n".join(["text,label", *rows]).encode("cp1251"))
    assert evaluate("--labelled tickets.csv --no-baselines --encoding utf-8") == 1
    assert "--encoding" in capsys.readouterr().err
    assert evaluate("--labelled tickets.csv --no-baselines --encoding cp1251") == 0
    assert "100.0" in capsys.readouterr().out


def test_a_beir_folder_is_scored_on_the_split_and_in_the_language_given(evaluate, tmp_path, capsys):
    documents = {"a": "canciones", "b": "otra cosa"}
    write_collection(tmp_path / "beir", documents, {"q": "canción"}, [("q", "a", 1)], "dev")
    assert evaluate("--retrieval beir --split validation --language es --json r.json") == 0
    report = json.loads((tmp_path / "r.json").read_text())
    assert list(report["scores"]["retrieval"]) == ["ndcg10", "recall10", "mrr10"]
    assert list(report["baselines"]) == ["BM25", "untrained"]
    assert report["baselines"]["BM25"]["scores"]["retrieval"]["mrr10"] == 100
    assert capsys.readouterr().out.splitlines()[2].startswith("retrieval  ndcg10")


def test_own_documents_are_scored_by_their_duplicates(evaluate, tmp_path):
    rows = [f"B-{n},t{n // 2} t{n // 2} t{n // 2},{f'n{n}' * (n % 2)}" for n in range(40)]
    (tmp_path / "bugs.csv").write_text("\n".join(["key,summary,details", *rows]))
    pairs = [f"B-{n + 1},B-{n}" for n in range(0, 40, 2)]
    (tmp_path / "pairs.csv").write_text("\n".join(["id,duplicate_of", *pairs]))
    columns = "--id-column key --text-column summary --text-column details"
    assert evaluate(f"--retrieval bugs.csv --pairs pairs.csv {columns} --json r.json") == 0
    assert json.loads((tmp_path / "r.json").read_text())["scores"]["retrieval"]["mrr10"] == 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--data nowhere", "nowhere does not exist"),
        ("--data eval --json eval", "is a folder"),
        ("--data eval --json r --html ./r", "the same file"),
        ("--data eval --label-column team", "need --labelled"),
        ("--retrieval eval", "with --pairs"),
        ("--retrieval eval --text-column title", "only --language"),
        ("--retrieval eval --language spanish", "ISO 639-1"),
        ("--pairs pairs.csv", "--retrieval INPUT"),
        ("--labelled a.csv --retrieval b.csv --pairs c.csv --text-column x", "separate runs"),
    ],
)
def test_a_mistake_gets_one_message(evaluate, capsys, options, message):
    assert evaluate(options) == 1
    printed = capsys.readouterr()
    assert message in printed.err
    assert printed.out == ""
