"""Turns cells into typed fields, and says what is wrong with each bad row."""

from collections.abc import Iterator
from datetime import UTC, datetime

import polars as pl

from app.database.tables import NO_TIME
from app.exporting.folder import is_export_header, unescaped
from app.importing.columns import match_columns
from app.importing.fields import FLAGS
from app.importing.options import ImportOptions
from app.importing.table import Table
from app.importing.times import TimeReader
from app.limits import EARLIEST_TIME, MAX_ID_LENGTH, MAX_TEXT_LENGTH, MAX_TIME_AHEAD

MAX_VISITS = 1_000_000
_LENGTHS = {
    **dict.fromkeys(["user_id", "poi_id", "checkin_id", "request_id"], MAX_ID_LENGTH),
    **dict.fromkeys(["name", "category", "region"], MAX_TEXT_LENGTH),
}
_TRUTH = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False),
}
# How databases, R and spreadsheets write a gap. In an id or a name, these are text.
_GAPS = ["NULL", "null", "\\N", "NA", "N/A", "n/a", "#N/A", "None"]
_NOT_A_TIME = (
    "is not a time. If it is one, pass --date-format with its pattern (such as "
    "'%d.%m.%Y %H:%M'), or unix or excel for a number"
)


class RowReader:
    def __init__(self, table: Table, options: ImportOptions) -> None:
        self.table = table
        self.columns = match_columns(table, options)
        self.exported = is_export_header(table.header)
        self.cells = self._cells()
        self.times = TimeReader(str(table.path), options, self._all_times)

    def batches(self) -> Iterator[tuple[pl.DataFrame, float]]:
        """Adds the typed fields to the cells, and fills in `fault`."""
        for cells, done in self.table.batches():
            rows = cells.with_columns(**self.cells)
            if "timestamp" in self.cells:
                rows = rows.with_columns(time=self.times.read(rows["timestamp"]))
            values, checks = self._rules()
            yield (
                rows.lazy().with_columns(**values, fault=pl.coalesce("fault", *checks)).collect(),
                done,
            )

    def explain(self, bad: pl.DataFrame) -> pl.DataFrame:
        """Puts the text at fault into each reason, and all the cells into `row`."""
        fault = pl.col("fault")
        quoted = (
            pl.when(fault.str.starts_with(f"{field} {{}}")).then(
                pl.format(f"{field} '{{}}'{{}}", cell.str.head(60), fault.str.slice(len(field) + 3))
            )
            for field, cell in self.cells.items()
        )
        row = pl.concat_str(pl.col(r"^\d+$").fill_null(""), separator=",").str.strip_chars_end(",")
        return bad.select("line", fault=pl.coalesce(*quoted, fault), row=row)

    def _all_times(self) -> Iterator[pl.Series]:
        for cells, _ in self.table.batches():
            yield cells.select(self.cells["timestamp"]).to_series()

    def _cells(self) -> dict[str, pl.Expr]:
        """The text of each field."""
        cells = {field: pl.col(str(column)) for field, column in self.columns.items()}
        if self.exported:
            escaped = self.table.grid.padded
            return {field: unescaped(cell) if escaped else cell for field, cell in cells.items()}
        for field in cells.keys() & {"category", "lat", "lon", "checkin_id", *FLAGS}:
            cells[field] = pl.when(~cells[field].is_in(_GAPS)).then(cells[field])
        if "date" in cells:
            date, time = cells.pop("date"), cells.get("timestamp")
            cells["timestamp"] = date
            if time is not None:
                both = date.str.replace(r"[ T]00:00:00$", "") + " " + time
                clock = time.str.contains(r"^\d\d?:\d\d")
                cells["timestamp"] = pl.when(clock).then(both).otherwise(time)
        for pair in cells.keys() & {"lat_lon", "lon_lat"}:
            cell = cells.pop(pair)
            for group, field in enumerate(pair.split("_"), 1):
                number = cell.str.extract(r"(-?[\d.]+)[,; ]+(-?[\d.]+)\W*$", group)
                cells.setdefault(field, number.fill_null(cell))
        if (
            "category" in cells
            and "categories" in self.table.header[self.columns["category"]].lower()
        ):
            cells["category"] = cells["category"].str.extract(r"^([^,]*[^,\s])")
        return cells

    def _rules(self) -> tuple[dict[str, pl.Expr], list[pl.Expr]]:
        """The value of each field that is not text, and each reason to refuse a row."""
        has, values = self.cells, {}
        checks = [
            pl.when(pl.col(field).is_null()).then(pl.lit(f"{field} is empty"))
            for field in self.table.content.required
        ]
        for field in (field for field in _LENGTHS if field in has):
            text, most = pl.col(field).str, _LENGTHS[field]
            checks.append(
                _refuse(field, text.len_chars() > most, f"is over {most} characters long")
            )
            checks.append(
                _refuse(field, text.contains("\0", literal=True), "holds a NUL character")
            )
        if "timestamp" in has:
            time, latest = pl.col("time"), datetime.now(UTC) + MAX_TIME_AHEAD
            uncounted = pl.col("visits").is_null() if "visits" in has else pl.lit(True)
            checks += [
                pl.when(pl.col("timestamp").is_null(), uncounted).then(
                    pl.lit("timestamp is empty")
                ),
                _refuse("timestamp", time.is_null(), _NOT_A_TIME),
                _refuse("timestamp", time < EARLIEST_TIME.timestamp() * 1e6, "is before 1970"),
                _refuse("timestamp", time > latest.timestamp() * 1e6, "is in the future"),
            ]
            values["time"] = time.fill_null(NO_TIME)
        if "visits" in has:
            visits = pl.col("visits").str.strip_suffix(".0").cast(pl.Int32, strict=False)
            wrong = ~visits.is_between(1, MAX_VISITS).fill_null(False)
            checks.append(
                _refuse("visits", wrong, f"is not a whole number from 1 to {MAX_VISITS:,}")
            )
            values["visits"] = visits.fill_null(1)
        if "lat" in has:
            lat, lon = _degrees("lat"), _degrees("lon")
            swap = ". If lat and lon are swapped, pass --columns lat=COLUMN,lon=COLUMN"
            for field, degrees, most, hint in ("lat", lat, 90, swap), ("lon", lon, 180, ""):
                wrong = ~degrees.is_between(-most, most).fill_null(False)
                checks.append(
                    _refuse(field, wrong, f"is not a number from -{most} to {most}{hint}")
                )
                # 0,0 is open sea, and what many systems write for "unknown".
                values[field] = pl.when((lat != 0) | (lon != 0) | self.exported).then(degrees)
            half = pl.col("lat").is_null() != pl.col("lon").is_null()
            checks.append(pl.when(half).then(pl.lit("it has only one of lat and lon")))
        for field in (field for field in FLAGS if field in has):
            values[field] = pl.col(field).str.to_lowercase().replace_strict(_TRUTH, default=None)
            checks.append(_refuse(field, values[field].is_null(), "is not true or false"))
        if "kind" in has:
            wrong = ~pl.col("kind").is_in(["click", "dismiss"])
            checks.append(_refuse("kind", wrong, "is not click or dismiss"))
        return values, checks


def _degrees(field: str) -> pl.Expr:
    return pl.col(field).str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False)


def _refuse(field: str, wrong: pl.Expr, reason: str) -> pl.Expr:
    """Names the field for now: the text of the few bad rows is filled in later."""
    return pl.when(wrong, pl.col(field).is_not_null()).then(pl.lit(f"{field} {{}} {reason}"))
