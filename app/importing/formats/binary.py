"""Parquet files, folders of them, and xlsx sheets."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import fastexcel
import polars as pl

from wherenext.app.importing.formats.base import (
    BATCH_ROWS,
    HEAD_ROWS,
    Batch,
    TableReader,
    check_expansion,
    head_of,
    numbered,
)
from wherenext.app.importing.schema import Layout


class Parquet(TableReader):
    description = "Parquet"
    unit = "row"
    padded = False

    def __init__(self, sources: Sequence[Path | bytes]) -> None:
        self.parts = [pl.scan_parquet(source, glob=False) for source in sources]
        self.size = sum(len(s) if isinstance(s, bytes) else s.stat().st_size for s in sources)
        self.heights = [part.select(pl.len()).collect().item() for part in self.parts]
        self.names = list({name: None for part in self.parts for name in _columns(part)})
        first = self._cells(self.parts[0], range(len(self.names))).head(HEAD_ROWS).collect()
        self.head = head_of(enumerate([self.names, *first.rows()]))

    def batches(
        self, first_line: int, width: int, layout: Layout | None, wanted: Collection[int]
    ) -> Iterator[Batch]:
        done, text, size = 0, 0, BATCH_ROWS * (2 if len(wanted) < 8 else 1)
        for part, height in zip(self.parts, self.heights, strict=True):
            for start in range(0, height, size):
                cells = self._cells(part.slice(start, size), wanted).collect()
                text += sum(cells.select(pl.all().str.len_bytes().cast(pl.Int64).sum()).row(0))
                # Parquet rightly shrinks repeated text far more than gzip does.
                check_expansion(text // 10 + 8 * done, self.size)
                yield numbered(cells, done + 1), (done := done + cells.height) / sum(self.heights)

    def _cells(self, part: pl.LazyFrame, wanted: Collection[int]) -> pl.LazyFrame:
        columns, missing = _columns(part), pl.repeat(None, pl.len(), dtype=pl.String)
        return part.select(columns.get(self.names[i], missing).alias(str(i)) for i in wanted)


def _columns(part: pl.LazyFrame) -> dict[str, pl.Expr]:
    """Each as text. The field `id` of a struct `venue` is the column `venue.id`."""

    def leaves(name: str, column: pl.Expr, kind: Any) -> Iterator[tuple[str, pl.Expr]]:
        if isinstance(kind, pl.BaseExtension):
            column, kind = column.ext.storage(), kind.ext_storage()
        if isinstance(kind, pl.Struct):
            for each in kind.fields:
                yield from leaves(f"{name}.{each.name}", column.struct[each.name], each.dtype)
        if not isinstance(kind, pl.Struct) or name == "attributes":
            yield name, _as_text(column, kind)

    schema = enumerate(part.collect_schema().items())
    return dict(leaf for i, (name, kind) in schema for leaf in leaves(name, pl.nth(i), kind))


def _as_text(column: pl.Expr, kind: pl.DataType) -> pl.Expr:
    if kind == pl.Binary:
        return column.bin.encode("hex")
    if kind.is_float():
        # pandas writes whole numbers as floats, and a gap as NaN, once a column has a gap.
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if isinstance(kind, pl.Datetime):
        utc = column.dt.convert_time_zone("UTC") if kind.time_zone else column
        return utc.dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + ("Z" if kind.time_zone else ""))
    if kind.is_nested() and "Binary" not in str(kind):
        text = pl.struct(v=column).struct.json_encode().str.slice(len('{"v":')).str.head(-1)
        return pl.when(column.is_not_null()).then(text)
    if kind.is_nested() or kind == pl.Duration:
        return pl.lit(None, pl.String)
    return column.cast(pl.String)


def open_workbook(content: bytes) -> fastexcel.ExcelReader:
    """Its reader takes memory for every cell up to the last, and aborts without it."""
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_expansion(sum(part.file_size for part in archive.infolist()), len(content))
            for start in (archive.open(name).read(2000) for name in archive.namelist()):
                if last := re.search(rb'<dimension ref="\w+:([A-Z]{3}\d{6,})"', start):
                    raise OSError(f"a sheet reaches to {last[1].decode()}. Delete the stray cells")
    return fastexcel.read_excel(content)


class Sheet(TableReader):
    unit = "row"

    def __init__(self, workbook: fastexcel.ExcelReader, name: str) -> None:
        self.description = f"sheet {name!r}"
        sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        # A cell with only a time of day comes with the day on which spreadsheets start counting.
        self.cells = pl.DataFrame(sheet).select(pl.all().str.replace(r"^1899-12-3[01] ", ""))
        self.cells.columns = [str(column) for column in range(self.cells.width)]
        self.head = head_of(enumerate(self.cells.head(HEAD_ROWS).rows(), 1))

    def batches(
        self, first_line: int, width: int, layout: Layout | None, wanted: Collection[int]
    ) -> Iterator[Batch]:
        for start in range(first_line - 1, self.cells.height, BATCH_ROWS):
            cells = self.cells[start : start + BATCH_ROWS, :width]
            yield numbered(cells, start + 1), (start + cells.height) / self.cells.height
