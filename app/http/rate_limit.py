"""Requests a second for one key. Replicas pool their counts in Redis, off the request's path."""

import asyncio
import time

from app.http.shared import Shared

POOL_EVERY_SECONDS = 0.05


class RateLimit:
    def __init__(self, name: str, per_second: int, shared: Shared) -> None:
        self._name = name
        self._per_second = per_second
        self._shared = shared
        self._second = 0
        self._count = 0  # in this second, by all replicas as far as is known
        self._unreported = 0
        self._pooling: asyncio.Task[None] | None = None

    def allows(self) -> bool:
        second = int(time.time())
        if second != self._second:
            self._second, self._count, self._unreported = second, 0, 0
        if self._count >= self._per_second:
            return False
        self._count += 1
        self._unreported += 1
        if self._shared.enabled and (self._pooling is None or self._pooling.done()):
            self._pooling = asyncio.create_task(self._pool())
        return True

    async def _pool(self) -> None:
        while self._unreported:
            second, amount, self._unreported = self._second, self._unreported, 0
            total = await self._shared.add(f"rate:{self._name}:{second}", amount, seconds=5)
            if total and second == self._second:
                self._count = max(self._count, total + self._unreported)
            await asyncio.sleep(POOL_EVERY_SECONDS)
