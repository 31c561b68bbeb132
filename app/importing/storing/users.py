"""The users of one chunk."""

import polars as pl
from sqlalchemy import select

from app.database import bulk
from app.database.change import Change
from app.database.tables import users
from app.importing.report import Report


def user_keys(change: Change, user_ids: pl.Series, report: Report) -> pl.DataFrame:
    """In the same order: each `user_key`, and whether it was `known` or has just been added.

    Looked up under the lock, since a user may be erased or merged in mid-import.
    """
    wanted = user_ids.to_frame("user_id")
    stored = bulk.fetch(change.connection, select(users.c.user_id, users.c.key), users, wanted)
    new = wanted.join(stored, on="user_id", how="anti", maintain_order="left")
    new = new.with_columns(key=pl.Series(change.new_user_keys(new.height), dtype=pl.Int64))
    bulk.append(change.connection, users, new.with_columns(revision=change.revision))
    report.users += new.height
    keys = pl.concat([stored.with_columns(known=True), new.with_columns(known=False)])
    return wanted.join(keys, on="user_id", maintain_order="left").rename({"key": "user_key"})


def touch_users(change: Change, rows: pl.DataFrame) -> None:
    keys = rows.filter("known").select(key="user_key").unique()
    bulk.amend(change.connection, users, keys, revision=change.revision)
