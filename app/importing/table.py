"""Finds the table in a file: its separator or sheet, and its header or layout."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from app.importing.fields import CHECKINS, POIS, Content
from app.importing.formats.grid import MAX_COLUMNS, Batch, Grid
from app.importing.formats.opening import grids_of, naming_damage
from app.importing.formats.workbook import Sheet
from app.importing.layouts import LAYOUTS
from app.importing.options import ImportOptions
from app.problem import Problem


@dataclass(frozen=True)
class Table:
    path: Path
    content: Content
    grid: Grid
    header: list[str]
    first_line: int
    layout: str | None = None

    @property
    def sample(self) -> list[list[str]]:
        return [row for line, row in self.grid.head.items() if line >= self.first_line]

    def batches(self) -> Iterator[Batch]:
        """Trims the cells, and leaves out empty rows and repeats of the header."""
        width, layout = len(self.header), LAYOUTS.get(self.layout or "")
        cell = pl.exclude("line", "fault")
        trimmed = cell.str.strip_chars() if self.grid.padded else cell
        used = [pl.col(str(column)) for column in range(width)]
        filled = [column.is_not_null() for column in used[bool(layout and layout.lone_users) :]]
        header = [c.eq_missing(name or None) for c, name in zip(used, self.header, strict=True)]
        with naming_damage(self.path):
            for cells, done in self.grid.batches(self.first_line, width, layout):
                beyond = [pl.col(str(c)).is_not_null() for c in range(width, cells.width - 2)]
                long = pl.when(pl.any_horizontal(False, *beyond)).then(
                    pl.lit(f"it has more than {width} cells (quote a cell that holds a separator)")
                )
                rows = (
                    cells.lazy()
                    .with_columns(trimmed)
                    .with_columns(pl.when(cell != "").then(cell))
                    .with_columns(pl.col("fault").fill_null(long))
                    .filter(
                        pl.any_horizontal(*filled, pl.col("fault").is_not_null()),
                        ~pl.all_horizontal(header),
                    )
                )
                yield rows.collect(), done


def find_table(path: Path, content: Content, options: ImportOptions) -> Table:
    with naming_damage(path):
        grids = [grid for grid in grids_of(path, options) if grid.head]
    if not grids:
        raise Problem(f"{path} is empty.")
    if any(_usual_width(grid) > MAX_COLUMNS for grid in grids):
        raise Problem(f"{path} has more than {MAX_COLUMNS} columns.")
    headed = [table for grid in grids if (table := _by_header(path, content, grid, options))]
    sheets = [t for t in headed if isinstance(t.grid, Sheet) and _holds(t) is content]
    if len(sheets) > 1:
        names = " and ".join(table.grid.description for table in sheets)
        raise Problem(f"{path} has {content.noun} in {names}. Choose one with --sheet.")
    if headed:
        return max(sheets or headed, key=lambda t: _known_names(t.header, content, options))
    return _by_layout(path, content, max(grids, key=_usual_width), options)


def _holds(table: Table) -> Content | None:
    if not POIS.candidates("poi_id", table.header):
        return None
    return CHECKINS if CHECKINS.candidates("user_id", table.header) else POIS


def _known_names(row: list[str], content: Content, options: ImportOptions) -> int:
    chosen = {name.casefold() for _, name in options.chosen_columns if not name.isdigit()} - {""}
    if any(re.fullmatch(r"-?\d+[.,]\d+", cell) for cell in row):
        return 0
    return len({name for name in row if content.knows(name) or name.casefold() in chosen})


def _by_header(path: Path, content: Content, grid: Grid, options: ImportOptions) -> Table | None:
    """The header is the row with the most known names, so titles above it do no harm."""
    if 0 in grid.head:
        return Table(path, content, grid, grid.head[0], 1)
    line = max(grid.head, key=lambda line: _known_names(grid.head[line], content, options))
    header = grid.head[line]
    # One such word could be the name of a place.
    if _known_names(header, content, options) < 2 and [c.lower() for c in header] != ["poi_id"]:
        return None
    return Table(path, content, grid, header, line + 1)


def _usual_width(grid: Grid) -> int:
    widths = sorted(len(row) for row in grid.head.values())
    return widths[len(widths) // 2]


def _by_layout(path: Path, content: Content, grid: Grid, options: ImportOptions) -> Table:
    rows = {line: row for line, row in grid.head.items() if sum(map(bool, row)) > 1} or grid.head
    line, first = next(iter(rows.items()))
    if len(first) == 1:
        raise Problem(f"{path} has no commas, tabs, semicolons or bars between its cells.")
    layouts = {name: layout for name, layout in LAYOUTS.items() if layout.content is content}
    named = [name for name in options.layouts if name in layouts]
    numbers = {field for field, column in options.chosen_columns if column.isdigit()}
    if not named and numbers.issuperset(content.required) and numbers.issubset(content.fields):
        return Table(path, content, grid, [""] * max(map(len, rows.values())), line)
    # Data under an unknown header may fit a layout, with its columns in another order.
    is_data = any(re.match(r"-?\d", cell) for cell in first)
    fitting = named or [
        name
        for name, layout in layouts.items()
        if is_data and sum(map(layout.fits, rows.values())) > len(rows) / 2
    ]
    if len(fitting) == 1:
        header = layouts[fitting[0]].header
        if max(map(len, rows.values())) < len(header):
            raise Problem(
                f"{path}, {grid.unit} {line} has {len(first)} cells, "
                f"but --layout {fitting[0]} is: {' '.join(header)}."
            )
        return Table(path, content, grid, header, line, fitting[0])
    alike = [name for name, layout in layouts.items() if len(layout.header) == len(first)]
    choices = " or ".join(f"--layout {n} ({layouts[n].columns})" for n in alike or layouts)
    example = ",".join(f"{field}=COLUMN" for field in content.required)
    hint = " A file of places goes after --pois." if content is CHECKINS else ""
    raise Problem(
        f"{path} has no header or layout of {content.noun} that is known: it starts with "
        f"{str(first)[:200]}. Pass --columns {example}, by name or number, or {choices}.{hint}"
    )
