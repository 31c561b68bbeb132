"""Generates, rotates and checks keys. A key set in the environment replaces the generated one."""

import asyncio
import secrets
import time
from hashlib import blake2s
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, insert, or_, select, update

from wherenext.app.database.clock import SECOND, now
from wherenext.app.database.engine import Database
from wherenext.app.database.tables import api_keys
from wherenext.app.problem import Problem
from wherenext.app.settings import Settings, split_keys

Role = Literal["api", "admin"]
ROLES: tuple[Role, ...] = ("api", "admin")


class Key(NamedTuple):
    key: str
    role: Role
    expires_at: int | None = None


def valid_keys(settings: Settings, database: Database) -> list[Key]:
    """Every key that works now, each role's current one first. Generates those that are missing."""
    with database.read() as connection:
        keys = _known_keys(settings, connection)
    if _roles_without(keys):
        with database.exclusive() as connection:
            for role in _roles_without(_known_keys(settings, connection)):
                _generate(connection, role)
            keys = _known_keys(settings, connection)
    return keys


def current_key(settings: Settings, database: Database, role: Role) -> str:
    return next(key.key for key in valid_keys(settings, database) if key.role == role)


def rotate(settings: Settings, database: Database, role: Role, *, grace_seconds: float) -> None:
    """Generates a new key. The role's older keys work for at most `grace_seconds` more."""
    if _configured(settings, role):
        variable = f"WHERENEXT_{role.upper()}_KEY"
        raise Problem(f"{variable} sets this key. Rotate it there: set {variable}=new,old.")
    end = now() + int(grace_seconds * SECOND)
    with database.exclusive() as connection:
        older = update(api_keys).where(api_keys.c.role == role, _outlives(end))
        connection.execute(older.values(expires_at=end))
        connection.execute(delete(api_keys).where(api_keys.c.expires_at <= now()))
        _generate(connection, role)


def _known_keys(settings: Settings, connection: Connection) -> list[Key]:
    unexpired = select(api_keys).where(_outlives(now()))
    stored = connection.execute(unexpired.order_by(api_keys.c.expires_at.nulls_first())).all()
    keys = []
    for role in ROLES:
        keys += _configured(settings, role) or [Key(*row) for row in stored if row.role == role]
    return keys


def _configured(settings: Settings, role: Role) -> list[Key]:
    keys = settings.api_key if role == "api" else settings.admin_key
    return [Key(key, role) for key in split_keys(keys)]


def _outlives(time: int) -> ColumnElement[bool]:
    return or_(api_keys.c.expires_at.is_(None), api_keys.c.expires_at > time)


def _roles_without(keys: list[Key]) -> list[Role]:
    return [role for role in ROLES if all(key.role != role for key in keys)]


def _generate(connection: Connection, role: Role) -> None:
    key = f"wn_{role}_{secrets.token_hex(20)}"
    connection.execute(insert(api_keys).values(key=key, role=role))


class KeyCache:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        # Looked up by digest, so that the time taken says nothing about a key.
        self._keys: dict[bytes, Key] = {}
        self._read_at = 0.0
        self._reading = asyncio.Lock()

    def role(self, authorization: bytes) -> Role | None:
        """What an Authorization header may do."""
        scheme, _, token = authorization.partition(b" ")
        key = self._keys.get(blake2s(token.strip()).digest())
        if key is None or scheme.lower() != b"bearer":
            return None
        return key.role if key.expires_at is None or key.expires_at > now() else None

    async def refresh(self) -> None:
        """Callers that arrive together share one query."""
        asked_at = time.monotonic()
        async with self._reading:
            if self._read_at < asked_at:
                self._read_at = time.monotonic()
                keys = await asyncio.to_thread(valid_keys, self._settings, self._database)
                self._keys = {blake2s(key.key.encode()).digest(): key for key in keys}
