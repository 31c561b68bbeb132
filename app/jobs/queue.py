"""The queue of jobs, and the leases to run them. Changes run in `Database.exclusive`."""

from dataclasses import dataclass
from typing import Any, Literal
from uuid import uuid4

from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, func, insert, select, update

from wherenext.app.database.clock import SECOND, StoredTime, now
from wherenext.app.database.engine import Database
from wherenext.app.database.tables import jobs, pois, state
from wherenext.app.problem import Problem

Status = Literal["queued", "running", "succeeded", "rejected", "failed"]
Trigger = Literal["admin", "command", "first_data", "growth", "schedule", "missing_model"]

UNFINISHED = jobs.c.status.in_(["queued", "running"])
JOBS_KEPT = 1000


class Job(BaseModel):
    job_id: str = Field(examples=["5b1f0c7e9a2d4e63b8c41d7f20a6e395"])
    status: Status
    trigger: Trigger
    stage: str | None = Field(description="What a running job is doing.")
    progress: float = Field(description="The share of that stage that is done, from 0 to 1.")
    reason: str | None = Field(description="Why it was rejected, failed, or did not go live.")
    version: str | None = Field(description="The model that it stored.")
    attempts: int
    created_at: StoredTime
    started_at: StoredTime | None
    finished_at: StoredTime | None


def enqueue(connection: Connection, trigger: Trigger) -> str:
    """A job that is still waiting will see the same data, so it serves this request too."""
    waiting = connection.scalar(select(jobs.c.job_id).where(jobs.c.status == "queued"))
    return waiting or add_job(connection, trigger)


def add_job(connection: Connection, trigger: Trigger) -> str:
    old = select(jobs.c.job_id).order_by(jobs.c.created_at.desc()).offset(JOBS_KEPT - 1)
    connection.execute(delete(jobs).where(jobs.c.job_id.in_(old), ~UNFINISHED))
    job_id = uuid4().hex
    connection.execute(
        insert(jobs).values(job_id=job_id, status="queued", trigger=trigger, created_at=now())
    )
    return job_id


def find_job(connection: Connection, job_id: str) -> Job:
    row = connection.execute(select(jobs).where(jobs.c.job_id == job_id)).first()
    if row is None:
        raise Problem(
            "There is no such job. GET /admin/jobs lists them.", status=404, field="job_id"
        )
    return Job.model_validate(row._asdict())


def recent_jobs(connection: Connection, limit: int) -> list[Job]:
    rows = connection.execute(select(jobs).order_by(jobs.c.created_at.desc()).limit(limit))
    return [Job.model_validate(row._asdict()) for row in rows]


def cancel(connection: Connection, job_id: str) -> Job:
    """Takes the lease away, which stops the worker that holds it."""
    status = find_job(connection, job_id).status
    if status not in ("queued", "running"):
        raise Problem(f"The job has already ended ({status}).", status=409)
    connection.execute(
        update(jobs)
        .where(jobs.c.job_id == job_id)
        .values(status="failed", reason="Cancelled by an admin.", lease=None, finished_at=now())
    )
    return find_job(connection, job_id)


MAX_ATTEMPTS = 3
_RUNNING = jobs.c.status == "running"


@dataclass(frozen=True)
class Lease:
    """The right to run a job. Each method says whether it was still held, or does nothing."""

    job_id: str
    token: str
    seconds: float

    def renew(self, connection: Connection, **columns: Any) -> bool:
        return self._update(connection, lease_ends_at=now() + int(self.seconds * SECOND), **columns)

    def finish(self, connection: Connection, status: Status, reason: str | None) -> bool:
        done = {"stage": None, "progress": 1} if status != "failed" else {}
        return self._update(
            connection, status=status, reason=reason, finished_at=now(), lease=None, **done
        )

    def requeue(self, connection: Connection) -> bool:
        """For a worker that is asked to stop, which is no fault of the job."""
        return self._update(connection, status="queued", lease=None, attempts=jobs.c.attempts - 1)

    def expire(self, connection: Connection) -> bool:
        """Ends now, as it would after a crash: the job is tried again, but not for ever."""
        held = self._update(connection, lease_ends_at=0)
        _reclaim_expired(connection)
        return held

    def _update(self, connection: Connection, **columns: Any) -> bool:
        held = update(jobs).where(jobs.c.job_id == self.job_id, jobs.c.lease == self.token)
        return connection.execute(held.values(columns)).rowcount == 1


def claim_queued(database: Database, seconds: float) -> Lease | None:
    with database.read() as connection:
        if connection.scalar(select(jobs.c.job_id).where(UNFINISHED)) is None:
            return None
    with database.exclusive() as connection:
        if _one_is_running(connection):
            return None
        queued = select(jobs.c.job_id).where(jobs.c.status == "queued").order_by(jobs.c.created_at)
        job_id = connection.scalar(queued)
        return _start(connection, job_id, seconds) if job_id else None


def claim_new(database: Database, seconds: float) -> Lease | None:
    """A job for `wherenext train` alone, which no worker picks up with other settings."""
    with database.exclusive() as connection:
        if _one_is_running(connection):
            return None
        return _start(connection, add_job(connection, "command"), seconds)


def data_size(connection: Connection) -> int:
    """User-place pairs, which costs a scan of the places but not of the check-ins."""
    return int(connection.scalar(select(func.sum(pois.c.visitors))) or 0)


def _one_is_running(connection: Connection) -> bool:
    _reclaim_expired(connection)
    return connection.scalar(select(jobs.c.job_id).where(_RUNNING)) is not None


def _reclaim_expired(connection: Connection) -> None:
    expired = update(jobs).where(_RUNNING, jobs.c.lease_ends_at < now()).values(lease=None)
    retry = expired.where(jobs.c.attempts < MAX_ATTEMPTS, jobs.c.trigger != "command")
    connection.execute(retry.values(status="queued"))
    reason = "The process that ran it stopped responding."
    connection.execute(expired.values(status="failed", reason=reason, finished_at=now()))


def _start(connection: Connection, job_id: str, seconds: float) -> Lease:
    lease = Lease(job_id, uuid4().hex, seconds)
    connection.execute(update(jobs).where(jobs.c.job_id == job_id).values(lease=lease.token))
    lease.renew(
        connection,
        status="running",
        stage="Starting",
        progress=0,
        started_at=now(),
        attempts=jobs.c.attempts + 1,
        data_revision=connection.scalar(select(state.c.revision)),
        data_size=data_size(connection),
    )
    return lease
