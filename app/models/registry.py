"""Registers, activates and expires model versions. Changes run in `Database.exclusive`."""

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from wherenext.app.database.clock import DAY, as_datetime, now
from wherenext.app.database.engine import Database
from wherenext.app.database.tables import state, versions
from wherenext.app.models.gate import Metrics, rejection
from wherenext.app.problem import Problem
from wherenext.app.settings import Settings
from wherenext.model_store.store import ModelStore, published_at


def active_and_pinned(connection: Connection) -> tuple[str | None, bool]:
    active, pinned = connection.execute(select(state.c.model_version, state.c.model_pinned)).one()
    return active, pinned


def find_version(connection: Connection, version: str) -> Row:
    row = connection.execute(select(versions).where(versions.c.version == version)).first()
    if row is None:
        raise Problem(
            "There is no such version. GET /admin/models lists them.", status=404, field="version"
        )
    return row


def register(
    connection: Connection, settings: Settings, version: str, metrics: Metrics, config: dict
) -> str | None:
    """Records a stored model and puts it through the gate. Returns the gate's objection."""
    _, pinned = active_and_pinned(connection)
    reason = rejection(metrics, settings)
    connection.execute(
        insert(versions).values(
            version=version, created_at=now(), rejection=reason, metrics=metrics, settings=config
        )
    )
    if reason is None and not pinned:
        activate(connection, version, pin=False)
    return reason


def activate(connection: Connection, version: str, *, pin: bool) -> None:
    find_version(connection, version)
    active, _ = active_and_pinned(connection)
    if active != version:
        retiring = update(versions).where(versions.c.version == active)
        connection.execute(retiring.values(retired_at=now()))
    connection.execute(update(state).values(model_version=version, model_pinned=pin))


def unpin(connection: Connection) -> None:
    connection.execute(update(state).values(model_pinned=False))


def fallback_order(connection: Connection) -> list[str]:
    """The active version, then those that served before it, latest first."""
    active, _ = active_and_pinned(connection)
    if active is None:
        return []
    retired = select(versions.c.version).where(
        versions.c.retired_at.is_not(None), versions.c.version != active
    )
    return [active, *connection.scalars(retired.order_by(versions.c.retired_at.desc()))]


def expire_versions(database: Database, store: ModelStore, settings: Settings) -> None:
    cutoff = now() - int(settings.model_retention_days * DAY)
    idle_since = func.coalesce(versions.c.retired_at, versions.c.created_at)
    with database.exclusive() as connection:
        active, _ = active_and_pinned(connection)
        known = connection.execute(
            select(versions.c.version, idle_since).order_by(idle_since.desc())
        ).all()
        recent = [version for version, since in known if since > cutoff and version != active]
        # A run of rejected models must not push out the one that a rollback needs.
        previous = fallback_order(connection)[1:2]
        recent.sort(key=lambda version: version not in previous)
        kept = {active, *recent[: settings.models_kept]}
        expired = {version for version, _ in known} - kept
        connection.execute(delete(versions).where(versions.c.version.in_(expired)))
    for version in store.versions():
        # A file that SQL does not know may be about to be recorded, so it goes only when old.
        if version in expired or (
            version not in kept and published_at(version) < as_datetime(cutoff)
        ):
            store.delete(version)
