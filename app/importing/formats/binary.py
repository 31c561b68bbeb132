"""Parquet files and xlsx sheets."""

from collections.abc import Iterator
from pathlib import Path

import fastexcel
import polars as pl
import polars.selectors as cs

from wherenext.app.importing.formats.base import (
    BATCH_ROWS,
    HEAD_ROWS,
    Batch,
    TableReader,
    head_of,
    numbered,
)
from wherenext.app.importing.schema import Layout


class Parquet(TableReader):
    description = "Parquet"
    unit = "row"
    padded = False

    def __init__(self, source: Path | bytes) -> None:
        nested = cs.struct() - cs.matches("^attributes$")
        table = pl.scan_parquet(source, glob=False).unnest(nested, separator=".")
        schema = table.collect_schema()
        self.cells = table.select(
            _as_text(pl.nth(i), kind).alias(str(i)) for i, kind in enumerate(schema.values())
        )
        self.height = table.select(pl.len()).collect().item()
        self.head = head_of(
            enumerate([schema.names(), *self.cells.head(HEAD_ROWS).collect().rows()])
        )

    def batches(self, first_line: int, width: int, layout: Layout | None) -> Iterator[Batch]:
        size = 2 * BATCH_ROWS
        for start in range(0, self.height, size):
            cells = self.cells.slice(start, size).collect()
            yield numbered(cells, start + 1), (start + cells.height) / self.height


def _as_text(column: pl.Expr, kind: pl.DataType) -> pl.Expr:
    if kind.is_float():
        # pandas writes whole numbers as floats, and a gap as NaN, once a column has a gap.
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if isinstance(kind, pl.Datetime):
        utc = column.dt.convert_time_zone("UTC") if kind.time_zone else column
        return utc.dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + ("Z" if kind.time_zone else ""))
    if kind.is_nested() and "Binary" not in str(kind):
        text = pl.struct(v=column).struct.json_encode().str.slice(len('{"v":')).str.head(-1)
        return pl.when(column.is_not_null()).then(text)
    if kind.is_nested() or kind in (pl.Binary, pl.Duration):
        return pl.lit(None, pl.String)
    return column.cast(pl.String)


class Sheet(TableReader):
    unit = "row"

    def __init__(self, workbook: fastexcel.ExcelReader, name: str) -> None:
        self.description = f"sheet {name!r}"
        sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        # A cell with only a time of day comes with the day on which spreadsheets start counting.
        self.cells = pl.DataFrame(sheet).select(pl.all().str.replace(r"^1899-12-3[01] ", ""))
        self.head = head_of(enumerate(self.cells.head(HEAD_ROWS).rows(), 1))

    def batches(self, first_line: int, width: int, layout: Layout | None) -> Iterator[Batch]:
        for start in range(first_line - 1, self.cells.height, BATCH_ROWS):
            cells = self.cells[start : start + BATCH_ROWS, :width]
            yield numbered(cells, start + 1), (start + cells.height) / self.cells.height
