"""Crashes, outages and a full disk, under load."""

import multiprocessing
import resource
import signal
import sqlite3
from contextlib import closing

import pytest
import redis

from tests.support.backends import PostgreSQL, Redis
from tests.support.programs import eventually
from tests.support.racer import start_on
from tests.support.town import load_town, publish
from tests.support.traffic import Traffic
from wherenext.app.database.engine import Database

CHECKIN = {"user_id": "late", "poi_id": "p1"}


def test_killing_the_api_loses_no_checkin_and_doubles_no_retry(settings, town, wherenext):
    server = wherenext.serve("--no-retrain")
    with Traffic(server, threads=6, pause=0) as traffic:
        for _ in range(2):
            traffic.flow(50)
            server.kill()
            server = wherenext.serve("--no-retrain", options={"port": server.port})
        traffic.flow()
    assert set(traffic.statuses) == {200, 201, None}
    traffic.assert_nothing_lost(settings)


@pytest.mark.backend("sqlite")  # it brings a PostgreSQL of its own to stop
def test_a_postgresql_outage_is_a_quick_503_and_heals_by_itself(settings, wherenext, tmp_path):
    with closing(PostgreSQL()) as postgresql:
        settings = settings.model_copy(update={"database_url": postgresql.new_database()})
        with closing(Database.open(settings)) as database:
            load_town(database, tmp_path)
            publish(settings, database)
        server = wherenext.serve(database_url=settings.database_url)
        client = server.client
        with Traffic(server) as traffic:
            traffic.flow()
            postgresql.stop()
            for response in (
                client.get("/users/user1/recommendations"),
                client.post("/checkins", json=CHECKIN),
                client.get("/admin/models"),
                client.get("/readyz"),
            ):
                assert response.status_code == 503
                assert response.headers["retry-after"] == "2"
                assert "database is unavailable" in response.json()["detail"]
                assert response.elapsed.total_seconds() < 3
            assert client.get("/healthz").status_code == 200
            assert "wherenext_database_up 0.0" in client.get("/metrics").text
            postgresql.start()
            traffic.flow()
        assert set(traffic.statuses) == {200, 201, 503}
        traffic.assert_nothing_lost(settings)

        job_id = client.post("/admin/retrain").json()["job_id"]
        eventually(lambda: client.get(f"/admin/jobs/{job_id}").json()["status"] != "queued")
        assert "traceback" not in server.log.lower()


@pytest.mark.backend("postgresql")
def test_answers_stay_right_while_redis_is_flushed_hung_and_stopped(
    settings, database, town, wherenext
):
    publish(settings, database)
    cache = Redis()
    try:
        server = wherenext.serve("--no-retrain", redis_url=cache.url)
        with Traffic(server) as traffic, redis.Redis.from_url(cache.url) as connection:
            traffic.flow()
            eventually(connection.dbsize)
            assert all(connection.ttl(key) != -1 for key in connection.scan_iter())
            connection.flushall()
            traffic.flow()
            cache.process.send_signal(signal.SIGSTOP)
            traffic.flow()
            cache.stop()
            traffic.flow()
            cache.start()
            eventually(connection.dbsize)
        traffic.assert_undisturbed(settings)
        assert "traceback" not in server.log.lower()
    finally:
        cache.stop()


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
@pytest.mark.backend("sqlite")
def test_a_full_disk_refuses_writes_clearly_and_corrupts_nothing(settings, town, wherenext):
    server = wherenext.serve("--no-retrain")
    unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
    with Traffic(server) as traffic:
        traffic.flow()
        # The kernel now fails this process's writes to any file, as it does on a full disk.
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, unlimited[1]))
        refused = server.client.post("/checkins", json=CHECKIN)
        assert refused.status_code == 507
        assert "disk is full" in refused.json()["detail"]
        assert server.client.get("/users/user1/recommendations").status_code == 200
        eventually(lambda: traffic.statuses[507])
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, unlimited)
        traffic.flow()
    assert set(traffic.statuses) == {200, 201, 507}
    traffic.assert_nothing_lost(settings)
    with closing(sqlite3.connect(settings.data_dir / "wherenext.db")) as file:
        assert file.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert file.execute("SELECT * FROM users WHERE user_id = 'late'").fetchall() == []


def test_processes_that_start_together_migrate_once_and_agree_on_keys(backend, settings, tmp_path):
    keyless = settings.model_copy(update={"api_key": None, "admin_key": None})
    rounds = [
        keyless.model_copy(update={"data_dir": tmp_path / str(n)})
        for n in range(20 if backend == "sqlite" else 1)
    ]
    context = multiprocessing.get_context("spawn")
    barrier, results = context.Barrier(2), context.Queue()
    racers = [context.Process(target=start_on, args=(rounds, barrier, results)) for _ in range(2)]
    for racer in racers:
        racer.start()
    first, second = results.get(timeout=90), results.get(timeout=90)
    for racer in racers:
        racer.join()
    assert first == second
    assert all([key.role for key in keys] == ["api", "admin"] for keys in first)
