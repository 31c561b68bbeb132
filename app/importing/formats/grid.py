"""What every format is turned into: numbered lines of text cells."""

import gzip
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

import polars as pl

from app.importing.layouts import Layout

HEAD_ROWS = 100
BATCH_ROWS = 100_000
MAX_COLUMNS = 1000

# The cells are in the columns "0", "1", …; `line` counts from 1; `fault` says why a row is
# unreadable. With it comes the share of the file that has been read.
Batch = tuple[pl.DataFrame, float]


class Grid(ABC):
    """One way to see a file as a table: by one separator, say, or one sheet."""

    description: str
    # The first rows that are not empty, by line. Line 0 holds names that the format itself gives.
    head: dict[int, list[str]]
    unit = "line"
    # Typed by people, whose spaces around a cell mean nothing.
    padded = True

    @abstractmethod
    def batches(self, first_line: int, width: int, layout: Layout | None) -> Iterator[Batch]:
        """May give more than `width` columns."""


def frame_of(
    rows: list[list], lines: list[int], faults: dict[int, str], width: int
) -> pl.DataFrame:
    """`faults` is by line."""
    schema = {str(column): pl.String for column in range(width)}
    line = pl.Series("line", lines, dtype=pl.Int64)
    return pl.DataFrame(rows, schema=schema, orient="row").with_columns(
        line, fault=line.replace_strict(faults, default=None, return_dtype=pl.String)
    )


def numbered(cells: pl.DataFrame, first_line: int) -> pl.DataFrame:
    cells.columns = [str(column) for column in range(cells.width)]
    return cells.with_columns(
        line=pl.int_range(pl.len(), dtype=pl.Int64) + first_line, fault=pl.lit(None, pl.String)
    )


def head_of(rows: Iterable[tuple[int, Sequence]]) -> dict[int, list[str]]:
    """Trims the cells, and drops empty ones at the end of a row, and empty rows."""
    head = {}
    for line, cells in rows:
        row = [(cell or "").strip() for cell in cells]
        while row and not row[-1]:
            row.pop()
        if row:
            head[line] = row
    return head


@contextmanager
def unzipped(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The content, and the file itself, whose position tells the progress."""
    with path.open("rb") as file:
        zipped = file.peek(2).startswith(b"\x1f\x8b")
        yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if zipped else file, file
