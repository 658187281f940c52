"""The OpenAPI description of the index's routes: their parameters, and their answers' shapes."""

from typing import Any, get_type_hints

from pydantic import BaseModel, Field, create_model

from skipthought_tf.search import hits
from skipthought_tf.search.server.json_bodies import Json


def _model_of(hit: Any, **further: Any) -> Any:
    """Return the model of a named tuple that is sent as an object."""
    fields: Json = {name: (kind, ...) for name, kind in get_type_hints(hit).items()}
    return create_model(hit.__name__, __doc__=hit.__doc__, **fields, **further)


SentenceHit = _model_of(hits.Hit, section_text=(str, ""))
DocumentHit = _model_of(hits.DocumentHit, section_text=(str, ""))


class Answer(BaseModel):
    """One query's hits."""

    id: str | None = Field(description="The id that was given as like.")
    query: str
    corrected: str | None = Field(description="The query, if its spelling was corrected.")
    completed: str | None = Field(description="The query, if its last word was completed.")
    quotes_ignored: bool
    total: int | None = Field(description="How many documents hold all of a short query's words.")
    has_more: bool = Field(description="Whether a greater offset gives more hits.")
    band: str | None = Field(description="For a report: likely, possible or nothing similar.")
    hits: list[DocumentHit] | list[SentenceHit]  # type: ignore[valid-type]


class Document(BaseModel):
    """A whole stored document."""

    document_id: str
    title: str
    text: str = Field(description="The whole text, which the title opens.")
    markdown: str | None = Field(description="The source of a Markdown file.")
    columns: dict[str, str | list[str]]
    url: str | None


class Duplicates(BaseModel):
    """Groups of duplicates, the likeliest first."""

    groups: list[list[DocumentHit]]  # type: ignore[valid-type]
    has_more: bool


class Filters(BaseModel):
    """What there is to filter by."""

    columns: dict[str, str | None] = Field(description="The type of every column.")
    counts: dict[str, dict[str, int]] = Field(
        description="For each counted column, its commonest values and their numbers of matches."
    )


class Failure(BaseModel):
    """Why a request was refused."""

    error: str


def json_request(schema: Json) -> Json:
    """Return the description of a request whose body is JSON with this schema."""
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def described(
    method: str, name: str, answer: type[BaseModel], parameters: type[BaseModel] | None = None
) -> Json:
    """Return the options of a route whose parameters are in the URL or, with POST, in JSON."""
    extra: Json = {}
    if parameters and method == "POST":
        extra = json_request(parameters.model_json_schema())
    elif parameters:
        extra["parameters"] = [
            {"name": field, "in": "query", "description": schema["description"], "schema": schema}
            for field, schema in parameters.model_json_schema()["properties"].items()
        ]
    return {
        "methods": [method],
        "operation_id": f"{method.lower()}_{name}",
        "summary": name.title(),
        "responses": {200: {"model": answer}, "4XX": {"model": Failure}},
        "openapi_extra": extra,
    }
