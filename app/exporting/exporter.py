"""One snapshot of the database into a folder."""

import json
import os
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from app.database.database import Database
from app.exporting.folder import FORMAT_VERSION, HEADERS, MANIFEST, escaped, exported_files
from app.exporting.tables import Tables
from app.problem import Problem
from model_store.store import ModelStore
from training.progress import Progress, silent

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
        tables = Tables(snapshot, progress)
        contents: dict[str, Iterable[pl.DataFrame]] = {
            name: getattr(tables, name)() for name in HEADERS
        }
        if models:
            # Loading a model's code takes longer than most exports.
            from app.exporting.embeddings import embeddings

            manifest["model_version"], frames = embeddings(tables, models)
            contents |= {name: [frame] for name, frame in frames.items()}
        write = _write_csv if suffix == "csv" else _write_parquet
        counts = {
            f"{name}.{suffix}": write(rows, draft / f"{name}.{suffix}")
            for name, rows in contents.items()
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
