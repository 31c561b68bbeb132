"""One user's stored check-ins: a page of them, or the deletion of one."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, delete, func, select, tuple_

from wherenext.app.checkins.positions import forget_positions
from wherenext.app.checkins.schemas import CheckInPage, StoredCheckIn, derived_id, read_derived_id
from wherenext.app.database.tables import checkin_aliases, checkins, pois
from wherenext.app.database.transaction import WriteTransaction
from wherenext.app.database.users import bump_user_revisions, find_user
from wherenext.app.fields import bad_cursor, from_micros
from wherenext.app.pois.store import POI_KEYS, SURVIVORS, add_visits
from wherenext.app.problem import Problem

_CURSOR = re.compile(r"(-?[0-9]{1,18})_([0-9]{1,9})")


def newest_first(
    user_key: int, *where: ColumnElement[bool], limit: int | None = None
) -> Select[Any]:
    own = select(*checkins.c["poi_key", "time", "visits", "checkin_id", "rating"])
    own = own.where(checkins.c.user_key == user_key, *where)
    # Chosen first, so that a long history is not joined to its places for the sake of one page.
    page = own.order_by(checkins.c.time.desc(), checkins.c.poi_key.desc()).limit(limit).subquery()
    return (
        select(page, *pois.c["poi_id", "name", "category", "lat", "lon"])
        .join(pois, pois.c.key == page.c.poi_key)
        .order_by(page.c.time.desc(), page.c.poi_key.desc())
    )


def stored_checkin(row: Sequence[Any]) -> StoredCheckIn:
    _, time, visits, checkin_id, rating, poi_id, name, category, lat, lon = row
    return StoredCheckIn(
        checkin_id=checkin_id or derived_id(poi_id, time),
        poi_id=poi_id,
        name=name,
        category=category,
        lat=lat,
        lon=lon,
        timestamp=from_micros(time),
        rating=rating,
        visits=visits,
    )


def page_of_checkins(
    connection: Connection, user_id: str, limit: int, cursor: str | None
) -> CheckInPage:
    after = _CURSOR.fullmatch(cursor or "")
    if cursor and not after:
        raise bad_cursor()
    user_key = find_user(connection, user_id)
    if user_key is None:
        return CheckInPage(total=0, items=[], next_cursor=None)
    position = tuple_(checkins.c.time, checkins.c.poi_key)
    older = [position < (int(after[1]), int(after[2]))] if after else []
    rows = connection.execute(newest_first(user_key, *older, limit=limit + 1)).all()
    last = rows[limit - 1] if len(rows) > limit else None
    return CheckInPage(
        total=connection.scalar(select(func.count()).where(checkins.c.user_key == user_key)) or 0,
        items=[stored_checkin(row) for row in rows[:limit]],
        next_cursor=f"{last.time}_{last.poi_key}" if last else None,
    )


def delete_checkin(change: WriteTransaction, user_id: str, checkin_id: str) -> None:
    connection = change.connection
    user_key = find_user(connection, user_id)
    own = checkins.c.user_key == user_key
    deleting = delete(checkins).where(own).returning(*checkins.c["poi_key", "time", "visits"])
    deleted = connection.execute(deleting.where(checkins.c.checkin_id == checkin_id)).first()
    if deleted is None and (named := _place_and_time(connection, user_key, checkin_id)):
        poi_id, time = named
        place = POI_KEYS.with_only_columns(SURVIVORS.c.key).where(pois.c.poi_id == poi_id)
        same = checkins.c.poi_key == place.scalar_subquery(), checkins.c.time == time
        deleted = connection.execute(deleting.where(*same)).first()
    if user_key is None or deleted is None:
        detail = "This user has no such check-in. GET /users/{user_id}/checkins lists their ids."
        raise Problem(detail, status=404, field="checkin_id")
    bump_user_revisions(change, [user_key])
    poi_key, time, visits = deleted
    # An alias keeps the key of its place, even once that is merged into another.
    place = POI_KEYS.with_only_columns(SURVIVORS.c.key).where(
        pois.c.key == checkin_aliases.c.poi_key
    )
    aliases = delete(checkin_aliases).filter_by(user_key=user_key, time=time)
    connection.execute(aliases.where(place.scalar_subquery() == poi_key))
    pair = {"user_key": user_key, "poi_key": poi_key}
    was_last = connection.scalar(select(func.min(checkins.c.time)).filter_by(**pair)) is None
    add_visits(change, {poi_key: -was_last}, {poi_key: -visits})
    forget_positions(change, [poi_key])


def _place_and_time(
    connection: Connection, user_key: int | None, checkin_id: str
) -> Sequence[Any] | None:
    """By an id that is not in the check-in's own row: a duplicate's, or the one that we gave."""
    alias = select(pois.c.poi_id, checkin_aliases.c.time).where(
        checkin_aliases.c.checkin_id == checkin_id,
        checkin_aliases.c.user_key == user_key,
        checkin_aliases.c.poi_key == pois.c.key,
    )
    return connection.execute(alias).first() or read_derived_id(checkin_id)
