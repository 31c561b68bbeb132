import time

import pytest
from sqlalchemy import update

from wherenext.app.database.clock import DAY, SECOND, as_datetime, now
from wherenext.app.database.tables import jobs
from wherenext.app.jobs.queue import claim_queued, enqueue
from wherenext.app.jobs.worker import Schedule


@pytest.fixture
def due(settings, database):
    def due(schedule=None, **changes):
        with database.read() as connection:
            return (schedule or Schedule(settings.model_copy(update=changes))).due(connection)

    return due


def arrive(client, users):
    batch = [{"user_id": f"u{user}", "poi_id": "p", "lat": 1, "lon": 1} for user in users]
    client.post("/checkins", json=batch).raise_for_status()


def run(database, status="succeeded", ago=0, trigger="admin"):
    with database.exclusive() as connection:
        enqueue(connection, trigger)
    lease = claim_queued(database, 60)
    with database.transaction() as connection:
        lease.finish(connection, status, None)
        connection.execute(update(jobs).values(created_at=jobs.c.created_at - ago))


def test_a_young_service_trains_on_first_data_and_again_once_it_has_grown(due, database, client):
    assert due() is None
    arrive(client, range(3))
    assert due() == "first_data"
    run(database, "failed", trigger="command")
    assert due() == "first_data"
    run(database)
    arrive(client, range(3, 20))
    assert due() is None
    arrive(client, range(20, 100))
    assert due() == "growth"


@pytest.mark.parametrize("status", ["succeeded", "rejected"])
def test_the_interval_is_skipped_until_there_is_new_data(due, database, client, status):
    arrive(client, [1])
    run(database, status, ago=DAY)
    assert due() is None
    arrive(client, [2])
    assert due() == "schedule"


@pytest.mark.backend("sqlite")
def test_a_failed_job_is_tried_again_after_the_interval_and_no_sooner(due, database, client):
    arrive(client, [1])
    run(database, "failed", ago=60 * SECOND)
    assert due() is None
    assert due(retrain_interval_seconds=30) == "schedule"


@pytest.mark.backend("sqlite")
def test_a_cron_line_fires_at_its_time_and_is_not_made_up_for(due, database, client):
    arrive(client, [1])
    run(database, ago=2 * DAY)
    arrive(client, [2])
    assert due(retrain_cron="* * * * *") == "schedule"
    assert due(retrain_cron=f"0 {(as_datetime(now()).hour + 12) % 24} * * *") is None


@pytest.mark.backend("sqlite")
def test_an_import_is_left_to_finish_first(settings, due, client, monkeypatch):
    schedule, clock = Schedule(settings), time.monotonic()
    assert due(schedule) is None
    arrive(client, range(500))
    with monkeypatch.context() as patch:
        for later, trigger in ((10, None), (20, "first_data")):
            patch.setattr("wherenext.app.jobs.worker.monotonic", lambda later=later: clock + later)
            assert due(schedule) == trigger
