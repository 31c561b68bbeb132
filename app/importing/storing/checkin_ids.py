"""A `checkin_id` names one check-in, within the files and in the database."""

import polars as pl
from sqlalchemy import select

from app.database import bulk
from app.database.database import Database
from app.database.tables import checkins, pois, users
from app.importing.staging import Staged

_CONTENT = ["user_id", "poi_id", "time"]
_STORED = (
    select(checkins.c.checkin_id, users.c.user_id, pois.c.poi_id, checkins.c.time)
    .join(users, users.c.key == checkins.c.user_key)
    .join(pois, pois.c.key == checkins.c.poi_key)
)


def refuse_reused_ids(database: Database, staged: Staged) -> None:
    with database.read() as connection:
        some = select(checkins.c.checkin_id).where(checkins.c.checkin_id.is_not(None)).limit(1)
        any_stored = connection.scalar(some) is not None
    rows = staged.checkins.rows().drop_nulls("checkin_id").select("origin", "checkin_id", *_CONTENT)
    if not any("checkin_id" in reading.columns for reading in staged.readings):
        return
    for band in range(staged.checkins.band_count):
        given = rows.filter(
            pl.col("checkin_id").hash() % staged.checkins.band_count == band
        ).collect()
        owners = [given.filter(pl.col("checkin_id").is_duplicated()).sort("origin").drop("origin")]
        for ids in given.select("checkin_id").iter_slices(100_000) if any_stored else []:
            with database.snapshot() as connection:
                owners.insert(0, bulk.fetch(connection, _STORED, checkins, ids))
        first = pl.concat(owners).unique("checkin_id", keep="first")
        reused = given.join(first, on="checkin_id", how="semi").join(
            first, on=first.columns, how="anti"
        )
        staged.refuse(
            reused.with_columns(
                fault=pl.format("checkin_id '{}' already names another check-in", "checkin_id"),
                row=pl.concat_str(*_CONTENT, "checkin_id", separator=","),
            )
        )
