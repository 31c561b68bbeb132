"""What a training process hands back, and how that becomes a version."""

from dataclasses import dataclass
from typing import Any

from app.database.database import Database
from app.jobs.lease import Lease
from app.jobs.tuning import Changes, store_changes
from app.settings import Settings
from app.versions.gate import NOT_FINITE, Metrics
from app.versions.versions import active_and_pinned, submit


@dataclass(frozen=True)
class Outcome:
    version: str | None  # None where the model was not finite, and so was not stored
    metrics: Metrics
    config: dict[str, Any]
    tuned: Changes | None = None


def record(database: Database, settings: Settings, lease: Lease, outcome: Outcome) -> bool:
    """Ends the job and activates its model in one transaction, if the lease is still held."""
    with database.exclusive() as connection:
        if not lease.renew(connection, version=outcome.version):
            return False
        if outcome.version is None:
            return lease.finish(connection, "rejected", NOT_FINITE)
        objection = submit(connection, settings, outcome.version, outcome.metrics, outcome.config)
        if objection:
            return lease.finish(connection, "rejected", objection)
        if outcome.tuned is not None:
            store_changes(connection, outcome.tuned)
        active, pinned = active_and_pinned(connection)
        note = f"It is stored but not active, because {active} is pinned." if pinned else None
        return lease.finish(connection, "succeeded", note)
