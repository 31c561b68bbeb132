"""PostgreSQL, directly or through a pooler. No wait outlasts a frozen server or a frozen peer."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from threading import Lock
from typing import Any

import psycopg
from psycopg.abc import RV, PQGen
from psycopg.errors import ConnectionTimeout, LockNotAvailable, QueryCanceled
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import OperationalError

from wherenext.app.database.errors import Locked

log = logging.getLogger(__name__)

# How long a statement may be silent before we ask whether the server still answers at all.
PROBE_EVERY_SECONDS = 1.0
PROBE_SECONDS = 2.0
STALLED_SECONDS = 5.0
# The URL's own values win. A host that vanishes without closing is noticed in seconds.
_DEFAULTS = {
    "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "2"),
    "keepalives_idle": "2",
    "keepalives_interval": "1",
    "keepalives_count": "3",
    "application_name": "wherenext",
}
# The server's own timeouts miss a client that froze amid a COPY, a pipeline or a large result.
_END_STALLED = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = current_setting('application_name') AND wait_event_type = 'Client'
    AND state_change < now() - make_interval(secs => %s)
    AND pid IN (
        SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity
        WHERE datname = current_database() AND wait_event_type = 'Lock'
    )
"""


class PostgreSQL:
    def __init__(self, url: URL, statement_seconds: float) -> None:
        url = url.set(drivername="postgresql+psycopg", query=_DEFAULTS | dict(url.query))
        # AUTOCOMMIT leaves BEGIN to us. Parameters stay out of errors, and so of logs.
        self._engine = create_engine(
            url, pool_timeout=4, isolation_level="AUTOCOMMIT", hide_parameters=True
        )
        self._watchdog = _Watchdog(statement_seconds)
        event.listen(self._engine, "do_connect", self._watchdog.connect)

    def connect(self) -> Connection:
        return self._engine.connect()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        with self._begin("BEGIN ISOLATION LEVEL REPEATABLE READ") as connection:
            yield connection

    @contextmanager
    def transaction(self, lock_seconds: float) -> Iterator[Connection]:
        # LOCAL, since a pooler passes the session on. The second limit ends a stalled
        # transaction that the others may not, because it has another role or name.
        begin = f"""
            BEGIN ISOLATION LEVEL READ COMMITTED;
            SET LOCAL lock_timeout = {max(1, int(lock_seconds * 1000))};
            SET LOCAL idle_in_transaction_session_timeout = '60s'
        """
        try:
            with self._begin(begin) as connection:
                yield connection
        except OperationalError as error:
            if isinstance(error.orig, LockNotAvailable):
                raise Locked from None
            raise

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _begin(self, statements: str) -> Iterator[Connection]:
        with self.connect() as connection:
            connection.exec_driver_sql(statements)
            yield connection
            connection.commit()


class _WatchedConnection(psycopg.Connection):
    """psycopg waits for an answer for ever. This asks `on_silence`, which may raise."""

    def on_silence(self, seconds: float) -> None:
        if seconds > PROBE_SECONDS:
            raise ConnectionTimeout("it does not answer")

    def wait(self, gen: PQGen[RV], *arguments: Any, **options: Any) -> RV:
        return super().wait(self._watching(gen), *arguments, **options)

    def _watching(self, steps: PQGen[RV]) -> PQGen[RV]:
        heard_at = time.monotonic()
        try:
            waiting_for = next(steps)
            while True:
                if ready := (yield waiting_for):
                    heard_at = time.monotonic()
                else:
                    self._check(time.monotonic() - heard_at)
                waiting_for = steps.send(ready)
        except StopIteration as done:
            return done.value

    def _check(self, silent_seconds: float) -> None:
        try:
            self.on_silence(silent_seconds)
        except psycopg.OperationalError as error:
            if isinstance(error, QueryCanceled):
                with suppress(psycopg.Error):
                    self.cancel_safe(timeout=PROBE_SECONDS)
            self.pgconn.finish()
            raise


class _Watchdog:
    """Tells a slow statement from a frozen server, by asking on another connection."""

    def __init__(self, statement_seconds: float) -> None:
        self._statement_seconds = statement_seconds
        self._parameters: dict[str, Any] = {}
        self._probing = Lock()
        self._probed_at = self._frozen_at = float("-inf")

    def connect(
        self, _dialect: object, _record: object, _arguments: object, parameters: dict[str, Any]
    ) -> _WatchedConnection:
        self._parameters = parameters
        self._raise_if_frozen()
        try:
            connection = _WatchedConnection.connect(**parameters, autocommit=True)
            connection.on_silence = self._on_silence  # type: ignore[method-assign]
            # A pooler makes up the process id. There, prepared statements would meet those of
            # other clients, under the same names.
            served_by = connection.execute("SELECT pg_backend_pid()").fetchone()
        except ConnectionTimeout:
            self._frozen_at = time.monotonic()
            raise
        if served_by != (connection.info.backend_pid,):
            connection.prepare_threshold = None
        return connection

    def _on_silence(self, seconds: float) -> None:
        if seconds > self._statement_seconds:
            raise QueryCanceled(f"a statement took over {self._statement_seconds:g} s")
        if seconds > PROBE_EVERY_SECONDS:
            with self._probing:
                if time.monotonic() > self._probed_at + PROBE_EVERY_SECONDS:
                    self._probe()
                    self._probed_at = time.monotonic()
            self._raise_if_frozen()

    def _probe(self) -> None:
        """Also ends any transaction of ours whose process has stalled while others wait for it."""
        # Any other error, such as too many connections, is an answer.
        with suppress(psycopg.Error):
            try:
                probe = _WatchedConnection.connect(**self._parameters, autocommit=True)
                with closing(probe):
                    if probe.execute(_END_STALLED, [STALLED_SECONDS]).fetchall():
                        log.warning("Ended a stalled transaction, which held up other writes")
            except ConnectionTimeout:
                self._frozen_at = time.monotonic()

    def _raise_if_frozen(self) -> None:
        """Those who queued behind a wait that failed do not each wait again."""
        if time.monotonic() < self._frozen_at + PROBE_EVERY_SECONDS:
            raise psycopg.OperationalError("it does not answer")
