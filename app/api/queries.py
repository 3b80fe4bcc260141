"""Read a query model in one pydantic call, for routes where latency counts.

FastAPI inspects each field's type on every request, which takes longer than drawing a flight.
"""

from typing import TypeVar

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from app.core.types import Json, Schema

Model = TypeVar("Model", bound=Schema)


def query_parameters(model: type[Schema]) -> Json:
    """The `openapi_extra` of a route that calls `read_query`. The model's fields are optional scalars."""
    fields = model.model_json_schema()["properties"]
    return {
        "parameters": [
            {"name": name, "in": "query", "description": schema.get("description", ""), "schema": schema}
            for name, schema in fields.items()
        ]
    }


def read_query(request: Request, model: type[Model]) -> Model:
    try:
        return model.model_validate(dict(request.query_params))
    except ValidationError as error:
        faults = [fault | {"loc": ("query", *fault["loc"])} for fault in error.errors()]
        raise RequestValidationError(faults) from error
