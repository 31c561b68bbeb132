"""Files straight to arrays, for evaluation with no database."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from app.database.tables import NO_TIME
from app.importing.combining import FILE_STEP, distinct, numbered_users, settled
from app.importing.options import DEFAULTS, ImportOptions
from app.importing.sources import find_tables
from app.importing.staging import stage
from recommender.places import Place, Places
from training.dataset import Dataset
from training.progress import silent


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
        places = settled(staged.places(), options).with_row_index("key")
    users = numbered_users(rows, pl.col("origin").min())
    keys = places.select("poi_id", poi_key="key")
    rows = distinct(rows.join(users, on="user_id").join(keys, on="poi_id")).rename(
        {"poi_key": "key"}
    )
    untimed = pl.col("time") == NO_TIME
    rows = rows.sort("user", "time", pl.when(untimed).then("origin"), "key")

    visitors = rows.group_by("key").agg(visitors=pl.col("user").n_unique())
    places = places.join(visitors, on="key", how="left", maintain_order="left").with_columns(
        pl.col("visitors").fill_null(0), hidden=pl.col("hidden") | pl.col("deleted")
    )
    dataset = Dataset(
        user=rows["user"].to_numpy().astype(np.int32),
        poi=rows["key"].to_numpy().astype(np.int32),
        time=np.where(rows["time"] == NO_TIME, np.nan, rows["time"].to_numpy() / 1e6),
        count=rows["visits"].to_numpy().astype(np.int32),
        user_keys=np.arange(users.height),
        places=Places.from_rows(places.select(Place._fields).iter_rows()),
    )
    part_of_table = np.array([_part_of(table.path, parts) for table in tables])
    return dataset, part_of_table[rows["origin"].to_numpy() // FILE_STEP]


def _part_of(file: Path, parts: Sequence[Sequence[Path]]) -> int:
    return next((n for n, part in enumerate(parts) if file in part or file.parent in part), 0)
