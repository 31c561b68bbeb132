"""Trains in the foreground, as a job like any other."""

import time
from contextlib import closing

from app.database.database import Database
from app.jobs.jobs import Job, find_job
from app.jobs.lease import claim_new
from app.jobs.runner import run_job
from app.problem import Problem
from app.settings import Settings
from training.progress import Progress, silent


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
