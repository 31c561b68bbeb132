"""What one serving process holds, and the chores that keep it fresh and bounded."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import TypeVar

from fastapi import Request
from sqlalchemy import Connection

from app.database.database import Database
from app.feedback import served
from app.http.shared import Shared
from app.lists.lists import Lists
from app.pois import directory
from app.settings import Settings
from app.versions.active import ActiveModel
from app.writer import Writer

log = logging.getLogger(__name__)
_PRUNE_SECONDS = 600.0
Result = TypeVar("Result")
Chore = Callable[[], Awaitable[None]]


class Service:
    def __init__(
        self, settings: Settings, database: Database, active_model: ActiveModel, shared: Shared
    ) -> None:
        self._database = database
        self._reading = ThreadPoolExecutor(2, "read")
        # Slow reads have their own few threads, so they cannot take all the pool's connections.
        self._browsing = ThreadPoolExecutor(4, "browse")
        self._writing = ThreadPoolExecutor(1, "write")
        self.lists = Lists(settings, database, active_model, shared, self._reading)
        self.writer = Writer(database, self._writing)
        self.served = served.ServedLists(settings, database, self._writing)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self.lists.start()
        chores = [
            asyncio.create_task(_every(directory.POLL_SECONDS, self.lists.directory.poll)),
            asyncio.create_task(_every(served.FLUSH_SECONDS, self.served.flush)),
            asyncio.create_task(_every(_PRUNE_SECONDS, self.served.prune)),
        ]
        try:
            yield
        finally:
            for chore in chores:
                chore.cancel()
            await _attempt(self.served.flush)
            for threads in (self._reading, self._browsing, self._writing):
                threads.shutdown()

    async def read(self, reading: Callable[[Connection], Result]) -> Result:
        """Runs `reading` on one snapshot, off the event loop."""

        def on_snapshot() -> Result:
            with self._database.snapshot() as connection:
                return reading(connection)

        return await asyncio.get_running_loop().run_in_executor(self._browsing, on_snapshot)


def service_of(request: Request) -> Service:
    """A plain call, since a FastAPI dependency costs each request 8 µs."""
    return request.app.state.service


async def _every(seconds: float, chore: Chore) -> None:
    while True:
        # By the clock, so that all replicas poll together and can share answers.
        await asyncio.sleep(seconds * 1.01 - time.time() % seconds)
        await _attempt(chore)


async def _attempt(chore: Chore) -> None:
    try:
        await chore()
    except Exception as error:
        log.warning("%s failed: %s", chore.__qualname__, type(error).__name__)
