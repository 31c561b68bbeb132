"""Adds check-ins, and keeps each place's count of visitors exact."""

from collections.abc import Iterator

import polars as pl
from sqlalchemy import func, select

from app.database import bulk
from app.database.change import Change
from app.database.tables import NO_TIME, checkins, pois
from app.importing.ahead import one_ahead
from app.importing.combining import distinct, numbered_users
from app.importing.report import Report
from app.importing.staging import Staged
from app.importing.storing.turns import Turns
from app.importing.storing.users import touch_users, user_keys
from training.progress import Progress

CHUNK_ROWS = 200_000
_PAIR = ["user_key", "poi_key"]
_KEY = [*_PAIR, "time"]
_UNTIMED = pl.col("time") == NO_TIME


def store_checkins(
    turns: Turns, staged: Staged, poi_keys: pl.DataFrame, report: Report, progress: Progress
) -> None:
    waiting = staged.checkins
    bands = (_prepared(band, poi_keys, waiting.is_large) for band in waiting.bands())
    for number, (names, rows, given) in enumerate(one_ahead(bands)):
        done = 0
        for chunk in _chunks(rows):
            first, last = chunk["user"][0], chunk["user"][-1]
            with turns.change() as change:
                keys = user_keys(change, names["user_id"][first : last + 1], report)
                _store(change, chunk.hstack(keys.drop("user_id")[chunk["user"] - first]), report)
            done += chunk.height
            progress("Storing check-ins", (number + done / rows.height) / waiting.band_count)
        report.repeats += given
    report.repeats -= report.checkins
    if report.checkins:
        # Once, not for each chunk, which would keep every reader waiting for the catalogue.
        with turns.change() as change:
            change.announce_catalogue()


def _prepared(
    band: pl.DataFrame, poi_keys: pl.DataFrame, is_large: bool
) -> tuple[pl.DataFrame, pl.DataFrame, int]:
    """The band's users, its distinct check-ins, and how many rows it had."""
    rows = band.join(poi_keys, on="poi_id").drop("poi_id")
    # Neighbours share places, so a chunk of them has fewer counts of visitors to update.
    names = numbered_users(rows, pl.col("poi_key").median() if is_large else pl.col("origin").min())
    return names, distinct(rows.join(names, on="user_id").drop("user_id")), band.height


def _chunks(rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """A user's visits without a time go in as they came, even if they span chunks."""
    if rows.select(_UNTIMED.any()).item():
        rows = rows.sort("user", "origin")
    return rows.iter_slices(CHUNK_ROWS)


def _store(change: Change, rows: pl.DataFrame, report: Report) -> None:
    """No other writer runs meanwhile, so what is not stored now can be appended unchecked."""
    connection = change.connection
    query = select(*checkins.primary_key.columns, checkins.c.visits.label("stored"))
    known = rows.filter("known").select(_PAIR).unique().sort(_PAIR)
    stored = bulk.fetch(connection, query, checkins, known)
    rows = rows.join(stored, on=_KEY, how="left", maintain_order="left")
    unseen, recounted = pl.col("stored").is_null(), pl.col("visits") > pl.col("stored")
    new = _with_arrival(change, rows.filter(unseen))
    # Most files leave these at their defaults, and each column costs time.
    extra = [name for name in ("arrival", "checkin_id") if new[name].count()]
    extra += ["visits"] if (new["visits"] != 1).any() else []
    bulk.append(connection, checkins, new.select(*_KEY, *extra))
    bulk.amend(connection, checkins, rows.filter(recounted).select(*_KEY, "visits"))
    touch_users(change, rows.filter(unseen | recounted))

    pair = pl.col("user_key") * (1 << 31) + pl.col("poi_key")
    first_visits = (
        new.select(_PAIR).filter(pair.is_first_distinct()).join(stored, on=_PAIR, how="anti")
    )
    gains = first_visits.group_by(key="poi_key").len("visitors").sort("key")
    bulk.amend(connection, pois, gains, add="visitors", revision=change.revision)
    report.checkins += new.height
    report.recounted += rows.select(recounted.sum()).item()


def _with_arrival(change: Change, new: pl.DataFrame) -> pl.DataFrame:
    """Numbers each user's visits without a time on from those already stored."""
    if not new.select(_UNTIMED.any()).item():
        return new.with_columns(arrival=None)
    query = select(checkins.c.user_key, func.max(checkins.c.arrival).label("last"))
    known = new.filter(_UNTIMED, "known").select("user_key").unique()
    last = bulk.fetch(change.connection, query.group_by(checkins.c.user_key), checkins, known)
    arrival = pl.col("last").fill_null(0) + _UNTIMED.cum_sum().over("user_key")
    new = new.join(last, on="user_key", how="left", maintain_order="left")
    return new.with_columns(arrival=pl.when(_UNTIMED).then(arrival)).sort(_KEY)
