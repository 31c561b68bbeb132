"""Writes one snapshot of the database to a folder."""

import json
import os
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from sqlalchemy import Column, Connection, Select, select

from wherenext.app.database.bulk import read_frame
from wherenext.app.database.engine import Database
from wherenext.app.database.tables import NO_TIME, checkins, feedback, pois, state, users
from wherenext.app.database.types import Instant
from wherenext.app.exporting.format import (
    FORMAT_VERSION,
    HEADERS,
    MANIFEST,
    escaped,
    exported_files,
)
from wherenext.app.problem import Problem
from wherenext.model_store.store import ModelStore
from wherenext.training.config import Progress, silent

KEYS_AT_ONCE = 2000


class SnapshotReader:
    """Each table comes in batches, at least one, with the columns that `HEADERS` gives it."""

    def __init__(self, snapshot: Connection, progress: Progress) -> None:
        self.snapshot, self.progress = snapshot, progress
        counters = select(state.c.next_user_key, state.c.next_poi_key)
        self._users, self._pois = snapshot.execute(counters).one()
        self.user_ids = self._ids(users.c.user_id, self._users)
        self.poi_ids = self._ids(pois.c.poi_id, self._pois)

    def pois(self) -> Iterator[pl.DataFrame]:
        query = select(*(pois.c[name] for name in HEADERS["pois"])).order_by(pois.c.key)
        times = [_utc(column.name) for column in pois.c if isinstance(column.type, Instant)]
        return (rows.with_columns(times) for rows in self._batches(query, pois.c.key, self._pois))

    def checkins(self) -> Iterator[pl.DataFrame]:
        """The order of the rows carries the arrival of check-ins with equal times, or none."""
        for rows in self._batches(select(checkins), checkins.c.user_key, self._users):
            yield self._named(rows.sort("user_key", "time", "arrival", "poi_key"), "checkins")

    def feedback(self) -> Iterator[pl.DataFrame]:
        for rows in self._batches(select(feedback), feedback.c.user_key, self._users):
            yield self._named(rows.sort("user_key", "time", "kind", "poi_key"), "feedback")

    def _named(self, rows: pl.DataFrame, table: str) -> pl.DataFrame:
        return rows.with_columns(
            user_id=self.user_ids.gather(rows["user_key"]),
            poi_id=self.poi_ids.gather(rows["poi_key"]),
            timestamp=pl.when(pl.col("time") != NO_TIME).then(_utc("time")),
        ).select(HEADERS[table])

    def _ids(self, column: Column[str], count: int) -> pl.Series:
        """By key, with nulls for erased users."""
        keys, ids = read_frame(self.snapshot, select(column.table.c.key, column))
        return pl.repeat(None, count, dtype=pl.String, eager=True).scatter(keys, ids)

    def _batches(self, query: Select, key: Column[int], count: int) -> Iterator[pl.DataFrame]:
        for first in range(0, count + 1, KEYS_AT_ONCE):
            self.progress(f"Exporting {key.table.name}", first / (count + 1))
            yield read_frame(self.snapshot, query.where(key >= first, key < first + KEYS_AT_ONCE))


def _utc(column: str) -> pl.Expr:
    return pl.from_epoch(column, "us").dt.replace_time_zone("UTC")


_NAMES = [*HEADERS, "user_embeddings", "poi_embeddings"]


def export(
    database: Database,
    folder: Path,
    *,
    suffix: str = "csv",
    models: ModelStore | None = None,
    progress: Progress = silent,
) -> dict[str, int]:
    """Gives the rows in each file. With `models`, the embeddings are written too.

    The files appear only when all are complete, and replace nothing but an earlier export.
    """
    if not exported_files(folder):
        for name in [MANIFEST, *(f"{name}.{suffix}" for name in _NAMES)]:
            if (folder / name).exists():
                raise Problem(
                    f"{folder / name} exists, and is not from an export. Use another folder."
                )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Inside the folder, which may be a mounted volume that nothing can be renamed into.
    with TemporaryDirectory(prefix=".partial-", dir=folder) as name:
        draft = Path(name)
        counts = _write_draft(database, draft, suffix, models, progress)
        # A crash here leaves a gap, which the importer notices, and never a mix of two exports.
        for name in counts:
            (folder / name).unlink(missing_ok=True)
        for name in [MANIFEST, *counts]:
            (draft / name).replace(folder / name)
    return counts


def _write_draft(
    database: Database, draft: Path, suffix: str, models: ModelStore | None, progress: Progress
) -> dict[str, int]:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    manifest = {"wherenext_export": FORMAT_VERSION, "format": suffix, "created_at": now}
    with database.snapshot() as snapshot:
        reader = SnapshotReader(snapshot, progress)
        tables: dict[str, Iterable[pl.DataFrame]] = {
            name: getattr(reader, name)() for name in HEADERS
        }
        if models:
            # Loading a model's code takes longer than most exports.
            from wherenext.app.exporting.embeddings import embeddings

            manifest["model_version"], frames = embeddings(reader, models)
            tables |= {name: [frame] for name, frame in frames.items()}
        write = _write_csv if suffix == "csv" else _write_parquet
        counts = {
            f"{name}.{suffix}": write(rows, draft / f"{name}.{suffix}")
            for name, rows in tables.items()
        }
    (draft / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
    for name in [*counts, MANIFEST]:
        with (draft / name).open("rb+") as file:
            os.fsync(file)
    return counts


def _write_csv(batches: Iterable[pl.DataFrame], path: Path) -> int:
    count = 0
    with path.open("wb") as file:
        for number, rows in enumerate(batches):
            rows.with_columns(escaped(pl.col(pl.String))).write_csv(
                file, include_header=number == 0, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ"
            )
            count += rows.height
    return count


def _write_parquet(batches: Iterable[pl.DataFrame], path: Path) -> int:
    """Parquet cannot be appended to, so the batches wait as files of their own."""
    parts = []
    for number, rows in enumerate(batches):
        parts.append(path.with_suffix(f".{number}"))
        rows.write_parquet(parts[-1], compression="lz4")
    table = pl.scan_parquet(parts, glob=False)
    table.sink_parquet(path)
    return table.select(pl.len()).collect().item()
