"""Spools checked events, to disk once they are many, and reads them back in partitions."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from math import ceil
from pathlib import Path
from typing import TypeVar

import polars as pl

Item = TypeVar("Item")


def prefetch(items: Iterator[Item]) -> Iterator[Item]:
    """Computes an iterator's next item on a thread, while the caller works. None ends it."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item


# A partition holds all the check-ins of its users, and about this many rows or bytes at most.
PARTITION_ROWS = 1_000_000
PARTITION_BYTES = 64 << 20
_BUCKETS = 4096
_BUCKET = (pl.col("user_id").hash() % _BUCKETS).cast(pl.UInt16)


class Spool:
    def __init__(self, stem: Path, schema: pl.Schema) -> None:
        self._count = self._bytes = 0
        self._stem = stem
        self._files: list[Path] = []
        self._latest = schema.to_frame()
        self._withdrawn = pl.Series(dtype=pl.Int64)

    def add(self, rows: pl.DataFrame) -> None:
        self._count += rows.height
        self._bytes += int(rows.estimated_size())
        self._latest = self._latest.vstack(rows)
        if self._latest.estimated_size() > PARTITION_BYTES:
            self._files.append(self._stem.with_suffix(f".{len(self._files)}"))
            # Sorted into small groups, so that reading one partition skips the others.
            ordered = self._latest.with_columns(bucket=_BUCKET).sort("bucket")
            ordered.write_parquet(self._files[-1], compression="lz4", row_group_size=16_384)
            self._latest = self._latest.clear()

    def withdraw(self, origins: pl.Series) -> None:
        self._withdrawn = pl.concat([self._withdrawn, origins])

    def rows(self, buckets: range = range(_BUCKETS)) -> pl.LazyFrame:
        parts = [pl.scan_parquet(self._files, glob=False)] if self._files else []
        rows = pl.concat([*parts, self._latest.lazy().with_columns(bucket=_BUCKET)])
        if len(buckets) < _BUCKETS:
            rows = rows.filter(pl.col("bucket").is_between(buckets[0], buckets[-1]))
        return rows.filter(~pl.col("origin").is_in(self._withdrawn.implode())).drop("bucket")

    @property
    def partition_count(self) -> int:
        return min(ceil(max(self._count / PARTITION_ROWS, self._bytes / PARTITION_BYTES)), _BUCKETS)

    @property
    def is_large(self) -> bool:
        return self.partition_count > 1

    def partitions(self) -> Iterator[pl.DataFrame]:
        for partition in range(self.partition_count):
            edges = (edge * _BUCKETS // self.partition_count for edge in (partition, partition + 1))
            yield self.rows(range(*edges)).collect()
