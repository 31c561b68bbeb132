"""The median time of each route, one request at a time, and with no answer from a cache.

python -m benchmarks.serving.routes DATA_DIR

DATA_DIR is the data folder of a trained service, and is copied.
"""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from threading import Event
from urllib.parse import quote

import numpy as np
import psutil
import typer

from benchmarks.serving.servers import KEY, Server, copy_of, wherenext

Request = tuple[str, str, object]
ROUNDS, TURN_SECONDS = 8, 0.05


def requests(server: Server) -> dict[str, Callable[[int], Request]]:
    """Each takes a number that is never repeated."""
    get = server.client.get
    users = [user["user_id"] for user in get("/admin/users?random=true&limit=100").json()["items"]]
    homes = [get(f"/users/{user}/checkins?limit=1").json()["items"][0] for user in users]
    pois = [poi["poi_id"] for poi in get("/pois?limit=5000").json()["items"]]
    categories = get("/categories").json()["items"]
    rare = min(categories, key=lambda c: c["places"])["category"] if categories else "none"
    heavy = [{"user_id": "heavy", "poi_id": pois[n * n % len(pois)]} for n in range(5000)]
    server.client.post("/checkins", json=heavy).raise_for_status()

    def listed(path: str) -> Callable[[int], Request]:
        def request(n: int) -> Request:
            home = homes[n % len(users)]
            here = f"lat={home['lat']}&lon={home['lon']}"
            url = path.format(user=users[n % len(users)], here=here, poi=pois[n % len(pois)])
            return "GET", f"{url}&exclude=none{n}", None

        return request

    plain = "/users/{user}/recommendations?"
    return {
        "recommendations": listed(plain),
        "radius of 100 m": listed(plain + "{here}&radius_km=0.1"),
        "radius of 100 km": listed(plain + "{here}&radius_km=100"),
        "a rare category": listed(f"{plain}category={quote(rare)}"),
        "k=100": listed(plain + "k=100"),
        "5,000 check-ins": listed("/users/heavy/recommendations?"),
        "an unknown user": listed("/users/unknown/recommendations?"),
        "similar": listed("/pois/{poi}/similar?"),
        "next": listed("/users/{user}/next?"),
        "tour": listed("/users/{user}/tour?{here}"),
        "anonymous": lambda n: ("POST", "/recommendations", {"visited": pois[n % 99 :: 999]}),
        "rank 100": lambda n: ("POST", f"/users/{users[0]}/rank", {"poi_ids": pois[:100]}),
        "100 users": lambda n: ("POST", "/recommendations/batch", {"user_ids": users}),
        "catalogue search": listed("/pois?q=park"),
        "history": listed("/users/{user}/checkins?"),
        "console: page": lambda n: ("GET", "/", None),
        "console: places": lambda n: ("GET", "/pois?limit=10000", None),
        "console: categories": lambda n: ("GET", "/categories", None),
        "console: users": lambda n: ("GET", "/admin/users?random=true", None),
        "console: models": lambda n: ("GET", "/admin/models", None),
        "console: overview": lambda n: ("GET", "/admin/overview", None),
        "check-in": lambda n: ("POST", "/checkins", {"user_id": f"new{n}", "poi_id": pois[0]}),
        "catalogue edit": lambda n: ("PATCH", f"/pois/{pois[1]}", {"name": f"Name {n}"}),
        "user export": lambda n: ("GET", f"/users/{users[n % len(users)]}/export", None),
        "erasure": lambda n: ("DELETE", f"/users/{users.pop()}", None),
    }


def seconds_for(connection: HTTPConnection, method: str, path: str, body: object) -> float:
    headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
    started = time.perf_counter()
    connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
    response = connection.getresponse()
    text = response.read()
    assert response.status < 300, (path, text)
    return time.perf_counter() - started


@contextmanager
def editing(server: Server, edit: Callable[[int], Request]) -> Iterator[None]:
    """Ten times a second."""
    stop = Event()

    def keep_editing() -> None:
        connection = HTTPConnection("127.0.0.1", server.client.base_url.port)
        for number in count():
            if stop.wait(0.1 - seconds_for(connection, *edit(number))):
                return

    with ThreadPoolExecutor(1) as thread:
        edits = thread.submit(keep_editing)
        try:
            yield
        finally:
            stop.set()
    edits.result()


def main(data_dir: Path) -> None:
    with copy_of(data_dir) as variables, wherenext(variables) as server:
        routes, numbers = requests(server), count()
        connection = HTTPConnection("127.0.0.1", server.client.base_url.port)

        def once(name: str) -> float:
            return seconds_for(connection, *routes[name](next(numbers)))

        for _ in range(200):
            once("recommendations")
        # In turns, so that a machine's changing pace touches each route alike.
        times: dict[str, list[float]] = {name: [] for name in routes if name != "erasure"}
        for name in [*times] * ROUNDS:
            once(name)  # a name search starts afresh after the edits of the round before
            started = time.perf_counter()
            while time.perf_counter() - started < TURN_SECONDS:
                times[name].append(once(name))
        with editing(server, routes["catalogue edit"]):
            times["during edits"] = [once("recommendations") for _ in range(3000)]
        times["erasure"] = [once("erasure") for _ in range(50)]
        for name, seconds in times.items():
            median, p99 = np.percentile(seconds, [50, 99]) * 1000
            print(f"{name:20} {median:8.2f} ms, p99 {p99:.1f}")
        resident = psutil.Process(server.pid).memory_info().rss
        print(f"ready in {server.seconds_to_start:.1f} s; {resident / 1e6:.0f} MB resident")


if __name__ == "__main__":
    typer.run(main)
