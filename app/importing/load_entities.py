"""Stores staged places and users, in transactions that yield to a running service."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import polars as pl
from sqlalchemy import select

from wherenext.app.database.bulk import bulk_insert, bulk_update, read_frame, select_by_keys
from wherenext.app.database.engine import Database
from wherenext.app.database.tables import pois, users
from wherenext.app.database.tombstones import retired_users
from wherenext.app.database.transaction import WriteTransaction
from wherenext.app.importing.categories import has_private_category
from wherenext.app.importing.dedupe import fill_defaults, fill_gaps
from wherenext.app.importing.report import Report
from wherenext.app.importing.schema import PLACES
from wherenext.app.importing.staging import Staged
from wherenext.app.pois.merge import merge_pois
from wherenext.app.pois.store import SURVIVORS
from wherenext.app.problem import Problem
from wherenext.training.config import Progress

# A writer that finds SQLite locked sleeps up to 0.1 s between tries, and holds no place in a queue.
_PAUSE_SECONDS = 0.11
_LONGEST_HOLD_SECONDS = 0.5
# Holds the pages that one chunk changes, so that each is written once.
_CACHE_KIB = 65_536


class YieldingTransactions:
    """Lets a running service's writers in between an import's transactions."""

    def __init__(self, database: Database, salt: str) -> None:
        self.database, self.salt = database, salt
        self._started = self._ended = 0.0

    @contextmanager
    def change(self) -> Iterator[WriteTransaction]:
        now = time.monotonic()
        if now - self._ended >= _PAUSE_SECONDS:
            self._started = now
        elif self.database.is_sqlite and now - self._started > _LONGEST_HOLD_SECONDS:
            time.sleep(self._ended + _PAUSE_SECONDS - now)
            self._started = time.monotonic()
        with self.database.change() as change:
            if self.database.is_sqlite:
                change.connection.exec_driver_sql(f"PRAGMA cache_size=-{_CACHE_KIB}")
            yield change
        self._ended = time.monotonic()

    def user_keys(
        self, change: WriteTransaction, user_ids: pl.Series, report: Report
    ) -> pl.DataFrame:
        """In the same order: each `user_key`, and whether it was `known` or has just been added.

        A user who was erased since the import began has none; a merged one has the heir's.
        """
        retired = retired_users(change, self.salt, user_ids)
        heirs = user_ids.replace(retired).to_frame("user_id")
        wanted = heirs.drop_nulls().unique(maintain_order=True)
        query = select(users.c.user_id, users.c.key)
        stored = select_by_keys(change.connection, query, users, wanted)
        new = wanted.join(stored, on="user_id", how="anti", maintain_order="left")
        new = new.with_columns(key=pl.Series(change.new_user_keys(new.height), dtype=pl.Int64))
        bulk_insert(change.connection, users, new.with_columns(revision=change.revision))
        report.users += new.height
        keys = pl.concat([stored.with_columns(known=True), new.with_columns(known=False)])
        keys = heirs.join(keys, on="user_id", how="left", maintain_order="left")
        return keys.select("known", user_key="key")


def bump_user_revisions(change: WriteTransaction, rows: pl.DataFrame) -> None:
    keys = rows.filter("known").select(key="user_key").unique()
    bulk_update(change.connection, users, keys, revision=change.revision)


CHUNK_POIS = 20_000
_STORED = select(pois.c.key, *(pois.c[field] for field in PLACES))
MERGED = select(pois.c.poi_id, pois.c.merged_into, SURVIVORS.c.key).where(
    SURVIVORS.c.poi_id == pois.c.merged_into
)


def store_pois(
    transactions: YieldingTransactions,
    staged: Staged,
    given: pl.DataFrame,
    report: Report,
    progress: Progress,
) -> pl.DataFrame:
    """Gives the `poi_key` that each `poi_id` stands for."""
    order = pl.int_range(pl.len())
    if staged.checkins.is_large:
        # Close places get close keys, and so share the database's pages.
        order = pl.arg_sort_by(pl.col("lon") // 1, "lat", maintain_order=True)
    elif given.height > 10 * CHUNK_POIS:
        # Otherwise each commit would rewrite the whole index of ids.
        order = pl.col("poi_id").arg_sort()
    keys, merges = [pl.DataFrame(schema={"poi_id": pl.String, "key": pl.Int64})], []
    for number, rows in enumerate(given.select(order).iter_slices(CHUNK_POIS), 1):
        chunk = given[rows.to_series()]
        with transactions.change() as change:
            stored = select_by_keys(change.connection, _STORED, pois, chunk.select("poi_id"))
            new = chunk.join(stored, on="poi_id", how="anti", maintain_order="left")
            new = fill_defaults(new, staged.options)
            new = new.with_columns(key=pl.Series(change.new_poi_keys(new.height), dtype=pl.Int64))
            filled = new.select(column for column in new if column.count())
            bulk_insert(change.connection, pois, filled.with_columns(revision=change.revision))
            changed = _edited(stored, chunk, staged, report)
            bulk_update(change.connection, pois, changed.drop("poi_id"), revision=change.revision)
            if new.height or changed.height:
                change.bump_catalogue_revision()
        keys += [stored.select("poi_id", "key"), new.select("poi_id", "key")]
        merged = chunk.select("poi_id", "merged_into").drop_nulls()
        merges += merged.join(stored, on="poi_id", how="semi").rows()
        report.places += new.height
        report.places_changed += changed.height
        progress("Storing places", min(1, number * CHUNK_POIS / given.height))
    for duplicate, survivor in merges:
        # A stored duplicate takes its check-ins along, unless the other place is deleted.
        with suppress(Problem), transactions.change() as change:
            merge_pois(change, duplicate, survivor, staged.options.policy)
    with transactions.database.read() as connection:
        moved = read_frame(connection, MERGED).select("poi_id", "key")
    return pl.concat(keys).update(moved, on="poi_id").rename({"key": "poi_key"}).rechunk()


def _edited(
    stored: pl.DataFrame, given: pl.DataFrame, staged: Staged, report: Report
) -> pl.DataFrame:
    """A places file replaces values, check-ins only fill gaps, and neither makes a place public."""
    if stored.is_empty():
        return stored
    policy = staged.options.policy
    is_private = has_private_category(policy) | pl.col("private").fill_null(False)
    listed = staged.listed.drop("provisional", "merged_into")
    places = stored.with_columns(was_private=is_private).update(listed, on="poi_id")
    places = fill_gaps(places, given, policy)
    exposed = places.select(pl.col("was_private") & ~is_private).to_series()
    report.kept_private += int(exposed.sum())
    places = places.with_columns(private=pl.when(exposed).then(True).otherwise("private"))
    places = fill_defaults(places, staged.options).select(stored.columns)
    return places.join(stored, on=stored.columns, how="anti", nulls_equal=True)
