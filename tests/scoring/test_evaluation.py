import hashlib
import json
import re
from dataclasses import replace

import keras
import numpy as np
import pytest

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.runtime.card import Card
from skipthought_tf.scoring.datasets.benchmarks import BENCHMARKS, concatenate
from skipthought_tf.scoring.datasets.labelled import ScoredPairs
from skipthought_tf.scoring.evaluation import check_data, evaluate
from skipthought_tf.scoring.published import PUBLISHED
from skipthought_tf.scoring.suite import PAPER_TASKS
from tests.scoring.toy_data import BagOfWords, Constant, pair, write_benchmarks
from tests.support import NOUNS


class Export(BagOfWords):
    fingerprint = "<script>abc</script>"
    card = Card(published_row="uni-skip/word2vec")

    def unknown_word_rate(self, sentences):
        return 0.25


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    data, encoder = write_benchmarks(tmp_path_factory.mktemp("eval")), Export()
    report = evaluate(
        encoder,
        data,
        tasks=["sick", "mrpc", "trec", "stsb", "sst2"],
        baselines={"<b>$\\flat{$": Constant(), "untrained": Constant()},
    )
    return data, encoder, report


def test_every_kind_of_task_is_learnt(run):
    scores = run[2].scores
    assert {task: list(metrics) for task, metrics in scores.items()} == {
        "sick": ["pearson", "spearman", "mse"],
        "mrpc": ["accuracy", "f1"],
        "trec": ["accuracy"],
        "stsb": ["pearson", "spearman"],
        "sst2": ["accuracy"],
        "mrpc+statistics": ["accuracy", "f1"],
        "trec+nb": ["accuracy"],
    }
    assert all(metrics.get("accuracy", 100) > 90 for metrics in scores.values())
    assert all(metrics.get("pearson", 1) > 0.8 for metrics in scores.values())


def test_each_distinct_sentence_is_encoded_once(run):
    seen = run[1].seen
    assert len(seen) == len(set(seen)) > 0


def test_json_is_valid_and_labels_an_undefined_correlation(run):
    data, _, report = run
    stored = json.loads(json.dumps(report.to_json(), allow_nan=False))
    flat = stored["baselines"]["<b>$\\flat{$"]
    assert flat["scores"]["stsb"] == {"pearson": None, "spearman": None}
    assert flat["scores"]["sick"]["pearson"] is None
    assert "undefined" in report.to_text()
    assert (
        flat["model_minus_baseline"]["sst2"]["accuracy"] == report.scores["sst2"]["accuracy"] - 50
    )
    low, high = stored["intervals"]["sick"]["pearson"]
    assert low < stored["scores"]["sick"]["pearson"] < high
    assert stored["unknown_word_rates"]["trec"] == 0.25
    digest = hashlib.sha256((data / "TREC/TREC_10.label").read_bytes()).hexdigest()
    assert stored["provenance"]["data_sha256"]["TREC/TREC_10.label"] == digest


def test_a_worse_baseline_is_marked_whichever_way_the_metric_points(run):
    header, *rows = run[2].table()
    cells = {tuple(row[:2]): row[header.index("untrained")] for row in rows}
    assert cells["sst2", "accuracy"] == "50.0 (-)"
    assert cells["sick", "mse"].endswith("(-)")


def test_one_seed_of_another_encoder_is_never_marked_as_better_or_worse(run):
    header, *rows = run[2].table()
    assert not any("(" in row[header.index("<b>$\\flat{$")] for row in rows)
    assert "several seeds of each" in " ".join(run[2].notes)


def test_a_report_shows_itself_as_a_table(run):
    report = run[2]
    assert repr(report) == report.to_text()
    fragment = report._repr_html_()
    assert f"<td>{report.scores['trec']['accuracy']:.1f}</td>" in fragment
    assert "&lt;b&gt;" in fragment
    assert not re.search("<b>|<html|<img", fragment)


def test_a_keras_model_or_its_backbone_scores_as_its_export_does(trimmed_model):
    model = keras.saving.load_model(trimmed_model / "training" / "model.keras")
    first, second = ([f"The {noun} saw a {other}." for noun in NOUNS] for other in ("cat", "hen"))
    pairs = ScoredPairs(first, second[::-1], [float(row % 5) for row in range(len(NOUNS))])
    others = {"backbone": model.backbone, "export": trimmed_model}
    report = evaluate(model, labelled=pairs, baselines=others, quick=True, tf_idf=False)
    found = [report.estimates[name]["labelled"]["pearson"].value for name in report.estimates]
    assert found == pytest.approx([found[-1]] * 3, abs=1e-4)
    assert (report.model.name, report.fingerprint) == ("SkipThought", model.backbone.fingerprint())
    with pytest.raises(SkipThoughtError, match="If it takes ids"):
        evaluate(keras.layers.Embedding(5, 2), labelled=pairs)
    with pytest.raises(SkipThoughtError, match="Expected an export"):
        evaluate([model], labelled=pairs)


def test_only_standard_runs_are_compared_with_the_published_row(run):
    report = run[2]
    assert report.published["trec"] == {"accuracy": 87.0}
    assert report.differences == {}
    assert "40 examples instead of the standard 500" in " ".join(report.notes)

    standard = replace(report, irregular={})
    assert standard.differences["trec"] == {"accuracy": report.scores["trec"]["accuracy"] - 87.0}
    assert replace(standard, quick=True).differences == {}
    unpublished = replace(standard, published_row=None)
    assert unpublished.published["trec"] == {"accuracy": 88.8}
    assert "reference" in unpublished.table()[0]


def test_the_page_is_self_contained_and_escapes_text(run):
    page = replace(run[2], protocols={"stsb": "<i>"}, irregular={}).to_html()
    assert "&lt;script&gt;abc" in page
    assert not re.search("<script|<b>|<i>|href=", page)
    assert re.findall(r'src="([^,]*),', page) == ["data:image/png;base64"]


def test_published_rows():
    assert len(PUBLISHED) == 21
    assert all(set(row) == set(PAPER_TASKS) for row in PUBLISHED.values())
    assert PUBLISHED["kiros-C-skip/random"]["subj"] == {"accuracy": 93.6}


def test_validation_needs_no_test_file(benchmarks):
    for files in BENCHMARKS.values():
        for file in files:
            if file.part == "test":
                (benchmarks / file.path).unlink()
    report = evaluate(BagOfWords(), benchmarks, split="validation", quick=True, tf_idf=False)
    assert list(report.scores) == [*PAPER_TASKS, "stsb"]
    assert report.to_json()["baselines"] == {}


def test_validation_leaves_the_same_half_of_a_cross_validated_set_unseen(benchmarks):
    encoders = BagOfWords(), BagOfWords()
    for seed, encoder in enumerate(encoders):
        evaluate(encoder, benchmarks, tasks=["mr"], split="validation", tf_idf=False, seed=seed)
    assert set(encoders[0].seen) == set(encoders[1].seen)
    assert len(encoders[0].seen) == 40


def test_a_seed_fixes_the_report(benchmarks):
    first, again, other = (
        evaluate(BagOfWords(2), benchmarks, tasks=["mr"], quick=True, tf_idf=False, seed=seed)
        for seed in (1, 1, 2)
    )
    assert first == again
    assert first.intervals != other.intervals


def test_own_pairs_keep_their_scale_and_a_blank_sentence_does_no_harm():
    generator = np.random.default_rng(0)
    first, second = zip(*(pair(generator, row % 5).split("\t") for row in range(60)), strict=True)
    pairs = ScoredPairs(["", *first[1:]], list(second), [100.0 + 10 * (n % 5) for n in range(60)])
    scores = evaluate(BagOfWords(), labelled=pairs, quick=True).scores
    assert scores["labelled"]["spearman"] > 0.8
    assert scores["labelled+probe"]["mse"] < np.var(pairs.scores)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: None, "SICK_trial.txt is missing"),
        (lambda text: "", "SICK_trial.txt is empty or cut"),
        (lambda text: text.partition("\n")[0], "SICK_trial.txt is empty or cut"),
        (lambda text: text[:-20], "SICK_trial.txt, line 41"),
        (lambda text: text.replace("\t1.0", "\t7.0"), "SICK_trial.txt, line 2"),
        (lambda text: "<html>Not found</html>", "SICK_trial.txt, line 1"),
    ],
)
def test_a_bad_file_is_named_before_any_encoding(benchmarks, damage, message):
    path = benchmarks / "SICK/SICK_trial.txt"
    text = damage(path.read_text())
    path.unlink() if text is None else path.write_text(text)
    encoder = BagOfWords()
    with pytest.raises(SkipThoughtError, match=message):
        evaluate(encoder, benchmarks, tasks=["trec", "sick"])
    assert not encoder.seen


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tasks": ["sikc"]}, "no task 'sikc'"),
        ({"tasks": []}, "No task"),
        ({"tasks": ["next_sentence"]}, "needs held_out="),
        ({"tasks": ["flickr8k"]}, "flickr8k="),
        ({"split": "dev"}, "test or validation"),
        ({"baselines": {"model": Constant()}}, "reserved"),
    ],
)
def test_a_wrong_request_is_explained(benchmarks, options, message):
    with pytest.raises(SkipThoughtError, match=message):
        evaluate(BagOfWords(), benchmarks, **options)


@pytest.mark.parametrize(("rows", "message"), [(lambda n: n, "NaN"), (lambda n: 1, "one row per")])
def test_a_broken_encoder_is_named(benchmarks, rows, message):
    class Broken:
        def encode(self, sentences):
            return np.full((rows(len(sentences)), 3), np.nan)

    with pytest.raises(SkipThoughtError, match=message):
        evaluate(Broken(), benchmarks, tasks=["stsb"])


def test_the_real_files_have_their_standard_counts(shared_data):
    assert check_data(shared_data / "eval", tasks=[*BENCHMARKS, "flickr8k"]) == []
    reviews = concatenate([f.format.read(shared_data / "eval" / f.path) for f in BENCHMARKS["cr"]])
    assert reviews.texts.count("") == 4
