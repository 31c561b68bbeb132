"""The keys that a serving process accepts, held in memory."""

import asyncio
import time
from hashlib import blake2s

from app.database.clock import now
from app.database.database import Database
from app.keys.keys import Key, Role, valid_keys
from app.settings import Settings


class Keyring:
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
