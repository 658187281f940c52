from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import f1_score

from skipthought_tf.scoring import metrics
from skipthought_tf.scoring.baselines import AveragedVectors, TfIdf
from skipthought_tf.scoring.datasets.labelled import LabelledSentences, ScoredPairs, repeat_groups
from skipthought_tf.scoring.evaluation import evaluate
from skipthought_tf.scoring.protocols.added_features import NaiveBayesFeatures, pair_statistics
from skipthought_tf.scoring.protocols.folds import Fold, cross_validation, subsample
from skipthought_tf.scoring.protocols.probing import Classification
from skipthought_tf.scoring.representations import EncodedSentences
from skipthought_tf.text.word_vectors import WordVectors
from tests.scoring.toy_data import BagOfWords, repeats_of, sentence


def cued_sentences(count):
    generator = np.random.default_rng(0)
    labels = ["yes", "no"] * (count // 2)
    return LabelledSentences([f"{label} {sentence(generator)}" for label in labels], labels)


def test_shuffled_labels_score_at_chance():
    examples = cued_sentences(400)
    shuffled = replace(examples, labels=list(np.random.default_rng(1).permutation(examples.labels)))
    real, fake = (evaluate(BagOfWords(), labelled=e, quick=True) for e in (examples, shuffled))
    for name in ("model", "TF-IDF"):
        assert real.estimates[name]["labelled"]["accuracy"].value > 98
        assert 42 < fake.estimates[name]["labelled"]["accuracy"].value < 58


def test_repeats_do_not_give_random_labels_away():
    generator = np.random.default_rng(0)
    rows = [
        (text, label)
        for number, label in enumerate(generator.permutation(["a", "b"] * 30))
        for text in repeats_of(f"x{number} y{number} z{number}")
    ]
    table = pd.DataFrame(rows, columns=["note", "team"])
    report = evaluate(BagOfWords(), labelled=table, label_column="team", quick=True)
    assert "300 rows repeat another" in report.protocols["labelled"]
    for name in ("model", "TF-IDF"):
        assert report.estimates[name]["labelled"]["accuracy"].value < 65


def test_a_pair_repeats_in_either_order_and_symbols_alone_stay_apart():
    first, second = ["Café", "b", "cafe", "+", "?"], ["b", "CAFE\u0301", "c", "b", "b"]
    assert repeat_groups(ScoredPairs(first, second, [1, 2, 3, 4, 5])).tolist() == [0, 0, 1, 2, 3]


def test_repeats_do_not_narrow_an_interval():
    correct = np.arange(50) < 30
    once = metrics.classification(np.ones(50), correct)
    fourfold = metrics.classification(np.ones(200), correct.repeat(4))
    grouped = fourfold.by_group(np.arange(50).repeat(4))
    np.testing.assert_allclose(*(each.bootstrap(20, 0)["accuracy"] for each in (once, grouped)))


@pytest.mark.parametrize("dense", [True, False])
def test_nothing_is_fitted_on_test_rows(dense):
    """A test row's prediction depends on no test label, and on no other test sentence."""

    def first_prediction(examples):
        texts = examples.texts
        vectors = EncodedSentences(BagOfWords(), texts, "model") if dense else TfIdf(texts)
        fold = Fold(train=np.arange(60), test=np.arange(60, 80))
        task = Classification(examples, [fold], "", added=NaiveBayesFeatures(examples))
        return task.predict(vectors)[0]

    examples = cued_sentences(80)
    tampered = LabelledSentences(
        examples.texts[:61] + ["yes yes w1 w1 w2 w3 unseen"] * 19,
        examples.labels[:60] + ["no"] * 20,
    )
    np.testing.assert_allclose(first_prediction(tampered), first_prediction(examples), atol=1e-6)


def test_folds_test_each_row_once_and_keep_the_class_balance():
    examples = LabelledSentences([""] * 100, ["a"] * 80 + ["b"] * 20)
    folds = cross_validation(examples, np.arange(100), 10, seed=0)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(100))
    for fold in folds:
        assert sorted([*fold.train, *fold.test]) == list(range(100))
        assert examples.targets[fold.test].sum() == 2
    assert examples.targets[subsample(examples, np.arange(100), 25, seed=0)].sum() == 5


def test_metrics_match_scipy_and_scikit_learn():
    generator = np.random.default_rng(0)
    x = generator.integers(5, size=200)
    y = x + generator.normal(size=200).round()
    rows = np.arange(200)
    assert metrics.correlation(x, y, mse=True).measure(rows) == pytest.approx(
        {
            "pearson": stats.pearsonr(x, y).statistic,
            "spearman": stats.spearmanr(x, y).statistic,
            "mse": np.square(x - y).mean(),
        }
    )
    f1 = metrics.classification(x > 1, y > 2, f1=True).measure(rows)["f1"]
    assert f1 == pytest.approx(100 * f1_score(x > 1, y > 2))


def test_the_bootstrap_interval_matches_the_binomial_one():
    outcome = metrics.classification(np.ones(400), np.arange(400) < 320)
    estimate = metrics.Estimate.from_bootstrap(outcome.bootstrap(1000, seed=0)["accuracy"])
    assert estimate.value == 80
    assert estimate.interval == pytest.approx((80 - 1.96 * 2, 80 + 1.96 * 2), abs=0.5)


def test_naive_bayes_features_are_log_count_ratios():
    examples = LabelledSentences(["x", "x", "x", "y", "y"], ["pos", "pos", "neg", "neg", "neg"])
    features = NaiveBayesFeatures(examples).fit(None, np.arange(5))(np.array([0, 3]))
    # Each word gives three terms: itself, and a bigram with either end of the sentence.
    assert features[[0]].data == pytest.approx([np.log((3 / 12) / (2 / 15))] * 3)
    assert features[[1]].data == pytest.approx([np.log((1 / 12) / (3 / 15))] * 3)


def test_pair_statistics():
    first, second = ["up", "5", "points"], ["up", "5", "or", "6"]
    overlaps = [2 / 4, 2 / 3, 1 / 3, 1 / 2, 0, 0, 0, 0]
    assert pair_statistics(first, second) == [*overlaps, 3, 4, False, True, True]
    assert pair_statistics(second, first) == pair_statistics(first, second)


def test_tf_idf_weighs_words_by_the_training_sentences():
    row = TfIdf(["a b c"]).fit(["a b", "a", "a z"])(["a b c"]).toarray()[0]
    weights = 1 + np.log(4 / (1 + np.array([3, 1, 0])))
    np.testing.assert_allclose(row[row > 0], weights / np.linalg.norm(weights), rtol=1e-6)


def test_averaged_vectors_skip_unknown_words():
    encoder = AveragedVectors(WordVectors(["cat", "Cat", "Paris"], np.float32([[2], [9], [4]])))
    assert encoder.encode(["Cat in Paris", "nothing", ""]).tolist() == [[3], [0], [0]]
