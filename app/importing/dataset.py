"""Files straight to arrays, for evaluation with no database."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from wherenext.app.checkins.arrays import dataset_of, in_history_order
from wherenext.app.importing.dedupe import (
    FILE_STEP,
    dedupe_checkins,
    fill_defaults,
    numbered_users,
)
from wherenext.app.importing.options import DEFAULTS, ImportOptions
from wherenext.app.importing.sniff import find_tables
from wherenext.app.importing.staging import stage
from wherenext.recommender.pois import PoiRow, PoiTable
from wherenext.training.config import silent
from wherenext.training.dataset import Dataset


def read_dataset(
    parts: Sequence[Sequence[Path]],
    pois_path: Path | None = None,
    options: ImportOptions = DEFAULTS,
) -> tuple[Dataset, np.ndarray]:
    """The data that an import would store, and for each row the first part that has it.

    Users and places are numbered in the order in which the files first name them.
    """
    tables = find_tables([path for part in parts for path in part], pois_path, options)
    with stage(tables, options, silent) as staged:
        rows = staged.checkins.rows().collect()
        places = fill_defaults(staged.places(), options).with_row_index("key")
    users = numbered_users(rows, pl.col("origin").min())
    keys = places.select("poi_id", id=pl.coalesce("merged_into", "poi_id"))
    keys = keys.join(places.select(id="poi_id", poi_key="key"), on="id").drop("id")
    rows = dedupe_checkins(rows.join(users, on="user_id").join(keys, on="poi_id")).rename(
        {"poi_key": "key"}
    )
    visitors = rows.group_by("key").agg(
        visitors=pl.col("user").n_unique(), checkins=pl.col("visits").sum()
    )
    places = places.join(visitors, on="key", how="left", maintain_order="left").with_columns(
        pl.col("visitors", "checkins").fill_null(0),
        pl.col("categories", "tags").str.json_decode(pl.List(pl.String)),
        pl.from_epoch("ends_at", "us").dt.replace_time_zone("UTC"),
        hidden=pl.any_horizontal("hidden", "deleted", "closed"),
    )
    user, poi, visits = (
        rows[name].to_numpy().astype(np.int32) for name in ("user", "key", "visits")
    )
    time, origin = rows["time"].to_numpy(), rows["origin"].to_numpy()
    user, poi, time, visits, order = in_history_order(user, poi, time, visits, origin)
    pois = PoiTable.from_rows(places.select(PoiRow._fields).iter_rows())
    part_of_table = np.array([_part_of(table.path, parts) for table in tables])
    return dataset_of(user, poi, time, visits, pois), part_of_table[origin[order] // FILE_STEP]


def _part_of(file: Path, parts: Sequence[Sequence[Path]]) -> int:
    return next((n for n, part in enumerate(parts) if file in part or file.parent in part), 0)
