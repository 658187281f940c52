import keras
import numpy as np
import pytest
import tensorflow as tf

import skipthought_tf as st
from skipthought_tf.models import precision
from tests.numpy_reference import sentence_vector
from tests.support import TINY


@pytest.mark.parametrize(
    ("has_instructions", "onednn", "gpus", "expected"),
    [
        (True, "1", [], "mixed_bfloat16"),
        (False, "1", [], "float32"),
        (True, "0", [], "float32"),
        (True, "1", ["GPU:0"], "float32"),
    ],
)
def test_only_the_fast_recipe_takes_bfloat16_and_only_where_it_gains(
    has_instructions, onednn, gpus, expected, monkeypatch
):
    monkeypatch.setitem(precision.__cpu_features__, "AVX512BF16", has_instructions)
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", onednn)
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda kind: gpus)
    assert precision.dtype_policy(st.preset("bi-T-skip-fast")) == expected
    assert precision.dtype_policy(st.preset("bi-T-skip")) == "float32"


@pytest.mark.slow
def test_a_run_in_bfloat16_exports_float32_and_resumes_on_another_cpu(
    corpus, tmp_path, monkeypatch, caplog
):
    caplog.set_level("INFO", "skipthought_tf")
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "1")
    monkeypatch.setitem(precision.__cpu_features__, "AVX512BF16", True)
    out = tmp_path / "model"
    encoder = st.train(corpus, out, preset="bi-T-skip-fast", steps=2, embeddings="random", **TINY)
    assert "Training in bfloat16 on" in caplog.text
    trained = keras.saving.load_model(out / "training" / "model.keras").backbone
    ids = trained.tokenizer(tf.constant(["The cat saw the old dog."]))[0].numpy()
    expected = sentence_vector(trained.parts[0].encoder, ids)
    np.testing.assert_allclose(encoder.encode(["The cat saw the old dog."])[0], expected, atol=1e-5)

    monkeypatch.setitem(precision.__cpu_features__, "AVX512BF16", False)
    st.train(corpus, out, steps=3)
    assert "Resuming from step 2 on" in caplog.text
