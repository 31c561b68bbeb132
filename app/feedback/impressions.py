"""The impression log: which lists were served, stored a second later and off the request's path."""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import NamedTuple

from sqlalchemy import Connection, delete, select

from wherenext.app.database.batches import IN_VALUES, execute_in_chunks, insert_values
from wherenext.app.database.clock import DAY, now
from wherenext.app.database.engine import Database
from wherenext.app.database.tables import served_lists, users
from wherenext.app.settings import Settings


class Impression(NamedTuple):
    request_id: str
    time: int
    user_key: int | None
    model_version: str | None
    strategy: str
    pois: str | None


FLUSH_SECONDS = 1.0
# While the database is slow, the oldest impressions are dropped rather than kept in memory.
_MAX_PENDING = 50_000
# The keys of the listed places take at most this much in all: a million lists of about 40.
MAX_BYTES = 256 << 20
_COLUMNS = (*Impression._fields, "bytes_so_far")
_NEWEST = select(*served_lists.c["id", "bytes_so_far"]).order_by(served_lists.c.id.desc()).limit(1)
# The lock makes an erasure wait for these rows and delete them too. If it came first, they go.
_STILL_THERE = (
    select(users.c.key)
    .where(users.c.key.in_(IN_VALUES))
    .with_for_update(read=True, key_share=True, skip_locked=True)
)


class ImpressionLog:
    def __init__(self, settings: Settings, database: Database, thread: Executor) -> None:
        self._database = database
        self._thread = thread
        self._retention = int(settings.served_retention_days * DAY)
        self._max_lists = settings.served_max_lists
        room = _MAX_PENDING if self._retention and self._max_lists else 0
        self._pending = deque[Impression](maxlen=room)

    def add(self, impression: Impression) -> None:
        self._pending.append(impression)

    async def flush(self) -> None:
        impressions = list(self._pending)
        self._pending.clear()
        if impressions:
            await asyncio.get_running_loop().run_in_executor(
                self._thread, self._insert, impressions
            )

    async def prune(self) -> None:
        """For when nothing is served. Each flush prunes too, which keeps the deletions short."""
        await asyncio.get_running_loop().run_in_executor(self._thread, self._prune)

    def _insert(self, impressions: list[Impression]) -> None:
        # One replica at a time, so that the running total of bytes is exact.
        with self._database.exclusive() as connection:
            user_keys = {one.user_key for one in impressions} - {None}
            kept = {
                None,
                *(key for (key,) in execute_in_chunks(connection, _STILL_THERE, user_keys)),
            }
            total = _newest(connection)[1]
            values: list[object] = []
            for one in impressions:
                if one.user_key in kept:
                    total += len(one.pois or "")
                    values += (*one, total)
            insert_values(connection, served_lists, _COLUMNS, values)
            self._delete_oldest(connection)

    def _prune(self) -> None:
        with self._database.transaction() as connection:
            self._delete_oldest(connection)

    def _delete_oldest(self, connection: Connection) -> None:
        """Ids follow time closely enough that no index on time is needed."""
        id, time, so_far = served_lists.c["id", "time", "bytes_so_far"]
        newest, total = _newest(connection)
        recent = select(id).where(time >= now() - self._retention, so_far >= total - MAX_BYTES)
        oldest = connection.scalar(recent.order_by(id).limit(1)) or newest + 1
        connection.execute(
            delete(served_lists).where(id < max(oldest, newest + 1 - self._max_lists))
        )


def _newest(connection: Connection) -> Sequence[int]:
    """The last list's id and running total."""
    return connection.execute(_NEWEST).first() or (0, 0)
