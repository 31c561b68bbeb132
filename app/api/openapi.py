"""The OpenAPI document, completed with what the middleware does, and its page."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from wherenext.app.api.auth import required_role
from wherenext.app.api.errors import MEDIA_TYPE, ProblemDocument
from wherenext.app.api.routing import GEOJSON

_PROBLEM = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDocument"}}}
_MEANINGS = {
    "400": "The request cannot be read.",
    "401": "The key is missing, wrong or expired.",
    "403": "This needs the admin key.",
    "404": "There is no such thing.",
    "409": "It conflicts with what is stored.",
    "413": "The body is too large.",
    "422": "An input is invalid. `field` names it.",
    "429": "Over the rate limit. Wait for `Retry-After` seconds.",
    "503": "The database is unavailable. Wait for `Retry-After` seconds.",
    "507": "The disk is full.",
}


def add_documentation(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        return app.openapi_schema or _complete(generate())

    app.openapi = openapi  # type: ignore[method-assign]
    app.mount("/docs/assets", StaticFiles(packages=[("fastapi_swagger", "resources")]))

    @app.get("/docs", include_in_schema=False)
    async def docs_page() -> HTMLResponse:
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title="wherenext API",
            swagger_js_url="docs/assets/swagger-ui-bundle.js",
            swagger_css_url="docs/assets/swagger-ui.css",
            swagger_favicon_url="docs/assets/favicon-32x32.png",
            swagger_ui_parameters={"validatorUrl": None},
        )


def _complete(document: dict[str, Any]) -> dict[str, Any]:
    components = document["components"]
    components["securitySchemes"] = {
        "key": {"type": "http", "scheme": "bearer", "description": "From `wherenext keys`."}
    }
    components["schemas"]["ProblemDocument"] = ProblemDocument.model_json_schema()
    for replaced in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(replaced, None)
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            if required_role(path):
                operation["security"] = [{"key": []}]
            responses = operation["responses"]
            responses.pop("422", None)
            for status in _problem_statuses(path, method, operation):
                responses.setdefault(status, {"description": _MEANINGS[status]})
            for status in responses:
                if status >= "400":
                    responses[status]["content"] = _PROBLEM
            operation["responses"] = dict(sorted(responses.items()))
    return document


def _problem_statuses(path: str, method: str, operation: dict[str, Any]) -> list[str]:
    role, has_body = required_role(path), "requestBody" in operation
    applies = {
        "400": has_body or "{" in path,
        "401": role,
        "403": role == "admin",
        "404": "{" in path,
        "409": role == "admin" and "{" in path and method == "post",
        "413": has_body,
        "422": has_body or "parameters" in operation,
        "429": role,
        "503": path != "/healthz",
        "507": method != "get",
    }
    return [status for status, possible in applies.items() if possible]


def or_geojson(item: type[BaseModel]) -> dict[str, Any]:
    """Documents the GeoJSON form of a response that lists `item`."""
    feature = {
        "type": "object",
        "required": ["type", "id", "geometry", "properties"],
        "properties": {
            "type": {"const": "Feature"},
            "id": {"type": "string"},
            "geometry": {"type": ["object", "null"], "description": "A Point."},
            "properties": {"$ref": f"#/components/schemas/{item.__name__}"},
        },
    }
    collection = {
        "type": "object",
        "description": "Has the members of the JSON form, with `features` for `items`.",
        "required": ["type", "features"],
        "properties": {
            "type": {"const": "FeatureCollection"},
            "features": {"type": "array", "items": feature},
        },
    }
    return {"content": {GEOJSON: {"schema": collection}}}
