"""Applies Alembic's migrations at start."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from app.problem import Problem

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
    config.set_main_option("script_location", "app.database:migrations")
    command.upgrade(config, "head")
