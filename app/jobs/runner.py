"""Sees one leased job through: its process, heartbeat, time limit and result."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

from app.database.database import Database
from app.database.faults import as_problem
from app.http.wakeups import wake_replicas
from app.jobs.child import Failure, Step, Stopped, TrainingProcess
from app.jobs.lease import Lease
from app.jobs.outcome import Outcome, record
from app.settings import Settings
from app.versions.expiry import expire_versions
from model_store.store import ModelStore
from training.progress import Progress, silent

HEARTBEAT_SECONDS = 0.5


def run_job(
    database: Database,
    settings: Settings,
    lease: Lease,
    *,
    stop: Event | None = None,
    progress: Progress = silent,
    tune_seconds: float | None = None,
) -> None:
    """Returns once the job has ended, the lease is lost, or `stop` is set."""
    limit = settings.job_time_limit_seconds + (tune_seconds or 0)
    with TrainingProcess(settings, tune_seconds) as process:
        result = _watch(process, database, lease, limit, stop or Event(), progress)
    if isinstance(result, Outcome):
        store = ModelStore(settings.model_location)
        if record(database, settings, lease, result):
            wake_replicas(settings.redis_url)
            expire_versions(database, store, settings)
        elif result.version:
            store.delete(result.version)
        return
    with database.exclusive() as connection:
        if result is None:
            lease.hand_back(connection)
        elif isinstance(result, Stopped):
            lease.lapse(connection)
        else:
            lease.finish(connection, "failed", result.reason)


def _watch(
    process: TrainingProcess,
    database: Database,
    lease: Lease,
    limit: float,
    stop: Event,
    progress: Progress,
) -> Outcome | Failure | Stopped | None:
    started = renewed = time.monotonic()
    step = Step("Starting", 0)
    while not stop.is_set():
        message = process.receive(timeout=0.1)
        if isinstance(message, Step):
            step = message
        elif message is not None:
            return message
        progress(step.stage, step.done)
        if time.monotonic() > started + limit:
            return Failure(
                f"It ran past its limit of {limit:g} s (WHERENEXT_JOB_TIME_LIMIT_SECONDS)."
            )
        if time.monotonic() > renewed + HEARTBEAT_SECONDS:
            with _riding_out_outages(), database.transaction() as connection:
                if not lease.renew(connection, stage=step.stage, progress=float(step.done)):
                    return None
            renewed = time.monotonic()
    return None


@contextmanager
def _riding_out_outages() -> Iterator[None]:
    """A database restart should not cost an hour of training."""
    try:
        yield
    except Exception as error:
        if as_problem(error) is None:
            raise
