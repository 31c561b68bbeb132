"""Adds check-ins and feedback, with their users."""

from collections.abc import Iterator

import polars as pl
from sqlalchemy import func, select

from app.database import bulk
from app.database.change import Change
from app.database.tables import NO_TIME, checkins, feedback, pois, users
from app.importing.combining import distinct, numbered_users
from app.importing.report import Report
from app.importing.staging import Staged
from app.importing.storing.turns import Turns
from training.progress import Progress

CHUNK_ROWS = 100_000
_PAIR = ["user_key", "poi_key"]
_KEY = [*_PAIR, "time"]


def store_checkins(
    turns: Turns, staged: Staged, poi_keys: pl.DataFrame, report: Report, progress: Progress
) -> None:
    for number, band in enumerate(staged.bands()):
        names = numbered_users(band)
        rows = band.join(names, on="user_id").join(poi_keys, on="poi_id").drop("user_id", "poi_id")
        rows, done = distinct(rows), 0
        report.repeats += band.height
        for chunk in _chunks(rows):
            present = names.slice(chunk["user"][0], chunk["user"][-1] - chunk["user"][0] + 1)
            with turns.change() as change:
                _store_chunk(
                    change,
                    chunk.join(
                        _user_keys(change, present, report), on="user", maintain_order="left"
                    ),
                    report,
                )
            done += chunk.height
            progress("Storing check-ins", (number + done / rows.height) / staged.band_count)
    report.repeats -= report.checkins
    if report.checkins:
        # Once, not for each chunk, which would keep every reader waiting for the catalogue.
        with turns.change() as change:
            change.announce_catalogue()


def _chunks(rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """A user's visits without a time go in as they came, even if they span chunks."""
    if (rows["time"] == NO_TIME).any():
        return rows.sort("user", "origin").iter_slices(CHUNK_ROWS)
    return rows.iter_slices(CHUNK_ROWS)


def _user_keys(change: Change, names: pl.DataFrame, report: Report) -> pl.DataFrame:
    """Looked up under the lock, since a user may be erased or merged in mid-import."""
    query = select(users.c.user_id, users.c.key)
    stored = bulk.fetch(change.connection, query, users, names.select("user_id"))
    new = names.join(stored, on="user_id", how="anti", maintain_order="left").select("user_id")
    new = new.with_columns(key=pl.Series(change.new_user_keys(new.height), dtype=pl.Int64))
    bulk.append(change.connection, users, new.with_columns(revision=change.revision))
    report.users += new.height
    keys = pl.concat([stored.with_columns(known=True), new.with_columns(known=False)])
    return names.join(keys, on="user_id").rename({"key": "user_key"}).drop("user_id")


def _store_chunk(change: Change, rows: pl.DataFrame, report: Report) -> None:
    """No other writer runs meanwhile, so what is not stored now can be appended unchecked."""
    connection = change.connection
    query = select(*checkins.primary_key.columns, checkins.c.visits.label("stored"))
    stored = bulk.fetch(connection, query, checkins, rows.filter("known").select(_PAIR).unique())
    rows = rows.join(stored, on=_KEY, how="left", maintain_order="left")
    new = _with_arrival(change, rows.filter(pl.col("stored").is_null()))
    # Most files leave these at their defaults, and each column costs time.
    extra = [name for name in ("arrival", "checkin_id") if new[name].count()]
    extra += ["visits"] if (new["visits"] != 1).any() else []
    bulk.append(connection, checkins, new.select(*_KEY, *extra))
    recounted = rows.filter(pl.col("visits") > pl.col("stored"))
    bulk.amend(connection, checkins, recounted.select(*_KEY, "visits"))
    _touch(
        change, pl.concat([new.select("user_key", "known"), recounted.select("user_key", "known")])
    )

    first_visits = new.select(_PAIR).unique().join(stored, on=_PAIR, how="anti")
    gains = first_visits.group_by(key="poi_key").len("visitors").sort("key")
    bulk.amend(connection, pois, gains, add="visitors", revision=change.revision)
    report.checkins += new.height
    report.recounted += recounted.height


def _with_arrival(change: Change, new: pl.DataFrame) -> pl.DataFrame:
    """Numbers each user's visits without a time on from those already stored."""
    untimed = pl.col("time") == NO_TIME
    if not new.select(untimed.any()).item():
        return new.with_columns(arrival=None)
    query = select(checkins.c.user_key, func.max(checkins.c.arrival).label("last"))
    known = new.filter(untimed, "known").select("user_key").unique()
    last = bulk.fetch(change.connection, query.group_by(checkins.c.user_key), checkins, known)
    arrival = pl.col("last").fill_null(0) + untimed.cum_sum().over("user_key")
    new = new.join(last, on="user_key", how="left", maintain_order="left")
    return new.with_columns(arrival=pl.when(untimed).then(arrival)).sort(_KEY)


def _touch(change: Change, rows: pl.DataFrame) -> None:
    keys = rows.filter("known").select(key="user_key").unique()
    bulk.amend(change.connection, users, keys, revision=change.revision)


def store_feedback(turns: Turns, staged: Staged, poi_keys: pl.DataFrame, report: Report) -> None:
    key = [column.name for column in feedback.primary_key]
    for chunk in staged.feedback.join(poi_keys, on="poi_id").iter_slices(CHUNK_ROWS):
        names = chunk.select(pl.col("user_id").unique()).with_columns(user="user_id")
        with turns.change() as change:
            keys = _user_keys(change, names, report)
            rows = chunk.join(keys, left_on="user_id", right_on="user").unique(key)
            stored = bulk.fetch(change.connection, select(feedback), feedback, rows.select(key))
            new = rows.join(stored, on=key, how="anti")
            bulk.append(change.connection, feedback, new.select(*key, "request_id"))
            _touch(change, new)
        report.feedback += new.height
