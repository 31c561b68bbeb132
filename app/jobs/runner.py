"""Runs one leased job: its process, heartbeat, time limit and result."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from threading import Event

from wherenext.app.database.engine import Database
from wherenext.app.database.errors import as_problem
from wherenext.app.jobs.process import Failure, ProgressUpdate, Stopped, TrainingProcess
from wherenext.app.jobs.queue import Job, Lease, claim_new, find_job
from wherenext.app.jobs.result import JobResult, record
from wherenext.app.models.registry import expire_versions
from wherenext.app.problem import Problem
from wherenext.app.runtime.redis_client import notify_model_changed
from wherenext.app.settings import Settings
from wherenext.model_store.store import ModelStore
from wherenext.training.config import Progress, silent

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
    if isinstance(result, JobResult):
        store = ModelStore(settings.model_location)
        if record(database, settings, lease, result):
            notify_model_changed(settings.redis_url)
            expire_versions(database, store, settings)
        elif result.version:
            store.delete(result.version)
        return
    with database.exclusive() as connection:
        if result is None:
            lease.requeue(connection)
        elif isinstance(result, Stopped):
            lease.expire(connection)
        else:
            lease.finish(connection, "failed", result.reason)


def _watch(
    process: TrainingProcess,
    database: Database,
    lease: Lease,
    limit: float,
    stop: Event,
    progress: Progress,
) -> JobResult | Failure | Stopped | None:
    started = renewed = time.monotonic()
    step = ProgressUpdate("Starting", 0)
    while not stop.is_set():
        message = process.receive(timeout=0.1)
        if isinstance(message, ProgressUpdate):
            step = message
        elif message is not None:
            return message
        progress(step.stage, step.done)
        if time.monotonic() > started + limit:
            return Failure(
                f"It ran past its limit of {limit:g} s (WHERENEXT_JOB_TIME_LIMIT_SECONDS)."
            )
        if time.monotonic() > renewed + HEARTBEAT_SECONDS:
            with _ignore_database_outage(), database.transaction() as connection:
                if not lease.renew(connection, stage=step.stage, progress=float(step.done)):
                    return None
            renewed = time.monotonic()
    return None


@contextmanager
def _ignore_database_outage() -> Iterator[None]:
    """A database restart should not cost an hour of training."""
    try:
        yield
    except Exception as error:
        if as_problem(error) is None:
            raise


def train_now(
    settings: Settings, progress: Progress = silent, *, tune_seconds: float | None = None
) -> Job:
    """Waits for a running job first. Raises a Problem unless the model passes the gate."""
    with closing(Database.open(settings)) as database:
        while not (lease := claim_new(database, settings.job_lease_seconds)):
            progress("Waiting for the running job", 0)
            time.sleep(0.2)
        try:
            run_job(database, settings, lease, progress=progress, tune_seconds=tune_seconds)
        except BaseException:
            with database.exclusive() as connection:
                lease.finish(connection, "failed", "The command was interrupted.")
            raise
        with database.read() as connection:
            job = find_job(connection, lease.job_id)
    if job.status == "rejected":
        override = f" To serve it anyway: POST /admin/jobs/{job.job_id}/override"
        raise Problem(f"The model was rejected. {job.reason}{override if job.version else ''}")
    if job.status != "succeeded":
        raise Problem(job.reason or "The job was taken over.")
    return job
