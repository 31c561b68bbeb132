"""Lets a running service's writers in between an import's transactions."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from app.database.change import Change
from app.database.database import Database

# A writer that finds SQLite locked sleeps up to 0.1 s between tries, and holds no place in a queue.
_PAUSE_SECONDS = 0.11
_LONGEST_TURN_SECONDS = 0.5
# Holds the pages that one chunk changes, so that each is written once.
_CACHE_KIB = 65_536


class Turns:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._started = self._ended = 0.0

    @contextmanager
    def change(self) -> Iterator[Change]:
        now = time.monotonic()
        if now - self._ended >= _PAUSE_SECONDS:
            self._started = now
        elif self.database.is_sqlite and now - self._started > _LONGEST_TURN_SECONDS:
            time.sleep(self._ended + _PAUSE_SECONDS - now)
            self._started = time.monotonic()
        with self.database.change() as change:
            if self.database.is_sqlite:
                change.connection.exec_driver_sql(f"PRAGMA cache_size=-{_CACHE_KIB}")
            yield change
        self._ended = time.monotonic()
