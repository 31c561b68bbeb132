"""Load on a real server, which remembers what was acknowledged."""

import threading
import time
from collections import Counter
from contextlib import closing

import httpx
from sqlalchemy import select

from tests.support.programs import eventually
from tests.support.town import USERS
from wherenext.app.database.engine import Database
from wherenext.app.database.tables import checkins

LONGEST_SECONDS = 240


class Traffic:
    """Each thread checks in at its top recommendation, and retries until that is acknowledged."""

    def __init__(self, server, threads=3, pause=0.01):
        self.statuses = Counter()  # None stands for a broken connection
        self.acknowledged = set()
        self.stale = []  # lists that still held a place after the check-in there
        self._client = httpx.Client(
            base_url=server.url, headers=server.client.headers, timeout=30, trust_env=False
        )
        self._pause = pause
        self._deadline = time.monotonic() + LONGEST_SECONDS
        self._threads = [
            threading.Thread(target=self._run, args=(n, threads)) for n in range(threads)
        ]
        self._lock = threading.Lock()

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_error):
        self._deadline = 0
        for thread in self._threads:
            thread.join()
        self._client.close()

    def flow(self, checkins=20):
        """Waits until this many more check-ins are acknowledged."""
        goal = len(self.acknowledged) + checkins
        eventually(lambda: len(self.acknowledged) >= goal)

    def assert_nothing_lost(self, settings):
        with closing(Database.open(settings)) as database, database.read() as connection:
            sent = select(checkins.c.checkin_id).where(checkins.c.checkin_id.is_not(None))
            stored = connection.scalars(sent).all()
        assert self.acknowledged <= set(stored)
        assert len(stored) == len(set(stored))
        # Each thread may have been stopped between a commit and its acknowledgement.
        assert len(stored) <= len(self.acknowledged) + len(self._threads)
        assert self.stale == []

    def assert_undisturbed(self, settings):
        assert set(self.statuses) == {200, 201}
        self.assert_nothing_lost(settings)

    def _run(self, number, step):
        while True:
            path = f"/users/user{number % USERS + 1}/recommendations"
            if (places := self._places(path)) is None:
                return
            checkin = {
                "user_id": path.split("/")[2],
                "poi_id": places[0] if places else "p1",
                "checkin_id": f"load-{number}",
            }
            if self._send("POST", "/checkins", json=checkin) is None:
                return
            self.acknowledged.add(checkin["checkin_id"])
            if checkin["poi_id"] in (self._places(path) or []):
                self.stale.append(checkin)
            number += step

    def _places(self, path):
        answer = self._send("GET", path)
        return answer and [item["poi_id"] for item in answer["items"]]

    def _send(self, method, path, **options):
        while time.monotonic() < self._deadline:
            time.sleep(self._pause)
            try:
                response = self._client.request(method, path, **options)
            except httpx.TransportError:
                response = None
            with self._lock:
                self.statuses[response and response.status_code] += 1
            if response and response.is_success:
                return response.json()
            time.sleep(0.05)
        return None
