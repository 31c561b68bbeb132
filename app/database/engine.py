"""Connections to SQLite or PostgreSQL, with durable commits and an up-to-date schema."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    create_engine,
    event,
    func,
    inspect,
    make_url,
    select,
    text,
)

from wherenext.app.database.transaction import WriteTransaction
from wherenext.app.problem import Problem
from wherenext.app.settings import Settings

_EXCLUSIVE_LOCK = 0x77686572
_SQLITE_WAIT_SECONDS = 30
_FOR_WRITING = """
    PRAGMA wal_autocheckpoint=8000;  -- so that a page which changes often is copied seldom
    PRAGMA journal_size_limit=67108864;  -- gives the space back after a large import
    PRAGMA temp_store=MEMORY;  -- spares an UPDATE of several rows a file for its journal
"""


class Database:
    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        if self.is_sqlite:
            # A connection drops its cached pages when another has written, so writers keep apart.
            self._reading, self._writing = _sqlite_engine(url), _sqlite_engine(url, _FOR_WRITING)
        else:
            self._reading = self._writing = _postgresql_engine(url)

    @classmethod
    def open(cls, settings: Settings) -> "Database":
        """Connects, and brings the schema up to date."""
        default = URL.create("sqlite", database=str(settings.data_dir / "wherenext.db"))
        url = make_url(settings.database_url or default)
        if settings.database_password_file:
            url = url.set(password=settings.database_password_file.read_text().strip())
        database = cls(url)
        with database.read() as connection:
            if is_current(connection):
                return database
        with database.exclusive() as connection:
            migrate(connection)
        return database

    def read(self) -> Connection:
        """Each statement sees all that was committed before it."""
        return self._reading.connect()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """All statements see the same moment."""
        with self._begin(self._reading, "BEGIN", "REPEATABLE READ") as connection:
            yield connection

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """For the service's own records, such as jobs. Users' data goes through `change`."""
        with self._begin(self._writing, "BEGIN IMMEDIATE", "READ COMMITTED") as connection:
            yield connection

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
            yield WriteTransaction.begin(connection)

    def close(self) -> None:
        self._reading.dispose()
        self._writing.dispose()

    @contextmanager
    def _begin(
        self, engine: Engine, sqlite_begin: str, postgresql_isolation: str
    ) -> Iterator[Connection]:
        with engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql(sqlite_begin)
            else:
                connection.execution_options(isolation_level=postgresql_isolation)
            yield connection
            connection.commit()


def _sqlite_engine(url: URL, pragmas: str = "") -> Engine:
    # The file holds the keys and everyone's whereabouts, so only its owner may read it.
    file = Path(str(url.database))
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):
        file.touch(mode=0o600, exist_ok=False)
    # `isolation_level=None` leaves BEGIN to us. Parameters stay out of errors, and so of logs.
    engine = create_engine(
        url,
        connect_args={"timeout": _SQLITE_WAIT_SECONDS, "isolation_level": None},
        hide_parameters=True,
        max_overflow=-1,  # reads run on the event loop, which must never wait for a connection
        pool_use_lifo=True,  # the connection used last has the freshest pages
    )

    @event.listens_for(engine, "connect")
    def make_durable(connection: sqlite3.Connection, _record: object) -> None:
        _switch_to_wal(connection)
        connection.executescript(f"PRAGMA synchronous=FULL; {pragmas}")

    return engine


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    # When two processes switch a new file together, SQLite refuses one without waiting.
    deadline = time.monotonic() + _SQLITE_WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _postgresql_engine(url: URL) -> Engine:
    return create_engine(
        url.set(drivername="postgresql+psycopg"),
        # A server that vanishes without closing its connections is noticed in seconds.
        connect_args={
            "connect_timeout": 2,
            "keepalives_idle": 2,
            "keepalives_interval": 1,
            "keepalives_count": 3,
            "tcp_user_timeout": 5000,
        },
        pool_timeout=5,
        isolation_level="AUTOCOMMIT",
        hide_parameters=True,
    )


_SCRIPTS = Path(__file__).with_name("migrations")


def is_current(connection: Connection) -> bool:
    """Spares an ordinary start the write lock and Alembic's import."""
    if not inspect(connection).has_table("alembic_version"):
        return False
    applied = connection.execute(text("SELECT version_num FROM alembic_version")).scalar() or ""
    newest = max(script.name[:4] for script in _SCRIPTS.glob("versions/[0-9]*.py"))
    if applied > newest:
        raise Problem(
            f"The database has schema {applied}, and this wherenext knows only up to {newest}. "
            "Upgrade wherenext, or restore a backup made before the upgrade."
        )
    return applied == newest


def migrate(connection: Connection) -> None:
    """Runs in the caller's transaction, so a failed migration leaves nothing behind."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "wherenext.app.database:migrations")
    command.upgrade(config, "head")
