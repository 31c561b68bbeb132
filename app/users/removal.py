"""The two ways in which a user id ends: erased, or merged into another."""

from sqlalchemy import Table, delete, exists, select, update

from app.database.change import Change
from app.database.tables import NO_TIME, checkins, feedback, users
from app.feedback.served import served_lists
from app.pois.visitors import add_visitors
from app.users.schemas import Merged
from app.users.store import touch_or_add_user


def erase_user(change: Change, user_id: str) -> None:
    """The key is never reused, so no model version or cache can be linked to the user again."""
    if (key := _retire(change, user_id)) is not None:
        add_visitors(change, dict.fromkeys(_visited(change, key), -1))
        _delete_rows(change, key)


def merge_users(change: Change, from_user_id: str, into_user_id: str) -> Merged:
    if (source := _retire(change, from_user_id)) is None:
        return Merged(checkins=0)
    target = touch_or_add_user(change, into_user_id)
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


def _retire(change: Change, user_id: str) -> int | None:
    """Comes first: once this row is gone, no replica records another list for the user."""
    retiring = delete(users).where(users.c.user_id == user_id).returning(users.c.key)
    return change.connection.scalar(retiring)


def _visited(change: Change, user_key: int) -> set[int]:
    return set(change.connection.scalars(select(checkins.c.poi_key).filter_by(user_key=user_key)))


def _add_untimed_visits(change: Change, source: int, target: int) -> None:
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
    change: Change, table: Table, source: int, target: int, *, unless_same: tuple[str, ...]
) -> int:
    theirs = table.alias()
    twin = exists().where(
        theirs.c.user_key == target, *(theirs.c[name] == table.c[name] for name in unless_same)
    )
    moving = update(table).where(table.c.user_key == source, ~twin).values(user_key=target)
    return change.connection.execute(moving).rowcount


def _delete_rows(change: Change, user_key: int) -> None:
    for table in (checkins, feedback, served_lists):
        change.connection.execute(delete(table).filter_by(user_key=user_key))
