import json
from dataclasses import replace

import numpy as np
import pytest

from skipthought_tf import evaluate
from skipthought_tf.api.reproduction import curve as reproduction_curve
from skipthought_tf.api.reproduction import reproduce
from skipthought_tf.api.reproduction.results import Scored, write_results
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.runtime.model_folder import versions
from skipthought_tf.scoring.metrics import Estimate
from tests.scoring.toy_data import BagOfWords, write_benchmarks
from tests.support import NOUNS, run, tiny_arguments, write_vectors

ROWS = ("uni-T-skip/random", "C-T-skip/random")


@pytest.fixture
def command(corpus, tmp_path):
    flags = ("--data", write_benchmarks(tmp_path / "eval"), "--tasks", "trec", "--quick")
    return ["reproduce", *tiny_arguments(corpus.path, tmp_path / "table", *flags)[1:]]


@pytest.mark.slow
def test_an_interrupted_table_resumes_and_repeats_nothing(command, tmp_path, monkeypatch, capsys):
    trained, real_train = [], reproduce.train

    def train_but_stop_once(*arguments, preset, **keywords):
        trained.append(preset)
        if len(trained) == 2:
            raise KeyboardInterrupt
        return real_train(*arguments, preset=preset, **keywords)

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


@pytest.mark.slow
def test_the_curve_has_the_scores_of_shorter_runs_though_its_scoring_was_interrupted(
    command, tmp_path, monkeypatch
):
    scored, real_evaluate = [], reproduction_curve.evaluate

    def evaluate_but_stop_once(bundle, *arguments, **options):
        scored.append(bundle.model.fingerprint())
        if len(scored) == 2:
            raise KeyboardInterrupt
        return real_evaluate(bundle, *arguments, **options)

    monkeypatch.setattr(reproduction_curve, "evaluate", evaluate_but_stop_once)
    command = [*command, "--rows", ROWS[0], "--set=checkpoint_steps=1"]
    assert [run(*command, "--steps", 5) for _ in range(3)] == [130, 0, 0]
    assert run(*command, "--steps", 4, "--no-curves", "--out", tmp_path / "short") == 0
    long, short = (
        json.loads((tmp_path / name / "results.json").read_text())[ROWS[0]]
        for name in ("table", "short")
    )
    assert [point["sentences"] for point in long["curve"]] == [0, 16, 64, 80]
    assert [point["scores"] for point in long["curve"][2:]] == [short["scores"], long["scores"]]
    assert scored[1:3] == [short["provenance"]["model_fingerprint"]] * 2
    assert (len(scored), "curve" in short) == (4, False)
    pages = [(tmp_path / name / "results.html").read_text() for name in ("table", "short")]
    assert ["<img" in page for page in pages] == [True, False]
    assert f"<td>{long['scores']['trec']['accuracy']:.1f}</td>" in pages[0]


@pytest.mark.slow
def test_a_table_of_one_seed_grows_into_a_comparison_over_seeds(command, tmp_path, capsys):
    table = tmp_path / "table"
    command = [*command, "--rows", ROWS[0], "--steps", 1, "--no-curves"]
    assert run(*command) == 0
    assert "may be due to the seed" in capsys.readouterr().out
    single = json.loads((table / "results.json").read_text())[ROWS[0]]

    assert run(*command, "--seeds", "0,7") == 0
    seeds = json.loads((table / "results.json").read_text())[ROWS[0]]["seeds"]
    assert seeds["0"] == single
    assert seeds["7"]["provenance"] != single["provenance"]
    assert " ± " in capsys.readouterr().out
    models = sorted(path.name for path in (table / "models").iterdir())
    assert models == ["uni-T-skip-random", "uni-T-skip-random-seed-7"]


def test_results_over_seeds_have_means_deviations_and_tests(tmp_path):
    data = write_benchmarks(tmp_path / "eval")
    base = evaluate(BagOfWords(), data, tasks=["trec"], tf_idf=False, variants=False)

    def scored(row, accuracy):
        samples = {"trec": {"accuracy": np.full(9, accuracy)}}
        estimates = {"model": {"trec": {"accuracy": Estimate(accuracy, (accuracy, accuracy))}}}
        report = replace(base, estimates=estimates, irregular={}, published_row=row)
        return Scored(report.to_json(), samples)

    rows = {
        row: [scored(row, mean + offset) for offset in (-1.0, 0.0, 1.0)]
        for row, mean in zip(ROWS, (70, 80), strict=True)
    }
    shown = write_results(tmp_path, rows, [0, 1, 2])
    assert f"| {ROWS[0]} | ours | 70.0 ± 1.0 |" in shown
    assert (
        f"| {ROWS[1]} | ours | 80.0 ± 1.0 (+) |\n|  | paper | 84.8 |\n|  | difference | -4.8 |"
        in shown
    )
    assert r"80.0 $\pm$ 1.0 (+) \\" in (tmp_path / "results.tex").read_text()
    result = json.loads((tmp_path / "results.json").read_text())[ROWS[1]]
    assert result["scores"] == {"trec": {"accuracy": 80}}
    assert result["comparison"][0]["scores"] == [79, 80, 81]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--rows tri-skip/random", "Unknown row"),
        ("--rows bi-T-skip/glove", "needs --glove"),
        ("--seeds 1,1", "--seeds names a seed twice"),
        ("--seeds 0,1 --seed 2", "not both"),
        ("--seeds 0,4294967296", "seed must be"),
    ],
)
def test_a_wrong_request_is_refused_before_any_work(command, flags, message, tmp_path, capsys):
    assert run(*command, *flags.split()) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "table").exists()


@pytest.mark.slow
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
    assert bundle.card.data.word_vectors == "glove.txt"
    assert [word in bundle.model.vocabulary for word in ("griffin", "yeti")] == [True, False]
