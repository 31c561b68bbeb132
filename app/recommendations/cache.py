"""Caches of histories and responses. Their keys hold revisions, so nothing is ever stale."""

from collections.abc import Hashable
from concurrent.futures import Executor
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import orjson
from cachetools import LRUCache
from sqlalchemy import ColumnElement, Function, Text, cast, func, select

from wherenext.app.checkins.arrays import in_history_order
from wherenext.app.database.batches import IN_VALUES, execute_in_chunks
from wherenext.app.database.engine import Database
from wherenext.app.database.tables import checkins, feedback, state, users
from wherenext.app.recommendations.response import RenderedResponse
from wherenext.app.runtime.batcher import Batcher
from wherenext.app.runtime.redis_client import OptionalRedis
from wherenext.app.settings import Settings
from wherenext.recommender.types import FEEDBACK_KINDS, History

# No user has this id.
ANONYMOUS = ""

_REVISIONS = select(
    users.c.user_id,
    state.c.catalogue_revision,
    state.c.model_version,
    users.c.key,
    users.c.revision,
).select_from(state.outerjoin(users, users.c.user_id.in_(IN_VALUES)))


class Revisions(NamedTuple):
    catalogue_revision: int
    model_version: str | None
    user_key: int | None = None
    user_revision: int | None = None


def read_revisions(database: Database, user_ids: list[str]) -> list[Revisions]:
    """The one statement that tells a replica how fresh its copies are."""
    with database.read() as connection:
        found = {
            id: Revisions(*row)
            for id, *row in execute_in_chunks(connection, _REVISIONS, set(user_ids))
        }
    unknown = Revisions(*next(iter(found.values()))[:2])
    return [found.get(id, unknown) for id in user_ids]


NO_HISTORY = History.of()
_HISTORY_BYTES = 32 * 2**20


def _joined(column: ColumnElement[int]) -> Function[str]:
    """One row for each user: SQLite's driver would wait for the interpreter's lock on every row."""
    return func.aggregate_strings(cast(column, Text), ",")


_DISMISSED = select(_joined(feedback.c.poi_key)).where(
    feedback.c.user_key == users.c.key,
    feedback.c.kind.in_([name for name, kind in FEEDBACK_KINDS.items() if kind.excludes]),
)
# 0 for a check-in without one, and null for a user without check-ins.
_ARRIVAL = func.coalesce(checkins.c.arrival, 0 * checkins.c.visits)
_COLUMNS = (checkins.c.poi_key, _ARRIVAL, *checkins.c["time", "visits"])
_HISTORIES = (
    select(users.c.key, _DISMISSED.scalar_subquery(), *map(_joined, _COLUMNS))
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


def _history(user_key: int, *texts: str | None) -> History:
    dismissed, pois, arrivals, times, visits = (
        np.fromstring(text or "", np.int64, sep=",") for text in texts
    )
    _, pois, seconds, visits, _ = in_history_order(0 * pois, pois, times, visits, arrivals)
    return History.of(pois, seconds, visits, dismissed=dismissed, user=user_key)


def _history_size(entry: tuple[int | None, History]) -> int:
    return 1200 + 20 * len(entry[1]) + entry[1].dismissed.nbytes


_RESPONSE_BYTES = 24 * 2**20
_ENTRY_BYTES = 600
_SHARED_SECONDS = 60


class ResponseCache:
    def __init__(self, settings: Settings, shared: OptionalRedis) -> None:
        self.local = LRUCache[Hashable, RenderedResponse](_RESPONSE_BYTES, _response_size)
        self._shared = shared
        self._rules = (settings.policy, settings.diversity)

    async def fetch_shared(self, key: Hashable) -> RenderedResponse | None:
        stored = await self._shared.get(self._name(key)) if self._shared.enabled else None
        if stored is None:
            return None
        header, json_tail = stored.split(b"\n", 1)
        model_version, strategy, pois = orjson.loads(header)
        return RenderedResponse(model_version, strategy, pois, json_tail)

    def share(self, key: Hashable, response: RenderedResponse) -> None:
        if self._shared.enabled:
            stored = orjson.dumps(response[:3]) + b"\n" + response.json_tail
            self._shared.put(self._name(key), stored, _SHARED_SECONDS)

    def _name(self, key: Hashable) -> str:
        return (
            "response:2:" + blake2b(repr((self._rules, key)).encode(), digest_size=16).hexdigest()
        )


def _response_size(response: RenderedResponse) -> int:
    return _ENTRY_BYTES + len(response.json_tail)
