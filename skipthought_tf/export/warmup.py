"""Requests that TF Serving replays when it loads a version, so that no client waits for set-up."""

from pathlib import Path

import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

_SENTENCE = "This sentence warms the model up before it takes requests."
_BATCH_SIZES = (1, 8, 32)


def write_warmup_requests(extra_assets: Path) -> None:
    """Write the file that TF Serving looks for in a version's `assets.extra` folder."""
    with tf.io.TFRecordWriter(str(extra_assets / "tf_serving_warmup_requests")) as writer:
        for size in _BATCH_SIZES:
            log = prediction_log_pb2.PredictionLog()
            request = log.predict_log.request
            request.model_spec.signature_name = "serving_default"
            request.inputs["sentences"].CopyFrom(tf.make_tensor_proto([_SENTENCE] * size))
            writer.write(log.SerializeToString())
