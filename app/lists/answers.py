"""Keeps answers, under keys that hold every revision they depend on, so none is ever stale."""

from collections.abc import Hashable
from hashlib import blake2b

import orjson
from cachetools import LRUCache

from app.http.shared import Shared
from app.lists.rendering import Answer
from app.settings import Settings

_CACHE_BYTES = 24 * 2**20
_ENTRY_BYTES = 600
_SHARED_SECONDS = 60
# A long query string, such as a deep page's, is seldom seen twice.
MAX_CACHED_QUERY = 1000


class Answers:
    def __init__(self, settings: Settings, shared: Shared) -> None:
        self.local = LRUCache[Hashable, Answer](_CACHE_BYTES, _size)
        self._shared = shared
        self._rules = (settings.policy, settings.diversity)

    async def fetch_shared(self, key: Hashable) -> Answer | None:
        stored = await self._shared.get(self._name(key)) if self._shared.enabled else None
        if stored is None:
            return None
        header, members = stored.split(b"\n", 1)
        model_version, strategy, pois = orjson.loads(header)
        return Answer(model_version, strategy, pois, members)

    def share(self, key: Hashable, answer: Answer) -> None:
        if self._shared.enabled:
            stored = orjson.dumps(answer[:3]) + b"\n" + answer.members
            self._shared.put(self._name(key), stored, _SHARED_SECONDS)

    def _name(self, key: Hashable) -> str:
        return "answer:1:" + blake2b(repr((self._rules, key)).encode(), digest_size=16).hexdigest()


def _size(answer: Answer) -> int:
    return _ENTRY_BYTES + len(answer.members)
