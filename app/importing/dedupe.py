"""Merges the rows that describe the same place or check-in."""

import polars as pl

from wherenext.app.database.tables import NO_TIME, pois
from wherenext.app.database.types import JsonText
from wherenext.app.importing.categories import has_private_category
from wherenext.app.importing.cells import MAX_VISITS, each_distinct
from wherenext.app.importing.options import ImportOptions
from wherenext.app.importing.schema import DETAILS
from wherenext.recommender.policy import Policy

# A row's `origin` is its file's number times this, plus its line: the order in which it was given.
FILE_STEP = 1 << 40
_GUARDS, _CATEGORIES = ["hidden", "private"], ["category", "categories"]


def merge_mentions(rows: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """One row a place, with the first value of each field, and private or hidden if any says so."""
    first = pl.exclude("poi_id", *_GUARDS).first(ignore_nulls=True)
    guards = pl.col(name for name in _GUARDS if name in rows.columns).max()
    places = rows.group_by("poi_id", maintain_order=True).agg(first, guards)
    if "categories" not in rows.columns:
        return places
    # A place can change its category between check-ins, and stays a home if it ever was.
    homes = rows.filter(has_private_category(policy)).unique("poi_id", keep="first")
    return places.update(homes.select("poi_id", *_CATEGORIES), on="poi_id")


def fill_gaps(places: pl.DataFrame, others: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    """Takes what `places` lack from `others`. Beside a home's, a category like "Other" is a gap."""
    others = others.select("poi_id", *DETAILS, home=has_private_category(policy))
    both = places.join(others, on="poi_id", how="left", suffix=" other", maintain_order="left")
    category = pl.when("home").then("category")
    vague = each_distinct(category, lambda name: not policy.kind_of(name).recognised, pl.Boolean)
    replaced = pl.col("category").is_null() | vague
    filled = {name: pl.coalesce(name, f"{name} other") for name in DETAILS}
    filled |= {name: pl.max_horizontal(name, f"{name} other") for name in _GUARDS}
    filled |= {n: pl.when(replaced).then(f"{n} other").fill_null(pl.col(n)) for n in _CATEGORIES}
    return both.with_columns(**filled).select(places.columns)


def fill_defaults(places: pl.DataFrame, options: ImportOptions) -> pl.DataFrame:
    """Fills in the flags that nobody gave, and makes empty lists and objects null."""
    provisional = pl.col("category").is_null() & pl.col("provisional").fill_null(True)
    released = provisional & options.public
    home = each_distinct(
        pl.when(released).then("name"),
        lambda name: options.policy.kind_of(None, name=name).group == "home",
        pl.Boolean,
    )
    json = (column.name for column in pois.c if isinstance(column.type, JsonText))
    return places.with_columns(
        *(pl.when(~pl.col(name).is_in(["[]", "{}"])).then(name) for name in json),
        pl.col("hidden", "closed").fill_null(False),
        pl.col("deleted").fill_null(False) | pl.col("merged_into").is_not_null(),
        pl.col("private").fill_null(pl.when(released, ~home.fill_null(False)).then(False)),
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
    groups, *merged = (
        rows.filter(repeated)
        .with_columns(visits=pl.when(pl.col("time") == NO_TIME).then(in_file).otherwise(visits))
        .group_by("group")
        .agg(
            pl.col("visits").max().cast(pl.Int32),
            pl.col("checkin_id").first(ignore_nulls=True),
            pl.col("rating").last(ignore_nulls=True),
        )
        .sort("group")
    )
    rows = rows.filter("first").drop("first", "group")
    return rows.with_columns(rows[values.name].scatter(groups - 1, values) for values in merged)
