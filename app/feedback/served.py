"""Records which lists were served, a second later and off the request's path."""

import asyncio
from collections import deque
from concurrent.futures import Executor
from typing import NamedTuple

from sqlalchemy import BigInteger, Column, Connection, Integer, Table, Text, delete, func, select

from app.database.clock import DAY, now
from app.database.database import Database
from app.database.inserts import insert_values
from app.database.tables import metadata, users
from app.lists.rendering import Answer
from app.lookup import WANTED, look_up
from app.settings import Settings

served_lists = Table(
    "served_lists",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("request_id", Text, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("user_key", Integer, index=True),  # null for a visitor with no stored data
    Column("model_version", Text),
    Column("strategy", Text, nullable=False),
    Column("pois", Text),  # ",3,17,", so that LIKE finds a key; null with no user
)


class Record(NamedTuple):
    request_id: str
    time: int
    user_key: int | None
    model_version: str | None
    strategy: str
    pois: str | None


FLUSH_SECONDS = 1.0
# While the database is slow, the oldest records are dropped rather than kept in memory.
_MAX_WAITING = 50_000
# The lock makes an erasure wait for these records and delete them too. If it came first, they go.
_STILL_THERE = (
    select(users.c.key)
    .where(users.c.key.in_(WANTED))
    .with_for_update(read=True, key_share=True, skip_locked=True)
)


class ServedLists:
    def __init__(self, settings: Settings, database: Database, thread: Executor) -> None:
        self._database = database
        self._thread = thread
        self._retention = int(settings.served_retention_days * DAY)
        self._max_lists = settings.served_max_lists
        room = _MAX_WAITING if self._retention and self._max_lists else 0
        self._waiting = deque[Record](maxlen=room)

    def record(self, request_id: str, user_key: int | None, answer: Answer) -> None:
        pois = None if user_key is None else answer.pois
        record = Record(request_id, now(), user_key, answer.model_version, answer.strategy, pois)
        self._waiting.append(record)

    async def flush(self) -> None:
        records = list(self._waiting)
        self._waiting.clear()
        if records:
            await asyncio.get_running_loop().run_in_executor(self._thread, self._insert, records)

    async def prune(self) -> None:
        """For when nothing is served. Each flush prunes too, which keeps the deletions short."""
        await asyncio.get_running_loop().run_in_executor(self._thread, self._prune)

    def _insert(self, records: list[Record]) -> None:
        with self._database.transaction() as connection:
            user_keys = {record.user_key for record in records} - {None}
            kept = {None, *(key for (key,) in look_up(connection, _STILL_THERE, user_keys))}
            values = [cell for record in records if record.user_key in kept for cell in record]
            insert_values(connection, served_lists, Record._fields, values)
            self._delete_oldest(connection)

    def _prune(self) -> None:
        with self._database.transaction() as connection:
            self._delete_oldest(connection)

    def _delete_oldest(self, connection: Connection) -> None:
        """Ids follow time closely enough that no index on time is needed."""
        id, time = served_lists.c["id", "time"]
        recent = select(id).where(time >= now() - self._retention).order_by(id).limit(1)
        end = (connection.scalar(select(func.max(id))) or 0) + 1
        first_kept = max(connection.scalar(recent) or end, end - self._max_lists)
        connection.execute(delete(served_lists).where(id < first_kept))
