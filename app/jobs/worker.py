"""The retraining worker and its schedule. It only polls and supervises, so it can be a thread."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread
from time import monotonic

from cronsim import CronSim
from sqlalchemy import Connection, Row, select

from wherenext.app.database.clock import SECOND, as_datetime, now
from wherenext.app.database.engine import Database
from wherenext.app.database.errors import as_problem
from wherenext.app.database.tables import jobs, state
from wherenext.app.jobs.queue import Trigger, claim_queued, data_size, enqueue, find_job
from wherenext.app.jobs.runner import run_job
from wherenext.app.models.registry import active_and_pinned, expire_versions
from wherenext.app.settings import Settings
from wherenext.model_store.store import ModelStore

# A young service outgrows its model long before the schedule comes round.
GROWTH_FACTOR = 1.5
GROWTH_PAIRS = 50
# Data that grew more than this between two checks is still being imported.
SETTLED_GROWTH = 1.02
CRON_WINDOW_SECONDS = 60

# A `wherenext train` that was interrupted must not leave the service without a model.
_ABANDONED = (jobs.c.trigger == "command") & (jobs.c.status == "failed")
_LAST_SIZE = (
    select(jobs.c.data_size)
    .where(jobs.c.data_size.is_not(None), ~_ABANDONED)
    .order_by(jobs.c.started_at.desc())
    .limit(1)
)


class Schedule:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._size: int | None = None
        self._next_check = 0.0

    def due(self, connection: Connection) -> Trigger | None:
        last = latest_job(connection)
        revision, pinned = connection.execute(select(state.c.revision, state.c.model_pinned)).one()
        if pinned or (last and last.finished_at is None):
            return None
        # The same data would give the same model, or the same rejection.
        if last and last.data_revision == revision and last.status != "failed":
            return None
        if last and self._time_has_come(last.created_at):
            return "schedule"
        size = self._settled_size(connection)
        trained_on = connection.scalar(_LAST_SIZE)
        if not trained_on:
            return "first_data" if size else None
        return (
            "growth" if size >= max(trained_on * GROWTH_FACTOR, trained_on + GROWTH_PAIRS) else None
        )

    def _time_has_come(self, last_job_at: int) -> bool:
        if self._settings.retrain_cron is None:
            return now() - last_job_at >= self._settings.retrain_interval_seconds * SECOND
        # A time that passed with nothing to do is not made up for later, in busy hours.
        since = as_datetime(max(last_job_at, now() - CRON_WINDOW_SECONDS * SECOND))
        upcoming = next(CronSim(self._settings.retrain_cron, since), None)
        return upcoming is not None and upcoming <= as_datetime(now())

    def _settled_size(self, connection: Connection) -> int:
        """The user-place pair count, or 0 while an import runs or a check is not due."""
        moment = monotonic()
        if moment < self._next_check:
            return 0
        before, self._size = self._size, data_size(connection)
        self._next_check = moment + min(60, 2 + self._size / 100_000)
        settled = before is None or self._size <= before * SETTLED_GROWTH + 10
        return self._size if settled else 0


def latest_job(connection: Connection) -> Row | None:
    return connection.execute(select(jobs).order_by(jobs.c.created_at.desc()).limit(1)).first()


log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
PAUSE_AFTER_ERROR_SECONDS = 3
UPKEEP_SECONDS = 3600


class Worker:
    def __init__(
        self, settings: Settings, database: Database, heartbeat: Path | None = None
    ) -> None:
        """`heartbeat` is a file that is touched for as long as all is well."""
        self._heartbeat = heartbeat
        self.stop = Event()
        self._settings = settings
        self._database = database
        self._schedule = Schedule(settings)
        self._next_upkeep = 0.0

    def run(self) -> None:
        while not self.stop.is_set():
            try:
                self._step()
                self._beat()
            except Exception as error:
                problem = error if isinstance(error, OSError) else as_problem(error)
                log.error("Worker: %s", problem or "unexpected error", exc_info=problem is None)
                self.stop.wait(PAUSE_AFTER_ERROR_SECONDS)
            self.stop.wait(POLL_SECONDS)

    @contextmanager
    def in_background(self) -> Iterator[None]:
        thread = Thread(target=self.run, name="worker")
        thread.start()
        try:
            yield
        finally:
            self.stop.set()
            thread.join()

    def _step(self) -> None:
        if time.monotonic() >= self._next_upkeep:
            self._next_upkeep = time.monotonic() + UPKEEP_SECONDS
            self._upkeep()
        with self._database.read() as connection:
            last = latest_job(connection)
            trigger = self._schedule.due(connection)
        if trigger:
            self._enqueue_after(last, trigger)
        if lease := claim_queued(self._database, self._settings.job_lease_seconds):
            log.info("Job started", extra={"fields": {"job_id": lease.job_id}})
            run_job(self._database, self._settings, lease, stop=self.stop, progress=self._beat)
            with self._database.read() as connection:
                job = find_job(connection, lease.job_id)
            fields = job.model_dump(include={"job_id", "trigger", "version", "reason"})
            log.info("Job %s", job.status, extra={"fields": fields})

    def _beat(self, *_progress: object) -> None:
        if self._heartbeat:
            self._heartbeat.touch()

    def _upkeep(self) -> None:
        store = ModelStore(self._settings.model_location)
        expire_versions(self._database, store, self._settings)
        with self._database.read() as connection:
            last = latest_job(connection)
            active, pinned = active_and_pinned(connection)
        replaceable = last and last.status in ("succeeded", "failed") and not pinned
        if active and replaceable and active not in store.versions():
            self._enqueue_after(last, "missing_model")

    def _enqueue_after(self, last: Row | None, trigger: Trigger) -> None:
        """Of several workers that reach the same decision, one acts on it."""
        with self._database.exclusive() as connection:
            if latest_job(connection) == last:
                enqueue(connection, trigger)
