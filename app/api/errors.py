"""Errors as problem documents (RFC 9457)."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import Scope

from wherenext.app.problem import Problem

MEDIA_TYPE = "application/problem+json"
MAX_ERRORS_SHOWN = 10
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "2"},
}


class ProblemDocument(BaseModel):
    type: str = "about:blank"
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    detail: str = Field(
        description="The cause, and the fix.",
        examples=["k: Input should be less than or equal to 500"],
    )
    field: str | None = Field(None, description="The input at fault.", examples=["k"])
    request_id: str = Field(description="Finds this request in the logs.")


def problem_document(problem: Problem, request_id: str) -> str:
    document = ProblemDocument(
        title=HTTPStatus(problem.status).phrase,
        status=problem.status,
        detail=_encodable(problem.detail),
        field=problem.field and _encodable(problem.field),
        request_id=request_id,
    )
    return document.model_dump_json(exclude_none=True)


def problem_response(
    scope: Scope, problem: Problem, headers: Mapping[str, str] | None = None
) -> Response:
    document = problem_document(problem, scope["state"]["request_id"])
    headers = {**_HEADERS.get(problem.status, {}), **(headers or {})}
    return Response(document, problem.status, headers, MEDIA_TYPE)


async def on_invalid_request(request: Request, error: RequestValidationError) -> Response:
    errors = error.errors()
    detail = "; ".join(_describe(item) for item in errors[:MAX_ERRORS_SHOWN])
    if len(errors) > MAX_ERRORS_SHOWN:
        detail += f"; and {len(errors) - MAX_ERRORS_SHOWN} more"
    return problem_response(request.scope, Problem(detail, field=_field(errors[0])))


async def on_http_error(request: Request, error: HTTPException) -> Response:
    detail, headers = error.detail, error.headers
    if error.status_code == 404:
        detail = "There is no such route. See /docs, and write a slash in an id as %2F."
    elif error.status_code == 405 and (allowed := _allowed_methods(request)):
        detail, headers = f"This route takes {allowed}.", {"Allow": allowed}
    return problem_response(request.scope, Problem(detail, status=error.status_code), headers)


def _allowed_methods(request: Request) -> str:
    """Starlette names only those of the first route with this path."""
    methods = {
        method
        for route in request.app.routes
        if isinstance(route, Route) and route.path_regex.match(request.scope["path"])
        for method in route.methods or ()
    }
    return ", ".join(sorted(methods))


def _describe(error: Mapping[str, Any]) -> str:
    if error["type"] == "json_invalid":
        return f"body: Not valid JSON ({error.get('ctx', {}).get('error', error['msg'])})"
    return f"{_field(error)}: {error['msg'].removeprefix('Value error, ')}"


def _field(error: Mapping[str, Any]) -> str:
    """Such as `k`, or `[3].poi_id` for the fourth item of a list."""
    location = [] if error["type"] == "json_invalid" else list(error["loc"])
    if location[:1] in (["body"], ["query"], ["path"], ["header"]):
        del location[0]
    steps = (f"[{step}]" if isinstance(step, int) else f".{step:.100}" for step in location)
    return "".join(steps).removeprefix(".") or "body"


def _encodable(text: str) -> str:
    """JSON input can hold half a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()
