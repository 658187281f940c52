"""A base's transformer in ONNX."""

import logging
from collections import Counter

import numpy as np
import onnx
import onnxruntime

from skipthought_tf.export.base_onnx import write_onnx
from skipthought_tf.models.transformer.pretrained import Pretrained
from skipthought_tf.runtime.base import open_session
from tests.models.transformer.tiny_bert import DEPTH, expected_vectors


def test_onnx_runtime_fuses_each_normalisation_and_gelu_and_keeps_the_vectors(tiny_bert, tmp_path):
    found, path, text = Pretrained.find(tiny_bert), tmp_path / "base.onnx", "The owl saw a hen."
    write_onnx(found.encoder(), path, int8=False)
    vector = open_session(path)(np.array(found.vocabulary.token_ids(text), np.int32))
    np.testing.assert_allclose(vector, expected_vectors(tiny_bert, [text])[0], atol=1e-5)

    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    onnxruntime.InferenceSession(path, options)
    ops = Counter(node.op_type for node in onnx.load(tmp_path / "fused.onnx").graph.node)
    assert ops["Gelu"] + ops["BiasGelu"] == DEPTH
    assert ops["LayerNormalization"] + ops["SkipLayerNormalization"] == 2 * DEPTH + 1


def test_quantizing_leaves_the_programs_logging_as_it_was(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    write_onnx(Pretrained.find(tiny_bert).encoder(), tmp_path / "base.onnx", int8=True)
    assert logging.root.handlers == []
