"""Finds the table in each file: its separator or sheet, and its header or layout."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from wherenext.app.exporting.format import exported_files
from wherenext.app.importing.formats.base import MAX_COLUMNS, Batch, TableReader
from wherenext.app.importing.formats.binary import Sheet
from wherenext.app.importing.formats.detect import readers_of, wrap_read_errors
from wherenext.app.importing.options import ImportOptions
from wherenext.app.importing.schema import CHECKINS, FEEDBACK, LAYOUTS, POIS, RecordType
from wherenext.app.importing.sources import Source, recognise, spelling
from wherenext.app.problem import Problem


@dataclass(frozen=True)
class Table:
    path: Path
    records: RecordType
    reader: TableReader
    header: list[str]
    first_line: int
    layout: str | None = None

    @cached_property
    def source(self) -> Source:
        return recognise(self.records, self.header)

    def columns_in(self, text: pl.Expr) -> dict[str, int]:
        """Those of the columns that the expression names which this table has."""
        found = {spelling(name): column for column, name in reversed(list(enumerate(self.header)))}
        return {
            name: self.header.index(name) if name in self.header else found[spelling(name)]
            for name in text.meta.root_names()
            if spelling(name) in found
        }

    def sample(self, column: int) -> list[str]:
        rows = (row for line, row in self.reader.head.items() if line >= self.first_line)
        return [row[column] for row in rows if column < len(row) and row[column]]

    def unused(self, columns: dict[str, list[int]]) -> dict[int, str]:
        used = {column for found in columns.values() for column in found}
        parents = tuple(f"{self.header[column]}." for column in used)
        names = enumerate(self.header)
        return {i: name for i, name in names if i not in used and not name.startswith(parents)}

    def batches(self, wanted: Collection[int]) -> Iterator[Batch]:
        """Empty cells are null. Typed tables are trimmed, and lose empty rows and extra headers."""
        width, layout = len(self.header), LAYOUTS.get(self.layout or "")
        cell = pl.exclude("line", "error")
        with wrap_read_errors(self.path):
            for cells, done in self.reader.batches(self.first_line, width, layout, wanted):
                rows = cells.lazy()
                rows = rows.with_columns(cell.str.strip_chars()) if self.reader.padded else rows
                rows = rows.with_columns(pl.when(cell != "").then(cell))
                if self.reader.padded:
                    rows = self._proper(rows, cells.width - 2, bool(layout and layout.lone_users))
                yield rows.collect(), done

    def _proper(self, rows: pl.LazyFrame, width: int, lone_users: bool) -> pl.LazyFrame:
        cells, count = [pl.col(str(column)) for column in range(width)], len(self.header)
        filled = [cell.is_not_null() for cell in cells]
        header = [
            cell.eq_missing(name or None) for cell, name in zip(cells, self.header, strict=False)
        ]
        long = pl.when(pl.any_horizontal(False, *filled[count:])).then(
            pl.lit(f"it has more than {count} cells (quote a cell that holds a separator)")
        )
        return rows.with_columns(pl.col("error").fill_null(long)).filter(
            pl.any_horizontal(*filled[lone_users:count], pl.col("error").is_not_null()),
            ~pl.all_horizontal(header),
        )


def find_table(path: Path, records: RecordType, options: ImportOptions) -> Table:
    with wrap_read_errors(path):
        sources = [source for source in readers_of(path, options) if source.head]
    if not sources:
        raise Problem(f"{path} is empty.")
    if any(source.padded and _usual_width(source) > MAX_COLUMNS for source in sources):
        raise Problem(f"{path} has more than {MAX_COLUMNS} columns.")
    headed = [table for source in sources if (table := _by_header(path, records, source, options))]
    sheets = [t for t in headed if isinstance(t.reader, Sheet) and _holds(t) is records]
    if len(sheets) > 1:
        names = " and ".join(table.reader.description for table in sheets)
        raise Problem(f"{path} has {records.noun} in {names}. Choose one with --sheet.")
    if headed:
        return max(sheets or headed, key=lambda t: _known_names(t.header, records, options))
    return _by_layout(path, records, max(sources, key=_usual_width), options)


def _holds(table: Table) -> RecordType | None:
    if not POIS.candidates("poi_id", table.header):
        return None
    return CHECKINS if CHECKINS.candidates("user_id", table.header) else POIS


def _known_names(row: list[str], records: RecordType, options: ImportOptions) -> int:
    chosen = {name.casefold() for _, name in options.chosen_columns if not name.isdigit()} - {""}
    if any(re.fullmatch(r"-?\d+[.,]\d+", cell) for cell in row):
        return 0
    return len({name for name in row if records.knows(name) or name.casefold() in chosen})


def _by_header(
    path: Path, records: RecordType, source: TableReader, options: ImportOptions
) -> Table | None:
    """The header is the row with the most known names, so titles above it do no harm."""
    if 0 in source.head:
        return Table(path, records, source, source.head[0], 1)
    line = max(source.head, key=lambda line: _known_names(source.head[line], records, options))
    header = source.head[line]
    # One such word could be the name of a place.
    if _known_names(header, records, options) < 2 and [c.lower() for c in header] != ["poi_id"]:
        return None
    return Table(path, records, source, header, line + 1)


def _usual_width(source: TableReader) -> int:
    widths = sorted(len(row) for row in source.head.values())
    return widths[len(widths) // 2]


def _by_layout(
    path: Path, records: RecordType, source: TableReader, options: ImportOptions
) -> Table:
    rows = {
        line: row for line, row in source.head.items() if sum(map(bool, row)) > 1
    } or source.head
    line, first = next(iter(rows.items()))
    if len(first) == 1:
        raise Problem(f"{path} has no commas, tabs, semicolons or bars between its cells.")
    layouts = {name: layout for name, layout in LAYOUTS.items() if layout.records is records}
    named = [name for name in options.layouts if name in layouts]
    numbers = {field for field, column in options.chosen_columns if column.isdigit()}
    if not named and numbers.issuperset(records.required) and numbers.issubset(records.fields):
        return Table(path, records, source, [""] * max(map(len, rows.values())), line)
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
                f"{path}, {source.unit} {line} has {len(first)} cells, "
                f"but --layout {fitting[0]} is: {' '.join(header)}."
            )
        return Table(path, records, source, header, line, fitting[0])
    alike = [name for name, layout in layouts.items() if len(layout.header) == len(first)]
    choices = " or ".join(f"--layout {n} ({layouts[n].columns})" for n in alike or layouts)
    example = ",".join(f"{field}=COLUMN" for field in records.required)
    hint = " A file of places goes after --pois." if records is CHECKINS else ""
    raise Problem(
        f"{path} has no header or layout of {records.noun} that is known: it starts with "
        f"{str(first)[:200]}. Pass --columns {example}, by name or number, or {choices}.{hint}"
    )


_RECORD_TYPES = {"pois": POIS, "checkins": CHECKINS, "feedback": FEEDBACK}


def find_tables(
    checkin_paths: Sequence[Path], pois_path: Path | None, options: ImportOptions
) -> list[Table]:
    """An export's check-ins bring the rest of it, without which private places would not be."""
    given = [(pois_path, POIS)] if pois_path else []
    for path in checkin_paths:
        if path.is_dir():
            files = exported_files(path) or _plain_files(path) or {"checkins": path}
        elif path not in (files := exported_files(path.parent)).values():
            files = {"checkins": path}
        given += [(file, _RECORD_TYPES[name]) for name, file in files.items()]
    if not given:
        raise Problem("Name a file of check-ins, a file of places after --pois, or both.")
    once = {(path.resolve(), records): (path, records) for path, records in given}
    return [find_table(path, records, options) for path, records in once.values()]


def _plain_files(folder: Path) -> dict[str, Path]:
    return {name: path for name in _RECORD_TYPES if (path := folder / f"{name}.csv").exists()}
