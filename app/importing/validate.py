"""Turns a table's cells into typed fields, and says what is wrong with each bad row."""

from collections.abc import Collection, Iterator
from datetime import UTC, datetime

import polars as pl

from wherenext.app.database.tables import NO_TIME
from wherenext.app.exporting.format import is_export_header, unescaped
from wherenext.app.fields import EARLIEST_TIME, MAX_ID_LENGTH, MAX_TEXT_LENGTH, MAX_TIME_AHEAD
from wherenext.app.importing.columns import check_no_zone_column, match_columns
from wherenext.app.importing.options import ImportOptions
from wherenext.app.importing.schema import CHECKINS, FLAGS, PAIRS, POIS, RecordType
from wherenext.app.importing.sniff import Table
from wherenext.app.importing.timestamps import TimeReader

MAX_VISITS = 1_000_000
# Stands in a reason for the cell's text, which is filled in only for the few bad rows.
TEXT = " {}"
_LENGTHS = {
    **dict.fromkeys(["user_id", "poi_id", "checkin_id", "request_id"], MAX_ID_LENGTH),
    **dict.fromkeys(["name", "category", "region"], MAX_TEXT_LENGTH),
}
_TRUTH = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False),
}
_NOT_A_TIME = (
    "is not a time. If it is one, pass --date-format with its pattern (such as "
    "'%d.%m.%Y %H:%M'), or unix or excel for a number"
)
_SWAPPED = "is beyond a pole. If lat and lon are swapped, pass --columns lat=COLUMN,lon=COLUMN"


class Rules:
    """For rows with a text column for each of `fields`, and `time` beside `timestamp`."""

    def __init__(self, records: RecordType, fields: Collection[str], *, exported: bool) -> None:
        self.values: dict[str, pl.Expr] = {}
        self.errors: list[pl.Expr] = []
        for field in records.required:
            self._refuse_row(pl.col(field).is_null(), f"{field} is empty")
        for field in (field for field in _LENGTHS if field in fields):
            text, most = pl.col(field).str, _LENGTHS[field]
            self._refuse(field, text.len_chars() > most, f"is over {most} characters long")
            self._refuse(field, text.contains("\0", literal=True), "holds a NUL character")
        for field in () if exported else [f for f in records.required if f.endswith("_id")]:
            rounded = pl.col(field).str.contains(r"^\d[.,]\d+E\+\d\d$")
            self._refuse(field, rounded, "has lost digits to a spreadsheet: keep the ids as text")
        if records is POIS and not exported:
            self._footer(fields)
        if "timestamp" in fields:
            self._time(counted="visits" in fields)
        if "visits" in fields:
            self._visits()
        if "lat" in fields:
            self._position(keep_zero=exported)
        for flag in (flag for flag in FLAGS if flag in fields):
            self.values[flag] = pl.col(flag).str.to_lowercase().replace_strict(_TRUTH, default=None)
            self._refuse(flag, self.values[flag].is_null(), "is not true or false")
        if "kind" in fields:
            known = pl.col("kind").is_in(["click", "dismiss"])
            self._refuse("kind", ~known, "is not click or dismiss")

    def _footer(self, fields: Collection[str]) -> None:
        """Any text is a valid id, so a line below the table would become a place."""
        text, others = pl.col("poi_id").str, [field for field in fields if field != "poi_id"]
        unnamed = pl.col("name").is_null() if "name" in fields else True
        alone = pl.all_horizontal(bool(others), *(pl.col(field).is_null() for field in others))
        total = text.contains(r"(?i)^(grand |sub)?totals?:?$") & unnamed
        note = text.contains(r"\s|^\W+$") & alone
        self._refuse("poi_id", total | note, "looks like a total or a note, not a place")

    def _time(self, *, counted: bool) -> None:
        time, latest = pl.col("time"), datetime.now(UTC) + MAX_TIME_AHEAD
        uncounted = pl.col("visits").is_null() if counted else True
        self._refuse_row(pl.col("timestamp").is_null() & uncounted, "timestamp is empty")
        self._refuse("timestamp", time.is_null(), _NOT_A_TIME)
        self._refuse("timestamp", time < EARLIEST_TIME.timestamp() * 1e6, "is before 1970")
        self._refuse("timestamp", time > latest.timestamp() * 1e6, "is in the future")
        self.values["time"] = time.fill_null(NO_TIME)

    def _visits(self) -> None:
        visits = _number("visits")
        # 1.200 and 1,000 may or may not be thousands.
        whole = (visits % 1 == 0) & ~pl.col("visits").str.contains(r"[.,]\d{3}$")
        good = (whole & visits.is_between(1, MAX_VISITS)).fill_null(False)
        self._refuse("visits", ~good, f"is not a plain whole number from 1 to {MAX_VISITS}")
        self.values["visits"] = visits.cast(pl.Int32, strict=False).fill_null(1)

    def _position(self, *, keep_zero: bool) -> None:
        lat, lon = _number("lat"), _number("lon")
        for field, degrees in ("lat", lat), ("lon", lon):
            good = degrees.is_between(-180, 180).fill_null(False)
            self._refuse(field, ~good, "is not a number of degrees")
            # 0,0 is open sea, and what many systems write for "unknown".
            self.values[field] = pl.when((lat != 0) | (lon != 0) | keep_zero).then(degrees)
        self._refuse("lat", lat.abs() > 90, _SWAPPED)
        half = pl.col("lat").is_null() != pl.col("lon").is_null()
        self._refuse_row(half, "it has only one of lat and lon")

    def _refuse(self, field: str, wrong: pl.Expr, reason: str) -> None:
        self._refuse_row(wrong & pl.col(field).is_not_null(), f"{field}{TEXT} {reason}")

    def _refuse_row(self, wrong: pl.Expr, reason: str) -> None:
        self.errors.append(pl.when(wrong).then(pl.lit(reason)))


def _number(field: str) -> pl.Expr:
    return pl.col(field).str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False)


# How databases, R and spreadsheets write a gap. In an id or a name, these are text.
_GAPS = ["NULL", "null", "\\N", "NA", "N/A", "n/a", "#N/A", "None"]


class RowReader:
    def __init__(self, table: Table, options: ImportOptions) -> None:
        self.table, self.options = table, options
        self.columns = match_columns(table, options)
        exported = is_export_header(table.header)
        self.texts = {field: pl.col(str(column)) for field, column in self.columns.items()}
        if not exported:
            self._tidy()
        elif table.source.padded:
            self.texts = {field: unescaped(text) for field, text in self.texts.items()}
        self.times = TimeReader(str(table.path), options, self._all_times)
        self.rules = Rules(table.records, self.texts, exported=exported)

    @property
    def holds_totals(self) -> bool:
        """Whether it counts each user's visits to a place, rather than logging them one by one."""
        return "visits" in self.texts and not {"timestamp", "checkin_id"} & self.texts.keys()

    @property
    def remarks(self) -> list[str]:
        if self.holds_totals:
            return ["there are no times: later files count as more recent"]
        if self.table.records is CHECKINS and "timestamp" not in self.texts:
            return ["there are no times: later rows count as more recent"]
        return sorted(self.times.remarks)

    def batches(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame, float]]:
        """The good rows, the bad rows, and the share of the file that has been read."""
        for cells, done in self.table.batches():
            rows = cells.with_columns(**self.texts)
            if "timestamp" in self.texts:
                rows = rows.with_columns(time=self.times.read(rows["timestamp"]))
            if self.times.zoneless and not self.options.timezone:
                check_no_zone_column(self.table, self.columns)
            error = pl.coalesce("error", *self.rules.errors)
            rows = rows.lazy().with_columns(**self.rules.values, error=error).collect()
            good = pl.col("error").is_null()
            yield rows.filter(good), self._explained(rows.filter(~good)), done

    def _explained(self, bad: pl.DataFrame) -> pl.DataFrame:
        """Puts the text at fault into each reason, and all the cells into `row`."""
        error = pl.col("error")
        quoting = (
            pl.when(error.str.starts_with(field + TEXT)).then(
                f"{field} '" + text.str.head(60) + "'" + error.str.strip_prefix(field + TEXT)
            )
            for field, text in self.texts.items()
        )
        row = pl.concat_str(pl.col(r"^\d+$").fill_null(""), separator=",").str.strip_chars_end(",")
        return bad.select("line", error=pl.coalesce(*quoting, error), row=row)

    def _all_times(self) -> Iterator[pl.Series]:
        for cells, _ in self.table.batches():
            yield cells.select(self.texts["timestamp"]).to_series()

    def _tidy(self) -> None:
        """Leaves one text for each field, however the file spreads or joins them."""
        texts = self.texts
        for field in texts.keys() & {"category", "lat", "lon", "checkin_id", *FLAGS}:
            texts[field] = pl.when(~texts[field].is_in(_GAPS)).then(texts[field])
        if "date" in texts and "timestamp" in texts:
            time = texts["timestamp"]
            both = texts.pop("date").str.replace(r"[ T]00:00:00$", "") + " " + time
            clock = time.str.contains(r"^\d\d?:\d\d")
            texts["timestamp"] = pl.when(clock).then(both).otherwise(time)
        elif "date" in texts:
            texts["timestamp"] = texts.pop("date")
        for pair in (pair for pair in PAIRS if pair in texts):
            text = texts.pop(pair)
            for group, field in enumerate(pair.split("_"), 1):
                number = text.str.extract(r"^[^\d-]*(-?[\d.]+)[,; ]+(-?[\d.]+)\W*$", group)
                texts.setdefault(field, number.fill_null(text))
        column = self.columns.get("category")
        if column is not None and "categories" in self.table.header[column].lower():
            texts["category"] = texts["category"].map_batches(self._main_categories, pl.String)

    def _main_categories(self, cells: pl.Series) -> pl.Series:
        """Of each list the first, unless one is private: dropping that would publish the place."""
        main = {}
        for cell in cells.drop_nulls().unique():
            listed = [category.strip() for category in cell.split(",")]
            main[cell] = next(filter(self.options.policy.is_private, listed), listed[0] or None)
        return cells.replace_strict(main, default=None, return_dtype=pl.String)
