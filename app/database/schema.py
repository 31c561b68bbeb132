"""Whether a database has our tables and is up to date, and the migrations that make it so."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from wherenext.app.database.tables import metadata
from wherenext.app.problem import Problem

_SCRIPTS = Path(__file__).with_name("migrations")
_OWN_SCHEMA = "give wherenext a role of its own, and run `CREATE SCHEMA AUTHORIZATION role`"


def version_table(connection: Connection) -> str:
    """Not Alembic's default, which another application may use. The first release did use it."""
    has = inspect(connection).has_table
    first_release = has("served_lists") and has("alembic_version") and not has("wherenext_version")
    return "alembic_version" if first_release else "wherenext_version"


def is_current(connection: Connection) -> bool:
    """Spares an ordinary start the write lock and Alembic's import."""
    table = version_table(connection)
    if not inspect(connection).has_table(table):
        return False
    applied = connection.execute(text(f"SELECT version_num FROM {table}")).scalar() or ""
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

    table = version_table(connection)
    if not inspect(connection).has_table(table):
        _check_room(connection)
    config = Config(attributes={"connection": connection, "version_table": table})
    config.set_main_option("script_location", "wherenext.app.database:migrations")
    command.upgrade(config, "head")


def _check_room(connection: Connection) -> None:
    inspector = inspect(connection)
    if connection.dialect.name == "postgresql":
        rights = "SELECT current_user, has_schema_privilege(current_schema(), 'CREATE')"
        role, may_create = connection.execute(text(rights)).one()
        if not may_create:
            schema = inspector.default_schema_name or "public"
            raise Problem(
                f"The role {role} may not create tables. As the database's owner, run"
                f' `GRANT USAGE, CREATE ON SCHEMA {schema} TO "{role}"`.'
            )
    present = inspector.get_table_names(inspector.default_schema_name)
    if taken := sorted(metadata.tables.keys() & set(present)):
        raise Problem(
            f"The database already has another application's table `{taken[0]}`. Use another"
            f" database; or, on PostgreSQL, {_OWN_SCHEMA}."
        )
