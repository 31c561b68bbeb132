"""Stores staged check-ins, and keeps each place's count of visitors exact."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl
from sqlalchemy import inspect, select

from wherenext.app.checkins.existing import VISITS_WITH_ALIASES, VISITS_WITH_IDS
from wherenext.app.checkins.positions import forget_positions
from wherenext.app.database.bulk import bulk_insert, bulk_update, read_frame, select_by_keys
from wherenext.app.database.clock import now
from wherenext.app.database.engine import Database
from wherenext.app.database.tables import NO_TIME, checkin_aliases, checkins, pois
from wherenext.app.database.transaction import WriteTransaction
from wherenext.app.importing.dedupe import dedupe_checkins, numbered_users
from wherenext.app.importing.load_entities import MERGED, YieldingTransactions, bump_user_revisions
from wherenext.app.importing.report import Report
from wherenext.app.importing.spool import prefetch
from wherenext.app.importing.staging import Staged
from wherenext.training.config import Progress

CHUNK_ROWS = 200_000
_PAIR = ["user_key", "poi_key"]
_KEY = [*_PAIR, "time"]
_UNTIMED = pl.col("time") == NO_TIME


def store_checkins(
    transactions: YieldingTransactions,
    staged: Staged,
    poi_keys: pl.DataFrame,
    report: Report,
    progress: Progress,
) -> None:
    spool, of_the_erased = staged.checkins, set[int]()
    partitions = (
        _prepared(partition, poi_keys, spool.is_large) for partition in spool.partitions()
    )
    for number, (names, rows, given) in enumerate(prefetch(partitions)):
        done = 0
        for chunk in _chunks(rows):
            first, last = chunk["user"][0], chunk["user"][-1]
            with transactions.change() as change:
                keys = transactions.user_keys(change, names["user_id"][first : last + 1], report)
                keyed = chunk.hstack(keys[chunk["user"] - first])
                of_the_erased.update(keyed.filter(pl.col("user_key").is_null())["poi_key"])
                keyed = keyed.drop_nulls("user_key")
                # Two users who were merged meanwhile may share a check-in.
                merged = keys["user_key"].is_duplicated().any()
                _store(change, keyed.unique(_KEY) if merged else keyed, report)
            done += chunk.height
            progress("Storing check-ins", (number + done / rows.height) / spool.partition_count)
        report.repeats += given
    report.repeats -= report.checkins
    if report.checkins or of_the_erased:
        # Once, not for each chunk, which would keep every reader waiting for the catalogue.
        with transactions.change() as change:
            forget_positions(change, of_the_erased)
            change.bump_catalogue_revision()


def _prepared(
    partition: pl.DataFrame, poi_keys: pl.DataFrame, is_large: bool
) -> tuple[pl.DataFrame, pl.DataFrame, int]:
    """The partition's users, its distinct check-ins, and how many rows it had."""
    rows = partition.join(poi_keys, on="poi_id").drop("poi_id")
    # Neighbours share places, so a chunk of them has fewer counts of visitors to update.
    names = numbered_users(rows, pl.col("poi_key").median() if is_large else pl.col("origin").min())
    rows = dedupe_checkins(rows.join(names, on="user_id").drop("user_id"))
    # Only check-ins that their times leave unordered need an arrival, which slows the insert.
    moment = pl.col("time") ^ (pl.col("user").cast(pl.Int64) * (1 << 31))
    tied = _UNTIMED | moment.is_in(_repeated(rows.select(moment).to_series()).implode())
    arrival = pl.when(tied).then("origin").rank("ordinal").cast(pl.Int64) + now()
    return names, rows.with_columns(arrival=arrival), partition.height


def _repeated(numbers: pl.Series) -> pl.Series:
    ordered = np.sort(numbers.to_numpy())
    return pl.Series(ordered[1:][ordered[1:] == ordered[:-1]])


def _chunks(rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """A user's visits without a time go in as they came, even if they span chunks."""
    if rows.select(_UNTIMED.any()).item():
        rows = rows.sort("user", "origin")
    return rows.iter_slices(CHUNK_ROWS)


def _store(change: WriteTransaction, rows: pl.DataFrame, report: Report) -> None:
    """No other writer runs meanwhile, so what is not stored now can be appended unchecked."""
    connection = change.connection
    query = select(
        *checkins.primary_key.columns,
        checkins.c.visits.label("stored"),
        checkins.c.rating.label("rated"),
    )
    known = rows.filter("known").select(_PAIR).unique().sort(_PAIR)
    stored = select_by_keys(connection, query, checkins, known)
    rows = rows.join(stored, on=_KEY, how="left", maintain_order="left")
    unseen, recounted = pl.col("stored").is_null(), pl.col("visits") > pl.col("stored")
    changed = ~unseen & (recounted | (pl.col("rating") != pl.col("rated").fill_null(0)))
    # A known user may have a stored check-in with the same time, which comes first.
    new = rows.filter(unseen).with_columns(
        pl.col("arrival").fill_null(pl.when("known").then(now()))
    )
    for part in new.filter(pl.col("arrival").is_null()), new.drop_nulls("arrival").sort(_KEY):
        # Most files leave these at their defaults, and each column costs time.
        extra = [name for name in ("arrival", "checkin_id", "rating") if part[name].count()]
        extra += ["visits"] if (part["visits"] != 1).any() else []
        bulk_insert(connection, checkins, part.select(*_KEY, *extra))
    values = pl.max_horizontal("visits", "stored"), pl.coalesce("rating", "rated")
    bulk_update(connection, checkins, rows.filter(changed).select(*_KEY, *values))
    bump_user_revisions(change, rows.filter(unseen | changed))

    pair = pl.col("user_key") * (1 << 31) + pl.col("poi_key")
    first_visits = (
        new.select(_PAIR).filter(pair.is_first_distinct()).join(stored, on=_PAIR, how="anti")
    )
    visitors = first_visits.group_by(key="poi_key").len("visitors")
    added = pl.col("visits").cast(pl.Int64) - pl.col("stored").fill_null(0)
    visits = rows.filter(unseen | recounted).group_by(key="poi_key").agg(checkins=added.sum())
    gains = visits.join(visitors, on="key", how="left").fill_null(0).sort("key")
    bulk_update(connection, pois, gains, add=["visitors", "checkins"], revision=change.revision)
    report.checkins += new.height
    report.recounted += rows.select(changed.sum()).item()


_FIELDS = ["user_id", "poi_id", "time", "checkin_id"]
_ANY_STORED = select(checkins.c.checkin_id).where(checkins.c.checkin_id.is_not(None)).limit(1)
[_ID_INDEX] = (index for index in checkins.indexes if "checkin_id" in index.columns)


@contextmanager
def id_index_deferred(database: Database, staged: Staged) -> Iterator[None]:
    """Builds the index of a first, large load of ids once, at its end.

    SQLite would rewrite all of it at each commit. A service that has no ids yet looks none up.
    """
    if database.is_sqlite and staged.has_ids and staged.checkins.is_large:
        with database.transaction() as connection:
            if connection.scalar(_ANY_STORED) is None:
                _ID_INDEX.drop(connection, checkfirst=True)
    try:
        yield
    finally:
        with database.read() as connection:
            missing = not inspect(connection).has_index(checkins.name, str(_ID_INDEX.name))
        if missing:  # also after an earlier import was killed
            database.close()  # only a new connection can sort on disk, which is twice as fast
            with database.transaction() as connection:
                connection.exec_driver_sql("PRAGMA temp_store=FILE")
                _ID_INDEX.create(connection, checkfirst=True)
            database.close()


def refuse_reused_ids(database: Database, staged: Staged) -> None:
    """An id belongs to its stored check-in, or else to the first row that has it."""
    if not staged.has_ids:
        return
    with database.read() as connection:
        any_stored = connection.scalar(_ANY_STORED) or connection.scalar(select(checkin_aliases))
        survivors = read_frame(connection, MERGED).select(old="poi_id", poi_id="merged_into")
    for partition in staged.checkins.partitions() if any_stored else ():
        for rows in partition.drop_nulls("checkin_id").iter_slices(100_000):
            ids = rows.select("checkin_id")
            with database.snapshot() as connection:
                owners = select_by_keys(connection, VISITS_WITH_IDS, checkins, ids)
                others = select_by_keys(connection, VISITS_WITH_ALIASES, checkin_aliases, ids)
            owners = owners.vstack(others.rename(dict(zip(others.columns, _FIELDS, strict=True))))
            rows = rows.with_columns(pl.col("poi_id").replace(*survivors))
            _refuse_others(staged, rows, owners)

    # The hashes of millions of ids fit in memory, where the ids would not.
    named, code = staged.checkins.rows().drop_nulls("checkin_id"), pl.col("checkin_id").hash()
    repeated = _repeated(named.select(code).collect(engine="streaming").to_series())
    if len(repeated):
        rows = named.filter(code.is_in(repeated.implode())).collect(engine="streaming")
        _refuse_others(staged, rows, rows.sort("origin").unique("checkin_id", keep="first"))


def _refuse_others(staged: Staged, rows: pl.DataFrame, owners: pl.DataFrame) -> None:
    reused = rows.join(owners, on="checkin_id", how="semi").join(owners, on=_FIELDS, how="anti")
    error = pl.format("checkin_id '{}' already names another check-in", "checkin_id")
    staged.refuse(reused.with_columns(error=error, row=pl.concat_str(_FIELDS, separator=",")))
