"""Exports, erases and merges a user's data."""

from sqlalchemy import Connection, Table, delete, exists, select, update

from wherenext.app.checkins.store import newest_first, stored_checkin
from wherenext.app.database.batches import IN_VALUES, execute_in_chunks
from wherenext.app.database.tables import NO_TIME, checkins, feedback, pois, served_lists, users
from wherenext.app.database.transaction import WriteTransaction
from wherenext.app.database.users import bump_or_add_user, find_user
from wherenext.app.feedback.store import read_feedback
from wherenext.app.fields import from_micros
from wherenext.app.pois.store import add_visitors
from wherenext.app.problem import Problem
from wherenext.app.users.schemas import Merged, ServedList, UserExport

_POI_IDS = select(pois.c.key, pois.c.poi_id).where(pois.c.key.in_(IN_VALUES))


def read_user(connection: Connection, user_id: str) -> UserExport:
    user_key = find_user(connection, user_id)
    if user_key is None:
        raise Problem("Nothing is stored about this user.", status=404, field="user_id")
    return UserExport(
        user_id=user_id,
        checkins=[stored_checkin(row) for row in connection.execute(newest_first(user_key))],
        feedback=read_feedback(connection, user_key),
        served_lists=_served_lists(connection, user_key),
    )


def _served_lists(connection: Connection, user_key: int) -> list[ServedList]:
    served = select(served_lists).filter_by(user_key=user_key).order_by(served_lists.c.id.desc())
    rows = connection.execute(served).all()
    listed = [[int(key) for key in row.pois.split(",") if key] for row in rows]
    poi_ids = dict(execute_in_chunks(connection, _POI_IDS, set().union(*listed)))
    return [
        ServedList(
            **row._asdict(), timestamp=from_micros(row.time), poi_ids=[poi_ids[key] for key in keys]
        )
        for row, keys in zip(rows, listed, strict=True)
    ]


def erase_user(change: WriteTransaction, user_id: str) -> None:
    """The key is never reused, so no model version or cache can be linked to the user again."""
    if (key := _retire(change, user_id)) is not None:
        add_visitors(change, dict.fromkeys(_visited(change, key), -1))
        _delete_rows(change, key)


def merge_users(change: WriteTransaction, from_user_id: str, into_user_id: str) -> Merged:
    if (source := _retire(change, from_user_id)) is None:
        return Merged(checkins=0)
    target = bump_or_add_user(change, into_user_id)
    add_visitors(change, dict.fromkeys(_visited(change, source) & _visited(change, target), -1))
    _add_untimed_visits(change, source, target)
    moved = _move(change, checkins, source, target, unless_same=("poi_key", "time"))
    dismissed = select(feedback.c.poi_key).filter_by(user_key=target, kind="dismiss")
    theirs = delete(feedback).filter_by(user_key=source, kind="dismiss")
    change.connection.execute(theirs.where(feedback.c.poi_key.in_(dismissed.correlate(None))))
    _move(change, feedback, source, target, unless_same=("kind", "poi_key", "time"))
    change.connection.execute(
        update(served_lists).filter_by(user_key=source).values(user_key=target)
    )
    _delete_rows(change, source)
    return Merged(checkins=moved)


def _retire(change: WriteTransaction, user_id: str) -> int | None:
    """Comes first: once this row is gone, no replica records another list for the user."""
    retiring = delete(users).where(users.c.user_id == user_id).returning(users.c.key)
    return change.connection.scalar(retiring)


def _visited(change: WriteTransaction, user_key: int) -> set[int]:
    return set(change.connection.scalars(select(checkins.c.poi_key).filter_by(user_key=user_key)))


def _add_untimed_visits(change: WriteTransaction, source: int, target: int) -> None:
    """Two counts of visits to one place are not duplicates, so they add up."""
    theirs = checkins.alias()
    change.connection.execute(
        update(checkins)
        .where(checkins.c.user_key == target, checkins.c.time == NO_TIME)
        .where(theirs.c.user_key == source, theirs.c.time == NO_TIME)
        .where(theirs.c.poi_key == checkins.c.poi_key)
        .values(visits=checkins.c.visits + theirs.c.visits)
    )


def _move(
    change: WriteTransaction,
    table: Table,
    source: int,
    target: int,
    *,
    unless_same: tuple[str, ...],
) -> int:
    theirs = table.alias()
    twin = exists().where(
        theirs.c.user_key == target, *(theirs.c[name] == table.c[name] for name in unless_same)
    )
    moving = update(table).where(table.c.user_key == source, ~twin).values(user_key=target)
    return change.connection.execute(moving).rowcount


def _delete_rows(change: WriteTransaction, user_key: int) -> None:
    for table in (checkins, feedback, served_lists):
        change.connection.execute(delete(table).filter_by(user_key=user_key))
