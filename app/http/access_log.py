"""A line for each request. It names the route's template, never the ids or the query."""

import asyncio
import contextlib
import sys

from app.logs import log_line

# One write of this many lines stays under PIPE_BUF, so processes cannot interleave within it.
LINES_AT_ONCE = 16
LONGEST_DELAY_SECONDS = 0.1


class AccessLog:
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
