"""Admin routes for jobs: start, watch, cancel, and override the gate."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request
from pydantic import BaseModel

from wherenext.app.api.routes.models import Versions, switch_to
from wherenext.app.jobs.queue import JOBS_KEPT, Job, cancel, enqueue, find_job, recent_jobs
from wherenext.app.problem import Problem

router = APIRouter(tags=["Jobs"])

JobId = Annotated[str, Path(pattern=r"^[\w-]+$", max_length=64)]


class Accepted(BaseModel):
    job_id: str


class Jobs(BaseModel):
    items: list[Job]


@router.post("/admin/retrain", status_code=202)
def retrain(request: Request) -> Accepted:
    """Queues a job for the worker, or returns the one that is already waiting."""
    with request.app.state.database.exclusive() as connection:
        return Accepted(job_id=enqueue(connection, "admin"))


@router.get("/admin/jobs")
def list_jobs(request: Request, limit: Annotated[int, Query(ge=1, le=JOBS_KEPT)] = 20) -> Jobs:
    """Newest first."""
    with request.app.state.database.read() as connection:
        return Jobs(items=recent_jobs(connection, limit))


@router.get("/admin/jobs/{job_id}")
def get_job(request: Request, job_id: JobId) -> Job:
    with request.app.state.database.read() as connection:
        return find_job(connection, job_id)


@router.post("/admin/jobs/{job_id}/cancel")
def cancel_job(request: Request, job_id: JobId) -> Job:
    """Ends a queued or running job as `failed`."""
    with request.app.state.database.exclusive() as connection:
        return cancel(connection, job_id)


@router.post("/admin/jobs/{job_id}/override")
async def override_gate(request: Request, job_id: JobId) -> Versions:
    """Serves the model that the gate rejected. Unlike a rollback, this leaves nothing pinned."""
    job = await asyncio.to_thread(get_job, request, job_id)
    if job.status != "rejected" or job.version is None:
        raise Problem("Only a job that was rejected for its recall can be overridden.", status=409)
    return await switch_to(request, job.version, pin=False)
