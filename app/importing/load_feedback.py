"""Stores staged feedback, by the rules that the API follows."""

import polars as pl
from sqlalchemy import bindparam, delete, select

from wherenext.app.database.bulk import bulk_insert, select_by_keys
from wherenext.app.database.clock import now
from wherenext.app.database.tables import NO_TIME, feedback
from wherenext.app.database.transaction import WriteTransaction
from wherenext.app.importing.load_entities import YieldingTransactions, bump_user_revisions
from wherenext.app.importing.report import Report
from wherenext.app.importing.staging import Staged
from wherenext.recommender.types import FEEDBACK_KINDS

CHUNK_FEEDBACK = 50_000
_PAIR = ["user_key", "poi_key"]
_KEY = [*_PAIR, "kind", "time"]
_DELETE = delete(feedback).where(*(feedback.c[name] == bindparam(name) for name in _KEY))
_KIND, _TIME = pl.col("kind"), pl.col("time")
_ONCE = _KIND.is_in([name for name, kind in FEEDBACK_KINDS.items() if kind.once])
_CANCELLED = pl.any_horizontal(
    _KIND.is_in(kind.cancels) & (_TIME.filter(kind=name).max().over(_PAIR) > _TIME)
    for name, kind in FEEDBACK_KINDS.items()
    if kind.cancels
).fill_null(False)


def store_feedback(
    transactions: YieldingTransactions, staged: Staged, poi_keys: pl.DataFrame, report: Report
) -> None:
    for partition in staged.feedback.partitions():
        rows = partition.join(poi_keys, on="poi_id").sort("user_id", "origin")
        for chunk in rows.iter_slices(CHUNK_FEEDBACK):
            with transactions.change() as change:
                keys = transactions.user_keys(change, chunk["user_id"], report)
                report.feedback += _store(change, chunk.hstack(keys).drop_nulls("user_key"))


def _store(change: WriteTransaction, rows: pl.DataFrame) -> int:
    users = rows.filter("known").select("user_key").unique()
    stored = select_by_keys(change.connection, select(feedback), feedback, users)
    # Feedback without a time is given now, unless the same was given before.
    again = rows.filter(time=NO_TIME).join(stored, on=_KEY[:3], how="anti").unique(_KEY[:3])
    rows = rows.filter(_TIME != NO_TIME).vstack(again.with_columns(time=pl.lit(now(), pl.Int64)))
    both = pl.concat([stored, rows.sort("time")], how="diagonal").with_columns(cancelled=_CANCELLED)
    is_new = pl.col("origin").is_not_null()
    if withdrawn := both.filter("cancelled", ~is_new).select(_KEY).to_dicts():
        change.connection.execute(_DELETE, withdrawn)
    first = pl.struct(*_KEY[:3], pl.when(~_ONCE).then(_TIME)).is_first_distinct()
    new = both.filter(~pl.col("cancelled")).filter(first, is_new)
    bulk_insert(change.connection, feedback, new.select(*_KEY, "request_id"))
    bump_user_revisions(change, new)
    return new.height
