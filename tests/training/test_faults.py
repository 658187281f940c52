import errno
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from skipthought_tf import load
from skipthought_tf.models.skip_thought.model import SkipThought
from skipthought_tf.runtime.model_folder import claim, open_export, versions
from skipthought_tf.training.reporter import Reporter
from skipthought_tf.training.run_folder import Run
from tests.support import COMMAND, first_is_quick, run, tiny_arguments, train_tiny, write_stories

# The smallest model that has every kind of state: a sampled softmax and lazy moments.
SMALL = {"embeddings": "random", "softmax": "sampled", "sampled_words": 9, "checkpoint_steps": 2}
PRESET = ("--preset", "uni-T-skip-plain")


def arguments(corpus, out, steps, **settings):
    return tiny_arguments(corpus.path, out, *PRESET, "--steps", steps, **{**SMALL, **settings})


def fingerprint(model):
    return open_export(model).fingerprint


def steps(model):
    return Run.find(model).checkpoints.steps()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def six_steps(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("faults") / "model"
    assert run(*arguments(corpus, out, 6)) == 0
    return out


@pytest.fixture
def model(six_steps, tmp_path):
    return shutil.copytree(six_steps, tmp_path / "model")


def kill_when(command, appeared):
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    while not appeared():
        assert process.poll() is None, "the run ended before it could be killed"
        time.sleep(0.001)
    process.kill()
    process.wait()


def test_a_killed_run_resumes_to_the_weights_of_a_whole_one(corpus, six_steps, tmp_path):
    out = tmp_path / "model"
    command = [*COMMAND, *arguments(corpus, out, 6)]
    kill_when(command, lambda: any(out.glob("training/checkpoints/step-*.npz")))
    assert versions(out) == []
    assert run(*arguments(corpus, out, 6)) == 0
    texts = ["The cat saw a dog.", "The old owl fed a hen."]
    # Not to the bit, since a command chooses its own kernels.
    np.testing.assert_allclose(load(out).encode(texts), load(six_steps).encode(texts), atol=1e-5)


@pytest.mark.slow
def test_killed_in_a_checkpoint_and_in_the_export_it_ends_with_the_same_weights(stories, tmp_path):
    def command(out):
        settings = {"deterministic": True, "checkpoint_steps": 4, "bidirectional": False}
        return [*COMMAND, *tiny_arguments(stories, out, "--steps", 40, **settings)]

    killed, whole = tmp_path / "killed", tmp_path / "whole"
    checkpoints = killed / "training" / "checkpoints"
    kill_when(command(killed), lambda: len(list(checkpoints.glob("*step-*.npz"))) > 1)
    kill_when(command(killed), lambda: (killed / ".partial-1" / "variables").exists())
    assert versions(killed) == []
    for out in (killed, whole):
        result = subprocess.run(command(out), capture_output=True, text=True, check=True)
    assert fingerprint(killed) == fingerprint(whole)
    assert sorted(path.name for path in killed.iterdir()) == ["1", "manifest.json", "training"]
    assert "WARNING" not in result.stderr
    assert "sentences/s" in result.stderr


@pytest.mark.parametrize("number", first_is_quick(signal.SIGTERM, signal.SIGINT))
def test_a_signal_saves_first_and_the_run_carries_on(
    number, corpus, six_steps, tmp_path, monkeypatch
):
    out, report = tmp_path / "model", Reporter.step

    def signal_at_step_3(self, *values):
        report(self, *values)
        if self._progress.step == 3:
            os.kill(os.getpid(), number)

    monkeypatch.setattr(Reporter, "step", signal_at_step_3)
    assert run(*arguments(corpus, out, 6)) == 130
    assert (steps(out), versions(out)) == ([3, 2], [])
    if number == signal.SIGTERM:
        assert run(*arguments(corpus, out, 6)) == 0
        assert fingerprint(out) == fingerprint(six_steps)


def test_a_damaged_checkpoint_falls_back_with_a_warning(corpus, model, six_steps, capsys):
    shutil.rmtree(model / "1")
    newest = max((model / "training" / "checkpoints").iterdir())
    data = bytearray(newest.read_bytes())
    data[len(data) // 3 : len(data) // 2] = bytes(len(data) // 2 - len(data) // 3)
    newest.write_bytes(data)
    assert run(*arguments(corpus, model, 6)) == 0
    assert "falling back to the checkpoint of step 4" in capsys.readouterr().err
    assert fingerprint(model) == fingerprint(six_steps)
    assert pd.read_csv(model / "training" / "metrics.csv").step.tolist() == [2, 4, 6]


def test_a_loss_that_is_not_finite_stops_the_run_at_that_step(
    corpus, tmp_path, monkeypatch, capsys
):
    real = SkipThought.loss_sum

    def nan_at_step_3(self, batch, training):
        loss = real(self, batch, training)
        broken = tf.logical_and(training, tf.equal(self.optimizer.iterations, 2))
        return loss._replace(total=loss.total * tf.where(broken, np.nan, 1.0))

    monkeypatch.setattr(SkipThought, "loss_sum", nan_at_step_3)
    out = tmp_path / "model"
    assert run(*arguments(corpus, out, 6)) == 1
    assert "not finite at step 3. The checkpoint of step 2 is kept" in capsys.readouterr().err
    assert (steps(out), versions(out)) == ([2], [])
    assert run("export", out) == 0
    assert open_export(out).manifest["card"]["training"]["steps"] == 2


def test_a_full_disk_keeps_the_last_good_state(corpus, model, monkeypatch, capsys):
    def fill_the_disk(path, **_):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(model / "training" / "checkpoints")
    monkeypatch.setattr(np, "savez", fill_the_disk)
    assert run(*arguments(corpus, model, 10)) == 1
    shown = capsys.readouterr().err
    assert "(No space left on device) at step 8. The checkpoint of step 6 is kept" in shown
    assert contents(model / "training" / "checkpoints") == before


def test_resuming_with_something_else_is_refused(corpus, model, vector_file, tmp_path, capsys):
    before, other = contents(model), write_stories(tmp_path / "other", documents=5, seed=1)
    for changed, message in [
        (arguments(corpus, model, 8, encoder_units=9), "encoder_units was 6 and is now 9"),
        ([*arguments(corpus, model, 8), "--vectors", vector_file], "word vectors were none"),
        (["train", other, "--out", model], "another corpus: 20 documents"),
    ]:
        assert run(*changed) == 1
        assert message in capsys.readouterr().err
    assert contents(model) == before


def test_two_runs_cannot_write_to_one_folder(corpus, model, capsys):
    with claim(model):
        assert run(*arguments(corpus, model, 8)) == 1
        assert run("export", model) == 1
    assert capsys.readouterr().err.count("Another run is writing") == 2


def test_a_folder_of_someone_elses_is_left_alone(corpus, six_steps, tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("mine")
    assert run(*arguments(corpus, tmp_path, 2)) == 1
    assert run("export", six_steps, "--out", tmp_path) == 1
    assert capsys.readouterr().err.count("left alone") == 2
    assert contents(tmp_path) == {tmp_path / "notes.txt": b"mine"}


@pytest.mark.slow
def test_a_finished_run_is_not_exported_again_but_can_be_extended(corpus, model):
    assert run("train", corpus.path, "--out", model, "--steps", 6) == 0
    assert len(versions(model)) == 1
    train_tiny(corpus.path, model, "--minutes", 0.001)
    assert len(versions(model)) == 2
    assert steps(model)[0] > 6
