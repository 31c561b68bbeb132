"""The right to run a job. One lease is live at a time; if it lapses, another worker takes over."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, func, select, update

from app.database.clock import SECOND, now
from app.database.database import Database
from app.database.tables import pois, state
from app.jobs.jobs import UNFINISHED, Status, add_job
from app.jobs.tables import jobs
from app.ulid import new_ulid

MAX_ATTEMPTS = 3
_RUNNING = jobs.c.status == "running"


@dataclass(frozen=True)
class Lease:
    """Each method says whether the lease was still held, and does nothing otherwise."""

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

    def hand_back(self, connection: Connection) -> bool:
        """For a worker that is asked to stop, which is no fault of the job."""
        return self._update(connection, status="queued", lease=None, attempts=jobs.c.attempts - 1)

    def lapse(self, connection: Connection) -> bool:
        """Ends now, as it would after a crash: the job is tried again, but not for ever."""
        held = self._update(connection, lease_ends_at=0)
        _reclaim_lapsed(connection)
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
    _reclaim_lapsed(connection)
    return connection.scalar(select(jobs.c.job_id).where(_RUNNING)) is not None


def _reclaim_lapsed(connection: Connection) -> None:
    lapsed = update(jobs).where(_RUNNING, jobs.c.lease_ends_at < now()).values(lease=None)
    retry = lapsed.where(jobs.c.attempts < MAX_ATTEMPTS, jobs.c.trigger != "command")
    connection.execute(retry.values(status="queued"))
    reason = "The process that ran it stopped responding."
    connection.execute(lapsed.values(status="failed", reason=reason, finished_at=now()))


def _start(connection: Connection, job_id: str, seconds: float) -> Lease:
    lease = Lease(job_id, new_ulid(), seconds)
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
