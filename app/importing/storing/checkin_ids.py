"""A `checkin_id` names one check-in, within the files and in the database."""

import polars as pl
from sqlalchemy import select

from app.checkins.known import VISITS_WITH_IDS
from app.database import bulk
from app.database.database import Database
from app.database.tables import checkins
from app.importing.staging import Staged

_FIELDS = ["user_id", "poi_id", "time", "checkin_id"]
_ANY_STORED = select(checkins.c.checkin_id).where(checkins.c.checkin_id.is_not(None)).limit(1)


def refuse_reused_ids(database: Database, staged: Staged) -> None:
    """An id belongs to its stored check-in, or else to the first row that has it."""
    if not any("checkin_id" in reading.columns for reading in staged.readings):
        return
    with database.read() as connection:
        any_stored = connection.scalar(_ANY_STORED) is not None
    for band in staged.checkins.bands() if any_stored else ():
        for rows in band.drop_nulls("checkin_id").iter_slices(100_000):
            ids = rows.select("checkin_id")
            with database.snapshot() as connection:
                owners = bulk.fetch(connection, VISITS_WITH_IDS, checkins, ids)
            _refuse_others(staged, rows, owners)

    # The hashes of millions of ids fit in memory, where the ids would not.
    named, code = staged.checkins.rows().drop_nulls("checkin_id"), pl.col("checkin_id").hash()
    codes = named.select(code).collect(engine="streaming").to_series().sort()
    repeated = codes[1:].filter(codes[1:] == codes[:-1])
    if len(repeated):
        rows = named.filter(code.is_in(repeated.implode())).collect(engine="streaming")
        _refuse_others(staged, rows, rows.sort("origin").unique("checkin_id", keep="first"))


def _refuse_others(staged: Staged, rows: pl.DataFrame, owners: pl.DataFrame) -> None:
    reused = rows.join(owners, on="checkin_id", how="semi").join(owners, on=_FIELDS, how="anti")
    fault = pl.format("checkin_id '{}' already names another check-in", "checkin_id")
    staged.refuse(reused.with_columns(fault=fault, row=pl.concat_str(_FIELDS, separator=",")))
