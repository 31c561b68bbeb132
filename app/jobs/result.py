"""What a job leaves in SQL: its model version, and the settings that tuning chose."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from wherenext.app.database.engine import Database
from wherenext.app.database.tables import tuning
from wherenext.app.jobs.queue import Lease
from wherenext.app.models.gate import NOT_FINITE, Metrics
from wherenext.app.models.registry import active_and_pinned, register
from wherenext.app.settings import Settings
from wherenext.training.config import TrainingConfig
from wherenext.training.sstgl.config import SstglConfig

TunedParams = dict[str, Any]


def stored_tuning(connection: Connection) -> TunedParams:
    return connection.scalar(select(tuning.c.settings)) or {}


def store_tuning(connection: Connection, changes: TunedParams) -> None:
    connection.execute(delete(tuning))
    connection.execute(insert(tuning).values(id=1, settings=changes))


def changes_between(before: TrainingConfig, after: TrainingConfig) -> TunedParams:
    """Only what differs is kept, so the rest follows the defaults of later releases."""
    changed = {name: value for name, value in after.sstgl if value != getattr(before.sstgl, name)}
    return {"sstgl": changed} if changed else {}


def with_tuning(configured: TrainingConfig, changes: TunedParams) -> TrainingConfig:
    """What the operator has set wins over tuning, which wins over the defaults."""
    given = configured.sstgl.model_fields_set
    merged = SstglConfig(**changes.get("sstgl", {}) | configured.sstgl.model_dump(include=given))
    # Only the operator's count as given, so that another search may change the tuned ones.
    sstgl = SstglConfig.model_construct(set(given), **dict(merged))
    return configured.model_copy(update={"sstgl": sstgl})


@dataclass(frozen=True)
class JobResult:
    version: str | None  # None where the model was not finite, and so was not stored
    metrics: Metrics
    config: dict[str, Any]
    tuned: TunedParams | None = None


def record(database: Database, settings: Settings, lease: Lease, result: JobResult) -> bool:
    """Ends the job and activates its model in one transaction, if the lease is still held."""
    with database.exclusive() as connection:
        if not lease.renew(connection, version=result.version):
            return False
        if result.version is None:
            return lease.finish(connection, "rejected", NOT_FINITE)
        reason = register(connection, settings, result.version, result.metrics, result.config)
        if reason:
            return lease.finish(connection, "rejected", reason)
        if result.tuned:
            store_tuning(connection, result.tuned)
        active, pinned = active_and_pinned(connection)
        note = f"It is stored but not active, because {active} is pinned." if pinned else None
        return lease.finish(connection, "succeeded", note)
