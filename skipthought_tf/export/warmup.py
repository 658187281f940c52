"""The request that TF Serving replays when it loads a version, so that no client waits."""

from pathlib import Path

import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

_SENTENCE = "This sentence warms the model up before it takes requests."


def write_warmup_requests(extra_assets: Path) -> None:
    """Write the file that TF Serving looks for in a version's `assets.extra` folder."""
    log = prediction_log_pb2.PredictionLog()
    request = log.predict_log.request
    request.model_spec.signature_name = "serving_default"
    # One text, since the request goes through the server's batcher, whose limit may be one.
    request.inputs["sentences"].CopyFrom(tf.make_tensor_proto([_SENTENCE]))
    with tf.io.TFRecordWriter(str(extra_assets / "tf_serving_warmup_requests")) as writer:
        writer.write(log.SerializeToString())
