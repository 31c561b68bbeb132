"""Clears erased ids out of SQLite's files, where a DELETE leaves copies of them."""

from sqlalchemy import Connection, select, text, update

from wherenext.app.database.clock import now
from wherenext.app.database.engine import Database
from wherenext.app.database.tables import state

SCRUB_SECONDS = 20.0


def request_scrub(connection: Connection) -> None:
    if connection.dialect.name == "sqlite":
        connection.execute(update(state).values(scrub="pages"))


def scrub(database: Database) -> None:
    """Each step is recorded, so any process can go on after a crash or a long reader."""
    with database.read() as connection:
        if connection.scalar(select(state.c.scrub)) is None:
            return
    with database.transaction() as connection:
        if connection.scalar(select(state.c.scrub)) == "pages":
            _rewrite_users(connection)
        # Its own mark, so that it does not sign off an erasure that comes in between.
        connection.execute(update(state).values(scrub=(mark := f"log {now()}")))
    if database.truncate_log():
        with database.transaction() as connection:
            connection.execute(update(state).filter_by(scrub=mark).values(scrub=None))


def _rewrite_users(connection: Connection) -> None:
    """`secure_delete` misses the copies that stay behind when rows move between pages."""
    definition = connection.scalar(text("SELECT sql FROM sqlite_master WHERE name = 'users'"))
    # Between tables with the same definition, SQLite copies the index too, and in order.
    for statement in (
        f"CREATE TEMP TABLE kept {definition[definition.index('(') :]}",
        "INSERT INTO kept SELECT * FROM users",
        "DELETE FROM users",
        "INSERT INTO users SELECT * FROM kept",
        "DROP TABLE kept",
    ):
        connection.exec_driver_sql(statement)
