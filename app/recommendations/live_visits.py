"""Feeds the first visits that have arrived since training to a model's trends."""

import asyncio

import numpy as np
from sqlalchemy import bindparam, func, select

from wherenext.app.checkins.times import VISIT_TIME
from wherenext.app.database.batches import IN_VALUES, execute_in_chunks
from wherenext.app.database.clock import SECOND, now
from wherenext.app.database.engine import Database
from wherenext.app.database.tables import NO_TIME, checkins, state, users
from wherenext.recommender.trends import Trends
from wherenext.recommender.types import DISLIKED, opinion_of

POLL_SECONDS = 5.0
# In one poll. More change only in an import, which the next training takes in.
_MAX_USERS = 5000

_CHANGED = (
    select(users.c.key)
    .where(users.c.revision > bindparam("since"))
    .order_by(users.c.revision.desc())
    .limit(_MAX_USERS)
)
_FIRST_VISITS = (
    select(checkins.c.user_key, checkins.c.poi_key, func.min(VISIT_TIME))
    .where(checkins.c.user_key.in_(_CHANGED))
    .group_by(checkins.c.user_key, checkins.c.poi_key)
    .having(func.min(VISIT_TIME).between(bindparam("first"), bindparam("last")))
    .having(func.coalesce(func.max(opinion_of(checkins.c.rating)), 0) > DISLIKED)
)
_JOINED = (
    select(checkins.c.user_key, func.min(checkins.c.time))
    .where(checkins.c.user_key.in_(IN_VALUES))
    .group_by(checkins.c.user_key)
)


class LiveVisits:
    def __init__(self, database: Database, trends: Trends) -> None:
        self._database, self._trends = database, trends
        # Revisions follow the clock, so a later visit has a later revision too.
        self._trained_until = self._since = round(trends.clock.until * SECOND)
        self._counted_until: dict[int, int] = {}  # by user
        self._polling = asyncio.Lock()

    async def poll(self) -> None:
        async with self._polling:
            if visits := await asyncio.to_thread(self._read):
                pois, times, ages = np.array(visits).T
                self._trends.add(pois.astype(int), times / SECOND, ages / SECOND)

    def _read(self) -> list[tuple[int, int, float]]:
        """Each place and time, with the age of the account."""
        with self._database.snapshot() as connection:
            revision = connection.execute(select(state.c.revision)).scalar_one()
            if revision == self._since:
                return []
            span = {"since": self._since, "first": self._trained_until + 1, "last": now()}
            rows = connection.execute(_FIRST_VISITS, span).all()
            new = [row for row in rows if row[2] > self._counted_until.get(row[0], 0)]
            joined = dict(execute_in_chunks(connection, _JOINED, {user for user, _, _ in new}))
        self._since = revision
        self._counted_until |= {user: time for user, _, time in sorted(new, key=lambda row: row[2])}
        return [
            (poi, time, np.nan if joined[user] == NO_TIME else time - joined[user])
            for user, poi, time in new
        ]
