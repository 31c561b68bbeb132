"""Users' histories, read from SQL and kept for as long as their revision stands."""

from concurrent.futures import Executor

import numpy as np
from cachetools import LRUCache
from sqlalchemy import ColumnElement, Function, Text, cast, func, select

from app.batcher import Batcher
from app.database.clock import SECOND
from app.database.database import Database
from app.database.tables import NO_TIME, checkins, feedback, users
from app.lists.heads import Head
from app.lookup import WANTED, look_up
from recommender.history import History

NO_HISTORY = History.of()
_CACHE_BYTES = 32 * 2**20


def _joined(column: ColumnElement[int]) -> Function[str]:
    """One row for each user: SQLite's driver would wait for the interpreter's lock on every row."""
    return func.aggregate_strings(cast(column, Text), ",")


_DISMISSED = select(_joined(feedback.c.poi_key)).where(
    feedback.c.user_key == users.c.key, feedback.c.kind == "dismiss"
)
# 0 for a check-in without one, and null for a user without check-ins.
_ARRIVAL = func.coalesce(checkins.c.arrival, 0 * checkins.c.visits)
_COLUMNS = (checkins.c.poi_key, _ARRIVAL, *checkins.c["time", "visits"])
_HISTORIES = (
    select(users.c.key, _DISMISSED.scalar_subquery(), *map(_joined, _COLUMNS))
    .select_from(users.outerjoin(checkins, checkins.c.user_key == users.c.key))
    .where(users.c.key.in_(WANTED))
    .group_by(users.c.key)
)


class Histories:
    def __init__(self, database: Database, thread: Executor) -> None:
        self._database = database
        self._reads = Batcher[int, History](self._read, thread)
        self._cache = LRUCache[int, tuple[int | None, History]](_CACHE_BYTES, _size)

    def cached(self, head: Head) -> History | None:
        if head.user_key is None:
            return NO_HISTORY
        revision, history = self._cache.get(head.user_key, (None, None))
        return history if revision == head.user_revision else None

    async def read(self, head: Head) -> History:
        assert head.user_key is not None
        history = await self._reads.submit(head.user_key)
        if _size(entry := (head.user_revision, history)) <= _CACHE_BYTES:
            self._cache[head.user_key] = entry
        return history

    def _read(self, user_keys: list[int]) -> list[History]:
        with self._database.read() as connection:
            rows = look_up(connection, _HISTORIES, set(user_keys))
            histories = {key: _history(key, *texts) for key, *texts in rows}
        return [histories.get(key, NO_HISTORY) for key in user_keys]


def _history(user_key: int, *texts: str | None) -> History:
    dismissed, pois, arrivals, times, visits = (
        np.fromstring(text or "", np.int64, sep=",") for text in texts
    )
    order = np.lexsort((pois, arrivals, times))
    seconds = np.where(times == NO_TIME, np.nan, times / SECOND)
    return History.of(
        pois[order], seconds[order], visits[order], dismissed=dismissed, user=user_key
    )


def _size(entry: tuple[int | None, History]) -> int:
    return 1200 + 20 * len(entry[1]) + entry[1].dismissed.nbytes
