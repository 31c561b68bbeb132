"""What users stored, as frames with their own ids in place of keys."""

from collections.abc import Iterator

import polars as pl
from sqlalchemy import Column, Connection, Select, select

from app.database.bulk import read
from app.database.tables import NO_TIME, checkins, feedback, pois, state, users
from app.exporting.folder import HEADERS
from training.progress import Progress

KEYS_AT_ONCE = 2000


class Tables:
    """Each table comes in batches, at least one, with the columns that `HEADERS` gives it."""

    def __init__(self, snapshot: Connection, progress: Progress) -> None:
        self.snapshot, self.progress = snapshot, progress
        counters = select(state.c.next_user_key, state.c.next_poi_key)
        self._users, self._pois = snapshot.execute(counters).one()
        self.user_ids = self._ids(users.c.user_id, self._users)
        self.poi_ids = self._ids(pois.c.poi_id, self._pois)

    def pois(self) -> Iterator[pl.DataFrame]:
        query = select(*(pois.c[name] for name in HEADERS["pois"])).order_by(pois.c.key)
        return self._batches(query, pois.c.key, self._pois)

    def checkins(self) -> Iterator[pl.DataFrame]:
        """The order of the rows is what carries the arrival of visits without a time."""
        for rows in self._batches(select(checkins), checkins.c.user_key, self._users):
            yield self._named(rows.sort("user_key", "time", "arrival", "poi_key"), "checkins")

    def feedback(self) -> Iterator[pl.DataFrame]:
        for rows in self._batches(select(feedback), feedback.c.user_key, self._users):
            yield self._named(rows.sort("user_key", "time", "kind", "poi_key"), "feedback")

    def _named(self, rows: pl.DataFrame, table: str) -> pl.DataFrame:
        time = pl.from_epoch("time", "us").dt.replace_time_zone("UTC")
        return rows.with_columns(
            user_id=self.user_ids.gather(rows["user_key"]),
            poi_id=self.poi_ids.gather(rows["poi_key"]),
            timestamp=pl.when(pl.col("time") != NO_TIME).then(time),
        ).select(HEADERS[table])

    def _ids(self, column: Column[str], count: int) -> pl.Series:
        """By key, with nulls for erased users."""
        keys, ids = read(self.snapshot, select(column.table.c.key, column))
        return pl.repeat(None, count, dtype=pl.String, eager=True).scatter(keys, ids)

    def _batches(self, query: Select, key: Column[int], count: int) -> Iterator[pl.DataFrame]:
        for first in range(0, count + 1, KEYS_AT_ONCE):
            self.progress(f"Exporting {key.table.name}", first / (count + 1))
            yield read(self.snapshot, query.where(key >= first, key < first + KEYS_AT_ONCE))
