"""Reading and writing the JSON that programs exchange with the server."""

from typing import Any

import orjson
from fastapi import HTTPException, Response

Json = dict[str, Any]


def parse_json(body: bytes) -> Json:
    """Return a body's JSON object. Its Content-Type is ignored, as it is by TF Serving."""
    try:
        request = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise HTTPException(400, f"The body is not JSON in UTF-8: {error}.") from None
    if not isinstance(request, dict):
        raise HTTPException(400, "The body must be a JSON object.")
    return request


def json_body(answer: Json) -> bytes:
    """Return an object as JSON. Its values may be NumPy's."""
    return orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)


def json_response(answer: Json) -> Response:
    """Return a response that holds an object."""
    return Response(json_body(answer), media_type="application/json")
