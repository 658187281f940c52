"""Every script in `trainers/` learns, and ends with a usable export."""

import runpy
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

import skipthought_tf as st
from tests.support import TINY

SCRIPTS = sorted((Path(__file__).parents[2] / "trainers").glob("*.py"))
SCRIPTS = [path for path in SCRIPTS if path.name != "tfrecords.py"]  # It has a test of its own.


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_a_script_learns_and_exports(script, stories, vector_file, mirrored, tmp_path, monkeypatch):
    """The script runs as it stands, but on a smaller model, and for a few epochs."""
    real_preset, real_fit, losses = st.preset, keras.Model.fit, []

    def small_preset(name, **settings):
        return real_preset(name, **{**settings, **TINY, "batch_size": 32, "learning_rate": 0.02})

    def longer_fit(model, *data, **options):
        history = real_fit(model, *data, **{**options, "epochs": 5, "verbose": 0})
        losses.extend(history.history["loss"])
        return history

    keras.utils.set_random_seed(0)
    # Two strategies in one process would share their collective keys.
    monkeypatch.setattr(tf.distribute, "MirroredStrategy", lambda: mirrored)
    monkeypatch.setattr(st, "preset", small_preset)
    monkeypatch.setattr(keras.Model, "fit", longer_fit)
    vectors = [vector_file] if "TEXT VECTORS OUT" in script.read_text() else []
    monkeypatch.setattr(sys, "argv", list(map(str, [script, stories, *vectors, tmp_path / "out"])))
    runpy.run_path(str(script), run_name="__main__")
    assert losses[-1] < 0.8 * losses[0]
    cat, dog = st.load(tmp_path / "out").encode(["the cat", "the dog"])
    assert np.linalg.norm(cat - dog) > 0
