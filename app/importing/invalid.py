"""What happens to a bad row: it stops the import, or is set aside in a file."""

from pathlib import Path

import polars as pl

from app.exporting.folder import escaped
from app.importing.table import Table
from app.problem import Problem

_HEADER = "file,line,reason,row\n"


class InvalidRows:
    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.count = 0

    def add(self, table: Table, rows: pl.DataFrame) -> None:
        """`rows` has the columns `line`, `fault` and `row`."""
        if rows.is_empty():
            return
        if self.path is None:
            line, fault = rows.select("line", "fault").sort("line").row(0)
            printable = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in fault)
            raise Problem(
                f"{table.path}, {table.grid.unit} {line}: {printable}. Nothing was stored; "
                "--skip-invalid sets such rows aside."
            )
        lines = rows.select(pl.lit(str(table.path)), "line", "fault", "row")
        try:
            if not self.count:
                self._start(self.path)
            with self.path.open("ab") as file:
                lines.with_columns(escaped(pl.col(pl.String))).write_csv(file, include_header=False)
        except OSError as error:
            raise Problem(f"{self.path} cannot be written: {error}. See --invalid-rows.") from None
        self.count += rows.height

    def _start(self, path: Path) -> None:
        if path.exists():
            with path.open("rb") as file:
                if not _HEADER.encode().startswith(file.read(len(_HEADER))):
                    raise Problem(f"{path} holds other data. Name a new file with --invalid-rows.")
        path.write_text(_HEADER, newline="")
