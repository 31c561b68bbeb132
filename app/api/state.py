"""What one serving process holds, and the periodic tasks that keep it fresh and bounded."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from fastapi import Request
from sqlalchemy import Connection

from wherenext.app.checkins.ingest import store_checkins
from wherenext.app.checkins.schemas import CheckIn, Receipt
from wherenext.app.database.engine import Database
from wherenext.app.database.transaction import WriteTransaction
from wherenext.app.feedback import impressions
from wherenext.app.models.loader import ModelLoader
from wherenext.app.pois import replica
from wherenext.app.problem import Problem
from wherenext.app.recommendations.service import RecommendationService
from wherenext.app.runtime.batcher import Batcher
from wherenext.app.runtime.redis_client import OptionalRedis
from wherenext.app.settings import Settings

Result = TypeVar("Result")


class GroupCommitWriter:
    """Lets concurrent writes share a commit. Each is all or nothing, and returns once durable."""

    def __init__(self, database: Database, thread: Executor) -> None:
        self._database = database
        self._checkins = Batcher[list[CheckIn], Receipt](self._store_checkins, thread)
        self._edits = Batcher[Callable[[WriteTransaction], Any], Any](self._apply_edits, thread)

    async def check_in(self, checkins: list[CheckIn]) -> Receipt:
        return await self._checkins.submit(checkins)

    async def edit(self, edit: Callable[[WriteTransaction], Result]) -> Result:
        return await self._edits.submit(edit)

    def _store_checkins(self, requests: list[list[CheckIn]]) -> list[Receipt | Problem]:
        with self._database.change() as change:
            results = store_checkins(change, requests)
            if not any(isinstance(result, dict) and result["stored"] for result in results):
                # Retries and refusals alone are no new data to train on.
                change.connection.rollback()
        return results

    def _apply_edits(self, edits: list[Callable[[WriteTransaction], Any]]) -> list[Any]:
        results = []
        with self._database.change() as change:
            for edit in edits:
                try:
                    with change.connection.begin_nested():
                        results.append(edit(change))
                except Problem as problem:
                    results.append(problem)
            if all(isinstance(result, Problem) for result in results):
                change.connection.rollback()
        return results


log = logging.getLogger(__name__)
_PRUNE_SECONDS = 600.0
PeriodicTask = Callable[[], Awaitable[None]]


class AppState:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        model_loader: ModelLoader,
        redis: OptionalRedis,
    ) -> None:
        self._database = database
        self._reading = ThreadPoolExecutor(2, "read")
        # Slow reads have their own few threads, so they cannot take all the pool's connections.
        self._slow_reads = ThreadPoolExecutor(4, "browse")
        self._writing = ThreadPoolExecutor(1, "write")
        self.policy = settings.policy
        self.recommendations = RecommendationService(
            settings, database, model_loader, redis, self._reading
        )
        self.writer = GroupCommitWriter(database, self._writing)
        self.impressions = impressions.ImpressionLog(settings, database, self._writing)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self.recommendations.start()
        tasks = [
            asyncio.create_task(_every(replica.POLL_SECONDS, self.recommendations.replica.poll)),
            asyncio.create_task(_every(impressions.FLUSH_SECONDS, self.impressions.flush)),
            asyncio.create_task(_every(_PRUNE_SECONDS, self.impressions.prune)),
        ]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await _attempt(self.impressions.flush)
            for threads in (self._reading, self._slow_reads, self._writing):
                threads.shutdown()

    async def read(self, reading: Callable[[Connection], Result]) -> Result:
        """Runs `reading` on one snapshot, off the event loop."""

        def on_snapshot() -> Result:
            with self._database.snapshot() as connection:
                return reading(connection)

        return await asyncio.get_running_loop().run_in_executor(self._slow_reads, on_snapshot)


def state_of(request: Request) -> AppState:
    """A plain call, since a FastAPI dependency costs each request 8 µs."""
    return request.app.state.serving


async def _every(seconds: float, task: PeriodicTask) -> None:
    while True:
        # By the clock, so that all replicas poll together and can share responses.
        await asyncio.sleep(seconds * 1.01 - time.time() % seconds)
        await _attempt(task)


async def _attempt(task: PeriodicTask) -> None:
    try:
        await task()
    except Exception as error:
        log.warning("%s failed: %s", task.__qualname__, type(error).__name__)
