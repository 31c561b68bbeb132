"""The revisions that caches are keyed by, so that nothing is stale; and the cache of responses."""

from collections.abc import Hashable
from hashlib import blake2b
from typing import NamedTuple

import orjson
from cachetools import LRUCache
from sqlalchemy import select

from wherenext.app.database.batches import IN_VALUES, execute_in_chunks
from wherenext.app.database.engine import Database
from wherenext.app.database.tables import state, users
from wherenext.app.recommendations.response import RenderedResponse
from wherenext.app.runtime.redis_client import OptionalRedis
from wherenext.app.settings import Settings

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
            "response:3:" + blake2b(repr((self._rules, key)).encode(), digest_size=16).hexdigest()
        )


def _response_size(response: RenderedResponse) -> int:
    return _ENTRY_BYTES + len(response.json_tail)
