"""Frozen processes and servers: every wait ends, in a 503 or in the write going through."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import text

from tests.support.api import add_places, history
from tests.support.backends import PostgreSQL, pgbouncer
from tests.support.processes import environment
from tests.support.programs import eventually, frozen
from tests.support.traffic import Traffic
from wherenext.app.database.engine import Timeouts

CHECKIN = {"user_id": "late", "poi_id": "p1"}
# The limits are 5 s and 10 s. This much more is for a busy machine.
SLACK = 3

WRITER = """
import sys
from wherenext.app.database.engine import Database
from wherenext.app.settings import Settings

def hold():
    print("writing", flush=True)
    sys.stdin.read()

with Database.open(Settings()).change() as change:
    driver = change.connection.connection.driver_connection
    if sys.argv[1] == "copy":
        with driver.cursor().copy("COPY users FROM STDIN"):
            hold()
    hold()
"""


@contextmanager
def frozen_writer(settings, amid="transaction"):
    """Another process, such as a replica or an import, suspended while it holds the lock."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-c", WRITER, amid]
    with subprocess.Popen(command, env=environment(settings), **pipes) as writer:
        try:
            assert writer.stdout.readline() == b"writing\n"
            with frozen(writer.pid):
                yield
        finally:
            writer.kill()


def all_at_once(client, requests):
    """Each response, and the seconds that the slowest took."""
    started = time.monotonic()
    with ThreadPoolExecutor(len(requests)) as pool:
        sent = [pool.submit(client.request, *where, json=body) for *where, body in requests]
    return [response.result() for response in sent], time.monotonic() - started


def through(port, postgresql, settings):
    url = settings.database_url.replace(f":{postgresql.port}/", f":{port}/")
    return settings.model_copy(update={"database_url": url})


@pytest.mark.backend("postgresql")
@pytest.mark.parametrize(("amid", "pooled"), [("transaction", True), ("copy", False)])
def test_writes_go_on_when_a_replica_freezes_in_mid_write(
    settings, postgresql, open_client, caplog, monkeypatch, amid, pooled
):
    if pooled:
        monkeypatch.setattr("wherenext.app.database.postgresql.STALLED_SECONDS", 1)
    with pgbouncer(postgresql) as port:
        settings = through(port, postgresql, settings) if pooled else settings
        with open_client(settings) as client:
            add_places(client, 2)
            with frozen_writer(settings, amid):
                # On a busy machine the first may time out just before the other is ended.
                started = time.monotonic()
                eventually(lambda: client.post("/checkins", json=CHECKIN).status_code == 201, 10)
                assert time.monotonic() - started < 10 + SLACK
            assert len(history(client, "late")) == 1
    assert "Ended a stalled transaction" in caplog.text


def test_a_lock_that_stays_taken_is_a_503_that_names_the_cause(
    settings, open_client, caplog, monkeypatch
):
    monkeypatch.setattr("wherenext.app.api.app.FOR_REQUESTS", Timeouts(1.5, 60))
    # As if it were an operator's session, which is not ours to end.
    monkeypatch.setattr("wherenext.app.database.postgresql.STALLED_SECONDS", 600)
    writes = [("POST", "/checkins", CHECKIN), ("PUT", "/pois/p", {}), ("DELETE", "/users/u", None)]
    with open_client(settings) as client:
        add_places(client, 2)
        with frozen_writer(settings):
            responses, seconds = all_at_once(client, writes * 4)
            for response in (*responses, client.get("/readyz")):
                assert response.status_code == 503
                assert "suspended" in response.json()["detail"]
            assert seconds < 1.5 + SLACK
            assert client.get("/users/u/recommendations").status_code == 200
        eventually(lambda: client.get("/readyz").status_code == 200)
        assert client.post("/checkins", json=CHECKIN).status_code == 201


@pytest.mark.backend("sqlite")  # it brings a PostgreSQL of its own to freeze
def test_a_frozen_postgresql_is_a_quick_503_and_holds_up_no_shutdown(wherenext):
    requests = [
        ("GET", "/users/u/recommendations", None),
        ("POST", "/checkins", CHECKIN),
        ("PUT", "/pois/p", {}),
        ("GET", "/users/u/checkins", None),
        ("GET", "/admin/models", None),
        ("GET", "/readyz", None),
    ]
    with closing(PostgreSQL()) as postgresql:
        server = wherenext.serve(database_url=postgresql.new_database())
        add_places(server.client, 2)
        with postgresql.frozen():
            responses, seconds = all_at_once(
                server.client, [("GET", "/metrics", None), *requests * 8]
            )
            assert "wherenext_database_up 0.0" in responses[0].text
            assert {response.status_code for response in responses[1:]} == {503}
            assert seconds < 5 + SLACK
        eventually(lambda: server.client.post("/checkins", json=CHECKIN).status_code == 201, 10)
        with postgresql.frozen():
            started = time.monotonic()
            assert server.stop() == 0
            assert time.monotonic() - started < 10 + SLACK
    assert "The database is unavailable" in server.log
    assert "traceback" not in server.log.lower()


@pytest.mark.backend("postgresql")
def test_replicas_behind_pgbouncer_answer_every_request_rightly(
    settings, database, town, postgresql, wherenext, open_client
):
    with pgbouncer(postgresql) as port:
        pooled = through(port, postgresql, settings)
        server = wherenext.serve("--no-retrain", database_url=pooled.database_url)
        with open_client(pooled) as replica, Traffic(server, threads=6, pause=0) as traffic:
            for number in range(1, 41):
                assert replica.get(f"/users/user{number}/export").json()["checkins"]
                assert replica.put(f"/pois/new{number}", json={}).status_code == 201
            traffic.flow(100)
    traffic.assert_undisturbed(settings)
    # With no pooler, statements are still prepared.
    with database.read() as connection:
        counts = [connection.scalar(text("TABLE pg_prepared_statements")) for _ in range(10)]
    assert counts[-1]
