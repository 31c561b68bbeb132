"""Decides whether a request reaches its route: its key, its rate and its size."""

import contextlib

from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Scope

from app.http.paths import required_role
from app.http.rate_limit import RateLimit
from app.http.shared import Shared
from app.keys.keyring import Keyring
from app.keys.keys import ROLES, Role
from app.problem import Problem
from app.settings import Settings

_JSON = b"application/json"


class Admission:
    def __init__(self, settings: Settings, keyring: Keyring, shared: Shared) -> None:
        self._settings = settings
        self._keyring = keyring
        self._limits = {role: RateLimit(role, settings.rate_limit, shared) for role in ROLES}
        self._too_large = f"The body is over {settings.max_body_bytes:,} bytes. Send it in parts."

    async def admit(self, scope: Scope, receive: Receive) -> Receive:
        """Raises a Problem, or returns the `receive` that the route should use."""
        headers = dict(scope["headers"])
        if required := required_role(scope["path"]):
            authorization = headers.get(b"authorization")
            role = authorization and self._keyring.role(authorization)
            role = role or await self._second_look(authorization, required)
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

    async def _second_look(self, authorization: bytes | None, required: Role) -> Role:
        if authorization is None:
            if self._settings.is_demo and required == "api":
                return "api"
            detail = "Send the header `Authorization: Bearer KEY`. `wherenext keys` shows the keys."
            raise Problem(detail, status=401)
        # The key may have been made a moment ago. If SQL cannot say, the known keys decide.
        with contextlib.suppress(Exception):
            await self._keyring.refresh()
        if role := self._keyring.role(authorization):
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
