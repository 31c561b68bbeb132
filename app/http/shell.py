"""The one layer around every route. It is plain ASGI, because each request pays for it."""

import logging
from collections.abc import Awaitable
from http import HTTPMethod
from time import perf_counter

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.database.faults import as_problem
from app.http.access_log import AccessLog
from app.http.admission import Admission
from app.http.metrics import count_request
from app.http.paths import routable
from app.http.problems import problem_response
from app.problem import Problem
from app.ulid import new_ulid

log = logging.getLogger(__name__)

_METHODS = frozenset(HTTPMethod)


class Shell:
    def __init__(self, app: ASGIApp, admission: Admission, access_log: AccessLog | None) -> None:
        self._app = app
        self._admission = admission
        self._access_log = access_log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = perf_counter()
        request_id = scope.setdefault("state", {})["request_id"] = new_ulid()
        status = 0

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = message.get("headers", ())
                message["headers"] = [*headers, (b"x-request-id", request_id.encode())]
            return send(message)

        try:
            if b"%" in scope["raw_path"]:
                scope["path"] = routable(scope["raw_path"])
            await self._app(scope, await self._admission.admit(scope, receive), send_with_id)
        except Exception as error:
            if status:
                raise
            response = problem_response(scope, _explain(error, request_id))
            await response(scope, receive, send_with_id)
        finally:
            seconds = perf_counter() - started
            # Callers choose the method and path, so only known values become labels.
            method = scope["method"] if scope["method"] in _METHODS else "other"
            route = getattr(scope.get("route"), "path", "other")
            count_request(method, route, status, seconds)
            if self._access_log:
                self._access_log.add(request_id, method, route, status, seconds)


def _explain(error: Exception, request_id: str) -> Problem:
    if isinstance(error, ClientDisconnect):
        return Problem("The connection closed before the body was complete.", status=400)
    if problem := as_problem(error):
        return problem
    log.error("Unexpected error", exc_info=error, extra={"fields": {"request_id": request_id}})
    return Problem("Something went wrong. The log has it under this request_id.", status=500)
