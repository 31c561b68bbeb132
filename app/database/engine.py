"""Reads and transactions on SQLite or PostgreSQL, in which every wait has a limit."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import URL, Connection, func, make_url, select

from wherenext.app.database.errors import Locked
from wherenext.app.database.schema import is_current, migrate
from wherenext.app.database.sqlite import SQLite
from wherenext.app.database.transaction import WriteTransaction
from wherenext.app.settings import Settings

if TYPE_CHECKING:
    from wherenext.app.database.postgresql import PostgreSQL


class Timeouts(NamedTuple):
    lock_seconds: float
    statement_seconds: float


FOR_REQUESTS = Timeouts(lock_seconds=8, statement_seconds=120)
FOR_COMMANDS = Timeouts(lock_seconds=30, statement_seconds=6 * 3600)
FOR_MIGRATIONS = Timeouts(lock_seconds=600, statement_seconds=6 * 3600)
_EXCLUSIVE_LOCK = 0x77686572
# Writes that queued behind one which timed out get only a short try, or their waits would add up.
_SHORT_TRY_SECONDS = 0.05


class Database:
    def __init__(self, url: URL, timeouts: Timeouts = FOR_COMMANDS) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._backend: SQLite | PostgreSQL
        if self.is_sqlite:
            self._backend = SQLite(url, timeouts.statement_seconds)
        else:
            from wherenext.app.database import postgresql

            self._backend = postgresql.PostgreSQL(url, timeouts.statement_seconds)
        self._lock_seconds = timeouts.lock_seconds
        self._locked_at: float | None = None  # when a write last found the lock taken

    @classmethod
    def open(cls, settings: Settings, timeouts: Timeouts = FOR_COMMANDS) -> "Database":
        """Connects, and brings the schema up to date."""
        default = URL.create("sqlite", database=str(settings.sqlite_file))
        url = make_url(settings.database_url or default)
        if settings.database_password_file:
            url = url.set(password=settings.database_password_file.read_text().strip())
        database = cls(url, timeouts)
        with database.read() as connection:
            if is_current(connection):
                return database
        with closing(cls(url, FOR_MIGRATIONS)) as patient, patient.exclusive() as connection:
            migrate(connection)
        return database

    def read(self) -> Connection:
        """Each statement sees all that was committed before it."""
        return self._backend.connect()

    def snapshot(self) -> AbstractContextManager[Connection]:
        """All statements see the same moment."""
        return self._backend.snapshot()

    def transaction(self) -> AbstractContextManager[Connection]:
        """For the service's own records, such as jobs. Users' data goes through `change`."""
        just_failed = self._locked_at and time.monotonic() < self._locked_at + 1
        return self._transaction(_SHORT_TRY_SECONDS if just_failed else self._lock_seconds)

    @contextmanager
    def exclusive(self) -> Iterator[Connection]:
        """A transaction that no other `exclusive` one overlaps, in any process."""
        with self.transaction() as connection:
            if not self.is_sqlite:
                connection.execute(select(func.pg_advisory_xact_lock(_EXCLUSIVE_LOCK)))
            yield connection

    @contextmanager
    def change(self) -> Iterator[WriteTransaction]:
        with self.transaction() as connection:
            change = WriteTransaction.begin(connection)
            self._locked_at = None
            yield change

    def check_writable(self) -> None:
        """Raises `Locked` if a write has timed out, and the lock is still taken."""
        if self._locked_at:
            with self._backend.transaction(_SHORT_TRY_SECONDS) as connection:
                WriteTransaction.begin(connection)
                connection.rollback()
            self._locked_at = None

    def truncate_log(self) -> bool:
        """Empties SQLite's write-ahead log, and says whether it could."""
        assert isinstance(self._backend, SQLite)
        return self._backend.truncate_log(self._lock_seconds)

    def close(self) -> None:
        self._backend.close()

    @contextmanager
    def _transaction(self, lock_seconds: float) -> Iterator[Connection]:
        try:
            with self._backend.transaction(lock_seconds) as connection:
                yield connection
        except Locked:
            if lock_seconds == self._lock_seconds:
                self._locked_at = time.monotonic()
            raise
