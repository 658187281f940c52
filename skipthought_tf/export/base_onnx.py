"""Converts a base's transformer to ONNX, so that a search model runs without TensorFlow."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.errors import import_extra
from skipthought_tf.layers.weights import named_weights
from skipthought_tf.models.transformer.encoder import TransformerEncoder
from skipthought_tf.native_logs import silenced

_OPSET = 17


def write_onnx(encoder: TransformerEncoder, path: Path, int8: bool) -> None:
    """Write a model from one text's "ids" `[1, time]` to its "vectors" `[1, dimension]`."""
    with silenced(), _leaving_logging_unconfigured():
        onnx = import_extra("onnx", "pretrained")
        quantization = import_extra("onnxruntime.quantization", "pretrained")
        model = _converted(encoder)
        if not int8:
            onnx.save(model, path)
            return
        # Without reduce_range, sums overflow on a CPU that has no int8 instructions.
        quantization.quantize_dynamic(
            model, path, ["MatMul", "Gather"], per_channel=True, reduce_range=True
        )


@contextmanager
def _leaving_logging_unconfigured() -> Iterator[None]:
    """Keep the quantizer from giving the root logger a handler, as it does if there is none."""
    logging.root.addHandler(placeholder := logging.NullHandler())
    try:
        yield
    finally:
        logging.root.removeHandler(placeholder)


def _converted(encoder: TransformerEncoder) -> Any:
    """Convert the encoder's own graph. Its weights go in afterwards, which is far quicker."""
    onnx, tf2onnx = (import_extra(module, "pretrained") for module in ("onnx", "tf2onnx"))
    weights = {f"weight_{n}": each for n, each in enumerate(named_weights(encoder).values())}

    def encode(ids: tf.Tensor, *values: tf.Tensor) -> dict[str, tf.Tensor]:
        with keras.StatelessScope(list(zip(weights.values(), values, strict=True))):
            return {"vectors": encoder(ids, padded=False)}

    inputs = [tf.TensorSpec([1, None], tf.int32, name="ids")]
    inputs += [tf.TensorSpec(weight.shape, name=name) for name, weight in weights.items()]
    function = tf.function(encode, autograph=False)
    model, _ = tf2onnx.convert.from_function(function, inputs, opset=_OPSET)
    del model.graph.input[1:]
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(weight), name) for name, weight in weights.items()
    )
    _restore_gelu(model.graph, onnx)
    return model


def _restore_gelu(graph: Any, onnx: Any) -> None:
    """Write `erf(x / sqrt(2))` with its division again, or ONNX Runtime would not know the GELU.

    The converter has made a multiplication of it.
    """
    constants = {each.name for each in graph.initializer}
    graph.initializer.append(onnx.numpy_helper.from_array(np.array(math.sqrt(2), "f4"), "root_two"))
    scaled = {node.input[0] for node in graph.node if node.op_type == "Erf"}
    for node in graph.node:
        if node.op_type == "Mul" and node.output[0] in scaled:
            (x,) = set(node.input) - constants
            node.op_type, node.input[:] = "Div", [x, "root_two"]
