"""Tells replicas of a new model sooner than their next poll would."""

import contextlib

CHANNEL = "wherenext:model"


def wake_replicas(redis_url: str | None) -> None:
    if redis_url is None:
        return
    from redis import Redis, RedisError

    client = Redis.from_url(redis_url, socket_timeout=0.2, socket_connect_timeout=0.2)
    with contextlib.suppress(RedisError, OSError), client:
        client.publish(CHANNEL, b"")
