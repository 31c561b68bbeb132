"""Query strings as pydantic models.

FastAPI spends 6 µs on each parameter that a route declares, sent or not, which for a list is a
quarter of the whole request. So those routes parse here, and only document through FastAPI.
"""

from functools import cache, lru_cache
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

Model = TypeVar("Model", bound=BaseModel)


def documented(model: type[BaseModel]) -> dict[str, Any]:
    """The `openapi_extra` of a route that reads `model` from its query string."""
    schema = model.model_json_schema()
    parameters = []
    for name, field in schema["properties"].items():
        # A query string has only the first of a field's JSON forms, and no null.
        while "anyOf" in field:
            field = field.pop("anyOf")[0] | field
        if field.get("default", "") in (None, []):
            del field["default"]
        # The server's limit on a URL's length binds sooner.
        field.pop("maxItems", None)
        required = name in schema.get("required", ())
        about = field.pop("description", "")
        parameters.append(
            {"name": name, "in": "query", "required": required, "description": about}
            | {"schema": field}
        )
    return {"parameters": parameters}


@lru_cache(maxsize=256)
def parse_query(model: type[Model], query_string: bytes) -> Model:
    """`model` must be frozen. Unknown parameters are ignored, as FastAPI does."""
    return _validate(model, _read(model, query_string))


def with_query(body: Model, query_string: bytes) -> Model:
    """Lets a POST take its filters in the query string too. The body's own values win."""
    if not query_string:
        return body
    given = {name: getattr(body, name) for name in body.model_fields_set}
    return _validate(type(body), _read(type(body), query_string) | given)


def _read(model: type[BaseModel], query_string: bytes) -> dict[str, Any]:
    repeatable, values = _repeatable(model), dict[str, Any]()
    for name, value in parse_qsl(query_string.decode(errors="replace"), keep_blank_values=True):
        if repeatable.get(name):
            values.setdefault(name, []).append(value)
        elif name in repeatable:
            values[name] = value
    return values


@cache
def _repeatable(model: type[BaseModel]) -> dict[str, bool]:
    return {p["name"]: p["schema"]["type"] == "array" for p in documented(model)["parameters"]}


def _validate(model: type[Model], values: dict[str, Any]) -> Model:
    try:
        return model.model_validate(values, strict=False)
    except ValidationError as invalid:
        errors = [error | {"loc": ("query", *error["loc"])} for error in invalid.errors()]
        raise RequestValidationError(errors) from None
