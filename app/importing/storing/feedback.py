"""Adds an export's clicks and dismissals."""

import polars as pl
from sqlalchemy import select

from app.database import bulk
from app.database.tables import feedback
from app.importing.report import Report
from app.importing.staging import Staged
from app.importing.storing.turns import Turns
from app.importing.storing.users import touch_users, user_keys

CHUNK_ROWS = 50_000


def store_feedback(turns: Turns, staged: Staged, poi_keys: pl.DataFrame, report: Report) -> None:
    key = [column.name for column in feedback.primary_key]
    for chunk in staged.feedback.join(poi_keys, on="poi_id").iter_slices(CHUNK_ROWS):
        with turns.change() as change:
            keys = user_keys(change, chunk["user_id"].unique(), report)
            rows = chunk.join(keys, on="user_id").unique(key)
            stored = bulk.fetch(change.connection, select(feedback), feedback, rows.select(key))
            new = rows.join(stored, on=key, how="anti")
            bulk.append(change.connection, feedback, new.select(*key, "request_id"))
            touch_users(change, new)
        report.feedback += new.height
