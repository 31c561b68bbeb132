"""Decides whether a request reaches its route: its key, its rate and its size."""

import asyncio
import contextlib
import time

from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Scope

from wherenext.app.keys.store import ROLES, KeyCache, Role
from wherenext.app.problem import Problem
from wherenext.app.runtime.redis_client import OptionalRedis
from wherenext.app.settings import Settings

POOL_EVERY_SECONDS = 0.05
_OPEN = frozenset(
    {"/", "/healthz", "/readyz", "/docs", "/openapi.json", "/favicon.ico", "/console"}
)
_OPEN_FOLDERS = ("/docs/", "/console/")


def required_role(path: str) -> Role | None:
    """A path that is not listed needs a key, so a new route starts out protected."""
    if path.startswith(("/admin", "/metrics")):
        return "admin"
    return None if path in _OPEN or path.startswith(_OPEN_FOLDERS) else "api"


class RateLimit:
    """Requests a second for one key. Replicas pool their counts in Redis, in the background."""

    def __init__(self, name: str, per_second: int, redis: OptionalRedis) -> None:
        self._name = name
        self._per_second = per_second
        self._redis = redis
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
        if self._redis.enabled and (self._pooling is None or self._pooling.done()):
            self._pooling = asyncio.create_task(self._pool())
        return True

    async def _pool(self) -> None:
        while self._unreported:
            second, amount, self._unreported = self._second, self._unreported, 0
            total = await self._redis.add(f"rate:{self._name}:{second}", amount, seconds=5)
            if total and second == self._second:
                self._count = max(self._count, total + self._unreported)
            await asyncio.sleep(POOL_EVERY_SECONDS)


_JSON = b"application/json"


class RequestGuard:
    def __init__(self, settings: Settings, key_cache: KeyCache, redis: OptionalRedis) -> None:
        self._settings = settings
        self._key_cache = key_cache
        self._limits = {role: RateLimit(role, settings.rate_limit, redis) for role in ROLES}
        self._too_large = f"The body is over {settings.max_body_bytes:,} bytes. Send it in parts."

    async def admit(self, scope: Scope, receive: Receive) -> Receive:
        """Raises a Problem, or returns the `receive` that the route should use."""
        headers = dict(scope["headers"])
        if required := required_role(scope["path"]):
            authorization = headers.get(b"authorization")
            role = authorization and self._key_cache.role(authorization)
            role = role or await self._reload_keys_and_retry(authorization, required)
            if required == "admin" and role != "admin":
                raise Problem("This route needs the admin key, not the API key.", status=403)
            if not self._limits[role].allows():
                limit = self._settings.rate_limit
                raise Problem(f"This key is over its {limit:,} requests a second.", status=429)
        if int(headers.get(b"content-length", 0)) > self._settings.max_body_bytes:
            raise Problem(self._too_large, status=413)
        if scope["method"] != "GET":
            _take_body_as_json(scope, headers)
        return self._counting(receive) if b"transfer-encoding" in headers else receive

    async def _reload_keys_and_retry(self, authorization: bytes | None, required: Role) -> Role:
        if authorization is None:
            if self._settings.is_demo and required == "api":
                return "api"
            detail = "Send the header `Authorization: Bearer KEY`. `wherenext keys` shows the keys."
            raise Problem(detail, status=401)
        # The key may have been made a moment ago. If SQL cannot say, the known keys decide.
        with contextlib.suppress(Exception):
            await self._key_cache.refresh()
        if role := self._key_cache.role(authorization):
            return role
        raise Problem("The key is wrong or has expired. `wherenext keys` shows them.", status=401)

    def _counting(self, receive: Receive) -> Receive:
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self._settings.max_body_bytes:
                # FastAPI turns any other error met while reading a body into a 400.
                raise HTTPException(413, self._too_large)
            return message

        return receive_within_limit


def _take_body_as_json(scope: Scope, headers: dict[bytes, bytes]) -> None:
    """`curl -d` and urllib call JSON a form. A web page, which sends `Origin`, must name the type:
    only then does its browser ask before it writes to the demo, which needs no key.
    """
    if headers.get(b"content-type") != _JSON and b"origin" not in headers:
        scope["headers"] = list((headers | {b"content-type": _JSON}).items())
