"""Serving one model version's vectors, in OpenAI's protocol and in TF Serving's."""

import base64
from collections.abc import Callable
from typing import Any

import numpy as np
from fastapi import APIRouter, HTTPException, Request, Response

from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder
from skipthought_tf.runtime.text_limits import one_job
from skipthought_tf.search.server.json_bodies import Json, json_response, parse_json
from skipthought_tf.search.server.limits import MAX_TEXTS, WorkQueue
from skipthought_tf.search.server.openapi import json_request

_THREADS = 2  # A large batch takes every core by itself. The second lets a small one pass it.
_TEXT = {"type": "string", "minLength": 1}
_EMBEDDINGS_SCHEMA = {
    "type": "object",
    "required": ["input"],
    "properties": {
        "input": {"anyOf": [_TEXT, {"type": "array", "items": _TEXT, "maxItems": MAX_TEXTS}]},
        "model": {"type": "string"},
        "encoding_format": {"enum": ["float", "base64"]},
    },
}


class ServedModel:
    """A version that is in memory from the start, whatever becomes of its folder.

    Attributes:
        name: The name of the model's folder.
        version: The number of the SavedModel's folder, or 1 if it stands alone.
        label: The name and the version, as every answer gives them.
    """

    def __init__(self, encoder: SentenceEncoder) -> None:
        folder = encoder.path.absolute()
        folder = folder.resolve() if ".." in folder.parts else folder  # A link keeps its name.
        is_numbered = folder.name.isdigit()
        self.name = folder.parent.name if is_numbered else folder.name
        self.version = folder.name if is_numbered else "1"
        self.label = f"{self.name}/{self.version}"
        self._encoder, self._created = encoder, int(folder.stat().st_mtime)
        encoder.encode("Read the weights now.")

    def embeddings(self, request: Json) -> Json:
        """Answer in OpenAI's protocol, whose clients count on vectors of length 1."""
        name, _, version = str(request.get("model")).rpartition("/")
        if name == self.name:  # Any other name is a client's default.
            self.check(name, version)
        if (form := request.get("encoding_format") or "float") not in ("float", "base64"):
            raise HTTPException(400, 'encoding_format is "float" or "base64".')
        if request.get("dimensions") not in (None, self._encoder.dimension):
            raise HTTPException(
                400,
                f"dimensions can only be {self._encoder.dimension}. For smaller vectors, serve "
                "the result of `skipthought export MODEL --dimension N`.",
            )
        given = request.get("input")
        if isinstance(given, list) and given and isinstance(given[0], int | list):
            raise HTTPException(
                400,
                "input must hold texts, and not another model's token ids. In LangChain, set "
                "check_embedding_ctx_length=False.",
            )
        texts = _texts([given] if isinstance(given, str) else given, "input")
        if "" in texts:
            raise HTTPException(400, f"input[{texts.index('')}] cannot be an empty string.")
        vectors, metadata = self._encoded(texts)
        # A text with no words has no direction. It gets a fixed one that is unrelated to any text.
        is_wordless = ~vectors.any(axis=1, keepdims=True)
        metadata["wordless"] = int(is_wordless.sum())
        rows: Any = unit_rows(np.where(is_wordless, np.resize([1, -1], vectors.shape[1]), vectors))
        if form == "base64":
            rows = [base64.b64encode(row).decode() for row in rows.astype("<f4")]
        data = [{"object": "embedding", "index": i, "embedding": row} for i, row in enumerate(rows)]
        tokens = int(self._encoder.analyser.tokenize(texts).offsets[-1])
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        return {"object": "list", "data": data, "usage": usage, **metadata}

    def predict(self, request: Json) -> Json:
        """Answer in TF Serving's protocol, in its row or its columnar format."""
        if request.get("signature_name") not in (None, "", "serving_default"):
            raise HTTPException(400, "Only the signature serving_default is served here.")
        if ("instances" in request) == ("inputs" in request):
            raise HTTPException(400, "Give either instances or inputs.")
        key, answer = ("inputs", "outputs") if "inputs" in request else ("instances", "predictions")
        given = _unwrapped(request[key])
        rows = list(map(_unwrapped, given)) if isinstance(given, list) else given
        vectors, metadata = self._encoded(_texts(rows, key))
        return {answer: vectors, **metadata}

    def description(self) -> Json:
        """Return the model as OpenAI's protocol lists it."""
        created = self._created
        return {"id": self.label, "object": "model", "created": created, "owned_by": "skipthought"}

    def status(self) -> Json:
        """Return the model's status in TF Serving's protocol."""
        status = {"error_code": "OK", "error_message": ""}
        version = {"version": self.version, "state": "AVAILABLE", "status": status}
        return {"model_version_status": [version]}

    def metadata(self) -> Json:
        """Return the one signature that is served, in TF Serving's protocol."""
        signature = {
            "inputs": _tensor("sentences", "DT_STRING", -1),
            "outputs": _tensor("vectors", "DT_FLOAT", -1, self._encoder.dimension),
            "method_name": "tensorflow/serving/predict",
        }
        return {
            "model_spec": {"name": self.name, "signature_name": "", "version": self.version},
            "metadata": {"signature_def": {"signature_def": {"serving_default": signature}}},
        }

    def check(self, name: str, version: str | None) -> None:
        """Refuse a request for another model or version."""
        if name != self.name or version not in (None, self.version):
            raise HTTPException(404, f"Only version {self.version} of {self.name!r} is served.")

    def _encoded(self, texts: list[str]) -> tuple[np.ndarray, Json]:
        with one_job() as cuts:
            vectors = self._encoder.encode(texts)
            truncated = cuts.pop(self._encoder.limits, 0)  # The client is told, and not the log.
        fingerprint = self._encoder.fingerprint
        return vectors, {"model": self.label, "fingerprint": fingerprint, "truncated": truncated}


def embedding_routes(model: ServedModel) -> APIRouter:
    """Return the routes of both protocols."""
    routes, queue = APIRouter(prefix="/v1"), WorkQueue(_THREADS)
    tf_serving = APIRouter(include_in_schema=False)  # TF Serving's own manual describes these.

    async def answer(request: Request, protocol: Callable[[Json], Json]) -> Response:
        return await queue.run(request, lambda body: json_response(protocol(parse_json(body))))

    def check(request: Request) -> None:
        model.check(request.path_params["name"], request.path_params.get("version"))

    @routes.post("/embeddings", openapi_extra=json_request(_EMBEDDINGS_SCHEMA))
    async def embeddings(request: Request) -> Response:
        """Return vectors of length 1, in OpenAI's protocol."""
        return await answer(request, model.embeddings)

    @tf_serving.post("/models/{name}:predict")
    @tf_serving.post("/models/{name}/versions/{version}:predict")
    async def predict(request: Request) -> Response:
        check(request)
        return await answer(request, model.predict)

    @routes.get("/models")
    async def models() -> Json:
        """List the one model that is served, in OpenAI's protocol."""
        return {"object": "list", "data": [model.description()]}

    @tf_serving.get("/models/{name}/metadata")
    @tf_serving.get("/models/{name}/versions/{version}/metadata")
    async def metadata(request: Request) -> Json:
        check(request)
        return model.metadata()

    # The two protocols share this path, so the answer has the fields of both.
    @tf_serving.get("/models/{name}")
    @tf_serving.get("/models/{name}/{version}")
    @tf_serving.get("/models/{name}/versions/{version}")
    async def status(request: Request) -> Json:
        check(request)
        return model.description() | model.status()

    routes.include_router(tf_serving)
    return routes


def _tensor(name: str, dtype: str, *shape: int) -> Json:
    """Return the description of a signature's tensor, in which 64-bit numbers are strings."""
    dimensions = [{"size": str(size), "name": ""} for size in shape]
    tensor_shape = {"dim": dimensions, "unknown_rank": False}
    return {name: {"dtype": dtype, "tensor_shape": tensor_shape, "name": f"{name}:0"}}


def _unwrapped(value: Any) -> Any:
    """Unwrap a value that is given under the name of the signature's one input."""
    return value["sentences"] if isinstance(value, dict) and [*value] == ["sentences"] else value


def _texts(given: Any, key: str) -> list[str]:
    if not (isinstance(given, list) and given):
        raise HTTPException(400, f"{key} must be a list of one or more texts.")
    if len(given) > MAX_TEXTS:
        raise HTTPException(400, f"{key} may hold {MAX_TEXTS:,} texts. Received: {len(given):,}.")
    for place, text in enumerate(given):
        if not isinstance(text, str):
            raise HTTPException(400, f"{key}[{place}] must be a string.")
    return given
