import keras
import numpy as np
import pytest
import tensorflow as tf

import skipthought_tf as st
from skipthought_tf.models import precision
from tests.numpy_reference import sentence_vector
from tests.support import TINY


@pytest.mark.parametrize(
    ("flags", "onednn", "gpus", "expected"),
    [
        ("avx512f avx512_bf16", "1", [], "mixed_bfloat16"),
        ("avx512f", "1", [], "float32"),
        (None, "1", [], "float32"),
        ("avx512f avx512_bf16", "0", [], "float32"),
        ("avx512f avx512_bf16", "1", ["GPU:0"], "float32"),
    ],
)
def test_only_the_fast_recipe_takes_bfloat16_and_only_where_it_gains(
    flags, onednn, gpus, expected, monkeypatch, tmp_path
):
    monkeypatch.setattr(precision, "_CPU_INFO", cpu_info := tmp_path / "cpuinfo")
    if flags:
        cpu_info.write_text(f"processor\t: 0\nflags\t\t: fpu {flags}\n")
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
    monkeypatch.setattr(precision, "has_bfloat16_instructions", lambda: True)
    out = tmp_path / "model"
    encoder = st.train(corpus, out, preset="bi-T-skip-fast", steps=2, embeddings="random", **TINY)
    assert "Training in bfloat16 on" in caplog.text
    trained = keras.saving.load_model(out / "training" / "model.keras").backbone
    ids = trained.tokenizer(tf.constant(["The cat saw the old dog."]))[0].numpy()
    expected = sentence_vector(trained.parts[0].encoder, ids)
    np.testing.assert_allclose(encoder.encode(["The cat saw the old dog."])[0], expected, atol=1e-5)

    monkeypatch.setattr(precision, "has_bfloat16_instructions", lambda: False)
    st.train(corpus, out, steps=3)
    assert "Resuming from step 2 on" in caplog.text
