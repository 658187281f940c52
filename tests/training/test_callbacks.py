"""`train` with a caller's Keras callbacks, and in a notebook."""

import logging
import os

import keras
import numpy as np
import pandas as pd
import pytest

import skipthought_tf as st
from skipthought_tf.training.run_folder import Run
from tests.support import TINY

SETTINGS = {key: value for key, value in TINY.items() if key != "run_length"} | {
    "preset": "uni-T-skip-plain",
    "embeddings": "random",
    "checkpoint_steps": 2,
}


def test_callbacks_see_epochs_and_can_stop_and_restore_in_a_notebook(
    corpus, tmp_path, monkeypatch, capfd, caplog
):
    monkeypatch.setattr("skipthought_tf.progress.in_notebook", lambda: True)
    monkeypatch.setattr(logging.getLogger("skipthought_tf"), "level", logging.NOTSET)
    first = []
    callbacks = [
        keras.callbacks.CSVLogger(tmp_path / "log.csv"),
        # The loss falls, so by this rule the first epoch stays the best.
        keras.callbacks.EarlyStopping(mode="max", patience=2, restore_best_weights=True),
        keras.callbacks.LambdaCallback(
            on_train_begin=lambda logs: os.write(2, b"native noise"),
            on_train_end=lambda logs: logging.getLogger("tensorflow").warning("Python noise"),
            on_epoch_end=lambda epoch, logs: first.append(callbacks[0].model.get_weights()),
        ),
    ]
    encoder = st.train(corpus, tmp_path / "model", steps=50, callbacks=callbacks, **SETTINGS)

    log = pd.read_csv(tmp_path / "log.csv")
    assert log.epoch.tolist() == [0, 1, 2] and encoder.card.training.steps == 6
    assert encoder.card.training.validation_loss == pytest.approx(log.val_loss[0])
    np.testing.assert_equal(Run.find(tmp_path / "model").trained_model()[0].get_weights(), first[0])
    shown = capfd.readouterr()
    assert "Validation perplexity after 6 steps" in shown.out
    assert "noise" not in shown.err + caplog.text


def test_what_is_no_callback_is_refused_before_any_work(corpus, tmp_path):
    with pytest.raises(st.SkipThoughtError, match="list of Keras callbacks"):
        st.train(corpus, tmp_path / "model", callbacks=[print])
    assert list(tmp_path.iterdir()) == []
