"""Redis, for what replicas share. It never raises and never hangs: without it, each works alone."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any

from wherenext.app.runtime.logs import warn_seldom

CHANNEL = "wherenext:model"


def notify_model_changed(redis_url: str | None) -> None:
    """Tells replicas of a new model sooner than their next poll would."""
    if redis_url is None:
        return
    from redis import Redis, RedisError

    client = Redis.from_url(redis_url, socket_timeout=0.5, socket_connect_timeout=0.5)
    with contextlib.suppress(RedisError, OSError), client:
        client.publish(CHANNEL, b"")


log = logging.getLogger(__name__)

# A request waits this long. Its command goes on, so that a new connection's handshake completes.
WAIT_SECONDS = 0.1
TIMEOUT_SECONDS = 2
# After a failure Redis is left alone, so that a hung one does not slow every request.
REST_SECONDS = 2
_PREFIX = b"wherenext:"


class OptionalRedis:
    def __init__(self, url: str | None) -> None:
        self.enabled = url is not None
        self._resting_until = 0.0
        self._puts: list[tuple[bytes, bytes, float]] = []
        self._flushing: asyncio.Task[None] | None = None
        self._late: set[asyncio.Task[Any]] = set()
        if url is not None:
            from redis.asyncio import Redis

            self._redis = Redis.from_url(url, max_connections=1000)

    async def get(self, key: str | bytes) -> bytes | None:
        if not self._usable():
            return None
        reading = asyncio.create_task(self._attempt(lambda: self._redis.get(_name(key))))
        await asyncio.wait([reading], timeout=WAIT_SECONDS)
        if reading.done():
            return reading.result()
        self._late.add(reading)
        reading.add_done_callback(self._late.discard)
        self._rest("was slow")
        return None

    def put(self, key: str | bytes, value: bytes, seconds: float) -> None:
        """Returns at once. Values that arrive together travel together."""
        if self._usable():
            self._puts.append((_name(key), value, seconds))
            if self._flushing is None or self._flushing.done():
                self._flushing = asyncio.create_task(self._flush())

    async def add(self, key: str, amount: int, seconds: int) -> int | None:
        """Adds to a counter, and returns its total."""
        if not self._usable():
            return None
        batch = self._redis.pipeline()
        batch.incrby(_name(key), amount)
        batch.expire(_name(key), seconds)
        replies = await self._attempt(batch.execute)
        return replies and replies[0]

    async def relay_model_changes(self, woken: asyncio.Event) -> None:
        """Runs until cancelled."""
        while self.enabled:
            with contextlib.suppress(Exception):
                async with self._redis.pubsub(ignore_subscribe_messages=True) as subscription:
                    await subscription.subscribe(CHANNEL)
                    # Leaves a connection open, so that the first request need not wait for one.
                    await self._attempt(self._redis.ping)
                    async for _ in subscription.listen():
                        woken.set()
            await asyncio.sleep(REST_SECONDS)

    async def close(self) -> None:
        if self._flushing is not None:
            await self._flushing
        for reading in self._late:
            reading.cancel()
        if self.enabled:
            with contextlib.suppress(Exception):
                await asyncio.wait_for(self._redis.aclose(), WAIT_SECONDS)

    async def _flush(self) -> None:
        while self._puts:
            await asyncio.sleep(0.005)
            batch = self._redis.pipeline(transaction=False)
            for name, value, seconds in self._puts:
                batch.set(name, value, px=max(1, int(seconds * 1000)))
            self._puts.clear()
            await self._attempt(batch.execute)

    def _usable(self) -> bool:
        return self.enabled and time.monotonic() >= self._resting_until

    async def _attempt(self, command: Callable[[], Awaitable[Any]]) -> Any:
        if not self._usable():
            return None
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                return await command()
        except Exception as error:
            self._rest(f"failed with {type(error).__name__}")
            return None

    def _rest(self, cause: str) -> None:
        warn_seldom(log, f"Redis {cause}; going on without it")
        self._resting_until = time.monotonic() + REST_SECONDS


def _name(key: str | bytes) -> bytes:
    return _PREFIX + (key if isinstance(key, bytes) else key.encode())
