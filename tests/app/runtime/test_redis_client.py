import asyncio
import signal
import time

import redis

from tests.support.backends import Redis
from tests.support.proxy import slow_proxy
from wherenext.app.api.auth import RateLimit
from wherenext.app.runtime.redis_client import OptionalRedis, notify_model_changed


async def soon(condition):
    async with asyncio.timeout(20):
        while not await condition():
            await asyncio.sleep(0.02)


def test_replicas_share_values_and_hear_of_new_models(redis_url):
    async def scenario():
        one, other = OptionalRedis(redis_url), OptionalRedis(redis_url)
        woken = asyncio.Event()
        relay = asyncio.create_task(other.relay_model_changes(woken))

        async def arrived():
            one.put("answer", b"42", seconds=60)
            notify_model_changed(redis_url)
            return await other.get("answer") == b"42" and woken.is_set()

        await soon(arrived)
        assert await other.get("question") is None
        relay.cancel()
        await asyncio.gather(one.close(), other.close())

    asyncio.run(scenario())


def test_replicas_spend_one_rate_limit_between_them(redis_url):
    async def scenario():
        shared = OptionalRedis(redis_url)
        busy, quiet = RateLimit("api", 100, shared), RateLimit("api", 100, shared)

        async def quiet_one_is_refused():
            sum(busy.allows() for _ in range(100))
            await asyncio.sleep(0.05)
            return not quiet.allows()

        await soon(quiet_one_is_refused)
        await shared.close()

    asyncio.run(scenario())


def test_a_distant_redis_is_used_though_its_handshake_outlasts_a_request(redis_server, redis_url):
    async def scenario(shared):
        async def found():
            return await shared.get("answer") == b"42"

        await soon(found)
        await shared.close()

    with redis.Redis.from_url(redis_url) as near:
        near.set("wherenext:answer", b"42")
    with slow_proxy(redis_server.port, latency=0.02) as port:
        asyncio.run(scenario(OptionalRedis(f"redis://127.0.0.1:{port}/0")))


def test_a_hung_redis_is_waited_for_once_and_then_left_alone():
    async def scenario(shared):
        assert await shared.get("answer") is None
        started = time.monotonic()
        assert [await shared.get("answer") for _ in range(100)] == [None] * 100
        assert time.monotonic() - started < 2
        await shared.close()

    server = Redis()
    try:
        server.process.send_signal(signal.SIGSTOP)
        asyncio.run(scenario(OptionalRedis(server.url)))
        notify_model_changed(server.url)
    finally:
        server.stop()
