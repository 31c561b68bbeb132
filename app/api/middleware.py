"""Request ids, errors, metrics and the access log, as plain ASGI since each request pays for it."""

import asyncio
import contextlib
import logging
import sys
from collections.abc import Awaitable
from http import HTTPMethod
from random import randbytes
from time import perf_counter

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wherenext.app.api.auth import RequestGuard
from wherenext.app.api.errors import problem_response
from wherenext.app.api.metrics import count_request
from wherenext.app.api.routing import routable
from wherenext.app.database.errors import as_problem
from wherenext.app.problem import Problem
from wherenext.app.runtime.logs import log_line, warn_seldom

# One write of this many lines stays under PIPE_BUF, so processes cannot interleave within it.
LINES_AT_ONCE = 16
LONGEST_DELAY_SECONDS = 0.1


class AccessLog:
    """A line for each request. It names the route's template, never the ids or the query."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._timer: asyncio.TimerHandle | None = None

    def add(self, request_id: str, method: str, route: str, status: int, seconds: float) -> None:
        fields = {
            "request_id": request_id,
            "method": method,
            "route": route,
            "status": status,
            "ms": int(seconds * 1e6) / 1000,
        }
        self._lines.append(log_line("info", "request", fields))
        if len(self._lines) >= LINES_AT_ONCE:
            self._write()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(LONGEST_DELAY_SECONDS, self.flush)

    def flush(self) -> None:
        self._timer = None
        if self._lines:
            self._write()

    def _write(self) -> None:
        text = "\n".join(self._lines) + "\n"
        self._lines.clear()
        # A full disk or a closed pipe must not fail requests.
        with contextlib.suppress(OSError, ValueError):
            sys.stderr.write(text)


log = logging.getLogger(__name__)

_METHODS = frozenset(HTTPMethod)


class RequestMiddleware:
    def __init__(self, app: ASGIApp, guard: RequestGuard, access_log: AccessLog | None) -> None:
        self._app = app
        self._guard = guard
        self._access_log = access_log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = perf_counter()
        # Not uuid4, whose system call hands the interpreter to the writer's thread.
        request_id = scope.setdefault("state", {})["request_id"] = randbytes(16).hex()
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
            await self._app(scope, await self._guard.admit(scope, receive), send_with_id)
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
        if problem.status >= 500:
            warn_seldom(log, problem.detail)
        return problem
    log.error("Unexpected error", exc_info=error, extra={"fields": {"request_id": request_id}})
    return Problem("Something went wrong. The log has it under this request_id.", status=500)
