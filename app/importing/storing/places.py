"""Adds places, and lays what the files say over those already stored."""

import polars as pl
from sqlalchemy import select

from app.database import bulk
from app.database.tables import pois
from app.importing.combining import in_private_category, settled
from app.importing.fields import DETAILS
from app.importing.report import Report
from app.importing.staging import PLACES, Staged
from app.importing.storing.turns import Turns
from training.progress import Progress

CHUNK_PLACES = 20_000
_STORED = select(pois.c.key, *(pois.c[field] for field in PLACES))


def store_places(turns: Turns, staged: Staged, report: Report, progress: Progress) -> pl.DataFrame:
    """Gives the `poi_key` of each `poi_id`."""
    given = staged.places()
    if staged.checkins.is_large:
        # Close places get close keys, and so share the database's pages.
        given = given.sort(pl.col("lon") // 1, "lat", maintain_order=True)
    keys = [pl.DataFrame(schema={"poi_id": pl.String, "key": pl.Int64})]
    for number, chunk in enumerate(given.iter_slices(CHUNK_PLACES), 1):
        with turns.change() as change:
            stored = bulk.fetch(change.connection, _STORED, pois, chunk.select("poi_id"))
            new = settled(
                chunk.join(stored, on="poi_id", how="anti", maintain_order="left"), staged.options
            )
            new = new.with_columns(key=pl.Series(change.new_poi_keys(new.height), dtype=pl.Int64))
            bulk.append(change.connection, pois, new.with_columns(revision=change.revision))
            changed = _edited(stored, chunk, staged, report)
            bulk.amend(change.connection, pois, changed.drop("poi_id"), revision=change.revision)
            if new.height or changed.height:
                change.announce_catalogue()
        keys += [stored.select("poi_id", "key"), new.select("poi_id", "key")]
        report.places += new.height
        report.places_changed += changed.height
        progress("Storing places", min(1, number * CHUNK_PLACES / given.height))
    return pl.concat(keys).rename({"key": "poi_key"})


def _edited(
    stored: pl.DataFrame, given: pl.DataFrame, staged: Staged, report: Report
) -> pl.DataFrame:
    """A places file replaces values, check-ins only fill gaps, and neither makes a place public."""
    if stored.is_empty():
        return stored
    is_private = in_private_category(staged.options) | pl.col("private").fill_null(False)
    places = (
        stored.with_columns(was_private=is_private)
        .join(given.select("poi_id", *DETAILS, "hidden", "private"), on="poi_id", suffix="_given")
        .with_columns(
            *(pl.col(field).fill_null(pl.col(f"{field}_given")) for field in DETAILS),
            *(pl.max_horizontal(flag, f"{flag}_given") for flag in ("hidden", "private")),
        )
        .update(staged.listed.drop("provisional"), on="poi_id")
    )
    exposed = pl.col("was_private") & ~is_private
    report.kept_private += places.select(exposed.sum()).item()
    places = places.with_columns(private=pl.when(exposed).then(True).otherwise("private"))
    places = settled(places, staged.options).select(stored.columns)
    return places.join(stored, on=stored.columns, how="anti", nulls_equal=True)
