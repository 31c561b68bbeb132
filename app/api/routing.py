"""The one module that works around FastAPI, for ids with a slash and for speed.

FastAPI spends 6 µs on each parameter that a route declares, sent or not, which for a list is a
quarter of the whole request. So routes with filters parse their query string here, and only
document it through FastAPI.
"""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import Any, TypeVar
from urllib.parse import parse_qsl, quote, unquote, unquote_to_bytes

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.convertors import StringConvertor

from wherenext.app.problem import Problem

GEOJSON = "application/geo+json"
# A quality of 0 means "anything but this".
_ASKS_FOR_GEOJSON = re.compile(r"application/geo\+json(?!\s*;\s*q=0(\.0*)?\s*(,|$))").search
# Names that other services use, whose spelling does not lead to ours.
_MEANT = {"open_now": "at", "open_at": "at", "time": "at", "limit": "k", "n": "k", "lng": "lon"}
Model = TypeVar("Model", bound=BaseModel)


def routable(raw_path: bytes) -> str:
    """One spelling for each path, with its segments still escaped."""
    try:
        segments = [unquote_to_bytes(segment).decode() for segment in raw_path.split(b"/")]
    except UnicodeDecodeError:
        raise Problem("The path is not percent-encoded UTF-8.", status=400) from None
    return "/".join(quote(segment, safe="") for segment in segments)


class _Unescaping(StringConvertor):
    def convert(self, value: str) -> str:
        return unquote(value)


def add_routes(app: FastAPI, routers: Iterable[APIRouter]) -> None:
    """Routes are tried in order, and a flat list is tried faster than included routers are."""
    routes = [route for router in routers for route in router.routes if isinstance(route, APIRoute)]
    app.router.routes[:0] = routes
    for route in routes:
        # A generated client then has `recommend`, not `recommend_users__user_id__recommendations`.
        route.operation_id = route.name
        route.param_convertors = dict.fromkeys(route.param_convertors, _Unescaping())


def wants_geojson(request: Request) -> bool:
    return _ASKS_FOR_GEOJSON(request.headers.get("accept", "")) is not None


def list_headers(geojson: bool) -> dict[str, str]:
    return {"content-type": GEOJSON if geojson else "application/json", "vary": "Accept"}


def openapi_parameters(model: type[BaseModel]) -> dict[str, Any]:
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


def parse_query(model: type[Model], query_string: bytes) -> Model:
    """`model` must be frozen."""
    # A long one is seldom seen twice, and can take a megabyte.
    return (_parse if len(query_string) > 4096 else _parse_cached)(model, query_string)


def _parse(model: type[Model], query_string: bytes) -> Model:
    return _validate(model, _read(model, query_string))


_parse_cached = lru_cache(maxsize=256)(_parse)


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
        elif not name.startswith("_"):
            raise _unknown(name, list(repeatable))
    return values


def _unknown(name: str, known: list[str]) -> Problem:
    """A mistyped filter must not give an unfiltered list."""
    name = name[:100]
    meant = _MEANT.get(name.lower())
    nearest = meant if meant in known else get_close_matches(name.lower(), known, 1, 0)[0]
    detail = f"{name}: There is no such parameter. The nearest is `{nearest}`; /docs has them all."
    return Problem(detail, field=name)


@cache
def _repeatable(model: type[BaseModel]) -> dict[str, bool]:
    return {
        p["name"]: p["schema"]["type"] == "array" for p in openapi_parameters(model)["parameters"]
    }


def _validate(model: type[Model], values: dict[str, Any]) -> Model:
    try:
        return model.model_validate(values, strict=False)
    except ValidationError as invalid:
        errors = [error | {"loc": ("query", *error["loc"])} for error in invalid.errors()]
        raise RequestValidationError(errors) from None
