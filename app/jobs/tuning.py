"""Keeps what `train --tune` chose, for every later job."""

from typing import Any

from sqlalchemy import Connection, delete, insert, select

from app.jobs.tables import tuning
from training.config import TrainingConfig

Changes = dict[str, Any]


def stored_changes(connection: Connection) -> Changes:
    return connection.scalar(select(tuning.c.settings)) or {}


def store_changes(connection: Connection, changes: Changes) -> None:
    connection.execute(delete(tuning))
    connection.execute(insert(tuning).values(id=1, settings=changes))


def changes_between(before: TrainingConfig, after: TrainingConfig) -> Changes:
    """Only what differs is kept, so the rest follows the defaults of later releases."""
    return _difference(before.model_dump(mode="json"), after.model_dump(mode="json"))


def with_changes(configured: TrainingConfig, changes: Changes) -> TrainingConfig:
    """What the operator has set wins over tuning, which wins over the defaults."""
    explicit = configured.model_dump(mode="json", exclude_unset=True)
    return TrainingConfig.model_validate(_merge(changes, explicit))


def _difference(before: Changes, after: Changes) -> Changes:
    return {
        name: _difference(before[name], value) if _both_nested(before.get(name), value) else value
        for name, value in after.items()
        if value != before.get(name)
    }


def _merge(under: Changes, over: Changes) -> Changes:
    return under | {
        name: _merge(under[name], value) if _both_nested(under.get(name), value) else value
        for name, value in over.items()
    }


def _both_nested(first: object, second: object) -> bool:
    return isinstance(first, dict) and isinstance(second, dict)
