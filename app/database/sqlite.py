"""SQLite: durable commits, one writer at a time, and nothing left of what was deleted."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event

from wherenext.app.database.errors import Locked
from wherenext.app.problem import Problem

OLDEST_VERSION = (3, 35)  # for RETURNING
_READ_WAIT_SECONDS = 5  # readers wait only while another process recovers from a crash
_STEPS_BETWEEN_CHECKS = 10_000_000
_FOR_ALL = """
    PRAGMA synchronous=FULL;
    PRAGMA fullfsync=ON;  -- on macOS, a plain fsync stops at the drive's cache
"""
_FOR_WRITING = """
    PRAGMA busy_timeout=20;  -- we do the waiting, since a signal cannot end SQLite's own
    PRAGMA secure_delete=ON;
    PRAGMA wal_autocheckpoint=8000;  -- so that a page which changes often is copied seldom
    PRAGMA journal_size_limit=67108864;  -- gives the space back after a large import
    PRAGMA temp_store=MEMORY;  -- spares an UPDATE of several rows a file for its journal
"""


class SQLite:
    def __init__(self, url: URL, statement_seconds: float) -> None:
        if sqlite3.sqlite_version_info < OLDEST_VERSION:
            raise Problem(
                f"This Python has SQLite {sqlite3.sqlite_version}, and wherenext needs 3.35 or"
                " later. Use a Python from uv or conda, or set WHERENEXT_DATABASE_URL to a"
                " PostgreSQL database."
            )
        # The file holds the keys and everyone's whereabouts, so only its owner may read it.
        file = Path(str(url.database))
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            file.touch(mode=0o600, exist_ok=False)
        self._lock_file = f"{file.resolve()}-lock"
        self._statement_seconds = statement_seconds
        # A connection drops its cached pages when another has written, so writers keep apart.
        self._reading, self._writing = _engine(url), _engine(url, _FOR_WRITING)

    def connect(self) -> Connection:
        return self._reading.connect()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        deadline = time.monotonic() + self._statement_seconds
        with self.connect() as connection:
            driver: Any = connection.connection.driver_connection
            driver.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS)
            try:
                connection.exec_driver_sql("BEGIN")
                yield connection
            finally:
                with suppress(sqlite3.ProgrammingError):  # Ctrl+C closes the connection
                    driver.set_progress_handler(None, 0)

    @contextmanager
    def transaction(self, lock_seconds: float) -> Iterator[Connection]:
        deadline = time.monotonic() + lock_seconds
        with self._only_writer(deadline), self._writing.connect() as connection:
            driver: Any = connection.connection.driver_connection
            _retry_while_busy(partial(driver.execute, "BEGIN IMMEDIATE"), deadline)
            connection.begin()
            yield connection
            connection.commit()

    def truncate_log(self, lock_seconds: float) -> bool:
        """Empties the write-ahead log, unless a reader still needs it."""
        with self._only_writer(time.monotonic() + lock_seconds), self._writing.connect() as sql:
            tries = (sql.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)") for _ in range(10))
            return any(not result.one().busy for result in tries)

    def close(self) -> None:
        self._reading.dispose()
        self._writing.dispose()

    @contextmanager
    def _only_writer(self, deadline: float) -> Iterator[None]:
        """Also covers the checkpoint that follows a commit, which SQLite's own lock does not.

        Before 3.51.3, a checkpoint beside another's commit can lose data: the WAL-reset bug.
        """
        lock = os.open(self._lock_file, os.O_RDONLY | os.O_CREAT, 0o644)
        try:
            _retry_while_busy(partial(fcntl.flock, lock, fcntl.LOCK_EX | fcntl.LOCK_NB), deadline)
            yield
        finally:
            os.close(lock)


def _engine(url: URL, pragmas: str = "") -> Engine:
    # `isolation_level=None` leaves BEGIN to us. Parameters stay out of errors, and so of logs.
    engine = create_engine(
        url,
        connect_args={"timeout": _READ_WAIT_SECONDS, "isolation_level": None},
        hide_parameters=True,
        max_overflow=-1,  # reads run on the event loop, which must never wait for a connection
        pool_use_lifo=True,  # the connection used last has the freshest pages
    )

    @event.listens_for(engine, "connect")
    def make_durable(connection: sqlite3.Connection, _record: object) -> None:
        # When two processes switch a new file together, SQLite refuses one without waiting.
        switch = partial(connection.execute, "PRAGMA journal_mode=WAL")
        _retry_while_busy(switch, time.monotonic() + _READ_WAIT_SECONDS)
        connection.executescript(_FOR_ALL + pragmas)

    return engine


def _retry_while_busy(attempt: Callable[[], object], deadline: float) -> None:
    while True:
        try:
            attempt()
            return
        except BlockingIOError:
            pass
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
        if time.monotonic() > deadline:
            raise Locked
        time.sleep(0.002)
