"""uvicorn's HTTP protocol, with limits on slow clients, on headers and on open connections."""

import logging
import resource
from contextlib import suppress
from http import HTTPStatus
from typing import Any
from uuid import uuid4

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from wherenext.app.api.errors import MEDIA_TYPE, problem_document
from wherenext.app.problem import Problem
from wherenext.app.runtime.logs import warn_seldom

log = logging.getLogger(__name__)

# A client that we wait for must finish a request, or move this many bytes, in each period.
PERIOD_SECONDS = 12.0
LEAST_BYTES = 16 << 10
# Room for 5,000 UUIDs in `exclude`.
MAX_URL_BYTES = 256 << 10
MAX_HEAD_BYTES = MAX_URL_BYTES + (64 << 10)
MAX_CONNECTIONS = 10_000
_OTHER_FILES = 200  # the database, Redis, models and logs
_PARSABLE_URL_BYTES = 65_535

_TOO_SLOW = Problem("The request arrived too slowly.", status=408)
_LONG_URL = Problem(
    f"The URL is over {MAX_URL_BYTES >> 10} KiB. Send long lists in the body of a POST.", status=414
)
_LONG_HEADERS = Problem("The headers are too large.", status=431)
_NOT_HTTP = Problem("This is not valid HTTP/1.1. Percent-encode the URL.", status=400)


def allow_more_files() -> None:
    """The usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MAX_CONNECTIONS + _OTHER_FILES
    if 0 <= soft < wanted:
        with suppress(ValueError):
            allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))


def _most_connections() -> int:
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0] % 2**63  # no limit is -1
    return min(MAX_CONNECTIONS, max(files // 2, files - _OTHER_FILES))


class LimitedProtocol(HttpToolsProtocol):
    _received = 0  # bytes
    _held = 0  # those since the parser last passed on a head or some body
    _refused = False
    _requests = 0
    _before = (0, 0, 0)  # requests, bytes received and bytes unsent at the last check

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._opened_at = self.loop.time()
        self._timer = self.loop.call_later(PERIOD_SECONDS, self._check_progress)
        if len(self.connections) > _most_connections():
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._refused:
            return
        self._received += len(data)
        self._held += len(data)
        super().data_received(data)
        if self._held > MAX_HEAD_BYTES:
            long_url = len(getattr(self, "url", b"")) > MAX_URL_BYTES
            self._refuse(_LONG_URL if long_url else _LONG_HEADERS)

    def on_headers_complete(self) -> None:
        self._held = 0
        self._requests += 1
        if len(self.url) <= _PARSABLE_URL_BYTES:
            return super().on_headers_complete()
        path, _, query = self.url.partition(b"?")
        if len(self.url) > MAX_URL_BYTES or len(path) > _PARSABLE_URL_BYTES:
            self._refuse(_LONG_URL)
            raise ValueError  # stops the parser
        self.url = path
        super().on_headers_complete()
        self.scope["query_string"] = query

    def on_body(self, body: bytes) -> None:
        self._held = 0
        super().on_body(body)

    def send_400_response(self, msg: str) -> None:
        self._refuse(_NOT_HTTP)

    def _refuse(self, problem: Problem) -> None:
        """Goes on reading for a while: to close on unread data would discard the answer too."""
        if self._refused or self.transport.is_closing():
            return
        self._refused = True
        warn_seldom(log, f"Closed a connection. {problem.detail}")
        if self.cycle and not self.cycle.response_complete:
            self.cycle.disconnected = True
            self.cycle.message_event.set()
        body = problem_document(problem, uuid4().hex).encode()
        head = (
            f"HTTP/1.1 {problem.status} {HTTPStatus(problem.status).phrase}\r\n"
            f"content-type: {MEDIA_TYPE}\r\ncontent-length: {len(body)}\r\n"
            "connection: close\r\n\r\n"
        )
        self.transport.write(head.encode() + body)
        self.transport.write_eof()
        self._timer.cancel()
        self._timer = self.loop.call_later(2, self.transport.abort)

    def _check_progress(self) -> None:
        unsent = self.transport.get_write_buffer_size()
        # An idle connection has uvicorn's own limit, and a busy one is waiting for us.
        waiting = unsent or not (self.timeout_keep_alive_task or self._is_busy())
        requests, received, unsent_before = self._before
        moved = self._received - received + abs(unsent_before - unsent)
        if waiting and requests == self._requests and moved < LEAST_BYTES:
            if unsent or not self._received:
                warn_seldom(log, "Closed a connection that was silent, or did not read its answer.")
                return self.transport.abort()
            return self._refuse(_TOO_SLOW)
        # After an idle period, the next request has at least one whole period.
        self._before = (self._requests if waiting else -1, self._received, unsent)
        self._timer = self.loop.call_later(PERIOD_SECONDS, self._check_progress)

    def _is_busy(self) -> bool:
        return bool(self.cycle and not self.cycle.more_body and not self.cycle.response_complete)

    def _make_room(self) -> None:
        """Closes the oldest of those with no request under way, silent ones first."""
        warn_seldom(log, "Too many connections; closing idle ones.")
        others: set[Any] = self.connections
        idle = [one for one in others if one.cycle is None or one.cycle.response_complete]
        idle.sort(key=lambda one: (one.cycle is not None, one._opened_at))
        for one in idle[: 1 + len(others) // 10]:
            others.discard(one)
            one.transport.close()
