"""The formats beside SavedModel: how each is written, and how its own runtime calls it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from skipthought_tf.errors import import_extra
from skipthought_tf.layers.weights import copied
from skipthought_tf.models.backbone import Backbone

_ONNX_OPSET = 17

EncodeIds = Callable[[np.ndarray], np.ndarray]


class Runtime(NamedTuple):
    """A file format whose models map int32 "ids" `[batch, time]` to float32 "vectors".

    Attributes:
        modules: What it needs from the extra that has its name.
        convert: Gives the bytes of a model file for each precision.
        load: Opens such a file.
        client: A script of this folder that ships with the model, and takes strings.
    """

    modules: tuple[str, ...]
    convert: Callable[[Backbone], dict[str, bytes]]
    load: Callable[[Path], EncodeIds]
    client: str | None = None


def _convert_to_tflite(model: Backbone) -> dict[str, bytes]:
    padded = _padded(model)
    # With builtin ops alone, a loop's state needs a static shape: one sentence a call.
    ids = tf.TensorSpec([1, None], tf.int32, name="ids")
    function = _as_function(padded).get_concrete_function(ids)
    root = tf.train.Checkpoint(variables=[weight.value for weight in padded.weights])
    files = {}
    for precision, optimizations in {"float": [], "int8": [tf.lite.Optimize.DEFAULT]}.items():
        converter = tf.lite.TFLiteConverter.from_concrete_functions([function], root)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        converter.optimizations = optimizations
        files[precision] = converter.convert()
    return files


def _load_tflite(path: Path) -> EncodeIds:
    litert = import_extra("ai_edge_litert.interpreter", "tflite")
    run = litert.Interpreter(model_content=path.read_bytes()).get_signature_runner()
    return lambda ids: np.concatenate([run(ids=row[np.newaxis])["vectors"] for row in ids])


def _convert_to_onnx(model: Backbone) -> dict[str, bytes]:
    ids = tf.TensorSpec([None, None], tf.int32, name="ids")
    converted, _ = import_extra("tf2onnx", "onnx").convert.from_function(
        _as_function(_padded(model)), [ids], opset=_ONNX_OPSET
    )
    return {"float": converted.SerializeToString()}


def _load_onnx(path: Path) -> EncodeIds:
    onnxruntime = import_extra("onnxruntime", "onnx")
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return lambda ids: session.run(["vectors"], {"ids": ids})[0]


def _padded(model: Backbone) -> Backbone:
    """Return the same model without the sorting and ragged loops that converters cannot follow."""
    return model.with_parts(lambda part: copied(part, packed=False))


def _as_function(model: Backbone) -> Any:
    return tf.function(lambda ids: {"vectors": model(ids)}, autograph=False)


RUNTIMES = {
    "tflite": Runtime(("ai_edge_litert",), _convert_to_tflite, _load_tflite),
    "onnx": Runtime(
        ("onnx", "onnxruntime", "tf2onnx"), _convert_to_onnx, _load_onnx, "onnx_client.py"
    ),
}
