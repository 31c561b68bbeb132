"""The queue of jobs. Changes run in `Database.exclusive`."""

from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, insert, select, update

from app.database.clock import StoredTime, now
from app.jobs.tables import jobs
from app.problem import Problem
from app.ulid import new_ulid

Status = Literal["queued", "running", "succeeded", "rejected", "failed"]
Trigger = Literal["admin", "command", "first_data", "growth", "schedule", "missing_model"]

UNFINISHED = jobs.c.status.in_(["queued", "running"])
JOBS_KEPT = 1000


class Job(BaseModel):
    job_id: str = Field(examples=["01JGKQ5V0S8Z3XH2M4N6P7R9TB"])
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
    job_id = new_ulid()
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
