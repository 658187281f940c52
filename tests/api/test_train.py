import json
import subprocess
import sys

import keras
import numpy as np
import pandas as pd
import pytest

import skipthought_tf
from skipthought_tf.layers.weights import weight_values
from skipthought_tf.runtime.model_folder import open_export
from skipthought_tf.training.run_folder import Run
from tests.support import COMMAND, NOUNS, run, tiny_arguments, train_tiny, write_stories


def card(model):
    return open_export(model).manifest["card"]


def test_a_decoder_learns_to_beat_a_unigram_model_and_to_continue(corpus, tmp_path, capsys):
    sizes = {"embedding_dimension": 24, "encoder_units": 32, "decoder_units": 48, "batch_size": 64}
    flags = ("--preset", "uni-T-skip", "--steps", 300)
    model = train_tiny(
        corpus.path, tmp_path / "m", *flags, learning_rate=0.02, tensorboard=True, **sizes
    )
    training = card(model)["training"]
    assert training["validation_perplexity"] < training["unigram_perplexity"] / 3
    assert "unigram model" in capsys.readouterr().out
    metrics = pd.read_csv(model / "training" / "metrics.csv")
    assert metrics.loss.iloc[-1] < metrics.loss.iloc[0]
    assert metrics.validation_loss.iloc[-1] == pytest.approx(training["validation_loss"], rel=1e-4)
    assert any((model / "training" / "tensorboard").iterdir())

    assert run("generate", model, *(f"The cat saw a {noun}." for noun in NOUNS)) == 0
    subjects = [line.split()[1] for line in capsys.readouterr().out.splitlines()]
    assert np.mean(np.array(subjects) == NOUNS) > 0.7


@pytest.mark.slow
def test_the_verdict_tells_ordered_text_from_shuffled(tmp_path):
    verdicts = []
    for shuffled in (False, True):
        text = write_stories(tmp_path / f"text-{shuffled}", documents=60, shuffled=shuffled)
        model = train_tiny(text, tmp_path / f"model-{shuffled}", "--steps", 5, bidirectional=False)
        verdicts.append(card(model)["verdict"])
    assert [verdict["order_detected"] for verdict in verdicts] == [True, False]
    assert set(verdicts[0]["rates"]) == {"model", "TF-IDF", "averaged vectors", "untrained"}


def test_the_verdict_suggests_only_what_the_run_did_not_have(default_model, trimmed_model):
    assert card(default_model)["verdict"]["remedies"] == ["a pretrained --base"]
    assert "--vectors" not in card(default_model)["scores"]
    assert "vectors (--vectors), the default preset," in card(trimmed_model)["verdict"]["summary"]


@pytest.mark.slow
def test_a_small_corpus_stops_early_and_exports_its_best_step(tmp_path):
    text = write_stories(tmp_path / "text", documents=4, shuffled=True)
    model = train_tiny(
        text, tmp_path / "model", "--steps", 2000, learning_rate=0.05, bidirectional=False
    )
    checks = pd.read_csv(model / "training" / "metrics.csv").dropna(subset="validation_loss")
    best = checks.step[checks.validation_loss.idxmin()]
    assert best == card(model)["training"]["steps"] < checks.step.max() < 2000


@pytest.mark.slow
def test_one_folder_serves_every_command_in_a_new_process(trimmed_model, tmp_path):
    (tmp_path / "in.txt").write_text("The cat saw a dog.\n")
    for arguments in (
        ["info", trimmed_model],
        ["generate", trimmed_model, "The cat saw a dog.", "--temperature", "1"],
        ["encode", trimmed_model, tmp_path / "in.txt", "--out", tmp_path / "out.npy"],
    ):
        result = subprocess.run([*COMMAND, *arguments, "--quiet"], capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, "")
        assert result.stdout


def test_the_keras_file_holds_the_trained_model(trimmed_model):
    loaded = keras.saving.load_model(trimmed_model / "training" / "model.keras")
    trained = Run.find(trimmed_model).trained_model()[0]
    np.testing.assert_equal(weight_values(loaded), weight_values(trained))


@pytest.mark.slow
def test_importing_the_package_is_enough_to_load_the_keras_file(default_model):
    script = "import sys, skipthought_tf, keras; print(type(keras.saving.load_model(sys.argv[1])))"
    path = default_model / "training" / "model.keras"
    shown = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    assert "quick_thought.model.QuickThought" in shown


def test_pretrained_vectors_start_the_embeddings(corpus, vector_file):
    config = skipthought_tf.preset(
        "bi-T-skip", embedding_dimension=8, encoder_units=2, decoder_units=2
    )
    vocabulary = skipthought_tf.make_vocabulary(corpus, config)
    encoder = skipthought_tf.build_model(config, vocabulary).encoder
    skipthought_tf.set_word_vectors(
        encoder, vocabulary, skipthought_tf.read_word_vectors(vector_file)
    )
    word, *numbers = vector_file.read_text().splitlines()[0].split()
    row = encoder.embeddings.numpy()[vocabulary.ids[word]]
    np.testing.assert_allclose(row, np.array(numbers, float), atol=1e-6)


@pytest.mark.slow
def test_continued_training_keeps_the_weights_and_adds_the_new_words(default_model, tmp_path):
    text = write_stories(tmp_path / "text", nouns=["cat", "dog", "unicorn", "yeti"], seed=3)
    out = tmp_path / "continued"
    flags = ("--from", default_model, "--steps", 1, "--set", "learning_rate=1e-9")
    assert run("train", text, "--out", out, *flags) == 0
    old, new = Run.find(default_model), Run.find(out)
    size = len(old.lexicon.vocabulary)
    assert new.lexicon.vocabulary.words[:size] == old.lexicon.vocabulary.words
    assert set(new.lexicon.vocabulary.words[size:]) == {"unicorn", "yeti"}
    after = weight_values(new.trained_model()[0])
    inherited = weight_values(old.trained_model()[0])
    # The hashed bag learns nothing, and weighs words by their counts in both texts.
    counted = "backbone.parts.2.encoder.word_weights"
    assert new.lexicon.counts["cat"] > old.lexicon.counts["cat"]
    np.testing.assert_allclose(after[counted][2:], new.lexicon.word_weights()[2:], atol=1e-6)
    del inherited[counted]
    for name, before in inherited.items():
        np.testing.assert_allclose(after[name][: len(before)], before, atol=1e-6)
    assert run("train", text, "--out", out, "--from", default_model, "--steps", 2) == 0
    assert card(out)["training"]["steps"] == 2


def test_a_model_too_large_for_memory_is_refused(corpus, tmp_path, capsys):
    from skipthought_tf.cli.main import main

    out = tmp_path / "model"
    assert (
        main(tiny_arguments(corpus.path, out, "--preset", "uni-skip", encoder_units=500_000)) == 1
    )
    shown = capsys.readouterr().err
    for expected in ("GB of memory", "Lower vocabulary_size"):
        assert expected in shown
    assert not out.exists()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("run.toml", "\ufeffbatch_size = 4\r\nsoftmax = “sampled”\r\n".encode()),
        ("run.json", json.dumps({"batch_size": 4, "softmax": "sampled"}).encode("utf-16")),
    ],
)
def test_flags_override_the_config_file(name, content, tmp_path):
    from argparse import Namespace

    from skipthought_tf.cli.settings import settings

    (tmp_path / name).write_bytes(content)
    chosen = settings(Namespace(config=tmp_path / name, set=["batch_size=8"], seed=3))
    assert chosen == {"batch_size": "8", "softmax": "sampled", "seed": 3}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--set", "batchsize=4"], "Unknown setting 'batchsize'"),
        (["--set", "softmax"], "KEY=VALUE"),
        (["--preset", "tri-skip"], "Unknown preset"),
        (["--vectors", "nowhere.bin"], "nowhere.bin does not exist"),
        (["--minutes", "-1"], "positive number"),
        (["--from", "nowhere"], "nowhere does not exist"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(flags, message, stories, tmp_path, capsys):
    assert run("train", stories, "--out", tmp_path / "model", *flags) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert list(tmp_path.iterdir()) == []


def test_generate_explains_a_model_with_no_decoder(default_model, capsys):
    assert run("generate", default_model, "Hello.") == 1
    assert "has no decoder" in capsys.readouterr().err
