"""Users' histories, read from SQL and kept for as long as their revision stands."""

from concurrent.futures import Executor
from itertools import chain

import numpy as np
from cachetools import LRUCache
from sqlalchemy import func, literal_column, select, union_all

from app.batcher import Batcher
from app.database.database import Database
from app.database.tables import NO_TIME, checkins, feedback
from app.lists.heads import Head
from app.lookup import WANTED, look_up
from recommender.history import History

NO_HISTORY = History.of()
_CACHE_BYTES = 48 * 2**20

# A dismissal comes as a row with no visits.
_ZERO = literal_column("0")
_ROWS = union_all(
    select(
        *checkins.c["user_key", "time"],
        func.coalesce(checkins.c.arrival, _ZERO),
        *checkins.c["poi_key", "visits"],
    ).where(checkins.c.user_key.in_(WANTED)),
    select(feedback.c.user_key, _ZERO, _ZERO, feedback.c.poi_key, _ZERO).where(
        feedback.c.user_key.in_(WANTED), feedback.c.kind == "dismiss"
    ),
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
            cells = chain.from_iterable(look_up(connection, _ROWS, set(user_keys)))
            rows = np.fromiter(cells, np.int64).reshape(-1, 5)
        rows = rows[np.lexsort(rows.T[3::-1])]
        starts, stops = np.searchsorted(rows[:, 0], [user_keys, np.add(user_keys, 1)])
        return [
            _history(key, rows[start:stop])
            for key, start, stop in zip(user_keys, starts, stops, strict=True)
        ]


def _history(user_key: int, rows: np.ndarray) -> History:
    _, times, _, pois, visits = rows.T
    visited = visits > 0
    seconds = np.where(times == NO_TIME, np.nan, times / 1e6)
    return History.of(
        pois[visited], seconds[visited], visits[visited], dismissed=pois[~visited], user=user_key
    )


def _size(entry: tuple[int | None, History]) -> int:
    return 1200 + 20 * len(entry[1]) + entry[1].dismissed.nbytes
