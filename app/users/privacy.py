"""Exports, erases and merges a user's data."""

from collections import Counter
from collections.abc import Iterable

import orjson
from pydantic import BaseModel
from sqlalchemy import Connection, delete, func, select, update

from wherenext.app.checkins.positions import forget_positions
from wherenext.app.checkins.store import newest_first, stored_checkin
from wherenext.app.database.batches import IN_VALUES, execute_in_chunks
from wherenext.app.database.merging import move_events
from wherenext.app.database.scrub import request_scrub
from wherenext.app.database.tables import (
    checkin_aliases,
    checkins,
    feedback,
    pois,
    served_lists,
    users,
)
from wherenext.app.database.tombstones import add_tombstones, any_import_runs
from wherenext.app.database.transaction import WriteTransaction
from wherenext.app.database.users import bump_or_add_user, find_user
from wherenext.app.feedback.store import read_feedback
from wherenext.app.fields import from_micros
from wherenext.app.pois.store import add_visits
from wherenext.app.problem import Problem
from wherenext.app.users.schemas import Merged, ServedList

_POI_IDS = select(pois.c.key, pois.c.poi_id).where(pois.c.key.in_(IN_VALUES))


def export_json(connection: Connection, user_id: str) -> bytes:
    """A `UserExport`. It is written row by row, so that a long one never holds the interpreter."""
    user_key = find_user(connection, user_id)
    if user_key is None:
        raise Problem("Nothing is stored about this user.", status=404, field="user_id")
    parts: dict[str, Iterable[BaseModel]] = {
        "checkins": map(stored_checkin, connection.execute(newest_first(user_key)).all()),
        "feedback": read_feedback(connection, user_key),
        "served_lists": _served_lists(connection, user_key),
    }
    arrays = {
        name: [orjson.Fragment(row.model_dump_json()) for row in rows]
        for name, rows in parts.items()
    }
    return orjson.dumps({"user_id": user_id, **arrays})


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
        visits = _visits(change, key)
        _recount(change, before=[visits], after=Counter())
        forget_positions(change, visits)
        for table in (checkins, checkin_aliases, feedback, served_lists):
            change.connection.execute(delete(table).filter_by(user_key=key))


def merge_users(change: WriteTransaction, from_user_id: str, into_user_id: str) -> Merged:
    connection = change.connection
    if find_user(connection, from_user_id) is None and not any_import_runs(connection):
        return Merged(checkins=0)
    target = bump_or_add_user(change, into_user_id)
    if (source := _retire(change, from_user_id, merged_into=target)) is None:
        return Merged(checkins=0)
    before = [_visits(change, source), _visits(change, target)]
    moved = move_events(connection, "user_key", source, target)
    _recount(change, before, after=_visits(change, target))
    for table in (checkin_aliases, served_lists):
        connection.execute(update(table).filter_by(user_key=source).values(user_key=target))
    return Merged(checkins=moved)


def _retire(change: WriteTransaction, user_id: str, merged_into: int | None = None) -> int | None:
    """Comes first: once this row is gone, no replica records another list for the user."""
    add_tombstones(change, user_id, merged_into)
    retiring = delete(users).where(users.c.user_id == user_id).returning(users.c.key)
    if (key := change.connection.scalar(retiring)) is not None:
        request_scrub(change.connection)
    return key


def _visits(change: WriteTransaction, user_key: int) -> Counter[int]:
    """To each place, by its key."""
    counting = select(checkins.c.poi_key, func.sum(checkins.c.visits)).filter_by(user_key=user_key)
    return Counter(dict(change.connection.execute(counting.group_by(checkins.c.poi_key)).all()))


def _recount(change: WriteTransaction, before: list[Counter[int]], after: Counter[int]) -> None:
    """Corrects the places' counts, for some users' visits that have become one user's or none."""
    visitors, visits = Counter(after.keys()), after.copy()
    for user in before:
        visitors.subtract(user.keys())
        visits.subtract(user)
    add_visits(change, visitors, visits)
