"""Clients that are silent, slow, too many or too wordy, and signals at awkward moments."""

import json
import os
import resource
import signal
import socket
import threading
import time
from contextlib import ExitStack, suppress
from uuid import uuid4

import httpx
import psutil
import pytest
import uvicorn

from tests.conftest import API_KEY
from tests.support.api import add_places, ids, problem
from tests.support.processes import Server
from tests.support.programs import eventually
from wherenext.app.api import protocol
from wherenext.app.api.app import create_app

pytestmark = pytest.mark.backend("sqlite")

KEY = f"Host: test\r\nAuthorization: Bearer {API_KEY}\r\n"


@pytest.fixture
def client(settings, monkeypatch):
    """Over a real socket, to a server in this process whose patience is short."""
    monkeypatch.setattr(protocol, "PERIOD_SECONDS", 0.5)
    config = uvicorn.Config(create_app(settings), http=protocol.LimitedProtocol, log_config=None)
    server, listener = uvicorn.Server(config), socket.create_server(("127.0.0.1", 0))
    thread = threading.Thread(target=server.run, args=[[listener]])
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    thread.start()
    headers = {"Authorization": f"Bearer {API_KEY}"}
    try:
        with httpx.Client(base_url=url, headers=headers, timeout=180, trust_env=False) as client:
            add_places(client, 3)
            client.connections = server.server_state.connections
            yield client
    finally:
        server.should_exit = True
        thread.join()


def connect(client, first=""):
    connection = socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30)
    connection.sendall(first.encode())
    return connection


def answer(client, request):
    with connect(client, request) as connection, connection.makefile("rb") as stream:
        head, _, body = stream.read().partition(b"\r\n\r\n")
    return int(head.split()[1]), json.loads(body)


def test_silent_and_slow_clients_are_closed_and_an_idle_one_is_kept(client):
    [idle] = client.connections
    beginnings = [
        "",
        "GET /healthz HTTP/1.1\r\nX: ",
        f"POST /checkins HTTP/1.1\r\n{KEY}Content-Length: 100000\r\n\r\n",
        "POST /checkins HTTP/1.1\r\nContent-Length: 100000\r\n\r\n",
        "GET /docs/assets/swagger-ui-bundle.js HTTP/1.1\r\n\r\n" * 20,  # and never reads
    ]
    with ExitStack() as stack:
        connections = [stack.enter_context(connect(client, first)) for first in beginnings]
        eventually(lambda: len(client.connections) > 1)

        def only_the_idle_one_is_left():
            for connection in connections[1:4]:
                with suppress(OSError):
                    connection.sendall(b" ")
            return client.connections == {idle}

        eventually(only_the_idle_one_is_left, 20)
    assert answer(client, "GET /heal")[0] == 408


def test_the_documented_number_of_ids_fits_a_url_and_more_is_a_problem_document(client):
    def listed(count):
        query = "&".join(f"exclude={id}" for id in [*(uuid4() for _ in range(count - 1)), "p1"])
        request = f"GET /users/u/recommendations?{query} HTTP/1.1\r\n{KEY}Connection: close\r\n\r\n"
        return answer(client, request)

    assert sorted(ids(listed(5000)[1])) == ["p0", "p2"]
    status, document = listed(5001)
    assert (status, document["field"]) == (422, "exclude")
    for count in (6000, 60_000):
        status, document = listed(count)
        assert (status, document["status"]) == (414, 414)


def test_large_headers_and_broken_http_get_problem_documents(client):
    assert problem(client.get("/healthz", headers={"X": "x" * 2_000_000})) == (431, None)
    assert answer(client, "GET /a b HTTP/1.1\r\n\r\n")[1]["status"] == 400
    assert client.get("/healthz").status_code == 200


def test_more_silent_connections_than_open_files_keep_nobody_out(wherenext):
    server = wherenext.serve("--no-retrain")
    if not hasattr(resource, "prlimit"):
        pytest.skip("needs Linux")
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (400, 400))
    with ExitStack() as stack:
        for number in range(500):
            stack.enter_context(connect(server.client))
            if number % 50 == 49:
                fresh = {"Connection": "close"}
                assert server.client.get("/healthz", headers=fresh).status_code == 200
        assert server.client.put("/pois/p", json={}).status_code == 201


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_server_that_is_still_starting_stops_cleanly(wherenext, workers, number):
    options = {"start_new_session": True}
    server = wherenext.start("serve", "--workers", workers, kind=Server, options=options)
    parent = psutil.Process(server.process.pid)
    eventually(lambda: "Starting" in server.log and len(parent.children()) >= workers // 2 * 3)
    time.sleep(0.1)
    os.killpg(server.process.pid, number)  # to the whole group, as a terminal and systemd do
    assert server.process.wait(15) == 0
    assert "traceback" not in server.log.lower()
