"""Decides when the worker trains unasked."""

from time import monotonic

from cronsim import CronSim
from sqlalchemy import Connection, Row, select

from app.database.clock import SECOND, as_datetime, now
from app.database.tables import state
from app.jobs.jobs import Trigger
from app.jobs.lease import data_size
from app.jobs.tables import jobs
from app.settings import Settings

# A young service outgrows its model long before the schedule comes round.
GROWTH_FACTOR = 1.5
GROWTH_PAIRS = 50
# Data that grew more than this between two looks is still being imported.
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
        self._next_look = 0.0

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
        """Zero while the data is pouring in, and between looks, which thin out as it grows."""
        moment = monotonic()
        if moment < self._next_look:
            return 0
        before, self._size = self._size, data_size(connection)
        self._next_look = moment + min(60, 2 + self._size / 100_000)
        settled = before is None or self._size <= before * SETTLED_GROWTH + 10
        return self._size if settled else 0


def latest_job(connection: Connection) -> Row | None:
    return connection.execute(select(jobs).order_by(jobs.c.created_at.desc()).limit(1)).first()
