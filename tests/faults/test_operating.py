"""Replicas, shutdown, backup and restore."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.conftest import API_KEY
from tests.support.processes import ROOT, environment
from tests.support.programs import eventually, listening, require
from tests.support.town import publish

LIST = "/users/user1/recommendations"


def test_a_write_through_one_replica_shows_in_the_next_read_through_another(
    settings, database, town, redis_url, open_client
):
    publish(settings, database)
    settings = settings.model_copy(update={"redis_url": redis_url})
    with open_client(settings) as one, open_client(settings) as other:
        for writer, reader in [(one, other), (other, one)] * 5:
            visited, hidden = (item["poi_id"] for item in reader.get(LIST).json()["items"][:2])
            writer.post("/checkins", json={"user_id": "user1", "poi_id": visited})
            writer.patch(f"/pois/{hidden}", json={"hidden": True})
            shown = {item["poi_id"] for item in reader.get(LIST).json()["items"]}
            assert len(shown) == 10 and not shown & {visited, hidden}


@pytest.mark.backend("sqlite")
def test_shutdown_finishes_the_request_in_progress(wherenext):
    server = wherenext.serve()
    body = b'{"user_id": "u", "poi_id": "p", "lat": 1, "lon": 2}'
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(
            f"POST /checkins HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {API_KEY}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
            "Expect: 100-continue\r\n\r\n".encode()
        )
        assert connection.recv(1000).startswith(b"HTTP/1.1 100")
        server.process.terminate()
        eventually(lambda: not listening(server.port))
        connection.sendall(body)
        assert connection.recv(1000).startswith(b"HTTP/1.1 201")
    assert server.process.wait(30) == 0


def back_up_as_documented(settings, program, without):
    manual = (ROOT / "docs" / "operations.md").read_text()
    block = manual.partition("## Backup and restore")[2].split("```")[1].splitlines()[1:]
    script = "\n".join(line for line in block if not line.startswith(without))
    subprocess.run(
        ["sh", "-ec", script.replace("wherenext-data", settings.data_dir.name)],
        env=environment(settings) | {"PATH": f"{Path(program).parent}:{os.defpath}"},
        cwd=settings.data_dir.parent,
        umask=0o022,
        check=True,
    )


def test_a_backup_of_a_running_service_restores_its_answers(
    backend, settings, database, town, open_client, tmp_path, request
):
    publish(settings, database)
    restored = settings.model_copy(update={"data_dir": tmp_path / "backup"})
    with open_client(settings) as live:
        live.post("/checkins", json={"user_id": "user1", "poi_id": "p1"}).raise_for_status()
        before = live.get(LIST).json()
        if backend == "sqlite":
            back_up_as_documented(settings, require("sqlite3"), without="pg_dump")
        else:
            server = request.getfixturevalue("postgresql")
            back_up_as_documented(settings, server.programs / "pg_dump", without="sqlite3")
            restored.database_url = server.new_database()
            restore = [server.programs / "pg_restore", "--dbname", restored.database_url]
            subprocess.run([*restore, restored.data_dir / "wherenext.dump"], check=True)
        assert not [path for path in restored.data_dir.rglob("*") if path.stat().st_mode & 0o77]
        live.delete("/users/user1").raise_for_status()

    with open_client(restored) as client:
        after = client.get(LIST).json()
        assert (after["model_version"], after["items"]) == (
            before["model_version"],
            before["items"],
        )
        assert client.post("/checkins", json={"user_id": "new", "poi_id": "p1"}).status_code == 201


@pytest.mark.skipif(sys.platform != "linux", reason="names a thread by its id")
@pytest.mark.backend("sqlite")
def test_a_worker_stops_whichever_thread_takes_the_signal(wherenext, tmp_path):
    worker = wherenext.start("worker", "--heartbeat", tmp_path / "beat").process
    eventually((tmp_path / "beat").exists)
    os.kill(max(thread.id for thread in psutil.Process(worker.pid).threads()), signal.SIGTERM)
    assert worker.wait(10) == 0
