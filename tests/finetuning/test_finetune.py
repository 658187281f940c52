import csv
import json
import random
import shutil
import signal
import statistics

import numpy as np
import pytest
import tensorflow as tf

import skipthought_tf
from skipthought_tf import SkipThoughtError
from skipthought_tf.export.bundle import Bundle, combine
from skipthought_tf.export.narrowing import narrow
from skipthought_tf.finetuning import fine_tuning, head_fitting
from skipthought_tf.finetuning.gain import summary
from skipthought_tf.finetuning.known_pairs import read_training_data
from skipthought_tf.layers.weights import weight_values
from skipthought_tf.scoring.protocols.folds import Fold
from skipthought_tf.scoring.protocols.probing import Classification
from skipthought_tf.scoring.representations import EncodedSentences
from skipthought_tf.training.loop import Loop
from tests.scoring.toy_data import repeats_of
from tests.support import NOUNS, VERBS, run, write_vectors

FAST = ("--learning-rate", 0.03, "--batch-size", 16, "--epochs", 4)


def write_table(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def labelled_rows(count, seed=0):
    """The label tells which half of the nouns the subject is in, which few frozen features show."""
    triples = [(a, verb, b) for a in NOUNS for verb in VERBS for b in NOUNS]
    return [
        (f"The {a} {verb} a {b}.", "früh" if NOUNS.index(a) % 2 else "late")
        for a, verb, b in random.Random(seed).sample(triples, count)
    ]


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    path = tmp_path_factory.mktemp("labelled") / "labelled.csv"
    return write_table(path, ("text", "label"), labelled_rows(600))


@pytest.fixture(scope="module")
def tuned(trimmed_model, labelled, tmp_path_factory):
    out = tmp_path_factory.mktemp("tuned") / "model"
    assert run("finetune", trimmed_model, labelled, "--out", out, *FAST) == 0
    return out


@pytest.fixture(scope="module")
def classifier(tuned):
    return skipthought_tf.load(tuned)


def test_the_export_earns_the_reported_score_and_beats_the_frozen_probe(classifier, labelled):
    record = classifier.manifest["card"]["fine_tuning"]
    parts = read_training_data(labelled)
    predicted = classifier.predict(parts.examples.texts_of(parts.test))
    accuracy = 100 * np.mean(predicted == np.array(parts.examples.labels)[parts.test])
    assert accuracy == pytest.approx(record["fine_tuned"])
    assert record["fine_tuned"] > record["frozen"] + 10
    labels = np.array(parts.examples.labels)
    majority = 100 * np.mean(labels[parts.test] == statistics.mode(labels[parts.train]))
    assert f"majority class  {majority:.1f}" in summary(classifier.path)
    assert "scores" not in classifier.manifest["card"]


def test_predictions_have_a_row_for_any_sentence(classifier):
    probabilities = classifier.predict_proba(["The cat saw a dog.", "", "Zzz"])
    assert classifier.classes == ["früh", "late"]
    np.testing.assert_allclose(probabilities.sum(axis=1), np.ones(3), rtol=1e-5)
    assert classifier.predict([]).shape == (0,)
    assert classifier.predict("The dog saw a cat.").tolist() == ["früh"]
    with pytest.raises(SkipThoughtError, match="classifies sentences"):
        classifier.predict(["a"], ["b"])


def test_a_session_serves_predictions_and_vectors(classifier):
    sentences = ["The dog saw a cat.", "The cat saw a dog."]
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        graph = tf.compat.v1.saved_model.loader.load(session, ["serve"], str(classifier.path))

        def serve(name, output):
            signature = graph.signature_def[name]
            feed = {signature.inputs["sentences"].name: sentences}
            return session.run(signature.outputs[output].name, feed)

        labels, vectors = serve("predict", "labels"), serve("serving_default", "vectors")
    assert [label.decode() for label in labels] == ["früh", "late"]
    np.testing.assert_allclose(vectors, classifier.encode(sentences), atol=1e-5)


def test_the_head_starts_as_the_probe_that_evaluation_fits(default_model, labelled):
    bundle, parts = Bundle.restore(default_model), read_training_data(labelled)
    head = head_fitting.new_head(parts, bundle.model.dimension)
    head_fitting.fit_as_probe(head, bundle, parts)
    task = Classification(parts.examples, [Fold(parts.train, parts.test, parts.validation)], "")
    expected = task.predict(EncodedSentences(bundle, task.sentences, "frozen"))
    outputs = head.predict(bundle.encode(parts.examples.texts_of(parts.test)))
    np.testing.assert_allclose(outputs["probabilities"], np.exp(expected), atol=0.01)


def test_a_narrowed_combination_gives_the_same_vectors(default_model, trimmed_model):
    bundle = combine([Bundle.restore(default_model), Bundle.restore(trimmed_model)])
    texts = ["The griffin saw E4012.", "A cat"]
    narrowed = Bundle(narrow(bundle.model, texts))
    assert len(narrowed.model.vocabulary) == 3 + 6
    np.testing.assert_allclose(narrowed.encode(texts), bundle.encode(texts), atol=1e-6)
    assert narrowed.model.parts[0].encoder.embeddings.trainable


@pytest.mark.slow
def test_expanding_and_projecting_keep_the_head(classifier, tuned, tmp_path):
    model = shutil.copytree(tuned, tmp_path / "model")
    vectors = write_vectors(tmp_path / "vectors.txt")
    assert run("export", model, "--expand", vectors, "--dimension", 4) == 0
    smaller, sentences = skipthought_tf.load(model), [text for text, _ in labelled_rows(5, seed=1)]
    assert smaller.encode(sentences).shape == (5, 4)
    assert smaller.manifest["vocabulary_size"] > classifier.manifest["vocabulary_size"]
    np.testing.assert_allclose(
        smaller.predict_proba(sentences), classifier.predict_proba(sentences), atol=1e-5
    )


def test_other_commands_take_the_result(tuned, tmp_path, capsys):
    assert run("info", tuned) == 0
    assert "predicts: früh, late" in capsys.readouterr().out
    report = tmp_path / "report.json"
    few = write_table(tmp_path / "few.csv", ("text", "label"), labelled_rows(40, seed=2))
    assert run("evaluate", tuned, "--labelled", few, "--no-baselines", "--json", report) == 0
    (scores,) = json.loads(report.read_text())["scores"].values()
    assert scores["accuracy"] > 80


@pytest.mark.slow
def test_an_interrupted_run_ends_where_a_whole_one_does(
    trimmed_model, labelled, tuned, tmp_path, monkeypatch, capsys
):
    command = ("finetune", trimmed_model, labelled, "--out", tmp_path / "model", *FAST)
    end_batch = Loop.on_train_batch_end

    def interrupt_in_second_epoch(monitor, batch, logs=None):
        if batch == 40:
            signal.raise_signal(signal.SIGTERM)
        end_batch(monitor, batch, logs)

    with monkeypatch.context() as patch:
        patch.setattr(Loop, "on_train_batch_end", interrupt_in_second_epoch)
        assert run(*command) == 130
    assert "step 41 is saved" in capsys.readouterr().err
    assert run(*command) == 0
    resumed, whole = Bundle.restore(tmp_path / "model"), Bundle.restore(tuned)
    assert whole.card.fine_tuning["chosen_step"] > 41
    for name, value in weight_values(whole.model).items():
        np.testing.assert_allclose(weight_values(resumed.model)[name], value, atol=1e-4)

    assert run(*command) == 0
    assert not (tmp_path / "model" / "2").exists()


@pytest.mark.slow
def test_a_run_that_only_gets_worse_stops_early_and_keeps_the_frozen_encoder(
    trimmed_model, labelled, tmp_path, monkeypatch, capsys
):
    scores = iter(range(0, -100, -1))
    real = fine_tuning.fine_tune

    def with_falling_scores(model, data, validate, *rest):
        return real(model, data, lambda: next(scores), *rest)

    monkeypatch.setattr("skipthought_tf.api.finetune.fine_tune", with_falling_scores)
    assert run("finetune", trimmed_model, labelled, "--out", tmp_path / "model") == 0
    assert "No step beat the frozen encoder" in capsys.readouterr().out
    bundle = Bundle.restore(tmp_path / "model")
    assert bundle.model.fingerprint() == Bundle.restore(trimmed_model).model.fingerprint()
    assert bundle.card.fine_tuning["gain"] == 0
    assert bundle.card.fine_tuning["steps"] == 80  # Four checks of 8 steps after the warm-up.


@pytest.mark.slow
def test_pairs_from_a_projected_model_within_a_time_cap(trimmed_model, tmp_path):
    draw = random.Random(0)
    rows = []
    for _ in range(200):
        shared, nouns = draw.randrange(4), draw.sample(NOUNS, 6)
        rows.append((" ".join(nouns[:3]), " ".join(nouns[3 - shared : 6 - shared]), 10 + shared))
    pairs = write_table(tmp_path / "pairs.csv", ("sentence1", "sentence2", "score"), rows)
    small, out = tmp_path / "small", tmp_path / "model"
    assert run("export", trimmed_model, "--dimension", 16, "--out", small) == 0
    assert run("finetune", small, pairs, "--out", out, "--minutes", 1e-9) == 0

    model = skipthought_tf.load(out)
    assert (model.dimension, model.manifest["card"]["fine_tuning"]["steps"]) == (16, 1)
    same, different = model.predict(["cat dog fox"] * 2, ["cat dog fox", "owl hen cow"])
    assert 10 <= different < same - 1 <= 12
    with pytest.raises(SkipThoughtError, match="scores pairs"):
        model.predict(["cat"])
    with pytest.raises(SkipThoughtError, match="1 first and 2 second"):
        model.predict(["cat"], ["dog", "fox"])


def test_held_out_text_is_never_trained_on(tmp_path):
    rows = labelled_rows(100)
    train = write_table(tmp_path / "train.csv", ("text", "label"), rows)
    test = write_table(tmp_path / "test.csv", ("text", "label"), rows[:20])
    parts = read_training_data(train, test=test)
    texts = [set(parts.examples.texts_of(part)) for part in parts[1:]]
    assert texts[2] == {text for text, _ in rows[:20]}
    assert sum(map(len, texts)) == len(set.union(*texts)) == 100


def test_repeats_stay_in_one_part(tmp_path):
    rows = labelled_rows(100)
    repeated = [(each, label) for text, label in rows for each in repeats_of(text)]
    train = write_table(tmp_path / "train.csv", ("text", "label"), repeated)
    originals = [set(part // 6) for part in read_training_data(train)[1:]]
    assert list(map(len, originals)) == [80, 10, 10]

    retyped = [(text.lower(), label) for text, label in rows[:20]]
    test = write_table(tmp_path / "test.csv", ("text", "label"), retyped)
    parts = read_training_data(train, test=test)
    assert {*parts.train, *parts.validation} == set(range(6 * 20, 6 * 100))


def test_numbered_classes_are_in_numeric_order_unless_the_stored_run_has_another(
    trimmed_model, tmp_path, monkeypatch
):
    rows = [(text, 8 + number % 3) for number, (text, _) in enumerate(labelled_rows(40))]
    table = write_table(tmp_path / "numbered.csv", ("text", "label"), rows)
    parts = read_training_data(table)
    assert head_fitting.new_head(parts, 4).classes == ("8", "9", "10")

    with monkeypatch.context() as patch:
        patch.setattr(
            "skipthought_tf.api.finetune.read_training_data",
            lambda *arguments: parts.with_classes_sorted_as_text(),
        )
        stored = skipthought_tf.finetune(trimmed_model, table, tmp_path / "model", epochs=1)
    again = skipthought_tf.finetune(trimmed_model, table, tmp_path / "model", epochs=1)
    assert (again.path, again.classes) == (stored.path, ["10", "8", "9"])


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [
        (labelled_rows(10), None, "needs at least 30"),
        ([(f"a {n}", n) for n in range(40)], None, "40 different labels in 40 rows"),
        (labelled_rows(40), [("a", "late"), ("b", "never")], "labels that .* lacks: 'never'"),
        (labelled_rows(40), [("a", "b", 1), ("c", "d", 2)], "the other scored pairs"),
        (labelled_rows(40), labelled_rows(40), "do not overlap"),
    ],
)
def test_bad_files_are_refused(train, test, message, tmp_path):
    def written(name, rows):
        header = ("text", "label") if len(rows[0]) == 2 else ("text1", "text2", "score")
        return write_table(tmp_path / name, header, rows)

    with pytest.raises(SkipThoughtError, match=message):
        read_training_data(written("train.csv", train), test=test and written("test.csv", test))


def test_mistaken_commands_change_nothing(trimmed_model, labelled, tuned, tmp_path, capsys):
    new = tmp_path / "new"
    for arguments, message in [
        ((labelled, "--out", trimmed_model), "already holds a model"),
        ((labelled, "--out", tuned), "the batch size was 16 and is now 64"),
        ((labelled, "--out", new, "--minutes", 0), "minutes must be a positive number"),
        ((tmp_path / "absent.csv", "--out", new), "absent.csv"),
    ]:
        assert run("finetune", trimmed_model, *arguments) == 1
        assert message in capsys.readouterr().err
    assert not new.exists()
    assert not (trimmed_model / "training" / "fine-tuning").exists()


def test_a_plain_export_says_that_it_cannot_predict(trimmed_model):
    with pytest.raises(SkipThoughtError, match="gives vectors only"):
        skipthought_tf.load(trimmed_model).predict(["The cat."])
