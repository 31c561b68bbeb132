"""A sheet of an xlsx workbook."""

from collections.abc import Iterator

import fastexcel
import polars as pl

from app.importing.formats.grid import BATCH_ROWS, HEAD_ROWS, Batch, Grid, head_of, numbered
from app.importing.layouts import Layout


class Sheet(Grid):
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
