"""The retraining worker. It only polls and supervises, so it is light enough to be a thread."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

from sqlalchemy import Row

from app.database.database import Database
from app.database.faults import as_problem
from app.jobs.jobs import Trigger, enqueue, find_job
from app.jobs.lease import claim_queued
from app.jobs.runner import run_job
from app.jobs.schedule import Schedule, latest_job
from app.settings import Settings
from app.versions.expiry import expire_versions
from app.versions.versions import active_and_pinned
from model_store.store import ModelStore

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
