"""Records versions, and chooses the active one. Changes run in `Database.exclusive`."""

from sqlalchemy import Connection, Row, insert, select, update

from app.database.clock import now
from app.database.tables import state
from app.problem import Problem
from app.settings import Settings
from app.versions.gate import Metrics, rejection
from app.versions.tables import versions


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


def submit(
    connection: Connection, settings: Settings, version: str, metrics: Metrics, config: dict
) -> str | None:
    """Records a stored model and puts it through the gate. Returns the gate's objection."""
    active, pinned = active_and_pinned(connection)
    predecessor = find_version(connection, active).metrics if active else None
    objection = rejection(metrics, predecessor, settings)
    connection.execute(
        insert(versions).values(
            version=version, created_at=now(), rejection=objection, metrics=metrics, settings=config
        )
    )
    if objection is None and not pinned:
        activate(connection, version, pin=False)
    return objection


def activate(connection: Connection, version: str, *, pin: bool) -> None:
    find_version(connection, version)
    active, _ = active_and_pinned(connection)
    if active != version:
        retiring = update(versions).where(versions.c.version == active)
        connection.execute(retiring.values(retired_at=now()))
    connection.execute(update(state).values(model_version=version, model_pinned=pin))


def unpin(connection: Connection) -> None:
    connection.execute(update(state).values(model_pinned=False))


def serving_order(connection: Connection) -> list[str]:
    """The active version, then those that served before it, latest first."""
    active, _ = active_and_pinned(connection)
    if active is None:
        return []
    retired = select(versions.c.version).where(
        versions.c.retired_at.is_not(None), versions.c.version != active
    )
    return [active, *connection.scalars(retired.order_by(versions.c.retired_at.desc()))]
