"""Two workers on loopback. One pair of processes trains until one is killed; a second resumes."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from skipthought_tf import Config, load, prepare_corpus
from skipthought_tf.runtime.model_folder import versions
from tests.deployment.ports import free_ports
from tests.support import run, tiny_arguments, write_stories
from tests.teacher.stand_in import StandIn

pytestmark = pytest.mark.slow

LOST = "skipthought: error: Another worker stopped or cannot be reached."
PAPER = ("--preset", "bi-T-skip", "--set=embeddings=random")
# With fewer steps, TensorFlow would take one process's several models for retracing, and warn.
TAUGHT = ("--teacher", "stand-in", "--steps", 12)
NO_DECODER = {"decoder_units": Config.decoder_units}  # Any other value gets a warning.
HANG_SECONDS = 900
ROOT = str(Path(__file__).parents[2])


@contextmanager
def two_workers(folder, commands_of):
    """Each has a working folder of its own, as on machines that share no file system."""
    cluster = {"worker": [f"127.0.0.1:{port}" for port in free_ports(2)]}
    workers = []
    try:
        for index in range(2):
            home = folder / f"worker-{index}"
            home.mkdir(exist_ok=True)
            script = folder / f"commands-{index}.json"
            script.write_text(json.dumps(commands_of(index)))
            described = {"cluster": cluster, "task": {"type": "worker", "index": index}}
            workers.append(
                subprocess.Popen(
                    [sys.executable, "-P", Path(__file__).with_name("worker.py"), script],
                    cwd=home,
                    env={**os.environ, "TF_CONFIG": json.dumps(described), "PYTHONPATH": ROOT},
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    text=True,
                )
            )
        yield workers
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()


def outcome(worker):
    out, errors = worker.communicate(timeout=HANG_SECONDS)
    statuses = [int(line.split()[1]) for line in out.splitlines() if line.startswith("status ")]
    return SimpleNamespace(
        statuses=statuses, out=out, errors=errors.splitlines(), exit=worker.returncode
    )


def checkpoints(model):
    return sorted(model.glob("training/checkpoints/step-*.npz"))


def read_checkpoint(path):
    with np.load(path) as stored:
        arrays = dict(stored)
    return json.loads(arrays.pop("progress").item()), arrays


@pytest.fixture(scope="module")
def first_launch(corpus, vector_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    other = prepare_corpus([write_stories(folder / "text", seed=1)], folder / "other-corpus")

    def commands_of(index):
        return [
            tiny_arguments([corpus, other][index].path, "mismatched", *PAPER, "--steps", 1),
            tiny_arguments(
                corpus.path, "default", "--vectors", vector_file, "--steps", 5, **NO_DECODER
            ),
            tiny_arguments(corpus.path, "taught", *TAUGHT, **NO_DECODER),
            tiny_arguments(corpus.path, "killed", *PAPER, "--steps", 10**6, checkpoint_steps=2),
        ]

    with two_workers(folder, commands_of) as (chief, follower):
        deadline = time.monotonic() + HANG_SECONDS
        while not checkpoints(folder / "worker-0" / "killed"):
            for worker in (chief, follower):
                assert worker.poll() is None, worker.stderr.read()
            assert time.monotonic() < deadline
            time.sleep(0.02)
        follower.kill()
        launch = SimpleNamespace(folder=folder, chief=outcome(chief), follower=outcome(follower))
    launch.kept = read_checkpoint(checkpoints(folder / "worker-0" / "killed")[-1])
    return launch


@pytest.fixture(scope="module")
def second_launch(first_launch, corpus):
    def commands_of(index):
        # The chief's budget holds: by its own, the other worker would go on for an hour.
        minutes = [first_launch.kept[0]["seconds"] / 60 + 1e-6, 60][index]
        return [
            tiny_arguments(corpus.path, "killed", *PAPER, "--minutes", minutes),
            tiny_arguments([corpus.path, "missing.txt"][index], "abandoned", *PAPER, "--steps", 1),
        ]

    with two_workers(first_launch.folder, commands_of) as (chief, follower):
        return SimpleNamespace(chief=outcome(chief), follower=outcome(follower))


def assert_same_checkpoint(model, single):
    progress, arrays = read_checkpoint(checkpoints(model)[-1])
    expected_progress, expected = read_checkpoint(checkpoints(single)[-1])
    assert progress["step"] == expected_progress["step"]
    assert progress["last_loss"] == pytest.approx(expected_progress["last_loss"], rel=1e-4)
    assert arrays.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_allclose(arrays[name], value, rtol=1e-3, atol=2e-5, err_msg=name)


def test_quick_thought_matches_one_worker(first_launch, default_model):
    model = first_launch.folder / "worker-0" / "default"
    assert_same_checkpoint(model, default_model)
    sentences = ["The cat saw a dog."]
    np.testing.assert_allclose(
        load(model).encode(sentences), load(default_model).encode(sentences), atol=1e-3
    )


def test_a_taught_model_matches_one_worker(first_launch, corpus, tmp_path, monkeypatch):
    StandIn(monkeypatch)
    assert run(*tiny_arguments(corpus.path, tmp_path / "single", *TAUGHT, **NO_DECODER)) == 0
    assert_same_checkpoint(first_launch.folder / "worker-0" / "taught", tmp_path / "single")


def test_only_the_chief_writes(first_launch):
    assert first_launch.chief.statuses[1] == first_launch.follower.statuses[1] == 0
    assert len(versions(first_launch.folder / "worker-0" / "default")) == 1
    assert not list((first_launch.folder / "worker-1").iterdir())
    assert "Exported" not in first_launch.follower.out


def test_workers_with_different_text_both_say_so(first_launch):
    for worker in (first_launch.chief, first_launch.follower):
        assert worker.statuses[0] == 1
        assert "different text" in worker.errors[0]


def test_a_killed_worker_ends_the_chief_with_one_message(first_launch):
    assert first_launch.chief.exit == 1
    errors = first_launch.chief.errors[1:]
    assert [line[: len(LOST)] for line in errors] == [LOST], "\n".join(errors)


def test_a_restart_spends_the_minutes_left_and_matches_one_unbroken_worker(
    first_launch, second_launch, corpus, tmp_path
):
    assert second_launch.chief.statuses[0] == second_launch.follower.statuses[0] == 0
    model, step = first_launch.folder / "worker-0" / "killed", first_launch.kept[0]["step"] + 1
    assert load(model).manifest["card"]["training"]["steps"] == step
    assert run(*tiny_arguments(corpus.path, tmp_path / "single", *PAPER, "--steps", step)) == 0
    assert_same_checkpoint(model, tmp_path / "single")


def test_a_worker_that_gives_up_does_not_leave_the_chief_waiting(second_launch):
    assert second_launch.chief.exit == second_launch.follower.exit == 1
    (cause,), errors = second_launch.follower.errors, second_launch.chief.errors
    assert "missing.txt" in cause
    assert [line[: len(LOST)] for line in errors] == [LOST], "\n".join(errors)


@pytest.mark.parametrize(
    "described",
    ["{", "[]", '{"cluster": {"worker": ["127.0.0.1:1"]}, "task": {"type": "worker", "index": 1}}'],
)
def test_a_malformed_tf_config_is_named(described, corpus, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TF_CONFIG", described)
    assert run(*tiny_arguments(corpus.path, tmp_path / "model")) == 1
    assert "TF_CONFIG must be JSON" in capsys.readouterr().err
