"""Reads everything that training needs, as of one moment."""

import numpy as np
from sqlalchemy import Connection, bindparam, func, select

from app.database.clock import SECOND
from app.database.database import Database
from app.database.tables import NO_TIME, checkins, state
from app.pois.places import PLACE
from recommender.places import Place, Places
from training.dataset import Dataset

# Bounds the memory that rows take as Python objects.
USERS_AT_ONCE = 2000

_CHECKINS = select(
    checkins.c.user_key,
    checkins.c.poi_key,
    checkins.c.time,
    checkins.c.visits,
    func.coalesce(checkins.c.arrival, 0),
).where(checkins.c.user_key >= bindparam("first"), checkins.c.user_key < bindparam("stop"))
_ROW = np.dtype(
    [("user", "i4"), ("poi", "i4"), ("time", "i8"), ("visits", "i4"), ("arrival", "i8")]
)


def load_dataset(database: Database) -> Dataset:
    with database.snapshot() as connection:
        users, places = connection.execute(
            select(state.c.next_user_key, state.c.next_poi_key)
        ).one()
        parts = [_read_checkins(connection, first) for first in range(0, users + 1, USERS_AT_ONCE)]
        catalogue = _read_places(connection, places)
    key, poi, time, count = map(np.concatenate, zip(*parts, strict=True))
    parts.clear()
    starts_user = np.diff(key, prepend=np.int32(-1)) != 0
    user = np.cumsum(starts_user, dtype=np.int32) - 1
    return Dataset(user, poi, time, count, key[starts_user].astype(np.int64), catalogue)


def _read_checkins(connection: Connection, first: int) -> tuple[np.ndarray, ...]:
    with connection.execute(_CHECKINS, {"first": first, "stop": first + USERS_AT_ONCE}) as result:
        rows = np.fromiter(result.cursor.fetchall(), _ROW)
    order = np.lexsort((rows["poi"], rows["arrival"], rows["time"], rows["user"]))
    user, poi, time, visits = (rows[name][order] for name in ("user", "poi", "time", "visits"))
    return user, poi, np.where(time == NO_TIME, np.nan, time / SECOND), visits


def _read_places(connection: Connection, count: int) -> Places:
    """A place's key is its row, so a key without a place gets a hidden one."""
    rows = {row[0]: row for row in connection.execute(select(*PLACE))}
    return Places.from_rows(rows.get(key) or Place(key, hidden=True) for key in range(count))
