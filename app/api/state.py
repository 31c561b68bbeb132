"""What one serving process holds, and the periodic tasks that keep it fresh and bounded."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any, Literal, TypeVar, get_args

from fastapi import Request
from sqlalchemy import Connection

from wherenext.app.checkins.ingest import store_checkins
from wherenext.app.checkins.schemas import CheckIn, Receipt
from wherenext.app.database.engine import Database
from wherenext.app.database.scrub import SCRUB_SECONDS, scrub
from wherenext.app.database.tombstones import expire_imports
from wherenext.app.database.transaction import WriteTransaction
from wherenext.app.feedback import impressions
from wherenext.app.models.loader import ModelLoader
from wherenext.app.pois import replica
from wherenext.app.problem import Problem
from wherenext.app.recommendations import live_visits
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
            return store_checkins(change, requests)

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
_QUEUE_SECONDS = 30.0
PeriodicTask = Callable[[], Awaitable[None]]
Report = Literal["overview", "export"]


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
        # Those that grow with all the data, or with one user's, wait only for their own kind.
        self._reports = {report: ThreadPoolExecutor(1, report) for report in get_args(Report)}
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
            asyncio.create_task(
                _every(live_visits.POLL_SECONDS, self.recommendations.follow_trends)
            ),
            asyncio.create_task(_every(impressions.FLUSH_SECONDS, self.impressions.flush)),
            asyncio.create_task(_every(_PRUNE_SECONDS, self.impressions.prune)),
            asyncio.create_task(_every(SCRUB_SECONDS, self.finish_erasures)),
        ]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await _attempt(self.impressions.flush)
            if self._database.is_sqlite:
                await _attempt(self.finish_erasures)
            for threads in (
                self._reading,
                self._slow_reads,
                *self._reports.values(),
                self._writing,
            ):
                threads.shutdown(cancel_futures=True)

    async def read(
        self, reading: Callable[[Connection], Result], report: Report | None = None
    ) -> Result:
        """Runs `reading` on one snapshot, off the event loop."""
        queued_at = time.monotonic()

        def on_snapshot() -> Result:
            if time.monotonic() > queued_at + _QUEUE_SECONDS:
                raise Problem("Too many such reads are waiting. Try again shortly.", status=503)
            with self._database.snapshot() as connection:
                return reading(connection)

        threads = self._reports[report] if report else self._slow_reads
        return await asyncio.get_running_loop().run_in_executor(threads, on_snapshot)

    async def finish_erasures(self) -> None:
        for step in (expire_imports, scrub):
            await asyncio.get_running_loop().run_in_executor(self._writing, step, self._database)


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
