"""Records which lists were served, a second later and off the request's path."""

import asyncio
from collections import deque
from concurrent.futures import Executor
from typing import Any

from sqlalchemy import BigInteger, Column, Integer, Table, Text, delete, func, insert, select

from app.database.clock import DAY, now
from app.database.database import Database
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

FLUSH_SECONDS = 1.0
# While the database is slow, the oldest records are dropped rather than kept in memory.
_MAX_WAITING = 50_000
# The lock makes an erasure wait for these records, and then delete them too.
_STILL_THERE = (
    select(users.c.key).where(users.c.key.in_(WANTED)).with_for_update(read=True, key_share=True)
)


class ServedLists:
    def __init__(self, settings: Settings, database: Database, thread: Executor) -> None:
        self._database = database
        self._thread = thread
        self._retention = int(settings.served_retention_days * DAY)
        self._max_lists = settings.served_max_lists
        room = _MAX_WAITING if self._retention and self._max_lists else 0
        self._waiting = deque[dict[str, Any]](maxlen=room)

    def record(self, request_id: str, user_key: int | None, answer: Answer) -> None:
        self._waiting.append(
            {
                "request_id": request_id,
                "time": now(),
                "user_key": user_key,
                "model_version": answer.model_version,
                "strategy": answer.strategy,
                "pois": None if user_key is None else answer.pois,
            }
        )

    async def flush(self) -> None:
        rows = list(self._waiting)
        self._waiting.clear()
        if rows:
            await asyncio.get_running_loop().run_in_executor(self._thread, self._insert, rows)

    async def prune(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._prune)

    def _insert(self, rows: list[dict[str, Any]]) -> None:
        with self._database.transaction() as connection:
            user_keys = {row["user_key"] for row in rows} - {None}
            kept = {None, *(key for (key,) in look_up(connection, _STILL_THERE, user_keys))}
            if rows := [row for row in rows if row["user_key"] in kept]:
                connection.execute(insert(served_lists), rows)

    def _prune(self) -> None:
        """Ids follow time closely enough that no index on time is needed."""
        id, time = served_lists.c["id", "time"]
        recent = select(id).where(time >= now() - self._retention).order_by(id).limit(1)
        with self._database.transaction() as connection:
            end = (connection.scalar(select(func.max(id))) or 0) + 1
            first_kept = max(connection.scalar(recent) or end, end - self._max_lists)
            connection.execute(delete(served_lists).where(id < first_kept))
