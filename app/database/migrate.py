"""Applies Alembic's migrations at start."""

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, func, select

_MIGRATION_LOCK = 0x77686572


def migrate(connection: Connection) -> None:
    """Runs inside a write transaction, so two starting processes migrate one after the other."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "app.database:migrations")
    command.upgrade(config, "head")
