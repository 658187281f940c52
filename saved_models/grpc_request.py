"""Ask TF Serving for sentence vectors over gRPC. Needs tensorflow-serving-api."""

import argparse
import json

import grpc
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

# A full batch of wide vectors is larger than the 4 MB that gRPC accepts by default.
_OPTIONS = [("grpc.max_receive_message_length", 64 << 20)]


def encode(sentences: list[str], server: str, model: str) -> np.ndarray:
    """Return one vector for each sentence."""
    request = predict_pb2.PredictRequest()
    request.model_spec.name = model
    request.model_spec.signature_name = "serving_default"
    request.inputs["sentences"].CopyFrom(tf.make_tensor_proto(sentences, tf.string))
    with grpc.insecure_channel(server, _OPTIONS) as channel:
        service = prediction_service_pb2_grpc.PredictionServiceStub(channel)
        return tf.make_ndarray(service.Predict(request, timeout=30).outputs["vectors"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="+")
    parser.add_argument("--server", default="localhost:8500")
    parser.add_argument("--model", default="books")
    print(json.dumps(encode(**vars(parser.parse_args())).tolist()))
