"""Merges the rows that describe the same place or check-in."""

import polars as pl

from wherenext.app.database.tables import NO_TIME
from wherenext.app.importing.options import ImportOptions
from wherenext.app.importing.validate import MAX_VISITS
from wherenext.recommender.policy import Policy

# A row's `origin` is its file's number times this, plus its line: the order in which it was given.
FILE_STEP = 1 << 40


def merge_pois(*places: pl.DataFrame) -> pl.DataFrame:
    """One row a place, with the first value of each field, and private or hidden if any says so."""
    rows = pl.concat(places, how="diagonal")
    guards = [field for field in ("hidden", "private") if field in rows.columns]
    first = pl.exclude("poi_id", *guards).first(ignore_nulls=True)
    by_place = rows.group_by("poi_id", maintain_order=True)
    return by_place.agg(first, pl.col(guards).max()).select(rows.columns)


def has_private_category(rows: pl.DataFrame, policy: Policy) -> pl.Expr:
    """Marks those of these rows whose category the policy calls private."""
    private = list(filter(policy.is_private, rows["category"].drop_nulls().unique()))
    return pl.col("category").is_in(private).fill_null(False)


def fill_default_flags(places: pl.DataFrame, options: ImportOptions) -> pl.DataFrame:
    """Fills in the flags that nobody gave."""
    provisional = pl.col("category").is_null() & pl.col("provisional").fill_null(True)
    released = pl.when(provisional & options.public).then(False)
    return places.with_columns(
        pl.col("hidden", "deleted").fill_null(False),
        pl.col("private").fill_null(released),
        provisional=provisional,
    )


def numbered_users(checkins: pl.DataFrame, order: pl.Expr) -> pl.DataFrame:
    """Numbers the users from 0 as `user`, ordered by the aggregate `order`."""
    ranks = checkins.group_by("user_id").agg(rank=order)
    return ranks.sort("rank", "user_id").select("user_id").with_row_index("user")


def dedupe_checkins(checkins: pl.DataFrame) -> pl.DataFrame:
    """One row for each `user`, `poi_key` and `time`, sorted by them.

    A file's visits without a time add up. Across files the largest count stands, as it does
    across imports, which is what makes importing twice harmless.
    """
    key = ["user", "poi_key", "time"]
    pair = pl.col("user").cast(pl.Int64) * (1 << 31) + pl.col("poi_key")
    rows = checkins.sort(pair, "time", "origin")
    first = pl.any_horizontal(pl.col(key).ne_missing(pl.col(key).shift()))
    rows = rows.with_columns(first=first).with_columns(group=pl.col("first").cum_sum())
    repeated = ~pl.col("first") | ~pl.col("first").shift(-1, fill_value=True)
    visits = pl.col("visits").cast(pl.Int64)
    in_file = visits.sum().over("group", pl.col("origin") // FILE_STEP).clip(1, MAX_VISITS)
    groups, counts, ids = (
        rows.filter(repeated)
        .with_columns(visits=pl.when(pl.col("time") == NO_TIME).then(in_file).otherwise(visits))
        .group_by("group")
        .agg(pl.col("visits").max().cast(pl.Int32), pl.col("checkin_id").first(ignore_nulls=True))
        .sort("group")
    )
    rows = rows.filter("first").drop("first", "group")
    return rows.with_columns(
        rows["visits"].scatter(groups - 1, counts), rows["checkin_id"].scatter(groups - 1, ids)
    )
