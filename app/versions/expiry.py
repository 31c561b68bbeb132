"""Deletes inactive versions: a model holds what it learnt from users who have since left."""

from sqlalchemy import delete, func, select

from app.database.clock import DAY, as_datetime, now
from app.database.database import Database
from app.settings import Settings
from app.versions.tables import versions
from app.versions.versions import active_and_pinned, serving_order
from model_store.store import ModelStore, published_at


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
        previous = serving_order(connection)[1:2]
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
