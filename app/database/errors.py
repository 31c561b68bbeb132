"""Turns an outage, a wait that ran out or a full disk into a Problem, wherever it was raised."""

import errno
import sqlite3

from sqlalchemy import exc

from wherenext.app.problem import Problem

_FULL_ERRNOS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
# SQLite reports a quota or a file size limit as a failed write.
_SQLITE_FULL = {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE}
_SQLITE_UNAVAILABLE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_READONLY,
}
_POSTGRESQL_FULL = "53100"
# SQLSTATE prefixes: connection, read-only standby, timeout, login, deadlock, resources,
# lock, shutdown, I/O.
_POSTGRESQL_UNAVAILABLE = ("08", "25006", "25P03", "28", "40", "53", "55P03", "57", "58")
_POSTGRESQL_FORBIDDEN = "42501"


class Locked(Problem):
    def __init__(self) -> None:
        super().__init__(
            "Another process has held the database's write lock for too long. If an import or"
            " another command is suspended, resume or end it. Then try again.",
            status=503,
        )


def as_problem(error: BaseException) -> Problem | None:
    """None for any other error, which is a bug."""
    if isinstance(error, exc.DBAPIError) and error.orig is not None:
        error = error.orig
    if isinstance(error, Problem):
        return error
    if isinstance(error, OSError) and error.errno in _FULL_ERRNOS:
        return _full()
    if isinstance(error, exc.TimeoutError):
        return _unavailable("all connections are in use")
    if isinstance(error, sqlite3.Error):
        code = getattr(error, "sqlite_errorcode", 0)
        if code in _SQLITE_FULL:
            return _full()
        if code == sqlite3.SQLITE_INTERRUPT:
            return _unavailable("a statement took too long")
        if code & 0xFF in _SQLITE_UNAVAILABLE:
            return _unavailable(str(error))
    if type(error).__module__.startswith("psycopg"):
        return _postgresql_problem(error)
    return None


def _postgresql_problem(error: BaseException) -> Problem | None:
    from psycopg import OperationalError

    state = getattr(error, "sqlstate", None)
    if state == _POSTGRESQL_FULL:
        return _full()
    if state == _POSTGRESQL_FORBIDDEN:
        cause = str(error).partition("\n")[0]
        return Problem(f"PostgreSQL says: {cause}. Use the role that owns the tables.", status=503)
    if state.startswith(_POSTGRESQL_UNAVAILABLE) if state else isinstance(error, OperationalError):
        # The last clause is the cause; those before it name the host.
        return _unavailable(str(error).partition("\n")[0].rpartition(": ")[2].strip())
    return None


def _full() -> Problem:
    return Problem("The disk is full, so this write was refused. Free some space.", status=507)


def _unavailable(cause: str) -> Problem:
    return Problem(f"The database is unavailable ({cause}). Try again shortly.", status=503)
