"""Users' histories, read from SQL and cached for as long as their revision stands."""

from concurrent.futures import Executor

import numpy as np
from cachetools import LRUCache
from sqlalchemy import ColumnElement, Function, Text, cast, func, select

from wherenext.app.checkins.arrays import in_history_order
from wherenext.app.checkins.times import VISIT_TIME
from wherenext.app.database.batches import IN_VALUES, execute_in_chunks
from wherenext.app.database.engine import Database
from wherenext.app.database.tables import checkins, feedback, users
from wherenext.app.recommendations.cache import Revisions
from wherenext.app.runtime.batcher import Batcher
from wherenext.recommender.types import FEEDBACK_KINDS, History, opinion_of

NO_HISTORY = History.of()
_HISTORY_BYTES = 32 * 2**20
# Older ones are summed for each place, so that no history is slow to rank for.
MAX_CHECKINS = 5000
MAX_OPINIONS = 500


def _joined(column: ColumnElement) -> Function[str]:
    """One row for each user: SQLite's driver would wait for the interpreter's lock on every row."""
    return func.aggregate_strings(cast(column, Text), ",")


_FEEDBACK = select(
    _joined(
        cast(feedback.c.time, Text) + " " + cast(feedback.c.poi_key, Text) + " " + feedback.c.kind
    )
).where(feedback.c.user_key == users.c.key)
# Null unless it is rated.
_RATING = (
    cast(checkins.c.time, Text)
    + " "
    + cast(checkins.c.poi_key, Text)
    + " "
    + cast(checkins.c.rating, Text)
)
# 0 for a check-in without one, and null for a user without check-ins.
_ARRIVAL = func.coalesce(checkins.c.arrival, 0 * checkins.c.visits)
_COLUMNS = (checkins.c.poi_key, _ARRIVAL, VISIT_TIME, checkins.c.visits)
_HISTORIES = (
    select(users.c.key, _FEEDBACK.scalar_subquery(), _joined(_RATING), *map(_joined, _COLUMNS))
    .select_from(users.outerjoin(checkins, checkins.c.user_key == users.c.key))
    .where(users.c.key.in_(IN_VALUES))
    .group_by(users.c.key)
)


class HistoryCache:
    def __init__(self, database: Database, thread: Executor) -> None:
        self._database = database
        self._reads = Batcher[int, History](self._read, thread)
        self._cache = LRUCache[int, tuple[int | None, History]](_HISTORY_BYTES, _history_size)

    def cached(self, revisions: Revisions) -> History | None:
        if revisions.user_key is None:
            return NO_HISTORY
        revision, history = self._cache.get(revisions.user_key, (None, None))
        return history if revision == revisions.user_revision else None

    async def read(self, revisions: Revisions) -> History:
        assert revisions.user_key is not None
        history = await self._reads.submit(revisions.user_key)
        if _history_size(entry := (revisions.user_revision, history)) <= _HISTORY_BYTES:
            self._cache[revisions.user_key] = entry
        return history

    def _read(self, user_keys: list[int]) -> list[History]:
        with self._database.read() as connection:
            rows = execute_in_chunks(connection, _HISTORIES, set(user_keys))
            histories = {key: _history(key, *texts) for key, *texts in rows}
        return [histories.get(key, NO_HISTORY) for key in user_keys]


def _history(user_key: int, given: str | None, rated: str | None, *texts: str | None) -> History:
    pois, arrivals, times, visits = (np.fromstring(text or "", np.int64, sep=",") for text in texts)
    _, pois, seconds, visits, _ = in_history_order(0 * pois, pois, times, visits, arrivals)
    if len(pois) > MAX_CHECKINS:
        old = len(pois) - MAX_CHECKINS
        totals = np.bincount(pois[:old], visits[:old])
        pois = np.append(totals.nonzero()[0], pois[old:])
        seconds = np.append(np.full(len(pois) - MAX_CHECKINS, np.nan), seconds[old:])
        visits = np.append(totals[totals > 0], visits[old:])
    dismissed, opinions = _opinions(given, rated)
    return History.of(pois, seconds, visits, dismissed=dismissed, opinions=opinions, user=user_key)


def _opinions(given: str | None, rated: str | None) -> tuple[list[int], dict[int, float]]:
    """The places that feedback excludes, and the latest rating of each place plus its feedback."""
    events = [event.split() for text in (given, rated) if text for event in text.split(",")]
    by_poi: dict[int, dict[str, float]] = {}
    dismissed = []
    for _, key, what in sorted(events, key=lambda event: int(event[0])):
        parts = by_poi[int(key)] = by_poi.pop(int(key), {})
        if kind := FEEDBACK_KINDS.get(what):
            parts[what] = kind.weight
            dismissed += [int(key)] * kind.excludes
        else:
            parts["rating"] = opinion_of(float(what))
    latest = list(by_poi.items())[-MAX_OPINIONS:]
    return dismissed, {poi: sum(parts.values()) for poi, parts in latest}


def _history_size(entry: tuple[int | None, History]) -> int:
    history = entry[1]
    return 1500 + 20 * len(history) + history.dismissed.nbytes + 12 * len(history.judged)
