"""The files in saved_models/, and the warm-up requests."""

import json
import runpy
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import grpc
import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from google.protobuf.wrappers_pb2 import Int64Value
from tensorflow_serving.apis import predict_pb2, prediction_log_pb2, prediction_service_pb2_grpc
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from tests.deployment.ports import free_ports

FILES = Path(__file__).parents[2] / "saved_models"
SERVER = shutil.which("tensorflow_model_server")


def client(protocol):
    return runpy.run_path(str(FILES / f"{protocol}_request.py"))["encode"]


def batching_parameters():
    """tensorflow-serving-api lacks this message, so these are its fields in the server's source."""
    file = descriptor_pb2.FileDescriptorProto(
        name="batching.proto", dependency=[Int64Value.DESCRIPTOR.file.name]
    )
    fields = file.message_type.add(name="BatchingParameters").field
    names = ("max_batch_size", "batch_timeout_micros", "max_enqueued_batches", "num_batch_threads")
    for number, name in enumerate(names, start=1):
        fields.add(name=name, number=number, type_name=".google.protobuf.Int64Value")
    fields.add(name="pad_variable_length_inputs", number=7, type="TYPE_BOOL")
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(Int64Value.DESCRIPTOR.file.serialized_pb)
    pool.Add(file)
    message = message_factory.GetMessageClass(pool.FindMessageTypeByName("BatchingParameters"))
    return text_format.Parse((FILES / "batching.config").read_text(), message())


def predict(reloaded, request):
    inputs = {name: tf.constant(tf.make_ndarray(each)) for name, each in request.inputs.items()}
    outputs = reloaded.signatures[request.model_spec.signature_name](**inputs)
    return predict_pb2.PredictResponse(
        outputs={name: tf.make_tensor_proto(each) for name, each in outputs.items()}
    )


def test_the_model_config_parses():
    parsed = text_format.Parse((FILES / "models.config").read_text(), ModelServerConfig())
    (model,) = parsed.model_config_list.config
    assert (model.base_path, model.model_platform) == (f"/models/{model.name}", "tensorflow")


def test_the_server_is_not_told_to_pad_ids(reloaded, sentences):
    ids = reloaded.signatures["tokenize"](sentences=tf.constant(sentences[:1]))["ids"].numpy()
    alone, by_client, by_server = (
        reloaded.signatures["encode_ids"](ids=padded)["vectors"]
        # TF Serving fills a request with its first value.
        for padded in (
            ids,
            *(np.pad(ids, [(0, 0), (0, 9)], constant_values=v) for v in (0, ids[0, 0])),
        )
    )
    np.testing.assert_allclose(by_client, alone, atol=1e-6)
    assert not np.allclose(by_server, alone, atol=1e-2)
    assert not batching_parameters().pad_variable_length_inputs


def test_the_warm_up_requests_run_and_fit_in_a_batch(default_model, reloaded):
    records = tf.data.TFRecordDataset(default_model / "1/assets.extra/tf_serving_warmup_requests")
    logs = [prediction_log_pb2.PredictionLog.FromString(each.numpy()) for each in records]
    assert 0 < len(logs) <= 1000
    for log in logs:
        answer = predict(reloaded, log.predict_log.request).outputs["vectors"]
        assert len(tf.make_ndarray(answer)) == 1  # It fits any max_batch_size.


def test_the_grpc_client_speaks_the_prediction_service(reloaded, sentences, vectors):
    class Service(prediction_service_pb2_grpc.PredictionServiceServicer):
        def Predict(self, request, context):
            assert request.model_spec.name == "books"
            return predict(reloaded, request)

    server = grpc.server(ThreadPoolExecutor(1))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Service(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        found = client("grpc")(sentences, f"127.0.0.1:{port}", "books")
    finally:
        server.stop(None)
    np.testing.assert_allclose(found, vectors, atol=1e-5)


def test_the_rest_client_speaks_the_row_format(reloaded, sentences, vectors):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            assert self.path == "/v1/models/books:predict"
            rows = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["instances"]
            self.send_response(200)
            self.end_headers()
            predictions = reloaded(tf.constant(rows)).numpy().tolist()
            self.wfile.write(json.dumps({"predictions": predictions}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        found = client("rest")(sentences, f"127.0.0.1:{server.server_port}", "books")
    np.testing.assert_allclose(found, vectors, atol=1e-5)


@pytest.mark.skipif(not SERVER, reason="needs tensorflow_model_server on the PATH")
def test_the_real_server_gives_the_same_vectors(default_model, sentences, vectors, tmp_path):
    config = tmp_path / "models.config"
    config.write_text(
        (FILES / "models.config").read_text().replace("/models/books", str(default_model))
    )
    ports = dict(zip(("grpc", "rest"), free_ports(2), strict=True))
    command = [
        *(SERVER, f"--port={ports['grpc']}", f"--rest_api_port={ports['rest']}"),
        *(f"--model_config_file={config}", "--max_num_load_retries=0", "--enable_batching"),
        f"--batching_parameters_file={FILES / 'batching.config'}",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            # It opens its ports only after loading and warming up, and REST's last.
            log = []
            while not log or "Exporting HTTP/REST API" not in log[-1]:
                log.append(server.stderr.readline())
                assert log[-1], "".join(log)
            for protocol, port in ports.items():
                found = client(protocol)(sentences, f"127.0.0.1:{port}", "books")
                np.testing.assert_allclose(found, vectors, atol=1e-4)
        finally:
            server.kill()
